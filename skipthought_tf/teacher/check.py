"""How well a pretrained model understands a corpus, measured without labels."""

import itertools
import logging
from typing import NamedTuple

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.teacher.sampler import passages
from skipthought_tf.teacher.teacher import Teacher

logger = logging.getLogger(__name__)

_FEWEST_PASSAGES, _MOST_PASSAGES = 50, 384
_LOW_WEIGHT = 0.5


class ClozeTest(NamedTuple):
    """Sentences that were each taken out of a passage, and must find the rest of it."""

    queries: list[str]
    passages: list[str]
    language: str

    @classmethod
    def draw(cls, corpus: Corpus, config: Config, most: int) -> "ClozeTest":
        """Take up to `most` passages from a corpus, the same ones each time."""
        divisible = (each for each in passages(corpus, config) if each.stop - each.first > 1)
        random, test = np.random.default_rng(0), cls([], [], corpus.language)
        for passage in itertools.islice(divisible, most):
            sentences = list(map(passage.split.text, range(passage.first, passage.stop)))
            test.queries.append(sentences.pop(random.integers(len(sentences))))
            test.passages.append(" ".join(sentences))
        return test

    def keyword_score(self) -> float:
        """Return BM25's mean reciprocal rank."""
        from skipthought_tf.scoring.baselines import bm25_scores  # Most runs need no bm25s.

        return reciprocal_rank(np.array([*bm25_scores(self.queries, self.passages, self.language)]))


def check_teacher(teacher: Teacher, corpus: Corpus, config: Config) -> float:
    """Return the share of its weight that a teacher gets, from 0 to 1.

    That is the cube of its mean reciprocal rank in a `ClozeTest` over BM25's, and is at most 1.
    """
    test = ClozeTest.draw(corpus, config, _MOST_PASSAGES)
    if len(test.queries) < _FEWEST_PASSAGES:
        logger.info(
            "There is too little connected text to test the teacher, so it keeps its weight"
        )
        return 1.0
    asked = teacher.encode(test.queries).astype(np.float32)
    own, keywords = reciprocal_rank(asked @ teacher.encode(test.passages).T), test.keyword_score()
    weight = min(1.0, own / keywords) ** 3
    finding = (
        f"finds this text's passages with a mean reciprocal rank of {own:.2f}, where BM25 has "
        f"{keywords:.2f}, so it gets {weight:.0%} of its weight"
    )
    if weight < _LOW_WEIGHT:
        logger.warning(
            f"Warning: the teacher {finding}. Another may know this language or subject better."
        )
    else:
        logger.info(f"The teacher {finding}")
    return weight


def reciprocal_rank(scores: np.ndarray) -> float:
    """Return the mean reciprocal rank of the diagonal. A tie counts against it."""
    return float(np.mean(1 / (scores >= np.diag(scores)[:, np.newaxis]).sum(axis=1)))
