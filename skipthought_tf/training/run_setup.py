"""Starting a training run, or checking that one may be resumed."""

import dataclasses
import hashlib
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skipthought_tf import migrations
from skipthought_tf.config import Config
from skipthought_tf.data.batches import draw_sample, make_vocabulary
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.lexicon import read_vectors_for
from skipthought_tf.errors import SkipThoughtError, import_extra
from skipthought_tf.models import presets
from skipthought_tf.models.backbone import part_shares
from skipthought_tf.runtime.model_folder import TRAINING
from skipthought_tf.teacher.course import check_student, teach
from skipthought_tf.teacher.teacher import Teacher, full_name
from skipthought_tf.text.rules import TOKENIZERS, Rules
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.training.budget import Budget, Progress
from skipthought_tf.training.build import (
    build_optimizer,
    check_corpus,
    check_settings,
    make_examples,
    make_lexicon,
    reads_word_vectors,
)
from skipthought_tf.training.estimate import check_memory, describe_cost
from skipthought_tf.training.pretraining import continued
from skipthought_tf.training.run_folder import Run, fixed_differences, is_fine_tuned
from skipthought_tf.training.sample import write_sample

logger = logging.getLogger(__name__)

_MANY_DOCUMENTS = 500
_SHORT_DOCUMENT = 50  # Sentences, on average.
# Continued training on new text may change these too, since they shape no weight.
_NEW_TEXT_MAY_CHANGE = {
    "seed",
    "vocabulary_size",
    "min_documents",
    "unit",
    "train_embeddings",
    "embedding_scale",
    "optimizer",
}


def resolve_config(
    out: Path,
    existing: Run | None,
    preset: str | None,
    settings: Mapping[str, Any],
    vectors: Path | None,
    parent: Run | None,
    teacher: str | None,
) -> Config:
    """The settings to train with. Every mistake that needs no reading of text is raised here."""
    if vectors and not vectors.is_file():
        raise SkipThoughtError(f"The word vector file {vectors} does not exist.")
    if is_fine_tuned(out):
        raise SkipThoughtError(f"{out} holds a fine-tuned model. Name a new --out folder.")
    earlier = existing or parent
    base = earlier.config if earlier and not preset else presets.preset(preset or "default")
    config = base.updated(settings)
    check_settings(config, taught=bool(teacher or (existing and existing.teacher)))
    if teacher is not None:
        _check_teacher(teacher, config, existing, vectors, parent)
    build_optimizer(config)  # Raises if there is no such optimizer.
    if vectors and not reads_word_vectors(config):
        raise SkipThoughtError(f"encoder={config.encoder} reads no word vectors: omit --vectors.")
    if config.tensorboard:
        import_extra("tensorboard", "tensorboard")
    if parent and not is_continuable(config):
        raise SkipThoughtError(
            f"encoder={config.encoder} takes its terms from one corpus, so --from cannot carry it "
            f"to another. Train on all the text with --out {parent.folder.parent}, and no --from: "
            "that makes its next version."
        )
    if earlier is None:
        return config
    if "embedding_dimension" not in settings and config.embeddings == "pretrained":
        config = config.updated({"embedding_dimension": earlier.config.embedding_dimension})
    changes = fixed_differences(earlier.config, config)
    if not existing:
        changes = {key: text for key, text in changes.items() if key not in _NEW_TEXT_MAY_CHANGE}
    elif vectors and _signature(vectors) != existing.origin["vectors_signature"]:
        before = existing.origin["data"]["word_vectors"]
        changes["vectors"] = f"the word vectors were {before} and are now {vectors}"
    if changes:
        raise SkipThoughtError(
            f"The model in {earlier.folder.parent} has other settings: "
            f"{'; '.join(changes.values())}. Keep its settings, or train a new model elsewhere."
        )
    return config


def is_continuable(config: Config) -> bool:
    """Whether a model's weights can start a run on other text."""
    return all(part.continues for part in part_shares(config))


def was_trained_on(run: Run, corpus: Corpus) -> bool:
    """Whether this is the run's own text."""
    return run.origin["data"]["corpus_fingerprint"] == corpus.fingerprint


def rules_for(earlier: Run | None, config: Config) -> Rules:
    """How to tokenize raw text: a model that exists keeps its own rules."""
    return earlier.lexicon.vocabulary.rules if earlier else TOKENIZERS[config.tokenizer]


def resume_run(existing: Run, config: Config, corpus: Corpus) -> Run:
    """The same run with its adjustable settings brought up to date."""
    before, now = existing.origin["data"], _describe(corpus)
    if not was_trained_on(existing, corpus):
        own = existing.folder / "corpus"
        remedy = f" To go on with the old text, train on {own}." if own.is_dir() else ""
        raise SkipThoughtError(
            f"The model in {existing.folder.parent} was trained on another corpus: "
            f"{before['documents']:,} documents and {before['sentences']:,} sentences "
            f"({before['corpus_fingerprint'][:8]}), not {now['documents']:,} and "
            f"{now['sentences']:,} ({corpus.fingerprint[:8]}). To train it further on new text, "
            f"use --from {existing.folder.parent} with a new --out.{remedy}"
        )
    run = dataclasses.replace(existing, config=config)
    run.save()
    return run


def start_run(
    out: Path,
    config: Config,
    corpus: Corpus,
    preset: str | None,
    settings: Mapping[str, Any],
    vector_file: Path | None,
    parent: Run | None,
    teacher: Teacher | None,
    budget: Budget,
    reading: Mapping[str, Any],
) -> Run:
    """Choose the words and their vectors, say what the run will cost, and store it."""
    check_corpus(config, corpus)
    if preset in (None, "default") and not parent:
        _suggest_search(corpus)
    vocabulary = make_vocabulary(corpus, config)
    if parent:
        inherited = parent.lexicon.vocabulary
        vocabulary = inherited.with_words([*inherited.words, *vocabulary.words])
    vectors, vectors_name = None, "none"
    if vector_file:
        vectors = read_vectors_for(vector_file, vocabulary, config)
        vectors_name = vector_file.name
        if config.embeddings == "pretrained" and not parent:
            config = _with_dimension(config, vectors.vectors.shape[1], settings, vector_file)
    elif parent:
        vectors, vectors_name = parent.lexicon.vectors, parent.origin["data"]["word_vectors"]
    _announce_cost(config, corpus, vocabulary, taught=teacher is not None)
    lessons, taught_by = None, {}
    if teacher:
        vectors, lessons = teach(teacher, corpus, vocabulary, config, budget.teacher_seconds())
        vectors_name, taught_by = "the teacher's", {"teacher": str(teacher.identity)}
    lexicon = make_lexicon(config, vocabulary, corpus, vectors, lessons)
    if lexicon.vectors and not vectors:
        vectors_name = "word2vec trained on the corpus"
    origin: dict[str, Any] = {
        "min_documents": config.min_documents,
        "preset": preset or (parent.origin["preset"] if parent else "default"),
        "vectors_signature": _signature(vector_file) if vector_file else None,
        "data": {
            **_describe(corpus),
            "word_vectors": vectors_name,
            "reading": reading,
            **taught_by,
        },
        "teacher": teacher and teacher.name,
    }
    run = Run(out / TRAINING, config, origin)
    if parent:
        origin["data"] |= {k: v for k, v in parent.origin["data"].items() if k == "teacher"}
        origin["min_documents"] = min(config.min_documents, migrations.min_documents(parent.origin))
        origin["data"]["continued_from_corpus"] = parent.origin["data"]["corpus_fingerprint"]
        lexicon.counts.update(parent.lexicon.counts)
        run.checkpoints.save(continued(config, lexicon, parent), Progress())
    write_sample(out, draw_sample(corpus, config))
    run.save(lexicon)
    return run


def _check_teacher(
    teacher: str, config: Config, existing: Run | None, vectors: Path | None, parent: Run | None
) -> None:
    check_student(config)
    if vectors or parent:
        other = "--vectors" if vectors else "--from"
        raise SkipThoughtError(f"--teacher and {other} both give the word vectors: choose one.")
    if existing and existing.teacher != full_name(teacher):
        had = f"the teacher {existing.teacher}" if existing.teacher else "no teacher"
        raise SkipThoughtError(
            f"The model in {existing.folder.parent} has {had}. To learn from {teacher}, name a "
            "new --out folder."
        )


def _suggest_search(corpus: Corpus) -> None:
    documents, sentences = corpus.manifest["documents"], corpus.manifest["sentences"]
    if documents >= _MANY_DOCUMENTS and sentences <= _SHORT_DOCUMENT * documents:
        logger.warning(
            f"These are {documents:,} short documents. If you want to search them, --preset search "
            "finds them far better, and trains in a few minutes. This preset is for sentences."
        )


def _with_dimension(
    config: Config, dimension: int, settings: Mapping[str, Any], vectors: Path
) -> Config:
    if "embedding_dimension" in settings and config.embedding_dimension != dimension:
        raise SkipThoughtError(
            f"embedding_dimension={config.embedding_dimension}, but the vectors in "
            f"{vectors} have {dimension} dimensions. Leave the setting out, or use them "
            "for expansion only with --set embeddings=random."
        )
    return config.updated({"embedding_dimension": dimension})


def _announce_cost(config: Config, corpus: Corpus, vocabulary: Vocabulary, taught: bool) -> None:
    split = corpus.split("train", config.unit)
    examples = make_examples(corpus, vocabulary, config, "train").count
    make_examples(corpus, vocabulary, config, "validation")  # Raises if it has no pair.
    if logger.isEnabledFor(logging.INFO):
        # A lesson goes with each example.
        words = min(len(split.tokens) / len(split), config.max_length) * (2 if taught else 1)
        logger.info(describe_cost(config, len(vocabulary), examples, words))
    check_memory(config, len(vocabulary))


def _describe(corpus: Corpus) -> dict[str, Any]:
    counts = {key: corpus.manifest[key] for key in ("documents", "sentences", "pairs")}
    return {**counts, "corpus_fingerprint": corpus.fingerprint}


def _signature(path: Path) -> str:
    """Tells vector files apart without reading gigabytes."""
    with path.open("rb") as file:
        return f"{path.stat().st_size}-{hashlib.sha256(file.read(1 << 20)).hexdigest()[:16]}"
