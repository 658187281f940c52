import shutil
from pathlib import Path

import pytest

from skipthought_tf import evaluate, load
from skipthought_tf.scoring.model_origin import ModelOrigin
from tests.scoring.toy_data import Constant

MODELS = Path(__file__).parents[1] / "fixtures" / "model-v1"


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return load(shutil.copytree(MODELS / "default", tmp_path_factory.mktemp("m") / "<b>"))


def test_the_report_names_its_model_and_draws_its_curves(encoder, benchmarks):
    report = evaluate(encoder, benchmarks, tasks=["stsb"], quick=True, tf_idf=False)
    model = report.to_json()["model"]
    assert (model["name"], model["preset"], model["steps"]) == (str(encoder.path), "default", 2)
    assert model["curves"] == {"loss": [[2, 6.92468]], "validation_loss": [[2, 7.56517]]}
    assert "4 documents with 40 sentences (corpus dc9d30fc394c)" in " ".join(
        report.to_text().split()
    )
    page = report.to_html()
    assert "&lt;b&gt;" in page
    assert "validation loss against the step" in page


def test_a_log_that_a_spreadsheet_rewrote_costs_only_the_curves(encoder, caplog):
    log = encoder.path.parent / "training" / "metrics.csv"
    written = log.read_text()
    log.write_text(written.replace(",", ";").replace(".", ","))
    origin = ModelOrigin.of(encoder)
    log.write_text(written)
    assert (origin.steps, origin.curves) == (2, {})
    assert "no training curves" in caplog.text


def test_the_curves_of_another_run_are_not_shown(trimmed_model, tmp_path):
    model = shutil.copytree(MODELS / "default", tmp_path / "model")
    shutil.rmtree(model / "training")
    shutil.copytree(trimmed_model / "training", model / "training")
    assert (model / "training" / "metrics.csv").exists()
    assert ModelOrigin.of(load(model)).curves == {}


def test_another_encoder_is_named_by_its_class():
    assert ModelOrigin.of(Constant()).describe() == "Model: Constant."
