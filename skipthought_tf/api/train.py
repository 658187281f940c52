"""`skipthought train`: text, corpus, `model.fit`, checkpoint, SavedModel, verdict."""

import dataclasses
import functools
import logging
import shutil
import tempfile
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import tensorflow as tf

from skipthought_tf import storage
from skipthought_tf.api import Model, folder_path
from skipthought_tf.api.export import combined_bundle, is_current, store
from skipthought_tf.data.corpus import CORPUS_KIND, Corpus
from skipthought_tf.data.prepare import prepare_corpus, was_prepared_from
from skipthought_tf.data.report import format_report
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.saved_model import publish
from skipthought_tf.models.presets import COMBINED
from skipthought_tf.runtime.model_folder import TRAINING, claim, open_export
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load
from skipthought_tf.teacher.teacher import Teacher
from skipthought_tf.text.readers.inputs import Inputs, resolve_inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.rules import DEFAULT_RULES, Rules
from skipthought_tf.training.budget import Budget
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.loop import Watcher
from skipthought_tf.training.pretraining import follow, lead
from skipthought_tf.training.run_export import bundle_of
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.run_setup import (
    is_continuable,
    resolve_config,
    resume_run,
    rules_for,
    start_run,
    was_trained_on,
)

logger = logging.getLogger(__name__)

_LOST_WORKER = (
    tf.errors.UnavailableError,
    tf.errors.AbortedError,
    tf.errors.CancelledError,
    tf.errors.DeadlineExceededError,
)


def train(
    data: Inputs | Corpus,
    out: Path | str,
    *,
    preset: str | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    epochs: int | None = None,
    vectors: Path | str | None = None,
    start_from: Model | None = None,
    teacher: Path | str | None = None,
    options: ReadingOptions | None = None,
    on_checkpoint: Watcher | None = None,
    **settings: Any,
) -> SentenceEncoder | None:
    """Train or resume the model in `out`, export it, and load it.

    On newer text, the search preset trains its next version.

    Args:
        data: A path or several, a prepared corpus, a list of texts, a Series or a DataFrame.
        out: The model folder.
        preset: By default, the settings of the run being resumed, or else "default".
        steps: Train up to this step,
        minutes: or for this long,
        epochs: or up to this epoch.
        vectors: A file of word2vec or GloVe vectors.
        start_from: A trained model to take further on new text.
        teacher: A sentence-transformers model to learn from, on huggingface.co or in a folder.
        options: How to read raw text.
        on_checkpoint: Called with the step of each checkpoint.
        **settings: Fields of `Config`. In place of `options`, also its fields, such as
            `text_column`.

    Returns:
        What `load(out)` does. In a cluster, None on all workers but the chief.

    Example:
        >>> encoder = st.train("books", "trained", preset="search", steps=2)
        >>> encoder.encode("The owl slept.").shape == (1, encoder.dimension)
        True
    """
    budget = Budget(minutes, steps, epochs)
    # Once, since an iterator could not be read again.
    inputs = resolve_inputs(data.path if isinstance(data, Corpus) else data)
    if options is None:
        options, settings = _take_reading_options(settings)
    out, members, cluster = Path(out), COMBINED.get(preset or "", ()), Cluster.detect()
    with _naming_lost_workers(cluster):
        if not cluster.is_chief:
            for _ in members or [preset]:
                _follow_chief(inputs, cluster)
            return None
        if Run.find(out):
            start_from = None  # A run that has begun needs its parent no more.
        recipe: dict[str, Any] = {
            "settings": settings,
            "vectors": Path(vectors) if vectors else None,
            "parent": Run.require(folder_path(start_from), "--from") if start_from else None,
            "teacher": None if teacher is None else str(teacher),
        }
        if not members:
            return load(
                _lead(inputs, options, out, preset, budget, cluster, on_checkpoint, **recipe)
            )
        with claim(out):
            if Run.find(out):
                raise SkipThoughtError(f"{out} holds a single model. Name a new --out folder.")
            for name in members:
                existing = Run.find(out / name)
                config = resolve_config(out / name, existing, name, **recipe)
                rules = rules_for(existing or recipe["parent"], config)
            corpus = [corpus_for(inputs, options, out / TRAINING / "corpus", rules).path]
            budget = Budget(minutes / len(members)) if minutes else budget
            for name in members:
                _lead(corpus, options, out / name, name, budget, cluster, on_checkpoint, **recipe)
            bundle, sample = combined_bundle([out / name for name in members])
            return load(out if is_current(bundle, out) else store(bundle, out, sample))


def _take_reading_options(keywords: dict[str, Any]) -> tuple[ReadingOptions, dict[str, Any]]:
    """The options among the keywords, and the rest. Both have a `layout`, so its value decides."""
    names = {field.name for field in dataclasses.fields(ReadingOptions)}
    if keywords.get("layout") not in ("prose", "lines"):
        names.remove("layout")
    options = ReadingOptions(**{key: keywords[key] for key in names & keywords.keys()})
    return options, {key: value for key, value in keywords.items() if key not in names}


@contextmanager
def _naming_lost_workers(cluster: Cluster) -> Iterator[None]:
    try:
        yield
    except _LOST_WORKER as error:
        if not cluster.has_peers:
            raise
        # They hold a thread pool that TensorFlow left open, which would complain at exit.
        traceback.clear_frames(error.__traceback__)
        raise SkipThoughtError(
            "Another worker stopped or cannot be reached. Start all workers again, and they "
            "resume from the chief's last checkpoint."
        ) from error


def _follow_chief(inputs: Inputs, cluster: Cluster) -> None:
    stored_rules, reading = cluster.json_from_chief(None)
    rules, options = Rules.from_json(stored_rules), ReadingOptions(**reading)
    with tempfile.TemporaryDirectory() as scratch:
        follow(corpus_for(inputs, options, Path(scratch) / "corpus", rules), cluster)
    cluster.any(False)  # Leaving before the chief has exported would look like a crash.


def _lead(
    inputs: Inputs,
    options: ReadingOptions,
    out: Path,
    preset: str | None,
    budget: Budget,
    cluster: Cluster,
    on_checkpoint: Watcher | None,
    *,
    settings: Mapping[str, Any],
    vectors: Path | None,
    parent: Run | None,
    teacher: str | None,
) -> Path:
    """The chief's part in training one model. Returns its version."""
    with claim(out):
        existing = Run.find(out)
        config = resolve_config(out, existing, preset, settings, vectors, parent, teacher)
        cluster.check_batch_size(config.batch_size)
        rules = rules_for(existing or parent, config)
        if existing and not is_continuable(config):
            options = _as_before(inputs, options, existing)
        cluster.json_from_chief([dataclasses.asdict(rules), options.given()])
        with _corpus_place(inputs, options, out, existing) as place:
            with _loaded(None if existing else teacher, out) as loaded:
                corpus = corpus_for(inputs, options, place, rules)
                start = functools.partial(
                    start_run,
                    config=config,
                    preset=preset or (existing.origin["preset"] if existing else None),
                    settings=settings,
                    vector_file=vectors,
                    parent=parent,
                    budget=budget,
                    reading={**_options_of(corpus).given(), "suffix": _suffix(inputs)},
                )
                if existing is None:
                    run = start(out, corpus=corpus, teacher=loaded)
                elif is_continuable(config) or was_trained_on(existing, corpus):
                    run = resume_run(existing, config, corpus)
                else:
                    logger.info("The text has changed: training the next version of %s", out)
                    if not cluster.has_peers and corpus.rules != rules_for(None, config):
                        shutil.rmtree(place, ignore_errors=True)
                        corpus = corpus_for(inputs, options, place, rules_for(None, config))
                    run, corpus = _next_run(existing, corpus, corpus.path == place, start)
                    existing = None
            step = lead(run, corpus, budget, cluster, on_checkpoint).step
            if run.finished_step() == step and existing and existing.config == config:
                with suppress(SkipThoughtError):
                    version = open_export(out)[0]
                    cluster.any(False)
                    return version
            version = publish(bundle_of(run, corpus), out)
        run.mark_finished(step)
        cluster.any(False)
        return version


def _next_run(
    old: Run, corpus: Corpus, is_own: bool, start: Callable[..., Run]
) -> tuple[Run, Corpus]:
    """Put a run on new text in the place of the old, once it is ready. The exports stay."""
    staging = old.folder.with_name(".partial-next")
    shutil.rmtree(staging, ignore_errors=True)
    try:
        with _loaded(old.teacher, old.folder.parent) as teacher:
            run = start(staging, corpus=corpus, teacher=teacher)
        if is_own:
            corpus.path.rename(run.folder / "corpus")
        old.folder.rename(staging / "replaced")
        run.folder.rename(old.folder)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    corpus = Corpus.open(old.folder / "corpus") if is_own else corpus
    return dataclasses.replace(run, folder=old.folder), corpus


def _as_before(inputs: Inputs, options: ReadingOptions, run: Run) -> ReadingOptions:
    """A newer export is read as the last was. Another kind of input keeps what suits any."""
    before = dict(run.origin["data"].get("reading", {}))
    if not before and storage.stored_kind(run.folder / "corpus"):
        before = _options_of(Corpus.open(run.folder / "corpus")).given()
    if before.pop("suffix", _suffix(inputs)) != _suffix(inputs):
        before = {key: before[key] for key in ("mask", "language") if key in before}
    return options if _given_corpus(inputs, options) else ReadingOptions(**before | options.given())


def _suffix(inputs: Inputs) -> str:
    return Path(inputs[0]).suffix.lower() if isinstance(inputs, list) and inputs else ""


def _options_of(corpus: Corpus) -> ReadingOptions:
    return ReadingOptions.from_stored(corpus.manifest["options"])


@contextmanager
def _loaded(name: str | None, out: Path) -> Iterator[Teacher | None]:
    """Loaded before the long work. Its notes are kept until the run has stored its lessons."""
    notes = out / TRAINING / "teacher"
    with nullcontext() if name is None else Teacher(name, notes) as teacher:
        yield teacher
    shutil.rmtree(notes, ignore_errors=True)


@contextmanager
def _corpus_place(
    inputs: Inputs, options: ReadingOptions, out: Path, existing: Run | None
) -> Iterator[Path]:
    """Where to prepare raw text. A run's own corpus is never replaced by text that may differ."""
    own = out / TRAINING / "corpus"
    if not existing or _is_prepared(inputs, options, own):
        yield own
        return
    other = own.with_name("corpus-to-compare")
    try:
        yield other
    finally:
        shutil.rmtree(other, ignore_errors=True)


def corpus_for(
    inputs: Inputs, options: ReadingOptions, place: Path, rules: Rules = DEFAULT_RULES
) -> Corpus:
    """The corpus that was given, or else the raw text prepared in `place`, unless it already is."""
    if given := _given_corpus(inputs, options):
        if rules.markup != given.rules.markup:
            logger.warning(
                f"Warning: {given.path} was prepared for another preset, and keeps its tokens and "
                "any markup. Training on the text itself gives the better model."
            )
        return given
    if _is_prepared(inputs, options, place):
        return Corpus.open(place)
    corpus = prepare_corpus(inputs, place, options, rules)
    logger.info(format_report(corpus))
    return corpus


def _given_corpus(inputs: Inputs, options: ReadingOptions) -> Corpus | None:
    paths = inputs if isinstance(inputs, list) else []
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
    for name in options.conflicts_with(used):
        raise SkipThoughtError(
            f"--{name.replace('_', '-')} applies when text is read, and the corpus "
            f"{corpus.path} was prepared without it. Prepare it again, or train on the text."
        )
    return corpus


def _is_prepared(inputs: Inputs, options: ReadingOptions, place: Path) -> bool:
    if _given_corpus(inputs, options):
        return False
    try:
        stored = Corpus.open(place)
    except SkipThoughtError:
        return False
    return was_prepared_from(stored, inputs, options)
