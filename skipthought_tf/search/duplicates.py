"""Groups of documents that say much the same."""

from collections.abc import Iterator

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.search.table import PassageTable, vectors_of

DEFAULT_THRESHOLD = 0.7

_BLOCK = 2048
_ROUNDING = 1e-4  # Two copies of a text must pass a threshold of 1.

Group = list[tuple[int, float]]


def find_duplicates(table: PassageTable, where: str | None, threshold: float) -> list[Group]:
    """`group_alike` for stored documents, each named by the row of its first passage."""
    first_rows = table.first_rows(where)
    places = {document_id: place for place, document_id in enumerate(first_rows)}
    vectors = np.zeros((len(places), table.width), np.float32)
    for passages in table.scan(["id", "vector"], where):
        for document_id, vector in zip(
            passages["id"].to_pylist(), vectors_of(passages), strict=True
        ):
            vectors[places[document_id]] += vector
    rows = list(first_rows.values())
    groups = group_alike(centred(vectors), threshold)
    return [[(rows[place], score) for place, score in group] for group in groups]


def centred(vectors: np.ndarray) -> np.ndarray:
    """Unit vectors without what they all share, in place, so that one threshold suits any model."""
    filled = vectors.any(axis=1, keepdims=True)
    _normalise(vectors)
    # The extra 1 leaves something of a collection that holds nothing but copies of one text.
    np.subtract(vectors, vectors.sum(axis=0) / (filled.sum() + 1), out=vectors, where=filled)
    _normalise(vectors)
    return vectors


def group_alike(vectors: np.ndarray, threshold: float) -> list[Group]:
    """Groups of (row, cosine with its closest link), in the order of their closest pairs.

    Each unit vector is linked to the closest one before it. From the closest link down, two groups
    join if their members' mean cosine reaches the threshold, which stops a chain from drifting.
    """
    floor = threshold - _ROUNDING
    groups: dict[int, dict[int, float]] = {}  # Every member's row leads to its group.
    sums: dict[int, np.ndarray] = {}  # Under each group's first member.
    for cosine, *pair in sorted(_links(vectors, floor), key=lambda link: -link[0]):
        sides = (groups.get(row, {row: cosine}) for row in pair)
        small, large = sorted(sides, key=len)
        firsts = [next(iter(side)) for side in (small, large)]
        one, other = (sums.get(first, vectors[first]) for first in firsts)
        if one @ other >= floor * len(small) * len(large):
            large.update(small)
            sums.pop(firsts[0], None)
            sums[firsts[1]] = one + other
            groups.update(dict.fromkeys([*small, firsts[1]], large))
    found = [sorted(groups[first].items(), key=lambda each: (-each[1], each[0])) for first in sums]
    return sorted(found, key=lambda group: (-group[0][1], group[0][0]))


def _links(vectors: np.ndarray, floor: float) -> Iterator[tuple[float, int, int]]:
    """(cosine, row, closest earlier row), from one block of the square matrix at a time."""
    starts = range(0, len(vectors), _BLOCK)
    blocks = len(starts) * (len(starts) + 1) // 2
    with progress_bar(total=blocks, desc="Comparing", unit=" blocks", delay=2) as bar:
        for start in starts:
            later = vectors[start : start + _BLOCK]
            best, partners = np.full(len(later), -1.0), np.zeros(len(later), int)
            for earlier in range(0, start + 1, _BLOCK):
                cosines = later @ vectors[earlier : earlier + _BLOCK].T
                if earlier == start:
                    cosines[~np.tri(len(later), k=-1, dtype=bool)] = -1
                highest = cosines.max(axis=1)
                better = highest > best
                best[better] = highest[better]
                partners[better] = earlier + cosines.argmax(axis=1)[better]
                bar.update()
            for row in np.flatnonzero(best >= floor):
                yield min(float(best[row]), 1.0), start + int(row), int(partners[row])


def _normalise(vectors: np.ndarray) -> None:
    lengths = np.sqrt(np.vecdot(vectors, vectors))[:, None]
    np.divide(vectors, lengths, out=vectors, where=lengths > 0)
