"""Sentences kept with a model's training state, on which centres and projections are fitted."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from skipthought_tf import storage
from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.inference.model_folder import TRAINING

SAMPLE_SIZE = 10_000


def draw_sample(corpus: Corpus, config: Config) -> list[str]:
    """Training text in random order."""
    split = corpus.split("train", config.unit)
    rows = np.random.default_rng(0).choice(len(split), min(len(split), SAMPLE_SIZE), replace=False)
    return [split.text(row) for row in rows]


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
