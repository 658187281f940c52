"""`skipthought train`: plan a run, fit it, and publish its export."""

import dataclasses
import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from skipthought_tf.api import Model, export_path
from skipthought_tf.api.export import combined_bundle, is_newest
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.export.saved_model import write_version
from skipthought_tf.models.presets import COMBINED
from skipthought_tf.progress import shown_in_notebook
from skipthought_tf.runtime.export import TRAINING
from skipthought_tf.runtime.model_card import outcome
from skipthought_tf.runtime.model_folder import claim, open_export
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.rules import Rules
from skipthought_tf.training.budget import Budget
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.fit import fit, fit_as_worker
from skipthought_tf.training.loop import Hooks, OnCheckpoint
from skipthought_tf.training.plan import plan, prepared
from skipthought_tf.training.publish import publish
from skipthought_tf.training.request import Request
from skipthought_tf.training.run_folder import CORPUS, Run
from skipthought_tf.training.sample import sample_checksum, write_sample
from skipthought_tf.training.text_source import TextSource
from skipthought_tf.training.trained import find_parent

logger = logging.getLogger(__name__)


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
    base: Path | str | None = None,
    teacher: Path | str | None = None,
    options: ReadingOptions | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    on_checkpoint: OnCheckpoint | None = None,
    **settings: Any,
) -> SentenceEncoder | None:
    """Train or resume the model in `out`, export it, and load it.

    On newer text, the search preset trains its next version.

    Args:
        data: A path or several, a prepared corpus, a list of texts, a Series, a DataFrame, or a
            `tf.data.Dataset` of sentences. Text is read once, and stored in `out` as a corpus.
        out: The model folder.
        preset: By default, the settings of the run being resumed, or else "default".
        steps: The step to train up to. Give at most one of `steps`, `minutes` and `epochs`.
        minutes: How long to train for.
        epochs: The epoch to train up to.
        vectors: A file of word2vec or GloVe vectors.
        start_from: A trained model, or an export of one, to take further on new text.
        base: A sentence-transformers model, on huggingface.co or in a folder, that becomes a part
            of the vector. A model keeps its base, until another is named.
        teacher: Such a model, for the default preset to imitate. It is no part of the export.
        options: How to read raw text.
        callbacks: Keras callbacks. For them an epoch ends at each validation, which comes every
            `checkpoint_steps`, and its logs hold `loss` and `val_loss`.
        on_checkpoint: A function that is called with the step of each checkpoint but the last, once
            that is saved, and with the step that a run resumes from.
        **settings: Fields of `Config`, and of `ReadingOptions`, such as `text_column`.

    Returns:
        What `load(out)` does. In a cluster, None on all workers but the chief.

    Example:
        >>> encoder = st.train("books", "trained", preset="search", steps=2)
        >>> encoder.encode("The owl slept.").shape == (1, encoder.dimension)
        True
    """
    out, budget = Path(out), Budget(minutes, steps, epochs)
    reading, settings = _split_keywords(settings)
    text = TextSource.of(data, reading.over(options or ReadingOptions()))
    hooks, members = Hooks(callbacks, on_checkpoint), COMBINED.get(preset or "", ())
    cluster = Cluster.detect()
    with shown_in_notebook() as is_notebook, cluster.naming_lost_workers():
        if not cluster.is_chief:
            for _ in members or [preset]:
                _train_as_worker(text, cluster, hooks)
            return None
        # A run that has begun needs its parent no more.
        parent = find_parent(export_path(start_from)) if start_from and not Run.find(out) else None
        request = Request(
            text=text,
            out=out,
            preset=preset,
            settings=settings,
            budget=budget,
            vectors=Path(vectors) if vectors else None,
            parent=parent,
            base=None if base is None else str(base),
            teacher=None if teacher is None else str(teacher),
        )
        if members:
            encoder = load(_train_combined(request, members, cluster, hooks))
        else:
            encoder = load(_train(request, cluster, hooks))
        if is_notebook:
            logger.info(outcome(encoder))
        return encoder


def _train(request: Request, cluster: Cluster, hooks: Hooks) -> Path:
    """Train one model, as the only worker or as the chief, and return its version."""
    with claim(request.out), plan(request, cluster) as action:
        run, corpus = action.carry_out()
        progress = fit(run, corpus, request.budget, cluster, hooks)
        version = publish(run, corpus, progress, request.text.names(run.folder / CORPUS))
    cluster.wait_for_all()
    return version


def _train_as_worker(text: TextSource, cluster: Cluster, hooks: Hooks) -> None:
    """Train one model beside the chief, reading the text as the chief does."""
    rules, reading = cluster.json_from_chief(None)
    text = dataclasses.replace(text, options=ReadingOptions(**reading))
    with tempfile.TemporaryDirectory() as scratch:
        fit_as_worker(text.corpus(Path(scratch) / CORPUS, Rules.from_json(rules)), cluster, hooks)
    cluster.wait_for_all()  # Leaving before the chief has exported would look like a crash.


def _train_combined(
    request: Request, presets: Sequence[str], cluster: Cluster, hooks: Hooks
) -> Path:
    """Train each member in a subfolder on one corpus, and export their vectors side by side."""
    out, minutes = request.out, request.budget.minutes
    budget = Budget(minutes / len(presets)) if minutes else request.budget
    members = [dataclasses.replace(request, out=out / p, preset=p, budget=budget) for p in presets]
    with claim(out):
        if Run.find(out):
            raise SkipThoughtError(
                f"{out} holds a single model. Name a new folder with {option('out')}."
            )
        # Every member's settings are checked before any text is read.
        configs = [member.config(Run.find(member.out)) for member in members]
        first, existing = members[0], Run.find(members[0].out)
        text = first.text_for(existing)
        rules = first.rules(existing, configs[0])
        with prepared(text, out, rules, has_run=existing is not None) as corpus:
            for member in members:
                member = dataclasses.replace(member, text=TextSource.of(corpus, text.options))
                _train(member, cluster, hooks)
        bundle, sample = combined_bundle([member.out for member in members])
        bundle = bundle.changed(sample=sample_checksum(sample))
        write_sample(out / TRAINING, sample)
        return open_export(out).path if is_newest(bundle, out) else write_version(bundle, out)


def _split_keywords(keywords: dict[str, Any]) -> tuple[ReadingOptions, dict[str, Any]]:
    """Part the reading options from the settings. Both have a `layout`, so its value decides."""
    names = {field.name for field in dataclasses.fields(ReadingOptions)}
    if keywords.get("layout") not in ("prose", "lines"):
        names.remove("layout")
    options = ReadingOptions(**{key: keywords[key] for key in names & keywords.keys()})
    return options, {key: value for key, value in keywords.items() if key not in names}
