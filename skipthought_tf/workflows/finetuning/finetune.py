"""`skipthought finetune`: from an export and labelled examples to an export that predicts."""

import dataclasses
import hashlib
import json
import logging
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf import storage
from skipthought_tf.data.batches import SAMPLE_SIZE
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.narrowing import narrow, write_back
from skipthought_tf.export.projection import project, without_projection
from skipthought_tf.export.rounding import rounded
from skipthought_tf.inference.model_folder import TRAINING, claim, open_export, versions
from skipthought_tf.layers.task_head import TaskHead
from skipthought_tf.objectives.supervised import Labelled
from skipthought_tf.tasks.metrics import Estimate, Outcome
from skipthought_tf.training.budget import Progress
from skipthought_tf.training.checkpoints import Checkpoints
from skipthought_tf.training.fine_tuning import Schedule, fine_tune
from skipthought_tf.training.run_folder import FINE_TUNING_KIND, RUN_FORMAT, Run, is_fine_tuned
from skipthought_tf.workflows.export import is_current, store
from skipthought_tf.workflows.finetuning import head_fitting
from skipthought_tf.workflows.finetuning.labelled_parts import LabelledFiles, Parts, read_parts

logger = logging.getLogger(__name__)

_RESAMPLES = 1000
# What the parent's card says under these keys is no longer true of the fine-tuned encoder.
_OUTDATED = ("scores", "verdict", "published_row")


def finetune(model: Path, files: LabelledFiles, out: Path, schedule: Schedule) -> Path:
    """Fine-tune `model`, or carry on doing so, and return the version published in `out`."""
    parent, manifest = open_export(model)
    parts = read_parts(files, schedule.seed)
    with claim(out):
        state = _open_state(out, _identity(manifest["fingerprint"], parts, schedule))
        bundle = without_projection(Bundle.restore(parent))
        head, record = _train(bundle, parts, schedule, state)

        card = {key: value for key, value in bundle.card.items() if key not in _OUTDATED}
        card["fine_tuning"] = {"parent_fingerprint": manifest["fingerprint"], **record}
        bundle = dataclasses.replace(bundle, card=card, head=head)
        rows = np.random.default_rng(0).permutation(parts.train)[:SAMPLE_SIZE]
        sample = parts.examples.texts_of(rows)[:SAMPLE_SIZE]
        if "projection" in manifest["card"]:
            bundle = project(bundle, manifest["dimension"], sample)
        if bundle.is_int8:
            bundle = rounded(bundle, sample)
        if is_current(bundle, out) and open_export(out)[1]["card"] == bundle.card:
            return versions(out)[-1]
        return store(bundle, out, sample)


def summary(version: Path) -> str:
    """Where a fine-tuned model is, and its score beside the frozen encoder's."""
    record = open_export(version)[1]["card"]["fine_tuning"]
    title, digits = ("Accuracy", 1) if record["metric"] == "accuracy" else ("Pearson's r", 3)

    def shown(key: str, sign: str = "") -> str:
        return "undefined" if record[key] is None else f"{record[key]:{sign}.{digits}f}"

    lines = [
        f"Exported {version}: the weights of step {record['chosen_step']:,} of {record['steps']:,}",
        f"{title} on {record['test_rows']:,} held-out rows:",
        f"  frozen encoder  {shown('frozen')}",
        f"  fine-tuned      {shown('fine_tuned')}",
        f"  gain            {shown('gain', '+')} "
        f"(95% interval {shown('gain_low', '+')} to {shown('gain_high', '+')})",
    ]
    if record["chosen_step"] == 0:
        lines.append("No step beat the frozen encoder on validation, so it is kept as it was.")
    return "\n".join(lines)


def _train(
    bundle: Bundle, parts: Parts, schedule: Schedule, state: Path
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
    data = Labelled(examples.texts_of, targets, parts.train, schedule.batch_size, schedule.seed)
    metric = head_fitting.metric_of(head)

    def validate() -> float:
        outcome = head_fitting.answer(head, working, examples, parts.validation)
        return float(np.nan_to_num(outcome.measure(np.arange(outcome.size))[metric]))

    chosen, steps = fine_tune(working.model, head, data, validate, schedule, state)
    write_back(working.model, bundle.model)
    fine_tuned = head_fitting.answer(head, bundle, examples, parts.test)
    return head, {
        "predicts": ", ".join(head.classes)
        or f"a pair's score, from {head.grades[0]:g} to {head.grades[-1]:g}",
        "training_rows": len(parts.train),
        "validation_rows": len(parts.validation),
        "test_rows": len(parts.test),
        "steps": steps,
        "chosen_step": chosen,
        **_compare(frozen, fine_tuned, metric),
    }


def _compare(frozen: Outcome, fine_tuned: Outcome, metric: str) -> dict[str, Any]:
    before, after = (each.bootstrap(_RESAMPLES, seed=0)[metric] for each in (frozen, fine_tuned))
    gain = Estimate.from_bootstrap(after - before)
    low, high = gain.interval or (None, None)
    return {
        "metric": metric,
        "frozen": Estimate.from_bootstrap(before).value,
        "fine_tuned": Estimate.from_bootstrap(after).value,
        "gain": gain.value,
        "gain_low": low,
        "gain_high": high,
    }


def _identity(fingerprint: str, parts: Parts, schedule: Schedule) -> dict[str, Any]:
    """What must not change when a run resumes."""
    used = [
        (parts.examples.texts_of(rows), parts.examples.targets[rows].tolist())
        for rows in (parts.train, parts.validation)
    ]
    classes = getattr(parts.examples, "classes", None)
    return {
        "seed": schedule.seed,
        "batch_size": schedule.batch_size,
        "model": fingerprint[:16],
        "labelled_data": hashlib.sha256(json.dumps([used, classes]).encode()).hexdigest()[:16],
    }


def _open_state(out: Path, identity: dict[str, Any]) -> Path:
    """The run folder. One that holds another model is refused."""
    state = out / TRAINING
    if (nested := state / "fine-tuning").is_dir():  # Where format 1 kept it.
        for path in sorted(nested.iterdir(), key=lambda path: path.name == storage.MANIFEST):
            path.replace(state / path.name)
        nested.rmdir()
    if not is_fine_tuned(out):
        if versions(out) or Run.find(out):
            raise SkipThoughtError(f"{out} already holds a model. Name a new folder with --out.")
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
            "name a new folder with --out."
        )
    return state
