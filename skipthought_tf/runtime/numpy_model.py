"""An export of the search preset, run without TensorFlow.

The weights are read from the SavedModel's own file, at the places that the manifest gives.
"""

import itertools
import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.base import OnnxBase
from skipthought_tf.runtime.batching import CORES, in_parallel
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.stem_bag import StemBag
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.text.wordpiece import Role

VARIABLES_FILE = Path("variables", "variables.data-00000-of-00001")

# Characters. A large share repeats its words more, and they are read once for each share.
_SMALLEST_SHARE, _LARGEST_SHARE = 200_000, 4_000_000
_TEXTS_PER_BLOCK = 512  # Their learnt sums fit in the cache.
_TEXTS_PER_JOIN = 4096  # This bounds the memory that vectors take before their projection.


class NumpyModel:
    """Does what `models/backbone.py` does, for a backbone whose parts are all bags of stems.

    Those are never centred.
    """

    def __init__(
        self,
        folder: Path,
        description: Mapping[str, Any],
        vocabulary: Vocabulary,
        base: OnnxBase | None,
    ) -> None:
        weights = {
            name: _read(folder / VARIABLES_FILE, **place)
            for name, place in description["weights"].items()
        }
        self._vocabulary, self._base = vocabulary, base
        self._parts = [
            StemBag(
                _under(f"parts.{number}.encoder.", weights), vocabulary.rules.max_tokens, **part
            )
            for number, part in enumerate(description["parts"])
        ]
        self._projection = _under("projection.", weights)
        ends = list(itertools.accumulate(bag.dimension for bag in self._parts))
        self._own, self._columns = ends[-1], list(map(slice, [0, *ends], ends))
        full = self._own + (base.dimension if base else 0)
        self._dimension = len(self._projection["bias"]) if self._projection else full

    def encode(
        self, texts: Sequence[str | bytes], role: Role, on_batch: Callable[[int], object]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each text's vector, and how many of its tokens were read."""
        if not self._base:
            return self._encode_own(texts, self._dimension, on_batch)
        vectors, lengths = np.empty((len(texts), self._dimension), np.float32), []
        for start in range(0, len(texts), _TEXTS_PER_JOIN):
            some = texts[start : start + _TEXTS_PER_JOIN]
            own, read = self._encode_own(some, self._own, lambda size: None)
            vectors[start : start + len(some)] = self._project(
                self._base.join(own, some, role, on_batch)
            )
            lengths += read.tolist()
        return vectors, np.array(lengths, np.int64)

    def _encode_own(
        self, texts: Sequence[str | bytes], width: int, on_batch: Callable[[int], object]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Encode with the model's own parts. Without a base, that includes any projection."""
        vectors = np.empty((len(texts), width), np.float32)
        lengths = np.empty(len(texts), np.int64)

        def fill(rows: slice) -> int:
            words, numbers, offsets = self._vocabulary.analyser.tokenize(texts[rows])
            ids, out = self._vocabulary.token_ids(words).take(numbers), vectors[rows]
            lengths[rows] = offsets[1:] - offsets[:-1]
            for start in range(0, len(out), _TEXTS_PER_BLOCK):
                bounds = offsets[start : start + _TEXTS_PER_BLOCK + 1]
                block = out[start : start + _TEXTS_PER_BLOCK]
                self._write(ids[bounds[0] : bounds[-1]], bounds - bounds[0], block)
            return len(out)

        in_parallel(fill, _shares(texts), on_batch)
        return vectors, lengths

    def _write(self, ids: np.ndarray, offsets: np.ndarray, out: np.ndarray) -> None:
        projects = bool(self._projection) and not self._base
        full = np.empty((len(out), self._own), np.float32) if projects else out
        for bag, columns in zip(self._parts, self._columns, strict=True):
            bag(ids, offsets, full[:, columns])
        if projects:
            out[:] = self._project(full)

    def _project(self, full: np.ndarray) -> np.ndarray:
        if not self._projection:
            return full
        projected = unit_rows(full @ self._projection["kernel"] + self._projection["bias"])
        return projected * full.any(axis=1, keepdims=True)  # An empty text's vector stays zero.


def _shares(texts: Sequence[str | bytes]) -> list[slice]:
    """Split the texts into slices of about equal size, as many for each core."""
    if sum(map(len, texts)) < 2 * _SMALLEST_SHARE:
        return [slice(None)]
    ends = np.cumsum([0, *map(len, texts)])
    count = CORES * math.ceil(ends[-1] / (CORES * _LARGEST_SHARE))
    count = min(count, ends[-1] // _SMALLEST_SHARE)
    starts = np.searchsorted(ends, np.arange(count) * ends[-1] / count).tolist()
    return list(map(slice, starts, [*starts[1:], len(texts)]))


def _read(file: Path, dtype: str, shape: list[int], offset: int, crc32: int) -> np.ndarray:
    values = np.fromfile(file, dtype, math.prod(shape), offset=offset)
    if zlib.crc32(values.data) != crc32:
        raise SkipThoughtError(
            f"The export {file.parents[1]} is damaged: its weights have changed."
        )
    return values.reshape(shape)


def _under(prefix: str, weights: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}
