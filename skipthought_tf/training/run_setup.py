"""Starting a training run, or checking that a request may resume one."""

import dataclasses
import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skipthought_tf.config import Config
from skipthought_tf.data.batches import draw_sample, make_vocabulary
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.lexicon import read_vectors_for
from skipthought_tf.errors import SkipThoughtError, import_extra
from skipthought_tf.models.backbone import part_shares
from skipthought_tf.models.presets import preset
from skipthought_tf.runtime.model_folder import TRAINING
from skipthought_tf.text.readers.documents import ReadingOptions
from skipthought_tf.text.readers.inputs import Inputs, resolve_inputs
from skipthought_tf.text.rules import TOKENIZERS, Rules
from skipthought_tf.text.vocabulary import Vocabulary
from skipthought_tf.training.budget import Budget, Progress
from skipthought_tf.training.build import (
    build_optimizer,
    check_corpus,
    make_examples,
    make_lexicon,
    name_unused_settings,
    reads_word_vectors,
)
from skipthought_tf.training.estimate import check_memory, describe_cost
from skipthought_tf.training.pretraining import continued
from skipthought_tf.training.run_folder import Run, fixed_differences, is_fine_tuned
from skipthought_tf.training.sample import write_sample
from skipthought_tf.training.teaching.course import check_student, teach
from skipthought_tf.training.teaching.teacher import Teacher, full_name

logger = logging.getLogger(__name__)

_MANY_DOCUMENTS = 500
_SHORT_DOCUMENT = 50  # Sentences, on average.
# Continued training on new text may change these too, since they shape no weight.
_NEW_TEXT_MAY_CHANGE = {
    "seed",
    "vocabulary_size",
    "unit",
    "train_embeddings",
    "embedding_scale",
    "optimizer",
}


@dataclass(frozen=True)
class Request:
    """What `skipthought train` was asked for.

    Attributes:
        inputs: Raw text, or one corpus.
        out: The model folder.
        preset: If None, the settings of the run being resumed or continued, or else the default.
        settings: Changes to them.
        budget: When to stop.
        vectors: A file of pretrained word vectors.
        parent: A trained model to start from.
        reading: How to read raw text.
        teacher: A sentence-transformers model to learn from.
    """

    inputs: Inputs
    out: Path
    preset: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    budget: Budget = field(default_factory=Budget)
    vectors: Path | None = None
    parent: Path | None = None
    reading: ReadingOptions = field(default_factory=ReadingOptions)
    teacher: str | None = None

    def __post_init__(self) -> None:
        # Once, since an iterator could not be read again.
        object.__setattr__(self, "inputs", resolve_inputs(self.inputs))


def resolve_config(request: Request, existing: Run | None) -> Config:
    """The settings to train with. Every mistake that needs no reading of text is raised here."""
    if request.vectors and not request.vectors.is_file():
        raise SkipThoughtError(f"The word vector file {request.vectors} does not exist.")
    if is_fine_tuned(request.out):
        raise SkipThoughtError(f"{request.out} holds a fine-tuned model. Name a new --out folder.")
    earlier = existing or _parent(request)
    base = earlier.config if earlier and not request.preset else preset(request.preset or "default")
    config = base.updated(request.settings)
    name_unused_settings(config, taught=bool(request.teacher or (existing and existing.teacher)))
    _check_teacher(request, existing, config)
    build_optimizer(config)  # Raises if there is no such optimizer.
    if request.vectors and not reads_word_vectors(config):
        raise SkipThoughtError(f"encoder={config.encoder} reads no word vectors: omit --vectors.")
    if config.tensorboard:
        import_extra("tensorboard", "tensorboard")
    if request.parent and not all(part.continues for part in part_shares(config)):
        raise SkipThoughtError(
            f"encoder={config.encoder} takes its terms from one corpus, so --from cannot carry it "
            "to another. Train it anew on all the text, which takes a few minutes."
        )
    if earlier is None:
        return config
    if "embedding_dimension" not in request.settings and config.embeddings == "pretrained":
        config = config.updated({"embedding_dimension": earlier.config.embedding_dimension})
    changes = fixed_differences(earlier.config, config)
    if not existing:
        changes = {key: text for key, text in changes.items() if key not in _NEW_TEXT_MAY_CHANGE}
    elif request.vectors and _signature(request.vectors) != existing.origin["vectors_signature"]:
        before = existing.origin["data"]["word_vectors"]
        changes["vectors"] = f"the word vectors were {before} and are now {request.vectors}"
    if changes:
        raise SkipThoughtError(
            f"The model in {earlier.folder.parent} has other settings: "
            f"{'; '.join(changes.values())}. Keep its settings, or train a new model elsewhere."
        )
    return config


def rules_for(request: Request, existing: Run | None, config: Config) -> Rules:
    """How to tokenize raw text: a model that exists keeps its own rules."""
    earlier = existing or _parent(request)
    return earlier.lexicon.vocabulary.rules if earlier else TOKENIZERS[config.tokenizer]


def resume_run(existing: Run, config: Config, corpus: Corpus) -> Run:
    """The same run with its adjustable settings brought up to date."""
    before, now = existing.origin["data"], _describe(corpus)
    if before["corpus_fingerprint"] != corpus.fingerprint:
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
    request: Request, config: Config, corpus: Corpus, teacher: Teacher | None = None
) -> Run:
    """Choose the words and their vectors, say what the run will cost, and store it."""
    check_corpus(config, corpus)
    _suggest_search(request, corpus)
    parent = _parent(request)
    vocabulary = make_vocabulary(corpus, config)
    if parent:
        inherited = parent.lexicon.vocabulary
        vocabulary = inherited.with_words([*inherited.words, *vocabulary.words])
    vectors, vectors_name = None, "none"
    if request.vectors:
        vectors = read_vectors_for(request.vectors, vocabulary, config)
        vectors_name = request.vectors.name
        if config.embeddings == "pretrained" and not parent:
            config = _with_dimension(config, vectors.vectors.shape[1], request)
    elif parent:
        vectors, vectors_name = parent.lexicon.vectors, parent.origin["data"]["word_vectors"]
    _announce_cost(config, corpus, vocabulary, taught=teacher is not None)
    lessons, taught_by = None, {}
    if teacher:
        vectors, lessons = teach(
            teacher, corpus, vocabulary, config, request.budget.teacher_seconds()
        )
        vectors_name, taught_by = "the teacher's", {"teacher": str(teacher.identity)}
    lexicon = make_lexicon(config, vocabulary, corpus, vectors, lessons)
    if lexicon.vectors and not vectors:
        vectors_name = "word2vec trained on the corpus"
    origin: dict[str, Any] = {
        "preset": request.preset or (parent.origin["preset"] if parent else "default"),
        "vectors_signature": _signature(request.vectors) if request.vectors else None,
        "data": {**_describe(corpus), "word_vectors": vectors_name, **taught_by},
        "teacher": request.teacher and full_name(request.teacher),
    }
    run = Run(request.out / TRAINING, config, origin)
    if parent:
        origin["data"] |= {k: v for k, v in parent.origin["data"].items() if k == "teacher"}
        origin["data"]["continued_from_corpus"] = parent.origin["data"]["corpus_fingerprint"]
        lexicon.counts.update(parent.lexicon.counts)
        run.checkpoints.save(continued(config, lexicon, parent), Progress())
    write_sample(request.out, draw_sample(corpus, config))
    run.save(lexicon)
    return run


def _check_teacher(request: Request, existing: Run | None, config: Config) -> None:
    if request.teacher is None:
        return
    check_student(config)
    if request.vectors or request.parent:
        other = "--vectors" if request.vectors else "--from"
        raise SkipThoughtError(f"--teacher and {other} both give the word vectors: choose one.")
    if existing and existing.teacher != full_name(request.teacher):
        had = f"the teacher {existing.teacher}" if existing.teacher else "no teacher"
        raise SkipThoughtError(
            f"The model in {request.out} has {had}. To learn from {request.teacher}, name a new "
            "--out folder."
        )


def _suggest_search(request: Request, corpus: Corpus) -> None:
    documents, sentences = corpus.manifest["documents"], corpus.manifest["sentences"]
    is_default = request.preset in (None, "default") and not request.parent
    if is_default and documents >= _MANY_DOCUMENTS and sentences <= _SHORT_DOCUMENT * documents:
        logger.warning(
            f"These are {documents:,} short documents. If you want to search them, --preset search "
            "finds them far better, and trains in a few minutes. This preset is for sentences."
        )


def _parent(request: Request) -> Run | None:
    return Run.require(request.parent, "--from") if request.parent else None


def _with_dimension(config: Config, dimension: int, request: Request) -> Config:
    if "embedding_dimension" in request.settings and config.embedding_dimension != dimension:
        raise SkipThoughtError(
            f"embedding_dimension={config.embedding_dimension}, but the vectors in "
            f"{request.vectors} have {dimension} dimensions. Leave the setting out, or use them "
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
