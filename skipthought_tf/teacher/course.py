"""Everything that a student is to learn from a teacher: word vectors and lessons."""

import logging
import math
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.lessons import Lessons
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.progress import progress_bar
from skipthought_tf.teacher.audition import earned_trust
from skipthought_tf.teacher.syllabus import Excerpt, count_excerpts, roles_for, syllabus
from skipthought_tf.teacher.teacher import Teacher
from skipthought_tf.text.rules import TOKENIZERS
from skipthought_tf.text.vocabulary import SPECIAL_WORDS, Vocabulary
from skipthought_tf.text.word_vectors import WordVectors

logger = logging.getLogger(__name__)

_WORDS_SHARE = 0.25  # Of the teacher's time.
_WORDS_PER_CALL = 2048
_MOST_WORDS = 30 * _WORDS_PER_CALL
_WHITENING = 0.25
_FITTED_ROWS = 50_000


def ask_teacher(
    name: Path | str,
    corpus: Corpus,
    vocabulary: Vocabulary,
    config: Config,
    minutes: float = math.inf,
) -> tuple[WordVectors, Lessons]:
    """A teacher's word vectors and lessons, for `build_model` and `make_dataset`.

    Args:
        name: A sentence-transformers model on huggingface.co, or its folder.
        corpus: Up to `config.teacher_texts` of its texts are shown to the teacher,
        vocabulary: and are kept in these ids.
        config: The student's settings.
        minutes: The teacher stops after this long.

    Example:
        >>> name = "sentence-transformers/all-MiniLM-L6-v2"
        >>> vectors, lessons = st.ask_teacher(name, corpus, vocabulary, config)  # doctest: +SKIP
    """
    check_student(config)
    with Teacher(str(name)) as teacher:
        return teach(teacher, corpus, vocabulary, config, 60 * minutes)


def check_student(config: Config) -> None:
    """Refuse a model that cannot have a teacher."""
    if config.decodes:
        raise SkipThoughtError(
            f"A teacher is for the default and the search preset. objective={config.objective} "
            "is trained as in the papers: give it --vectors instead."
        )


def teach(
    teacher: Teacher, corpus: Corpus, vocabulary: Vocabulary, config: Config, seconds: float
) -> tuple[WordVectors, Lessons]:
    """Both are in one space of the student's `embedding_dimension`."""
    logger.info(f"Asking the teacher {teacher.identity}")
    searches = TOKENIZERS[config.tokenizer].reads_documents
    trust = earned_trust(teacher, corpus, config)
    shared = corpus.shared_words(config.min_documents)
    asked = _words_to_ask(teacher, shared, vocabulary, 0 if searches else config.expansion_size)
    until = teacher.seconds + _WORDS_SHARE * seconds
    words = _word_vectors(teacher, asked, config, until)
    excerpts, roles, targets = _answers(teacher, corpus, config, seconds)
    logger.info(
        f"The teacher encoded {len(words.words):,} of {len(asked):,} words and a sample of "
        f"{len(excerpts):,} texts in {teacher.seconds / 60:.1f} minutes"
    )
    for role in set(roles):  # Queries and documents may lie apart.
        targets[roles == role] -= targets[roles == role].mean(axis=0, dtype=np.float64)
    centred = words.vectors - words.vectors[: len(vocabulary)].mean(axis=0)
    axes = _axes(targets[:_FITTED_ROWS], config.embedding_dimension)
    tokens = [excerpt.tokens()[: config.max_length] for excerpt in excerpts]
    lessons = Lessons(
        vocabulary.training_ids(corpus.words)[np.concatenate(tokens)],
        np.array(list(map(len, tokens))),
        normalize(targets @ axes, copy=False).astype(np.float16),
        np.array([excerpt.held_out for excerpt in excerpts]),
        trust,
        teacher.seconds,
    )
    return WordVectors(words.words, normalize(centred @ axes)), lessons


def _words_to_ask(
    teacher: Teacher, shared: list[str], vocabulary: Vocabulary, more: int
) -> list[str]:
    """The vocabulary, then `more` words for expansion: the teacher's, the corpus's, and pieces."""
    own = vocabulary.words[len(SPECIAL_WORDS) :]
    words, pieces = teacher.known_words() if more else ([], [])
    return list(dict.fromkeys([*own, *words, *shared, *pieces]))[
        : min(len(own) + more, _MOST_WORDS)
    ]


def _word_vectors(teacher: Teacher, words: list[str], config: Config, until: float) -> WordVectors:
    """Vectors for as many of the words as it encodes before its `seconds` reach `until`."""
    groups = []
    with progress_bar(total=len(words), desc="Teacher, words", unit=" words") as bar:
        for start in range(0, len(words), _WORDS_PER_CALL):
            groups.append(
                teacher.encode(words[start : start + _WORDS_PER_CALL], roles_for(config)[0])
            )
            bar.update(len(groups[-1]))
            if teacher.seconds >= until:
                break
    vectors = np.concatenate(groups).astype(np.float32)
    return WordVectors(words[: len(vectors)], vectors)


def _answers(
    teacher: Teacher, corpus: Corpus, config: Config, seconds: float
) -> tuple[list[Excerpt], np.ndarray, np.ndarray]:
    """The excerpts that it has time for, with their roles and vectors."""
    excerpts: list[Excerpt] = []
    roles, vectors, start = [], [], teacher.seconds
    most = min(config.teacher_texts, count_excerpts(corpus, config))
    shown = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
    with progress_bar(total=1, desc="Teacher, texts", bar_format=shown) as bar:
        for role, group in syllabus(corpus, config):
            group = group[: most - len(excerpts)]
            vectors.append(teacher.encode([excerpt.text() for excerpt in group], role))
            excerpts += group
            roles += [role] * len(group)
            spent = (teacher.seconds - start) / max(seconds - start, 1e-9)
            bar.set_postfix_str(f"{len(excerpts):,} texts", refresh=False)
            done = min(1, max(spent, len(excerpts) / most))
            bar.update(done - bar.n)
            if done == 1:
                break
    return excerpts, np.array(roles), np.concatenate(vectors, dtype=np.float32)


def _axes(targets: np.ndarray, width: int) -> np.ndarray:
    """A map onto the principal axes that evens out their spread, or adds zeros to fill `width`."""
    variances, axes = np.linalg.eigh(targets.T @ targets)
    scales = np.maximum(variances / (variances.max() + 1e-12), 1e-3) ** -_WHITENING
    kept = (axes * scales)[:, ::-1][:, :width]
    return np.pad(kept, [(0, 0), (0, width - kept.shape[1])])
