"""How every stored list of words is written. It needs no TensorFlow."""

from collections.abc import Iterable


def words_to_bytes(words: Iterable[str]) -> bytes:
    """One word per line, in UTF-8."""
    return "".join(f"{word}\n" for word in words).encode()


def words_from_bytes(data: bytes) -> list[str]:
    """The inverse of `words_to_bytes`."""
    # Not `splitlines`, which also breaks at U+0085 and U+2028.
    return data.decode().split("\n")[:-1]
