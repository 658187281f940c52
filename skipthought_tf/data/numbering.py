"""Turns sentences into token numbers, sending each distinct chunk through the tokenizer once."""

import dataclasses
from array import array

import numpy as np
import pyarrow as pa

from skipthought_tf.text.analyser import tokenize_texts
from skipthought_tf.text.limits import MAX_TOKENS
from skipthought_tf.text.rules import DEFAULT_RULES, Rules
from skipthought_tf.text.secrets import holds_secret

_MOST_CACHED_CHUNKS = 500_000
_BYTES_PER_NUMBER = 4


class TokenNumbering:
    """Numbers tokens in the order in which they are first seen.

    Attributes:
        secret_numbers: The tokens that have occurred only as pieces of likely keys or passwords.
    """

    def __init__(self, rules: Rules = DEFAULT_RULES) -> None:
        # Markup is gone by now, and boilerplate is learnt from like any other text.
        self._rules = dataclasses.replace(rules, markup=(), entities=False, boilerplate=())
        self._number_of_token: dict[str, int] = {}
        self._packed_numbers_of_chunk: dict[str, bytes] = {}
        self.secret_numbers: set[int] = set()

    @property
    def words(self) -> list[str]:
        """The tokens seen so far, by number."""
        return list(self._number_of_token)

    def number(self, sentences: pa.ListArray) -> pa.ListArray:
        """Map lists of dictionary-encoded chunks to lists of token numbers."""
        distinct = self._number_chunks(sentences.values.dictionary.to_pylist())
        chunks = distinct.take(sentences.values.indices)
        offsets = chunks.offsets.take(sentences.offsets)
        tokens = pa.ListArray.from_arrays(offsets, chunks.values)
        lengths = np.diff(offsets)
        if lengths.max(initial=0) <= MAX_TOKENS:
            return tokens
        positions = np.arange(len(tokens.values)) - np.repeat(offsets.to_numpy()[:-1], lengths)
        return _lists(tokens.values.filter(positions < MAX_TOKENS), lengths.clip(max=MAX_TOKENS))

    def _number_chunks(self, chunks: list[str]) -> pa.ListArray:
        cache, numbers = self._packed_numbers_of_chunk, self._number_of_token
        if len(cache) > _MOST_CACHED_CHUNKS:
            # The later half goes, since common chunks are among the first to be seen.
            for _ in range(len(cache) // 2):
                cache.popitem()
        unseen = [chunk for chunk in chunks if chunk not in cache]
        for chunk, tokens in zip(unseen, tokenize_texts(unseen, self._rules), strict=True):
            known = len(numbers)
            own = array("i", [numbers.setdefault(token, len(numbers)) for token in tokens])
            cache[chunk] = own.tobytes()
            if holds_secret(chunk):
                self.secret_numbers.update(range(known, len(numbers)))
            else:
                self.secret_numbers.difference_update(own)
        packed = [cache[chunk] for chunk in chunks]
        lengths = np.fromiter(map(len, packed), np.int32) // _BYTES_PER_NUMBER
        return _lists(np.frombuffer(b"".join(packed), np.int32), lengths)


def _lists(values: np.ndarray | pa.Array, lengths: np.ndarray) -> pa.ListArray:
    return pa.ListArray.from_arrays(np.concatenate([[0], lengths.cumsum()]).astype("int32"), values)
