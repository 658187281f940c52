"""`skipthought reproduce`: train, combine and score rows of Tang et al.'s Table 2."""

import dataclasses
import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.api.export import Changes, export_saved_model
from skipthought_tf.api.reproduction.curve import Curve
from skipthought_tf.api.reproduction.page import page
from skipthought_tf.api.reproduction.table import format_table
from skipthought_tf.api.train import corpus_for, train
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.presets import COMBINED, preset
from skipthought_tf.runtime.model_folder import open_export, versions
from skipthought_tf.runtime.sentence_encoder import load
from skipthought_tf.tasks import PAPER_TASKS, check_data, evaluate
from skipthought_tf.tasks.published import PUBLISHED
from skipthought_tf.training.baselines import model_baselines
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.run_setup import Request

logger = logging.getLogger(__name__)

_KIND, _FORMAT = "reproduction", 1


@dataclass(frozen=True)
class Reproduction:
    """A request's text, folder, budget, settings and word2vec file apply to every model.

    Attributes:
        rows: Keys of `PUBLISHED`. By default, all for which there are word vectors.
        glove: The vectors of the GloVe rows.
        data: The benchmarks.
        tasks: Which of them to score.
        quick: Whether to score samples.
        curves: Whether to score each trained row before training and along the way, too.
    """

    request: Request
    rows: Sequence[str] = ()
    glove: Path | None = None
    data: Path | None = None
    tasks: Sequence[str] = PAPER_TASKS
    quick: bool = False
    curves: bool = True


def reproduce(job: Reproduction) -> str:
    """Do whatever is not yet done, and return the table that is also written to `results.md`."""
    rows, out = _rows(job), job.request.out
    for warning in check_data(job.data, tasks=job.tasks):
        logger.warning(warning)
    cluster = Cluster.detect()
    if cluster.has_peers:
        raise SkipThoughtError("reproduce runs on one machine: unset TF_CONFIG.")
    with storage.exclusive(out):
        _begin(job)
        corpus = corpus_for(job.request, out / "corpus")
        _require_same(out, {"corpus": corpus.fingerprint})
        request = dataclasses.replace(job.request, inputs=[corpus.path])
        job = dataclasses.replace(job, request=request, rows=rows)
        results: dict[str, Any] = {}
        for row in rows:
            logger.info(f"== {row} ({len(results) + 1} of {len(rows)})")
            model = _model(job, row, cluster)
            results[row] = _scores(job, row, model, baselines=not results)
            if curve := _curve(job, row):
                results[row]["curve"] = curve.ending_in(results[row])
            table = format_table(results)
            storage.write_json(out / "results.json", results)
            for name, text in (("results.md", table + "\n"), ("results.html", page(results))):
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
    for path in filter(None, (job.request.vectors, job.glove)):
        if not path.is_file():
            raise SkipThoughtError(f"The word vector file {path} does not exist.")
    if not job.request.vectors and any(not row.endswith("/word2vec") for row in rows):
        logger.warning(
            "Warning: the paper adds words to every model from word2vec. Without --vectors, the "
            "random and GloVe rows get none."
        )
    preset("bi-T-skip", **job.request.settings)  # Raises on a bad setting.
    return list(dict.fromkeys(rows))


def _begin(job: Reproduction) -> None:
    request = job.request
    if storage.stored_kind(request.out) != _KIND:
        storage.check_replaceable(request.out, _KIND)
        storage.write_manifest(request.out, _KIND, _FORMAT, {"plan": {}}, files=())
    plan = {
        "budget": vars(request.budget),
        "settings": {key: str(value) for key, value in request.settings.items()},
        "vectors": request.vectors.name if request.vectors else None,
    }
    _require_same(request.out, plan)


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
    return job.request.out / "models" / row.replace("/", "-")


def _late_expansion(job: Reproduction, row: str) -> Changes | None:
    """Tang et al., section 4.3: words are added from word2vec, whatever the initialisation."""
    name, embeddings = row.split("/")
    size = preset(name, **job.request.settings).expansion_size
    is_due = embeddings == "glove" and job.request.vectors and size
    return Changes(job.request.vectors, size) if is_due else None


def _model(job: Reproduction, row: str, cluster: Cluster) -> Path:
    (name, embeddings), out = row.split("/"), _folder(job, row)
    if name in COMBINED:
        members = [_model(job, f"{member}/{embeddings}", cluster) for member in COMBINED[name]]
        if not versions(out):
            export_saved_model(members, out, Changes())
        return out
    start = "random" if embeddings == "random" else "pretrained"
    settings, vectors = {**job.request.settings, "embeddings": start}, job.request.vectors
    if embeddings == "glove":
        settings, vectors = {**settings, "expansion_size": 0}, job.glove
    if not (run := Run.find(out)) or run.finished_step() is None:
        request = dataclasses.replace(
            job.request, out=out, preset=name, settings=settings, vectors=vectors
        )
        curve = _curve(job, row)
        train(request, cluster, curve.watch if curve else None)
    expansion = _late_expansion(job, row)
    if (
        expansion
        and versions(out) == [out / "1"]
        and "expansion" not in open_export(out)[1]["card"]
    ):
        export_saved_model([out], None, expansion)
    return out


def _curve(job: Reproduction, row: str) -> Curve | None:
    if not job.curves or row not in job.rows or row.split("/")[0] in COMBINED:
        return None
    model = _folder(job, row)
    notes = job.request.out / "scores" / model.name
    return Curve(model, notes, job.data, job.tasks, job.quick, _late_expansion(job, row))


def _scores(job: Reproduction, row: str, model: Path, baselines: bool) -> dict[str, Any]:
    path = job.request.out / "scores" / f"{model.name}.json"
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
