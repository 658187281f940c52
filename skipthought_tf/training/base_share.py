"""Choosing a base's share of the cosine from the corpus alone, with no labels.

    share / (1 - share) = usual odds * merit^3 * usual spread / spread

`merit` is how well the base finds a passage from a sentence that was taken out of it, over how
well BM25 does. The trained model cannot be the reference, since it has learnt these very passages.
`spread` is the standard deviation of the base's cosines. Dividing by it puts models on one scale,
though MiniLM's cosines run from 0 to 1 and E5's from 0.7.
"""

import itertools
import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.teacher.check import ClozeTest, reciprocal_rank
from skipthought_tf.teacher.sampler import passages
from skipthought_tf.text.wordpiece import Role, WordPieces

logger = logging.getLogger(__name__)

# These were chosen on validation queries. docs/pretrained.md has the measurements.
_SEARCH_ODDS, _SENTENCE_ODDS = 0.75, 1.9
_SEARCH_MOST_MERIT, _SENTENCE_MOST_MERIT = 1.25, 1.0
_LEAST_MERIT = 0.6
_USUAL_SPREAD, _LEAST_SPREAD = 0.1, 0.015
_FEWEST_PASSAGES, _MOST_PASSAGES = 50, 256
_LEAST_KNOWN_WORDS = 0.6


def choose_share(
    name: str,
    encode: Callable[[list[str], Role], np.ndarray],
    vocabulary: WordPieces,
    corpus: Corpus,
    config: Config,
) -> dict[str, Any]:
    """Return the base's "share" and the "reason" for it, and log both."""
    test = ClozeTest.draw(corpus, config, _MOST_PASSAGES)
    roles: tuple[Role, Role] = ("query", "document") if config.is_search else (None, None)
    if len(test.queries) >= _FEWEST_PASSAGES:
        cosines = encode(test.queries, roles[0]) @ encode(test.passages, roles[1]).T
        own, keywords = reciprocal_rank(cosines), test.keyword_score()
        merit = own / keywords
        reason = (
            f"it finds {len(cosines)} of this text's passages with a mean reciprocal rank of "
            f"{own:.2f}, where BM25 has {keywords:.2f}"
        )
    else:
        texts = [each.text() for each in itertools.islice(passages(corpus, config), _MOST_PASSAGES)]
        cosines = encode(texts, roles[0]) @ encode(texts, roles[1]).T
        known = _known_words(vocabulary, texts)
        merit = float(known >= _LEAST_KNOWN_WORDS)
        reason = (
            f"there are too few passages to test it on, and it knows {known:.0%} of their words"
        )
    share = share_for(merit, _spread(cosines), config.is_search)
    if share:
        logger.info(f"The base {name} gets {share:.0%} of the cosine: {reason}")
    else:
        logger.warning(
            f"Warning: the base {name} gets no share, and is left out of the model: {reason}. "
            "Another model may know this language or subject."
        )
    return {"share": share, "reason": reason}


def share_for(merit: float, spread: float, is_search: bool) -> float:
    """Return the share, to two decimals."""
    if merit < _LEAST_MERIT:
        return 0.0
    usual, most = (
        (_SEARCH_ODDS, _SEARCH_MOST_MERIT) if is_search else (_SENTENCE_ODDS, _SENTENCE_MOST_MERIT)
    )
    odds = usual * min(merit, most) ** 3 * _USUAL_SPREAD / max(spread, _LEAST_SPREAD)
    return round(odds / (1 + odds), 2)


def _spread(cosines: np.ndarray) -> float:
    """Return the mean deviation of a text's cosines with other passages than its own."""
    if (count := len(cosines)) < 3:
        return _USUAL_SPREAD
    return float(cosines[~np.eye(count, dtype=bool)].reshape(count, -1).std(axis=1).mean())


def _known_words(vocabulary: WordPieces, texts: list[str]) -> float:
    """Return the share of the words that are one piece. In its own language most of them are."""
    words = [word for text in texts for word in text.split() if word.isalpha()]
    frame, unknown = len(vocabulary.token_ids("")), vocabulary.ids[vocabulary.unknown]
    rows = map(vocabulary.token_ids, words)
    return sum(len(ids) == frame + 1 and unknown not in ids for ids in rows) / max(len(words), 1)
