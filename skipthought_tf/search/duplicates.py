"""Groups of documents that say much the same."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.neighbours import Leaders
from skipthought_tf.search.table import ROW, PassageTable, vectors_of

DEFAULT_THRESHOLD = 0.7

_BLOCK = 2048
_ROUNDING = 1e-4  # Two copies of a text must pass a threshold of 1.

Group = list[tuple[int, float]]


def find_duplicates(table: PassageTable, where: str | None, threshold: float) -> list[Group]:
    """`group_alike` for stored documents, each named by the row of its first passage."""
    first_rows = table.per_document(ROW, where)
    places = {document_id: place for place, document_id in enumerate(first_rows)}
    vectors = np.zeros((len(places), table.width), np.float32)
    # The mean is the whole collection's, so that a filter changes no score. The extra 1 leaves
    # something of a collection that holds nothing but copies of one text.
    total, count = np.zeros(table.width), 1
    for ids, block in _document_vectors(table):
        total, count = total + block.sum(axis=0), count + int(block.any(axis=1).sum())
        chosen = [row for row, document_id in enumerate(ids) if document_id in places]
        vectors[[places[ids[row]] for row in chosen]] = block[chosen]
    # Without what they all share, one threshold suits any model.
    for start in range(0, len(vectors), _BLOCK):
        block = vectors[start : start + _BLOCK]
        block[:] = unit_rows(block - total / count) * block.any(axis=1, keepdims=True)
    rows = list(first_rows.values())
    groups = group_alike(vectors, threshold)
    return [[(rows[place], score) for place, score in group] for group in groups]


def _document_vectors(table: PassageTable) -> Iterator[tuple[list[str], np.ndarray]]:
    """Ids, and for each the direction of the sum of its passages' vectors."""
    missing = Counter(name for batch in table.scan(["id"]) for name in batch["id"].to_pylist())
    sums: dict[str, np.ndarray] = {}
    for batch in table.scan(["id", "vector"]):
        for name, vector in zip(batch["id"].to_pylist(), vectors_of(batch), strict=True):
            sums[name] = sums.get(name, 0) + vector
            missing[name] -= 1
        if whole := [name for name in sums if not missing[name]]:
            yield whole, unit_rows([sums.pop(name) for name in whole])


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
    closest = Leaders(len(vectors), 1)
    with progress_bar(total=blocks, desc="Comparing", unit=" blocks", delay=2) as bar:
        for start in starts:
            later = vectors[start : start + _BLOCK]
            for earlier in range(0, start + 1, _BLOCK):
                cosines = later @ vectors[earlier : earlier + _BLOCK].T
                if earlier == start:
                    cosines[~np.tri(len(later), k=-1, dtype=bool)] = -np.inf
                closest.offer(earlier + np.arange(cosines.shape[1]), cosines, start)
                bar.update()
    for row in np.flatnonzero(closest.scores >= floor):
        yield min(float(closest.scores[row, 0]), 1.0), int(row), int(closest.rows[row, 0])
