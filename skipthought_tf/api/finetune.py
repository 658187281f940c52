"""`skipthought finetune`: from an export and labels or known pairs to a better export."""

import dataclasses
import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf import migrations, storage
from skipthought_tf.api import Model, export_path
from skipthought_tf.api.export import is_newest
from skipthought_tf.data.batches import SAMPLE_SIZE
from skipthought_tf.errors import SkipThoughtError, job, option
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.narrowing import narrow, write_back
from skipthought_tf.export.projection import project, without_projection
from skipthought_tf.export.rounding import rounded
from skipthought_tf.export.saved_model import write_version
from skipthought_tf.finetuning import head_fitting
from skipthought_tf.finetuning.fine_tuning import CLIP_NORM, TuningSettings, fine_tune
from skipthought_tf.finetuning.gain import measure_gain
from skipthought_tf.finetuning.known_pairs import Known, read_training_data
from skipthought_tf.finetuning.labelled_parts import Parts, Table
from skipthought_tf.finetuning.pair_tuning import train_on_pairs
from skipthought_tf.finetuning.rank_tuning import tune_ranking
from skipthought_tf.finetuning.supervised import Labelled, Supervised
from skipthought_tf.layers.task_head import TaskHead
from skipthought_tf.runtime.export import TRAINING, Export
from skipthought_tf.runtime.model_folder import claim, open_export, versions
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.checkpoints import Checkpoints
from skipthought_tf.training.run_folder import FINE_TUNING_KIND, RUN_FORMAT, Run, is_fine_tuned
from skipthought_tf.training.sample import replace_sample_by_moments, sample_checksum, write_sample

logger = logging.getLogger(__name__)

_DROPOUT = 0.5


def finetune(
    model: Model,
    data: Table,
    out: Path | str,
    *,
    validation: Table | None = None,
    test: Table | None = None,
    text_column: str | Sequence[str] = (),
    label_column: str | None = None,
    encoding: str | None = None,
    header: bool | None = None,
    collection: Inputs | None = None,
    id_column: str | None = None,
    minutes: float = TuningSettings.minutes,
    epochs: int = TuningSettings.epochs,
    learning_rate: float = TuningSettings.learning_rate,
    batch_size: int = TuningSettings.batch_size,
    seed: int = TuningSettings.seed,
) -> SentenceEncoder:
    """Adapt a model to labelled sentences, scored pairs or known pairs, or carry on doing so.

    Args:
        model: Any export without a pretrained transformer or layers of your own. It is not changed.
        data: A table, as a file or a DataFrame, or a folder in BEIR's layout.
        out: The new model's folder.
        validation: The rows that stop training. By default, a tenth of `data`.
        test: The rows that only score the result. By default, another tenth.
        text_column: The text's column, or several: a pair, or parts to join.
        label_column: The column of labels or scores. "" says that all pairs are positive.
        encoding: The files' encoding, if it is not detected.
        header: Whether their first row names the columns.
        collection: The documents whose ids `data` links. `text_column` is then theirs.
        id_column: The column that holds the ids of the collection.
        minutes: A cap on the time, over all runs.
        epochs: A cap on the epochs, over all runs.
        learning_rate: Adam's learning rate.
        batch_size: The rows in a step.
        seed: The seed for the split, the batches and dropout.

    Example:
        >>> tuned = st.finetune("model", "labelled.csv", "tuned", epochs=1)
        >>> tuned.predict(["Did you see the cat?"])[0] in tuned.classes
        True
    """
    settings = TuningSettings(learning_rate, batch_size, epochs, minutes, seed)
    out, parent = Path(out), open_export(export_path(model))
    if parent.base or parent.is_transformer:
        raise SkipThoughtError(
            f"{parent.path} holds a pretrained transformer, which {job('finetune')} cannot train. "
            "Fine-tune a model that has none, or train what load_backbone returns with Keras's fit."
        )
    options = ReadingOptions(
        text_column, id_column, encoding, mask=parent.card.masked or None, header=header
    )
    parts = read_training_data(
        data, options, label_column, validation, test, collection, seed, parent.card
    )
    with claim(out):
        if isinstance(parts, Parts) and is_fine_tuned(out):
            parts = _in_stored_class_order(parts, out / TRAINING)
        state = _open_state(out, _identity(parent.fingerprint, parts, settings))
        if parent.has_decoder:
            logger.warning("Warning: the tuned model has no decoder, which would no longer fit it.")
        bundle, head, weights = Bundle.restore(parent.path), None, None
        if isinstance(parts, Known):
            # The projection stays, since the cosine that is tuned is the one that is served.
            record = train_on_pairs(bundle, parts, settings, state)
            tuned = bundle if record["chosen_step"] else None
            record["ranking"], weights = tune_ranking(load(parent.path), tuned, parts)
            sample = list(parts.collection.documents[:SAMPLE_SIZE])
            if bundle.head:
                logger.warning("Warning: the tuned model gives vectors only. It has no `predict`.")
        else:
            bundle = without_projection(bundle)
            head, record = _train(bundle, parts, settings, state)
            rows = np.random.default_rng(0).permutation(parts.train)[:SAMPLE_SIZE]
            sample = parts.examples.texts_of(rows)[:SAMPLE_SIZE]

        bundle = dataclasses.replace(bundle, head=head).changed(
            fine_tuning={"parent_fingerprint": parent.fingerprint, **record},
            ranking=parent.card.ranking | (weights or {}),
            sample=sample_checksum(sample),
            # What the parent's card says of these is no longer true.
            scores=None,
            verdict={},
            published_row=None,
        )
        if head and parent.card.projection:
            bundle = project(bundle, parent.dimension, sample)
        if bundle.is_int8:
            bundle = rounded(bundle, sample)
        version = versions(out)[-1] if is_newest(bundle, out) else write_version(bundle, out)
        if parent.reads == "documents":
            replace_sample_by_moments(Export.open(version), sample)
        else:
            write_sample(state, sample)
        return load(version)


def _train(
    bundle: Bundle, parts: Parts, settings: TuningSettings, state: Path
) -> tuple[TaskHead, dict[str, Any]]:
    """Change the bundle's weights in place. Return the head, and the facts for the card."""
    examples = parts.examples
    head = head_fitting.new_head(parts, bundle.model.dimension)
    probe = Checkpoints(state / "probe")
    if probe.restore(head) is None:
        logger.info(f"Fitting a probe on the frozen vectors of {len(parts.train):,} rows")
        head_fitting.fit_as_probe(head, bundle, parts)
        probe.save(head, Progress())
    frozen = head_fitting.answer(head, bundle, examples, parts.test)

    seen = examples.texts_of(np.concatenate([parts.train, parts.validation]))
    working = Bundle(narrow(bundle.model, seen))
    targets = head_fitting.target_probabilities(head, examples)
    data = Labelled(examples.texts_of, targets, parts.train, settings.batch_size, settings.seed)
    metric = head_fitting.metric_of(head)

    def validate() -> float:
        outcome = head_fitting.answer(head, working, examples, parts.validation)
        return float(np.nan_to_num(outcome.measure(np.arange(outcome.size))[metric]))

    model = Supervised(working.model, head, _DROPOUT, clip_norm=CLIP_NORM)
    chosen, steps = fine_tune(model, data, validate, settings, state)
    write_back(working.model, bundle.model)
    fine_tuned = head_fitting.answer(head, bundle, examples, parts.test)
    record = {
        "predicts": ", ".join(head.classes)
        or f"a pair's score, from {head.grades[0]:g} to {head.grades[-1]:g}",
        "training_rows": len(parts.train),
        "validation_rows": len(parts.validation),
        "test_rows": len(parts.test),
        "steps": steps,
        "chosen_step": chosen,
        **measure_gain(frozen, fine_tuned, metric),
    }
    if head.classes:
        commonest = np.bincount(examples.targets[parts.train]).argmax()
        record["majority_class"] = 100 * float(np.mean(examples.targets[parts.test] == commonest))
    return head, record


def _identity(fingerprint: str, parts: Parts | Known, settings: TuningSettings) -> dict[str, Any]:
    """Return what must not change when a run resumes."""
    return {
        "seed": settings.seed,
        "batch_size": settings.batch_size,
        "model": fingerprint[:16],
        "labelled_data": _data_digest(parts),
    }


def _in_stored_class_order(parts: Parts, state: Path) -> Parts:
    """Keep the order of a run that sorted numbered classes as text, since its head has it."""
    as_text = parts.with_classes_sorted_as_text()
    stored = storage.read_manifest(state, FINE_TUNING_KIND, RUN_FORMAT)
    return as_text if stored.get("labelled_data") == _data_digest(as_text) else parts


def _data_digest(parts: Parts | Known) -> str:
    return hashlib.sha256(json.dumps(_contents(parts)).encode()).hexdigest()[:16]


def _contents(parts: Parts | Known) -> list[Any]:
    if isinstance(parts, Known):
        return [parts.collection.documents, list(map(vars, parts.collection.queries))]
    used = [
        (parts.examples.texts_of(rows), parts.examples.targets[rows].tolist())
        for rows in (parts.train, parts.validation)
    ]
    return [used, getattr(parts.examples, "classes", None)]


def _open_state(out: Path, identity: dict[str, Any]) -> Path:
    """Return the run folder, or refuse one that holds another model."""
    state = out / TRAINING
    migrations.unnest_fine_tuning(state)
    if not is_fine_tuned(out):
        if versions(out) or Run.find(out):
            raise SkipThoughtError(
                f"{out} already holds a model. Name a new folder with {option('out')}."
            )
        storage.write_manifest(state, FINE_TUNING_KIND, RUN_FORMAT, identity, files=())
    stored = storage.read_manifest(state, FINE_TUNING_KIND, RUN_FORMAT)
    changes = [
        f"the {key.replace('_', ' ')} was {stored.get(key)} and is now {value}"
        for key, value in identity.items()
        if stored.get(key) != value
    ]
    if changes:
        raise SkipThoughtError(
            f"{out} holds another fine-tuning run: {'; '.join(changes)}. Repeat its command, or "
            f"name a new folder with {option('out')}."
        )
    return state
