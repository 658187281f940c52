"""`skipthought reproduce`: train, combine and score rows of Tang et al.'s Table 2."""

import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.api.export import export_model
from skipthought_tf.api.reproduction.curve import Curve
from skipthought_tf.api.reproduction.table import format_page, format_table
from skipthought_tf.api.train import corpus_for, train
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.presets import COMBINED, preset
from skipthought_tf.runtime.model_folder import open_export, versions
from skipthought_tf.runtime.sentence_encoder import load
from skipthought_tf.scoring.evaluation import check_data, evaluate
from skipthought_tf.scoring.published import PUBLISHED
from skipthought_tf.text.readers.inputs import Inputs, resolve_inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.training.baselines import model_baselines
from skipthought_tf.training.budget import Budget
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.run_folder import Run

logger = logging.getLogger(__name__)

_KIND, _FORMAT = "reproduction", 1


@dataclass(frozen=True)
class Reproduction:
    """What makes a table.

    Attributes:
        out: Its folder.
        budget: Each model's,
        settings: and its changes to the preset.
        vectors: The word2vec file.
        glove: The vectors of the GloVe rows.
        rows: Keys of `PUBLISHED`. By default, all for which there are word vectors.
        data: The benchmarks.
        tasks: Which of them to score.
        quick: Whether to score samples.
        curves: Whether to score each trained row before training and along the way, too.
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


def reproduce(inputs: Inputs, options: ReadingOptions, job: Reproduction) -> str:
    """Do whatever is not yet done, and return the table that is also written to `results.md`."""
    inputs = resolve_inputs(inputs)
    rows, out = _rows(job), job.out
    for warning in check_data(job.data, tasks=job.tasks):
        logger.warning(warning)
    if Cluster.detect().has_peers:
        raise SkipThoughtError("reproduce runs on one machine: unset TF_CONFIG.")
    with storage.exclusive(out):
        _begin(job)
        corpus = corpus_for(inputs, options, out / "corpus")
        _require_same(out, {"corpus": corpus.fingerprint})
        job = dataclasses.replace(job, rows=rows)
        results: dict[str, Any] = {}
        for row in rows:
            logger.info(f"== {row} ({len(results) + 1} of {len(rows)})")
            model = _model(job, row, corpus)
            results[row] = _scores(job, row, model, baselines=not results)
            if curve := _curve(job, row):
                results[row]["curve"] = curve.ending_in(results[row])
            table = format_table(results)
            storage.write_json(out / "results.json", results)
            for name, text in (
                ("results.md", table + "\n"),
                ("results.html", format_page(results)),
            ):
                with storage.staged_file(out / name) as staging:
                    staging.write_text(text, encoding="utf-8")
    return table


def _rows(job: Reproduction) -> list[str]:
    rows = list(job.rows) or [row for row in PUBLISHED if job.glove or not row.endswith("/glove")]
    for row in rows:
        if row not in PUBLISHED:
            raise SkipThoughtError(f"Unknown row '{row}'. Choose from: {', '.join(PUBLISHED)}.")
        if row.endswith("/glove") and not job.glove:
            raise SkipThoughtError(f"The row {row} needs --glove FILE.")
    for path in filter(None, (job.vectors, job.glove)):
        if not path.is_file():
            raise SkipThoughtError(f"The word vector file {path} does not exist.")
    if not job.vectors and any(not row.endswith("/word2vec") for row in rows):
        logger.warning(
            "Warning: the paper adds words to every model from word2vec. Without --vectors, the "
            "random and GloVe rows get none."
        )
    preset("bi-T-skip", **job.settings)  # Raises on a bad setting.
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
    """Rows of one table must be comparable, so what the first model got, all get."""
    stored = storage.read_manifest(out, _KIND, _FORMAT)["plan"]
    if any((out / "models").glob("*/training")):
        for key, value in plan.items():
            if stored.get(key, value) != value:
                raise SkipThoughtError(
                    f"{out} was begun with {key} {stored[key]}, not {value}. "
                    "Run the same command again, or name a new --out folder."
                )
    storage.write_manifest(out, _KIND, _FORMAT, {"plan": {**stored, **plan}}, files=())


def _folder(job: Reproduction, row: str) -> Path:
    return job.out / "models" / row.replace("/", "-")


def _late_expansion(job: Reproduction, row: str) -> tuple[Path, int] | None:
    """Tang et al., section 4.3: words are added from word2vec, whatever the initialisation."""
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
    if not (run := Run.find(out)) or run.finished_step() is None:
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
    if (
        expansion
        and versions(out) == [out / "1"]
        and "expansion" not in open_export(out)[1]["card"]
    ):
        export_model(out, expand=expansion[0], expansion_size=expansion[1])
    return out


def _curve(job: Reproduction, row: str) -> Curve | None:
    if not job.curves or row not in job.rows or row.split("/")[0] in COMBINED:
        return None
    model = _folder(job, row)
    notes = job.out / "scores" / model.name
    return Curve(model, notes, job.data, job.tasks, job.quick, _late_expansion(job, row))


def _scores(job: Reproduction, row: str, model: Path, baselines: bool) -> dict[str, Any]:
    path = job.out / "scores" / f"{model.name}.json"
    asked = {"tasks": list(job.tasks), "quick": job.quick, "baselines": baselines}
    if path.exists() and (stored := json.loads(path.read_bytes()))["asked"] == asked:
        return stored
    report = evaluate(
        load(model),
        job.data,
        tasks=job.tasks,
        baselines=model_baselines(model) if baselines else {},
        tf_idf=baselines,
        variants=False,
        quick=job.quick,
    )
    result = {**dataclasses.replace(report, published_row=row).to_json(), "asked": asked}
    storage.write_json(path, result)
    return result
