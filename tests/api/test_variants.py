import numpy as np
import pytest

import skipthought_tf
from skipthought_tf.runtime.model_folder import open_export
from tests.support import run, train_tiny

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("uni-T-skip", {"encoder_layers": 2, "decoder_layers": 2}),
        ("uni-N-skip", {"context": 2, "unit": "paragraph", "max_length": 20}),
        ("default", {"encoder": "conv", "context": 2}),
    ],
    ids=["deep", "wide context over paragraphs", "convolutional"],
)
def test_a_variant_trains_resumes_exports_and_evaluates(name, settings, corpus, stories, tmp_path):
    model = train_tiny(corpus.path, tmp_path / "model", "--preset", name, "--steps", 2, **settings)
    assert run("train", corpus.path, "--out", model, "--steps", 4) == 0
    assert open_export(model).manifest["card"]["training"]["steps"] == 4
    encoder = skipthought_tf.load(model)
    beside = encoder.encode(["The cat saw a dog.", "the old fox " * 30])[0]
    np.testing.assert_allclose(beside, encoder.encode("The cat saw a dog.")[0], atol=1e-5)
    report = skipthought_tf.evaluate(encoder, held_out=stories, tf_idf=False, quick=True)
    assert report.fingerprint == encoder.fingerprint
    assert list(report.scores) == ["next_sentence"]


def test_a_combined_preset_trains_both_members_and_joins_them(corpus, tmp_path):
    flags = ("--preset", "C-T-skip-plain", "--steps", 1)
    model = train_tiny(corpus.path, tmp_path / "model", *flags, embeddings="random")
    folders = (model / "uni-T-skip-plain", model / "bi-T-skip-plain", model)
    uni, bi, both = (skipthought_tf.load(folder).encode("The cat saw a dog.") for folder in folders)
    np.testing.assert_allclose(both, np.hstack([uni, bi]), atol=1e-6)
