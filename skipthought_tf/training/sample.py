"""Sentences kept with a model's training state, on which centres and projections are fitted."""

from collections.abc import Sequence
from pathlib import Path

from skipthought_tf import storage
from skipthought_tf.data.batches import SAMPLE_SIZE
from skipthought_tf.runtime.model_folder import TRAINING


def write_sample(model: Path, sample: Sequence[str]) -> None:
    """Keep a sample with a model's training state. It is no part of any export."""
    lines = (" ".join(text.split()) for text in sample[:SAMPLE_SIZE])
    with storage.staged_file(model / TRAINING / "sample.txt") as staging:
        staging.write_bytes("".join(f"{line}\n" for line in lines).encode(errors="replace"))


def read_sample(model: Path) -> list[str]:
    """The sample of a model folder, or of the one that holds a version. It may be empty."""
    for folder in (model, model.parent):
        if (path := folder / TRAINING / "sample.txt").is_file():
            return path.read_bytes().decode(errors="replace").split("\n")[:-1]
    return []
