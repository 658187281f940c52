"""Documents as passages of bounded length, from which the search preset learns."""

import numpy as np

from skipthought_tf.data.corpus import Split
from skipthought_tf.text.vocabulary import PADDING


def token_bounds(split: Split) -> np.ndarray:
    """Document `d` is `split.tokens[bounds[d]:bounds[d + 1]]`."""
    return np.asarray(split.offsets[split.document_offsets])


def passage_bounds(split: Split, longest: int) -> np.ndarray:
    """Like `token_bounds`, with a document of over `longest` tokens cut into equal passages."""
    bounds = token_bounds(split)
    lengths = np.diff(bounds)
    counts = -(-lengths // longest)
    documents = np.repeat(np.arange(len(lengths)), counts)
    numbers = np.arange(len(documents)) - (counts.cumsum() - counts)[documents]
    starts = bounds[documents] + numbers * lengths[documents] // counts[documents]
    return np.append(starts, bounds[-1])


def padded(split: Split, word_ids: np.ndarray, places: np.ndarray, real: np.ndarray) -> np.ndarray:
    """The ids of the tokens at `places` where they are `real`, and padding elsewhere."""
    ids = np.full(real.shape, PADDING, np.int32)
    ids[real] = word_ids[split.tokens[places[real]]]
    return ids
