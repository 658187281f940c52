"""A split's text, document by document."""

import itertools
from collections.abc import Sequence
from typing import overload

from skipthought_tf.data.corpus import Split


def documents_of(split: Split) -> list[Sequence[str]]:
    """Each document's units, in reading order."""
    bounds = split.document_offsets.tolist()
    return [_Texts(split, range(a, b)) for a, b in itertools.pairwise(bounds)]


class _Texts(Sequence[str]):
    """A document's sentences, read only when asked for."""

    def __init__(self, split: Split, rows: range) -> None:
        self._split, self._rows = split, rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return _Texts(self._split, self._rows[index])
        return self._split.text(self._rows[index])
