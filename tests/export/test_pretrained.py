"""`export` of a sentence-transformers model."""

import numpy as np
import pytest

import skipthought_tf as st
from tests.models.transformer.tiny_bert import LIMIT, expected_vectors, write_tiny_bert
from tests.support import run

TEXTS = ["", "The owl saw a hén.", "cat " * 40]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    home = tmp_path_factory.mktemp("exported")
    source = write_tiny_bert(home / "bert", prompts={"query": "owl: ", "passage": "hen: "})
    assert run("export", source, "--out", home / "model") == 0
    return source, home / "model"


def test_it_gives_the_models_vectors_with_its_prompts_and_counts_what_it_cuts(exported, caplog):
    source, encoder = exported[0], st.load(exported[1])
    methods = {"": encoder.encode, "owl: ": encoder.encode_query, "hen: ": encoder.encode_document}
    for prompt, encode in methods.items():
        expected = expected_vectors(source, [prompt + text for text in TEXTS])
        np.testing.assert_allclose(encode(TEXTS), expected, atol=1e-5)
    assert f"1 text reached the model's limit of {LIMIT} tokens" in caplog.text
    assert encoder.unknown_word_rate(["owl ☃ hen", "☃"]) == 0.5
    assert encoder.card.origin == {"pretrained": "bert"}


def test_it_is_rebuilt_from_its_export_alone(exported):
    rebuilt = st.load_backbone(exported[1])
    np.testing.assert_allclose(rebuilt(TEXTS), expected_vectors(exported[0], TEXTS), atol=1e-5)
    assert rebuilt.fingerprint() == st.load(exported[1]).fingerprint


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--format", "onnx"], "--format onnx is not available for a pretrained transformer"),
        (["--int8"], "--int8 is not available"),
        (["--expand", __file__], "--expand is not available"),
        (["--with-decoder"], "has no decoder"),
    ],
)
def test_what_needs_our_own_words_is_refused(flags, cause, tiny_bert, tmp_path, capsys):
    assert run("export", tiny_bert, "--out", tmp_path / "out", *flags) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_the_source_is_never_written_to_or_taken_for_an_export(tiny_bert):
    with pytest.raises(st.SkipThoughtError, match="needs a folder of its own"):
        st.export_model(tiny_bert)
    with pytest.raises(st.SkipThoughtError, match="is a sentence-transformers model"):
        st.load(tiny_bert)
