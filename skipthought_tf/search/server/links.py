"""Links to the page, which stay short enough for any proxy however long the search is."""

import secrets
import threading
from collections.abc import Iterable, Iterator
from itertools import groupby
from urllib.parse import urlencode

from skipthought_tf.search.hits import QueryError
from skipthought_tf.search.server import limits

Pairs = tuple[tuple[str, str], ...]

_HELD = "held"
_MAY_BE_LONG = ("q", "where")
# A query and filters of this length leave room in the 8 KB that nginx allows a URL.
_LONGEST_IN_URL = 2000


class Links:
    """Makes links, and holds in memory each report or list of filters that is too long for one.

    The link has a random key in its place. When memory is full, the least recently used goes.
    """

    def __init__(self) -> None:
        self._keys: dict[Pairs, str] = {}
        self._held: dict[str, Pairs] = {}
        self._characters, self._lock = 0, threading.Lock()

    def to(self, parameters: Iterable[tuple[str, str]]) -> str:
        """Return a link. It is relative, so that it works under a proxy's path too."""
        written: list[tuple[str, str]] = []
        for name, group in groupby(parameters, key=lambda pair: pair[0]):
            pairs = tuple(group)
            is_held = name in _MAY_BE_LONG and not fits_in_url(pairs)
            written += [(_HELD, self._hold(pairs))] if is_held else pairs
        return f"./?{urlencode(written)}".removesuffix("?")

    def expanded(self, parameters: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
        """Yield a link's parameters, with each key replaced by what it stands for."""
        for name, value in dict.fromkeys(parameters):
            if name != _HELD:
                yield name, value
            elif pairs := self._held.get(value):
                yield from pairs
            else:
                raise QueryError(
                    "This search was too long for its link, and the server no longer has it. "
                    "Send it again."
                )

    def _hold(self, pairs: Pairs) -> str:
        with self._lock:
            if (key := self._keys.pop(pairs, None)) is None:
                key = secrets.token_urlsafe(12)
                self._characters += _characters(pairs)
            self._keys[pairs], self._held[key] = key, pairs
            while self._characters > limits.MAX_HELD_CHARACTERS:
                oldest = next(iter(self._keys))
                del self._held[self._keys.pop(oldest)]
                self._characters -= _characters(oldest)
            return key


def fits_in_url(pairs: Pairs) -> bool:
    """Return whether these parameters are written out in a link."""
    return _characters(pairs) <= _LONGEST_IN_URL and len(urlencode(pairs)) <= _LONGEST_IN_URL


def _characters(pairs: Pairs) -> int:
    return sum(len(value) for _, value in pairs)
