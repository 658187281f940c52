"""`skipthought train`: text, corpus, `model.fit`, checkpoint, SavedModel, verdict."""

import dataclasses
import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import tensorflow as tf

from skipthought_tf import storage
from skipthought_tf.api.export import combined_bundle, is_current, store
from skipthought_tf.data.corpus import CORPUS_KIND, Corpus
from skipthought_tf.data.prepare import prepare_corpus
from skipthought_tf.data.report import format_report
from skipthought_tf.data.signature import was_prepared_from
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.saved_model import publish
from skipthought_tf.models.presets import COMBINED
from skipthought_tf.runtime.model_folder import TRAINING, claim, open_export
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.rules import DEFAULT_RULES, Rules
from skipthought_tf.training.budget import Budget
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.loop import Watcher
from skipthought_tf.training.pretraining import follow, lead
from skipthought_tf.training.run_export import bundle_of
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.run_setup import (
    Request,
    resolve_config,
    resume_run,
    rules_for,
    start_run,
)
from skipthought_tf.training.teaching.teacher import Teacher

logger = logging.getLogger(__name__)

_LOST_WORKER = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


def train(
    request: Request, cluster: Cluster | None = None, watcher: Watcher | None = None
) -> Path | None:
    """Train or resume, and export. Returns the version, or None if this is not the chief."""
    cluster = cluster or Cluster.detect()
    if request.preset in COMBINED:
        return _train_combined(request, cluster)
    try:
        if cluster.is_chief:
            with claim(request.out):
                return _train_as_chief(request, cluster, watcher)
        rules = Rules.from_json(cluster.json_from_chief(None))
        with tempfile.TemporaryDirectory() as scratch:
            follow(corpus_for(request, Path(scratch) / "corpus", rules), cluster)
        cluster.any(False)  # Leaving before the chief has exported would look like a crash.
    except _LOST_WORKER as error:
        if not cluster.has_peers:
            raise
        raise SkipThoughtError(
            "Another worker stopped or cannot be reached. Start all workers again, and they "
            "resume from the chief's last checkpoint."
        ) from error
    return None


def _train_as_chief(request: Request, cluster: Cluster, watcher: Watcher | None) -> Path:
    existing = Run.find(request.out)
    config = resolve_config(request, existing)
    cluster.check_batch_size(config.batch_size)
    rules = rules_for(request, existing, config)
    cluster.json_from_chief(dataclasses.asdict(rules))
    with _corpus_place(request, existing) as place:
        with _teacher(request, existing) as teacher:
            corpus = corpus_for(request, place, rules)
            if existing:
                run = resume_run(existing, config, corpus)
            else:
                run = start_run(request, config, corpus, teacher)
        step = lead(run, corpus, request.budget, cluster, watcher).step
        if run.finished_step() == step and existing and existing.config == config:
            with suppress(SkipThoughtError):
                version = open_export(request.out)[0]
                cluster.any(False)
                return version
        version = publish(bundle_of(run, corpus), request.out)
    run.mark_finished(step)
    cluster.any(False)
    return version


def _train_combined(request: Request, cluster: Cluster) -> Path | None:
    """Train the two members in subfolders, each on half of the minutes, and join them."""
    budget = request.budget
    if budget.minutes:
        budget = Budget(minutes=budget.minutes / 2)
    members = [
        dataclasses.replace(request, preset=name, out=request.out / name, budget=budget)
        for name in COMBINED[request.preset or ""]
    ]
    if not cluster.is_chief:
        for member in members:
            train(member, cluster)
        return None
    with claim(request.out):
        if Run.find(request.out):
            raise SkipThoughtError(f"{request.out} holds a single model. Name a new --out folder.")
        for member in members:
            existing = Run.find(member.out)
            rules = rules_for(member, existing, resolve_config(member, existing))
        corpus = corpus_for(request, request.out / TRAINING / "corpus", rules)
        for member in members:
            train(dataclasses.replace(member, inputs=[corpus.path]), cluster)
        bundle, sample = combined_bundle([member.out for member in members])
        if is_current(bundle, request.out):
            return open_export(request.out)[0]
        return store(bundle, request.out, sample)


@contextmanager
def _teacher(request: Request, existing: Run | None) -> Iterator[Teacher | None]:
    """Loaded before the long work. Its notes are kept until the run has stored its lessons."""
    notes = request.out / TRAINING / "teacher"
    with (
        nullcontext()
        if existing or request.teacher is None
        else Teacher(request.teacher, notes) as teacher
    ):
        yield teacher
    shutil.rmtree(notes, ignore_errors=True)


@contextmanager
def _corpus_place(request: Request, existing: Run | None) -> Iterator[Path]:
    """Where to prepare raw text. A run's own corpus is never replaced by text that may differ."""
    own = request.out / TRAINING / "corpus"
    if not existing or _is_prepared(request, own):
        yield own
        return
    other = own.with_name("corpus-to-compare")
    try:
        yield other
    finally:
        shutil.rmtree(other, ignore_errors=True)


def corpus_for(request: Request, place: Path, rules: Rules = DEFAULT_RULES) -> Corpus:
    """The corpus that was given, or else the raw text prepared in `place`, unless it already is."""
    if given := _given_corpus(request):
        if rules.markup != given.rules.markup:
            logger.warning(
                f"Warning: {given.path} was prepared for another preset, and keeps its tokens and "
                "any markup. Training on the text itself gives the better model."
            )
        return given
    if _is_prepared(request, place):
        return Corpus.open(place)
    corpus = prepare_corpus(request.inputs, place, request.reading, rules)
    logger.info(format_report(corpus))
    return corpus


def _given_corpus(request: Request) -> Corpus | None:
    paths = request.inputs if isinstance(request.inputs, list) else []
    corpora = [each for each in paths if storage.stored_kind(Path(each)) == CORPUS_KIND]
    if not corpora:
        return None
    if len(paths) > 1:
        raise SkipThoughtError(
            f"{corpora[0]} is a prepared corpus, so it must be the only input. "
            "To train on several sources, prepare them together."
        )
    corpus = Corpus.open(corpora[0])
    used = ReadingOptions(**{**corpus.manifest["options"], "language": corpus.language})
    for name, value in vars(request.reading).items():
        if value not in (getattr(DEFAULT_OPTIONS, name), getattr(used, name)):
            raise SkipThoughtError(
                f"--{name.replace('_', '-')} applies when text is read, and the corpus "
                f"{corpus.path} was prepared without it. Prepare it again, or train on the text."
            )
    return corpus


def _is_prepared(request: Request, place: Path) -> bool:
    if _given_corpus(request):
        return False
    try:
        stored = Corpus.open(place)
    except SkipThoughtError:
        return False
    return was_prepared_from(stored, request.inputs, request.reading)
