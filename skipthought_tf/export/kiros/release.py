"""Kiros et al.'s released uni-skip and bi-skip models, as a bundle."""

import logging
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.kiros.restricted_pickle import read_plain, read_table, table_length
from skipthought_tf.export.kiros.words import choose_words, read_dictionary
from skipthought_tf.layers.cells import GRUCell
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.layers.weights import seeded
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.skip_thought.encoder import Encoder
from skipthought_tf.runtime.card import Card

logger = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class ImportOptions:
    """What to import. The defaults give the vectors of the original `encode`.

    Attributes:
        only: One of the two models, in place of both side by side.
        vocabulary_size: The most words to keep, in the dictionary's order.
        use_eos: Whether the end mark follows each sentence.
        use_norm: Whether each model's vector is scaled to unit length.
    """

    only: Literal["uni", "bi"] | None = None
    vocabulary_size: int | None = None
    use_eos: bool = False
    use_norm: bool = True

    def __post_init__(self) -> None:
        if self.vocabulary_size is not None and self.vocabulary_size < 1:
            raise SkipThoughtError(
                f"--vocabulary-size must be positive. Received: {self.vocabulary_size}."
            )


class _Release(NamedTuple):
    weights: str
    table: str
    prefixes: tuple[str, ...]  # One for each direction.


_DICTIONARY = "dictionary.txt"
_RELEASES = {
    "uni": _Release("uni_skip.npz", "utable.npy", ("encoder_",)),
    "bi": _Release("bi_skip.npz", "btable.npy", ("encoder_", "encoder_r_")),
}


def read_kiros(folder: Path, options: ImportOptions) -> Bundle:
    """Convert the files in `folder`. Whatever is quick to check is checked before the tables."""
    releases = [_RELEASES[options.only]] if options.only else list(_RELEASES.values())
    names = [_DICTIONARY, *(name for each in releases for name in (each.weights, each.table))]
    if missing := [name for name in names if not (folder / name).is_file()]:
        raise SkipThoughtError(f"{folder} lacks {', '.join(missing)}, of the released files.")
    entries = read_dictionary(folder / _DICTIONARY)
    for release in releases:
        if (length := table_length(folder / release.table)) != len(entries):
            raise SkipThoughtError(
                f"{folder / _DICTIONARY} has {len(entries):,} lines, but {release.table} has "
                f"{length:,} entries. One of them is cut, or they do not belong together."
            )
    grus = [_read_grus(folder / release.weights, release.prefixes) for release in releases]
    vocabulary, rows = choose_words(
        entries, folder / _DICTIONARY, options.vocabulary_size, options.use_eos
    )

    parts = []
    for release, directions in zip(releases, grus, strict=True):
        logger.info(f"Reading {len(set(rows)):,} of {len(entries):,} entries of {release.table}")
        table = read_table(folder / release.table, rows, width=len(directions[0]["W"]))
        _require_finite(table, folder / release.table)
        with seeded(0):
            parts.append(Scaled(_encoder(table, directions), 1.0 if options.use_norm else None))
    origin = {
        "weights": "released by Kiros et al. (2015), trained on BookCorpus",
        "files": ", ".join(names),
        "dictionary_entries": len(entries),
        "use_eos": options.use_eos,
        "use_norm": options.use_norm,
    }
    card = Card(origin=origin, published_row=f"kiros-{options.only or 'C'}-skip/random")
    tokenizer = Tokenizer(vocabulary, hash_unknown=True, append_end=options.use_eos)
    return Bundle(Backbone(tokenizer, parts), card)


def _read_grus(path: Path, prefixes: tuple[str, ...]) -> list[Arrays]:
    """Read each direction's six arrays, under their released names."""
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            directions = [
                {key: stored[prefix + key] for key in ("W", "U", "b", "Wx", "Ux", "bx")}
                for prefix in prefixes
            ]
        width, units = directions[0]["Wx"].shape
    except KeyError as error:
        raise SkipThoughtError(f"{path} lacks an array: {error.args[0]}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, TypeError, ValueError) as error:
        raise SkipThoughtError(f"{path} is cut, or is not the released .npz file.") from error

    candidate = {"Wx": (width, units), "Ux": (units, units), "bx": (units,)}
    gates = {"W": (width, 2 * units), "U": (units, 2 * units), "b": (2 * units,)}
    for prefix, arrays in zip(prefixes, directions, strict=True):
        for key, shape in (gates | candidate).items():
            if arrays[key].shape != shape or arrays[key].dtype.kind != "f":
                raise SkipThoughtError(
                    f"{path}: {prefix}{key} must be floats of shape {shape}. "
                    f"Received: {arrays[key].dtype} of shape {arrays[key].shape}."
                )
            _require_finite(arrays[key], path)
    _check_settings(path.with_suffix(".npz.pkl"), encoder="gru", dim=units, dim_word=width)
    return directions


def _check_settings(path: Path, **expected: str | int) -> None:
    """Check the options file if it is there. The arrays' shapes say all that is needed."""
    settings = read_plain(path) if path.is_file() else expected
    for key, value in expected.items():
        found = settings.get(key) if isinstance(settings, dict) else None
        if found != value:
            raise SkipThoughtError(f"{path} has {key}={found!r}, but the weights need {value!r}.")


def _require_finite(values: np.ndarray, path: Path) -> None:
    if not np.isfinite(values).all():
        raise SkipThoughtError(f"{path} is damaged: it holds values that are not finite.")


def _encoder(table: np.ndarray, directions: list[Arrays]) -> Encoder:
    encoder = Encoder(
        len(table),
        embedding_dimension=table.shape[1],
        units=len(directions[0]["bx"]),
        bidirectional=len(directions) == 2,
        connection="plain",
        variant="kiros",
    )
    encoder.embeddings.assign(table)
    for cell, arrays in zip(encoder.stack[0], directions, strict=True):
        _assign(cell, arrays)
    return encoder


def _assign(cell: GRUCell, arrays: Arrays) -> None:
    def update_first(gates: np.ndarray) -> np.ndarray:
        return np.roll(gates, cell.units, axis=-1)  # The release has the reset gate first.

    cell.gate_kernel.assign(update_first(arrays["W"]))
    cell.gate_recurrent_kernel.assign(update_first(arrays["U"]))
    cell.gate_bias.assign(update_first(arrays["b"]))
    cell.candidate_kernel.assign(arrays["Wx"])
    cell.candidate_recurrent_kernel.assign(arrays["Ux"])
    cell.candidate_bias.assign(arrays["bx"])
