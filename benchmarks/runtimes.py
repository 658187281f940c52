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
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf.api.export import export_model
from skipthought_tf.export.portable.runtimes import RUNTIMES, EncodeIds
from skipthought_tf.runtime.model_folder import open_export

TOKENS = 16
BATCH_SIZES = (1, 64)


def candidates(version: Path, scratch: Path) -> Iterator[tuple[str, int, Any]]:
    """Return each format's name, bytes and function from ids to vectors."""
    small = export_model(version, scratch / "int8", int8=True)
    for name, folder in {"SavedModel": version, "SavedModel, int8": small}.items():
        saved = tf.saved_model.load(str(folder))
        size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        yield name, size, lambda ids, model=saved: model.signatures["encode_ids"](ids=ids)
    for name, runtime in RUNTIMES.items():
        folder = export_model(version, scratch / name, format=name)  # type: ignore[arg-type]
        models = json.loads((folder / "manifest.json").read_bytes())["models"]
        for precision, entry in models.items():
            path = folder / entry["file"]
            yield f"{name}, {precision}", path.stat().st_size, runtime.load(path)


def milliseconds(encode: EncodeIds, ids: np.ndarray, repeats: int) -> float:
    """Return the median time of a call, after one to warm up."""
    seconds = timeit.repeat(lambda: encode(ids), number=1, repeat=1 + repeats)
    return 1000 * statistics.median(seconds[1:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--repeats", type=int, default=30)
    arguments = parser.parse_args()
    export = open_export(arguments.model)
    version = export.path
    shape = (max(BATCH_SIZES), TOKENS)
    ids = np.random.default_rng(0).integers(1, export.vocabulary_size, shape, np.int32)

    columns = ["Format", "MB", *(f"ms, batch of {n}" for n in BATCH_SIZES)]
    print(f"| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name, size, encode in candidates(version, Path(scratch)):
            times = [f"{milliseconds(encode, ids[:n], arguments.repeats):.1f}" for n in BATCH_SIZES]
            print(f"| {name} | {size / 1e6:.1f} | {' | '.join(times)} |")


if __name__ == "__main__":
    main()
