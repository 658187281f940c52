"""`skipthought reproduce`: train, combine and score rows of Tang et al.'s Table 2."""

import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from skipthought_tf import storage
from skipthought_tf.api.export import export_model
from skipthought_tf.api.reproduction.curve import Curve
from skipthought_tf.api.reproduction.results import Scored, write_results
from skipthought_tf.api.train import train
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.models.presets import COMBINED, preset
from skipthought_tf.runtime.model_folder import open_export, versions
from skipthought_tf.runtime.sentence_encoder import load
from skipthought_tf.scoring.baselines import MODEL
from skipthought_tf.scoring.evaluation import check_data, evaluate
from skipthought_tf.scoring.published import PUBLISHED
from skipthought_tf.text.readers.inputs import Inputs, resolve_inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.training.baselines import model_baselines
from skipthought_tf.training.budget import Budget
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.text_source import TextSource

logger = logging.getLogger(__name__)

_KIND, _FORMAT = "reproduction", 1


@dataclass(frozen=True)
class Reproduction:
    """Everything that decides a table of results.

    Attributes:
        out: The folder for the models, their scores and the table.
        budget: How long each model trains.
        settings: The changes to each model's preset.
        vectors: The word2vec file.
        glove: The vectors of the GloVe rows.
        rows: Keys of `PUBLISHED`. By default, all for which there are word vectors.
        data: The folder of benchmarks.
        tasks: The benchmarks to score.
        quick: Whether to score only a sample of each benchmark.
        curves: Whether to score each trained row before and during training, too.
        seeds: The seeds with which each row is trained. Without any, it is trained once.
        suffix: What sets one seed's folders apart from those of the other seeds.
    """

    out: Path
    budget: Budget
    settings: Mapping[str, Any]
    vectors: Path | None
    glove: Path | None
    rows: Sequence[str]
    data: Path | None
    tasks: Sequence[str]
    quick: bool
    curves: bool
    seeds: Sequence[int] = ()
    suffix: str = ""

    def for_each_seed(self) -> list[Self]:
        """Return one job for each seed. Only the first has curves.

        Seed 0 has no suffix, so a table that was begun without seeds can be given more.
        """
        return [
            dataclasses.replace(
                self,
                settings={**self.settings, "seed": seed},
                curves=self.curves and seed == self.seeds[0],
                suffix=f"-seed-{seed}" if seed else "",
            )
            for seed in self.seeds
        ] or [self]


def reproduce(inputs: Inputs, options: ReadingOptions, job: Reproduction) -> str:
    """Do whatever is not yet done, and return the table that is also written to `results.md`."""
    inputs = resolve_inputs(inputs)
    rows, out = _rows(job), job.out
    _check_settings(job)
    for warning in check_data(job.data, tasks=job.tasks):
        logger.warning(warning)
    if Cluster.detect().has_peers:
        raise SkipThoughtError("reproduce runs on one machine: unset TF_CONFIG.")
    with storage.exclusive(out):
        _begin(job)
        corpus = TextSource.of(inputs, options).corpus(out / "corpus")
        _require_same(out, {"corpus": corpus.fingerprint})
        job = dataclasses.replace(job, rows=rows)
        scored: dict[str, list[Scored]] = {row: [] for row in rows}
        for number, row in enumerate(rows, 1):
            for each in job.for_each_seed():
                seed = f", seed {each.settings['seed']}" if job.seeds else ""
                logger.info(f"== {row} ({number} of {len(rows)}){seed}")
                model = _model(each, row, corpus)
                result = _scores(each, row, model, baselines=not scored[rows[0]])
                if curve := _curve(each, row):
                    result.report["curve"] = curve.ending_in(result.report)
                scored[row].append(result)
            table = write_results(out, {name: scored[name] for name in rows[:number]}, job.seeds)
    return table


def _check_settings(job: Reproduction) -> None:
    if job.seeds and "seed" in job.settings:
        raise SkipThoughtError(f"Give either {option('seeds')} or one seed, not both.")
    if len(set(job.seeds)) < len(job.seeds):
        raise SkipThoughtError(f"{option('seeds')} names a seed twice: {list(job.seeds)}.")
    for each in job.for_each_seed():
        preset("bi-T-skip", **each.settings)  # Raises on a bad setting.


def _rows(job: Reproduction) -> list[str]:
    rows = list(job.rows) or [row for row in PUBLISHED if job.glove or not row.endswith("/glove")]
    for row in rows:
        if row not in PUBLISHED:
            raise SkipThoughtError(f"Unknown row '{row}'. Choose from: {', '.join(PUBLISHED)}.")
        if row.endswith("/glove") and not job.glove:
            raise SkipThoughtError(f"The row {row} needs {option('glove', 'FILE')}.")
    for path in filter(None, (job.vectors, job.glove)):
        if not path.is_file():
            raise SkipThoughtError(f"The word vector file {path} does not exist.")
    if not job.vectors and any(not row.endswith("/word2vec") for row in rows):
        logger.warning(
            "Warning: the paper adds words to every model from word2vec. Without "
            f"{option('vectors')}, the random and GloVe rows get none."
        )
    return list(dict.fromkeys(rows))


def _begin(job: Reproduction) -> None:
    if storage.stored_kind(job.out) != _KIND:
        storage.check_replaceable(job.out, _KIND)
        storage.write_manifest(job.out, _KIND, _FORMAT, {"plan": {}}, files=())
    plan = {
        "budget": vars(job.budget),
        "settings": {key: str(value) for key, value in job.settings.items()},
        "vectors": job.vectors.name if job.vectors else None,
    }
    _require_same(job.out, plan)


def _require_same(out: Path, plan: Mapping[str, Any]) -> None:
    """Refuse a change of plan once a model exists, since the rows must stay comparable."""
    stored = storage.read_manifest(out, _KIND, _FORMAT)["plan"]
    if any((out / "models").glob("*/training")):
        for key, value in plan.items():
            if stored.get(key, value) != value:
                raise SkipThoughtError(
                    f"{out} was begun with {key} {stored[key]}, not {value}. "
                    f"Run the same command again, or name a new {option('out')} folder."
                )
    storage.write_manifest(out, _KIND, _FORMAT, {"plan": {**stored, **plan}}, files=())


def _folder(job: Reproduction, row: str) -> Path:
    return job.out / "models" / (row.replace("/", "-") + job.suffix)


def _late_expansion(job: Reproduction, row: str) -> tuple[Path, int] | None:
    """Return the word2vec file and the size with which a GloVe row is expanded after training.

    Tang et al. add words from word2vec whatever the initialisation (their section 4.3).
    """
    name, embeddings = row.split("/")
    size = preset(name, **job.settings).expansion_size
    return (job.vectors, size) if embeddings == "glove" and job.vectors and size else None


def _model(job: Reproduction, row: str, corpus: Corpus) -> Path:
    (name, embeddings), out = row.split("/"), _folder(job, row)
    if name in COMBINED:
        members = [_model(job, f"{member}/{embeddings}", corpus) for member in COMBINED[name]]
        if not versions(out):
            export_model(members, out)
        return out
    start = "random" if embeddings == "random" else "pretrained"
    settings, vectors = {**job.settings, "embeddings": start}, job.vectors
    if embeddings == "glove":
        settings, vectors = {**settings, "expansion_size": 0}, job.glove
    run = Run.find(out)
    if not run or run.finished_step() is None or run.has_unexported_training():
        curve = _curve(job, row)
        train(
            corpus,
            out,
            preset=name,
            vectors=vectors,
            on_checkpoint=curve.watch if curve else None,
            **vars(job.budget),
            **settings,
        )
    expansion = _late_expansion(job, row)
    if expansion and versions(out) == [out / "1"] and not open_export(out).card.expansion:
        export_model(out, expand=expansion[0], expansion_size=expansion[1])
    return out


def _curve(job: Reproduction, row: str) -> Curve | None:
    if not job.curves or row not in job.rows or row.split("/")[0] in COMBINED:
        return None
    model = _folder(job, row)
    notes = job.out / "scores" / model.name
    return Curve(model, notes, job.data, job.tasks, job.quick, _late_expansion(job, row))


def _scores(job: Reproduction, row: str, model: Path, baselines: bool) -> Scored:
    """Score a model, unless its stored scores answer the same request."""
    path, encoder = job.out / "scores" / f"{model.name}.json", load(model)
    asked = {"tasks": list(job.tasks), "quick": job.quick, "baselines": baselines}
    stored = json.loads(path.read_bytes()) if path.exists() else {}
    is_current = (
        stored.get("asked") == asked
        and stored["provenance"]["model_fingerprint"] == encoder.fingerprint
        and ("bootstrap" in stored or not job.seeds)
    )
    if not is_current:
        report = evaluate(
            encoder,
            job.data,
            tasks=job.tasks,
            baselines=model_baselines(model) if baselines else {},
            tf_idf=baselines,
            variants=False,
            quick=job.quick,
        )
        stored = {**dataclasses.replace(report, published_row=row).to_json(), "asked": asked}
        stored["bootstrap"] = {
            task: {
                name: [None if np.isnan(v) else v for v in values.tolist()]
                for name, values in metrics.items()
            }
            for task, metrics in report.samples[MODEL].items()
        }
        storage.write_json(path, stored)
    samples = {
        task: {name: np.array(values, float) for name, values in metrics.items()}
        for task, metrics in stored.pop("bootstrap", {}).items()
    }
    return Scored(stored, samples)
