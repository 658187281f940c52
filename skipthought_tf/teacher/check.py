"""The teacher check: how well a teacher understands a corpus, measured without labels."""

import itertools
import logging

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.scoring.baselines import bm25_scores
from skipthought_tf.teacher.sampler import passages, roles_for
from skipthought_tf.teacher.teacher import Teacher

logger = logging.getLogger(__name__)

_FEWEST_PASSAGES, _MOST_PASSAGES = 50, 384
_LOW_WEIGHT = 0.5


def check_teacher(teacher: Teacher, corpus: Corpus, config: Config) -> float:
    """Return the share of its weight that a teacher gets, from 0 to 1.

    A sentence is taken out of each of some passages, and must find the rest. The result is the
    cube of the teacher's mean reciprocal rank over BM25's, and is at most 1.
    """
    divisible = (each for each in passages(corpus, config) if each.stop - each.first > 1)
    random, queries, documents = np.random.default_rng(0), [], []
    for passage in itertools.islice(divisible, _MOST_PASSAGES):
        sentences = list(map(passage.split.text, range(passage.first, passage.stop)))
        queries.append(sentences.pop(random.integers(len(sentences))))
        documents.append(" ".join(sentences))
    if len(queries) < _FEWEST_PASSAGES:
        logger.info(
            "There is too little connected text to test the teacher, so it keeps its weight"
        )
        return 1.0
    short, long = roles_for(config)
    asked = teacher.encode(queries, short).astype(np.float32)
    own = _reciprocal_rank(asked @ teacher.encode(documents, long).T)
    keywords = _reciprocal_rank(np.array(list(bm25_scores(queries, documents, corpus.language))))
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


def _reciprocal_rank(scores: np.ndarray) -> float:
    """Return the mean reciprocal rank of the diagonal. A tie counts against it."""
    return float(np.mean(1 / (scores >= np.diag(scores)[:, np.newaxis]).sum(axis=1)))
