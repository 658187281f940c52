"""Operations on the flat arrays that hold a list or a score for each row."""

from typing import NamedTuple

import numpy as np

_SAMPLING_STEP = 16
_LONG_LIST = 32  # From this mean length, copying list by list is faster than value by value.


class Lists(NamedTuple):
    """Lists of numbers, of which list `n` is `values[starts[n]:starts[n + 1]]`."""

    values: np.ndarray
    starts: np.ndarray

    def span(self, number: int) -> slice:
        """Return where one list is among the values."""
        return slice(self.starts[number], self.starts[number + 1])

    def lengths(self, numbers: np.ndarray) -> np.ndarray:
        """Return the lengths of some lists."""
        return self.starts[1:][numbers] - self.starts[numbers]

    def joined(self, numbers: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return the first `lengths` values of each of some lists, one list after another."""
        starts, values = self.starts[numbers], self.values
        if lengths.sum() < _LONG_LIST * len(lengths) + 1:
            return values.take(ranges(starts, lengths))
        spans = map(slice, starts.tolist(), (starts + lengths).tolist())
        return np.frombuffer(b"".join(map(values.data.__getitem__, spans)), values.dtype)


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return ranges of integers, one after another.

    >>> ranges(np.array([7, 0, 2]), np.array([2, 0, 3])).tolist()
    [7, 8, 2, 3, 4]
    """
    shifts = (starts + lengths - lengths.cumsum()).repeat(lengths)
    return shifts + np.arange(len(shifts))


def starts_of(lengths: np.ndarray) -> np.ndarray:
    """Return the `starts` of lists that have these lengths."""
    return np.append(0, lengths.cumsum(dtype=np.int64))


def distinct(values: np.ndarray) -> np.ndarray:
    """Return the distinct values in ascending order, several times faster than `np.unique`."""
    values = np.sort(values)
    is_first = np.empty(len(values), bool)
    is_first[:1] = True
    np.not_equal(values[1:], values[:-1], out=is_first[1:])
    return values[is_first]


def looked_up(wanted: np.ndarray, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each wanted value's place among some sorted ones, and whether it is there at all."""
    places = known.searchsorted(wanted)
    return places, known.take(places, mode="clip") == wanted if len(known) else places < 0


def highest(scores: np.ndarray, count: int, ties: np.ndarray) -> np.ndarray:
    """Return the places of the `count` highest positive scores, the highest first.

    Args:
        ties: For each place, a number that orders equal scores, the lowest first.
    """
    # At least `count` scores reach a sample's `count`th highest, so few are left to look at.
    least = _nth_highest(scores[::_SAMPLING_STEP], count)
    (places,) = (scores >= least if least > 0 else scores > 0).nonzero()
    left = scores.take(places)
    places = places[left >= _nth_highest(left, count)]
    return places.take(np.lexsort((ties.take(places), -scores.take(places)))[:count])


def _nth_highest(scores: np.ndarray, n: int) -> float:
    return np.partition(scores, -n)[-n] if len(scores) >= n else -np.inf
