"""What a student learns from a teacher: word vectors, and text vectors as targets."""

import logging
import math
from pathlib import Path

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.distillation_targets import DistillationTargets
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.teacher.check import check_teacher
from skipthought_tf.teacher.sampler import SampledText, count_texts, sample_texts
from skipthought_tf.teacher.teacher import Teacher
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
) -> tuple[WordVectors, DistillationTargets]:
    """Return a teacher's word vectors and distillation targets.

    Give both to `build_model`, and the targets to `make_dataset` too, as `lessons`.

    Args:
        name: A sentence-transformers model on huggingface.co, or its folder.
        corpus: Up to `config.teacher_texts` of its texts are shown to the teacher.
        vocabulary: The targets' texts are kept in its ids.
        config: The student's settings.
        minutes: The teacher stops after this long.

    Example:
        >>> name = "sentence-transformers/all-MiniLM-L6-v2"
        >>> vectors, targets = st.ask_teacher(name, corpus, vocabulary, config)  # doctest: +SKIP
    """
    check_student(config)
    with Teacher(str(name)) as teacher:
        return make_targets(teacher, corpus, vocabulary, config, 60 * minutes)


def check_student(config: Config) -> None:
    """Refuse a model that cannot have a teacher."""
    if config.decodes:
        raise SkipThoughtError(
            f"A teacher is for the default preset. objective={config.objective} is trained as in "
            f"the papers: give it {option('vectors')} instead."
        )
    if config.is_search:
        raise SkipThoughtError(
            f"The search preset takes no teacher. Give it that model with {option('base')}, "
            "which finds documents far better."
        )


def make_targets(
    teacher: Teacher, corpus: Corpus, vocabulary: Vocabulary, config: Config, seconds: float
) -> tuple[WordVectors, DistillationTargets]:
    """Return the word vectors and the targets, in one space of the student's embedding size."""
    logger.info(f"Asking the teacher {teacher.identity}")
    weight = check_teacher(teacher, corpus, config)
    shared = corpus.shared_words(config.min_documents)
    asked = _words_to_ask(teacher, shared, vocabulary, config.expansion_size)
    until = teacher.seconds + _WORDS_SHARE * seconds
    words = _word_vectors(teacher, asked, until)
    texts, vectors = _encode_sample(teacher, corpus, config, seconds)
    logger.info(
        f"The teacher encoded {len(words.words):,} of {len(asked):,} words and a sample of "
        f"{len(texts):,} texts in {teacher.seconds / 60:.1f} minutes"
    )
    vectors -= vectors.mean(axis=0, dtype=np.float64)
    centred = words.vectors - words.vectors[: len(vocabulary)].mean(axis=0)
    axes = _axes(vectors[:_FITTED_ROWS], config.embedding_dimension)
    tokens = [each.tokens()[: config.max_length] for each in texts]
    targets = DistillationTargets(
        vocabulary.training_ids(corpus.words)[np.concatenate(tokens)],
        np.array(list(map(len, tokens))),
        unit_rows(vectors @ axes).astype(np.float16),
        np.array([each.held_out for each in texts]),
        weight,
        teacher.seconds,
    )
    return WordVectors(words.words, unit_rows(centred @ axes)), targets


def _words_to_ask(
    teacher: Teacher, shared: list[str], vocabulary: Vocabulary, more: int
) -> list[str]:
    """Return the vocabulary, then `more` words: the teacher's, the corpus's, and word pieces."""
    own = vocabulary.words[len(SPECIAL_WORDS) :]
    words, pieces = teacher.known_words() if more else ([], [])
    return list(dict.fromkeys([*own, *words, *shared, *pieces]))[
        : min(len(own) + more, _MOST_WORDS)
    ]


def _word_vectors(teacher: Teacher, words: list[str], until: float) -> WordVectors:
    """Return vectors for the words that the teacher encodes before its `seconds` reach `until`."""
    groups = []
    with progress_bar(total=len(words), desc="Teacher, words", unit=" words") as bar:
        for start in range(0, len(words), _WORDS_PER_CALL):
            groups.append(teacher.encode(words[start : start + _WORDS_PER_CALL]))
            bar.update(len(groups[-1]))
            if teacher.seconds >= until:
                break
    vectors = np.concatenate(groups).astype(np.float32)
    return WordVectors(words[: len(vectors)], vectors)


def _encode_sample(
    teacher: Teacher, corpus: Corpus, config: Config, seconds: float
) -> tuple[list[SampledText], np.ndarray]:
    """Return the texts that the teacher has time for, with their vectors."""
    texts: list[SampledText] = []
    vectors, start = [], teacher.seconds
    most = min(config.teacher_texts, count_texts(corpus, config))
    shown = "{desc}: {percentage:3.0f}%|{bar}| {remaining} left{postfix}"
    with progress_bar(total=1, desc="Teacher, texts", bar_format=shown) as bar:
        for group in sample_texts(corpus, config):
            group = group[: most - len(texts)]
            vectors.append(teacher.encode([each.text() for each in group]))
            texts += group
            spent = (teacher.seconds - start) / max(seconds - start, 1e-9)
            bar.set_postfix_str(f"{len(texts):,} texts", refresh=False)
            done = min(1, max(spent, len(texts) / most))
            bar.update(done - bar.n)
            if done == 1:
                break
    return texts, np.concatenate(vectors, dtype=np.float32)


def _axes(vectors: np.ndarray, width: int) -> np.ndarray:
    """Return a PCA map that partly whitens, with zero columns added if `width` needs them."""
    variances, axes = np.linalg.eigh(vectors.T @ vectors)
    scales = np.maximum(variances / (variances.max() + 1e-12), 1e-3) ** -_WHITENING
    kept = (axes * scales)[:, ::-1][:, :width]
    return np.pad(kept, [(0, 0), (0, width - kept.shape[1])])
