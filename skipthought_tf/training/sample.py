"""The sample of text in a run folder, on which centres and projections are fitted.

A search model is made of documents that may later be erased, so once its run has finished it keeps
only the moments of the sample's vectors, which is all that a projection needs.
"""

import hashlib
import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from skipthought_tf import storage
from skipthought_tf.data.batches import SAMPLE_SIZE
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.projection import Moments, without_projection
from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.export import TRAINING, Export
from skipthought_tf.runtime.sentence_encoder import load

_SAMPLE, _MOMENTS = "sample.txt", "moments.npz"


def write_sample(folder: Path, sample: Sequence[str]) -> None:
    """Keep a sample in a run folder. It is no part of any export."""
    with storage.staged_file(folder / _SAMPLE) as staging:
        staging.write_bytes(_as_lines(sample))


def read_sample(folder: Path) -> list[str]:
    """Return the sample in a run folder, which may have none."""
    path = folder / _SAMPLE
    return path.read_bytes().decode(errors="replace").split("\n")[:-1] if path.is_file() else []


def sample_checksum(sample: Sequence[str]) -> str | None:
    """Return what a card records of its sample, by which `sample_of` recognises it."""
    return hashlib.sha256(_as_lines(sample)).hexdigest()[:16] if sample else None


def sample_of(export: Export) -> list[str]:
    """Return the sample that an export was made with, if it is still kept beside the export."""
    sample = read_sample(_folder_beside(export))
    if export.card.sample:
        return sample if sample_checksum(sample) == export.card.sample else []
    # Before format 4, a card had no checksum, and only a training run could be replaced.
    is_replaceable = export.card.training and not export.card.fine_tuning
    is_own = export.run_folder() if is_replaceable else export.manifest["format_version"] < 4
    return sample if is_own else []


def replace_sample_by_moments(export: Export, sample: Sequence[str]) -> None:
    """Keep the moments of the sample's full-size vectors beside an export, and no text."""
    folder = _folder_beside(export)
    # With a base, measuring them would take as long as indexing 10,000 documents.
    if len(sample) > 1 and not export.base and moments_of(export) is None:
        is_projected = export.card.projection is not None
        full = (
            without_projection(Bundle.restore(export.path)) if is_projected else load(export.path)
        )
        moments = Moments.of(full.encode(sample))
        with storage.staged_file(folder / _MOMENTS) as staging:
            np.savez(staging, allow_pickle=False, weights=_weights(export.card), **vars(moments))
    (folder / _SAMPLE).unlink(missing_ok=True)


def moments_of(export: Export) -> Moments | None:
    """Return the moments that are kept beside an export, if they are those of its own weights."""
    with (
        suppress(OSError, KeyError, ValueError, zipfile.BadZipFile),
        np.load(_folder_beside(export) / _MOMENTS, allow_pickle=False) as stored,
    ):
        if stored["weights"].item() == _weights(export.card) and not export.base:
            return Moments(stored["mean"], stored["scatter"])
    return None


def _weights(card: Card) -> str:
    """Name a model's weights in a way that projection and rounding leave alone."""
    trained = [each.training and (each.training.run, each.training.steps) for each in card.leaves]
    return json.dumps([trained, card.settings, card.fine_tuning], sort_keys=True)


def _folder_beside(export: Export) -> Path:
    return export.path.resolve().parent / TRAINING


def _as_lines(sample: Sequence[str]) -> bytes:
    lines = (" ".join(text.split()) for text in sample[:SAMPLE_SIZE])
    return "".join(f"{line}\n" for line in lines).encode(errors="replace")
