"""Print a model's size and latency in each runtime, as a Markdown table.

Usage: python benchmarks/runtimes.py MODEL. It needs the tflite and onnx extras.
"""

import argparse
import json
import statistics
import tempfile
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tensorflow as tf

from skipthought_tf.export.portable.runtimes import RUNTIMES, EncodeIds
from skipthought_tf.inference.model_folder import open_export
from skipthought_tf.workflows.convert import convert
from skipthought_tf.workflows.export import Changes

TOKENS = 16
BATCH_SIZES = (1, 64)


def candidates(version: Path, scratch: Path) -> Iterator[tuple[str, int, float, EncodeIds]]:
    """Each format's name, bytes, lowest cosine at export, and function from ids to vectors."""
    saved = tf.saved_model.load(str(version))
    size = sum(path.stat().st_size for path in version.rglob("*") if path.is_file())
    yield "SavedModel", size, 1, lambda ids: saved.signatures["encode_ids"](ids=ids)["vectors"]
    for name, runtime in RUNTIMES.items():
        folder = convert([version], scratch / name, Changes(), name)
        models = json.loads((folder / "manifest.json").read_bytes())["models"]
        for precision, entry in models.items():
            path, cosine = folder / entry["file"], entry["lowest_cosine"]
            yield f"{name}, {precision}", path.stat().st_size, cosine, runtime.load(path)


def milliseconds(encode: EncodeIds, ids: np.ndarray, repeats: int) -> float:
    """The median time of a call, after one to warm up."""
    seconds = timeit.repeat(lambda: encode(ids), number=1, repeat=1 + repeats)
    return 1000 * statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--repeats", type=int, default=30)
    arguments = parser.parse_args()
    version, manifest = open_export(arguments.model)
    shape = (max(BATCH_SIZES), TOKENS)
    ids = np.random.default_rng(0).integers(1, manifest["vocabulary_size"], shape, np.int32)

    columns = ["Format", "MB", "Lowest cosine", *(f"ms, batch of {n}" for n in BATCH_SIZES)]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, size, cosine, encode in candidates(version, Path(scratch)):
            times = [f"{milliseconds(encode, ids[:n], arguments.repeats):.1f}" for n in BATCH_SIZES]
            print(f"| {name} | {size / 1e6:.1f} | {cosine:.5f} | {' | '.join(times)} |")


if __name__ == "__main__":
    main()
