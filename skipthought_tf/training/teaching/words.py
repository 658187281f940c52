"""The teacher's vectors for single words."""

import itertools

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.progress import progress_bar
from skipthought_tf.text.vocabulary import SPECIAL_WORDS, Vocabulary
from skipthought_tf.text.word_vectors import WordVectors
from skipthought_tf.training.teaching.syllabus import short_role
from skipthought_tf.training.teaching.teacher import Teacher

_WORDS_PER_CALL = 2048
_MOST_WORDS = 30 * _WORDS_PER_CALL


def words_to_ask(teacher: Teacher, corpus: Corpus, vocabulary: Vocabulary, more: int) -> list[str]:
    """The vocabulary, then `more` words for expansion: the teacher's own, and the corpus's."""
    own = vocabulary.words[len(SPECIAL_WORDS) :]
    others = itertools.chain(teacher.known_words(), corpus.words) if more else ()
    return list(dict.fromkeys([*own, *others]))[: min(len(own) + more, _MOST_WORDS)]


def word_vectors(teacher: Teacher, words: list[str], config: Config, until: float) -> WordVectors:
    """Vectors for as many of the words as it encodes before its `seconds` reach `until`."""
    groups = []
    with progress_bar(total=len(words), desc="Teacher, words", unit=" words") as bar:
        for start in range(0, len(words), _WORDS_PER_CALL):
            groups.append(
                teacher.encode(words[start : start + _WORDS_PER_CALL], short_role(config))
            )
            bar.update(len(groups[-1]))
            if teacher.seconds >= until:
                break
    vectors = np.concatenate(groups).astype(np.float32)
    return WordVectors(words[: len(vectors)], vectors)
