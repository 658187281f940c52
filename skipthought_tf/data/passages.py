"""Documents as passages of bounded length, from which the search preset learns."""

from collections.abc import Sequence

import numpy as np

from skipthought_tf.data.corpus import Split
from skipthought_tf.text.vocabulary import PADDING


class Passages:
    """The documents of some splits. One of over `longest` tokens is cut into equal passages.

    Attributes:
        starts: Where each passage begins, in the splits' tokens taken end to end.
        lengths: How many tokens each has.
        documents: The number of each one's document.
    """

    def __init__(self, splits: Sequence[Split], word_ids: np.ndarray, longest: int) -> None:
        self._tokens, self._word_ids = [np.asarray(split.tokens) for split in splits], word_ids
        sizes = np.concatenate([np.diff(each.offsets[each.document_offsets]) for each in splits])
        counts = -(-sizes // longest)
        self.documents = documents = np.repeat(np.arange(len(sizes)), counts)
        numbers = np.arange(len(documents)) - (counts.cumsum() - counts)[documents]
        opening = (sizes.cumsum() - sizes)[documents]
        self.starts = opening + numbers * sizes[documents] // counts[documents]
        self.lengths = np.diff(self.starts, append=sizes.sum())

    def sample(self, tokens: int) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the ids and documents of evenly spaced passages, up to about `tokens` in all."""
        stride = -(-int(self.lengths.sum()) // tokens)
        starts, lengths = self.starts[::stride], self.lengths[::stride]
        ends = lengths.cumsum()
        places = np.repeat(starts - ends + lengths, lengths) + np.arange(ends[-1])
        return np.split(self.ids(places), ends[:-1]), self.documents[::stride]

    def ids(self, places: np.ndarray, real: np.ndarray | bool = True) -> np.ndarray:
        """Return the ids of the tokens at `places` where they are `real`, and padding elsewhere."""
        ids = np.full(places.shape, PADDING, np.int32)
        for tokens in self._tokens:
            inside = real & (places >= 0) & (places < len(tokens))
            ids[inside] = self._word_ids[tokens[places[inside]]]
            places = places - len(tokens)
        return ids
