"""`export --int8`: a model whose word tables hold only what int8 can."""

import logging
from collections.abc import Sequence

import numpy as np

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.int8 import int8_tables
from skipthought_tf.layers.weights import copied, named_weights
from skipthought_tf.runtime.cosine import unit_rows

logger = logging.getLogger(__name__)

_LOWEST_COSINE = 0.999
_CHECKED_TEXTS = 1000


def rounded(bundle: Bundle, sample: Sequence[str]) -> Bundle:
    """Return a copy that is stored in int8, or refuse if that would move its vectors."""
    bundle.model.require_own_words(option("int8", True), allow_base=True)
    model = bundle.model.with_parts(copied)
    for name, table in int8_tables(model).items():
        named_weights(model)[name].assign(table.numpy())
    result = bundle.changed(model, word_tables="Rounded to int8.")

    # A word alone has no neighbours to average its error out.
    words = model.vocabulary.words
    texts = [*sample[:_CHECKED_TEXTS], *words[:: len(words) // _CHECKED_TEXTS + 1]]
    before, after = (unit_rows(each.encode(texts)) for each in (bundle, result))
    # By distance, so that two zero vectors agree.
    cosine = 1 - np.square(before - after).sum(axis=1).max() / 2
    if not cosine >= _LOWEST_COSINE:
        raise SkipThoughtError(
            f"In int8, a text's cosine with its own vector falls to {cosine:.4f}, where "
            f"{_LOWEST_COSINE} is required, so nothing is published. "
            f"Export without {option('int8', True)}."
        )
    logger.info(f"Word tables in int8: the lowest cosine over {len(texts):,} texts is {cosine:.5f}")
    return result
