"""An export that has been changed is refused, and one that is whole is found."""

import json
import shutil

import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st


@pytest.fixture
def version(trimmed_model, tmp_path):
    return shutil.copytree(trimmed_model / "1", tmp_path / "model" / "1")


def flip_a_byte(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    "name", ["assets/vocabulary.txt", "saved_model.pb", "variables/variables.index"]
)
def test_a_file_that_changes_but_keeps_its_size_is_refused(name, version):
    loaded_before = st.load(version)
    flip_a_byte(version / name)
    with pytest.raises(st.SkipThoughtError, match=f"{name} has changed"):
        st.load(version)
    with pytest.raises(st.SkipThoughtError, match=f"{name} has changed"):
        loaded_before.encode("The cat.")


def test_changed_weights_are_refused_when_they_are_read(version):
    data = version / "variables" / "variables.data-00000-of-00001"
    data.write_bytes(bytes(64) + data.read_bytes()[64:])
    with pytest.raises(st.SkipThoughtError, match="damaged"):
        st.load(version).encode("The cat.")


def test_a_changed_rule_in_the_manifest_is_refused(version):
    manifest = json.loads((version / "manifest.json").read_bytes())
    manifest["spelling"]["rules"]["lowercase"] = False
    (version / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(st.SkipThoughtError, match=r"manifest\.json has changed"):
        st.load(version)


def test_line_ends_matter_only_in_the_vocabulary_and_are_named(version):
    def to_crlf(name):
        (version / name).write_bytes((version / name).read_bytes().replace(b"\n", b"\r\n"))

    assert (version / ".gitattributes").read_text() == "* -text\n"
    (version / ".gitattributes").unlink()
    to_crlf("manifest.json")
    to_crlf("assets.extra/model_card.md")
    assert st.load(version).dimension
    to_crlf("assets/vocabulary.txt")
    with pytest.raises(st.SkipThoughtError, match=r"line ends changed .* core\.autocrlf"):
        st.load(version)


def test_a_half_copied_newer_version_hides_no_older_one(version, tmp_path):
    model, texts = version.parent, ["The cat saw a dog.", "The owl met a hen."]
    st.SearchIndex.build(model, texts, tmp_path / "index")
    vectorizer = st.SentenceVectorizer(model).fit(texts)
    (shutil.copytree(version, model / "2") / "saved_model.pb").unlink()
    (model / "7").mkdir()
    assert st.SearchIndex(model, tmp_path / "index").search(texts[1], 1)[0][0].text == texts[1]
    np.testing.assert_array_equal(vectorizer.transform(texts), st.load(version).encode(texts))
    with pytest.raises(st.SkipThoughtError, match="7 is not a skipthought export"):
        st.load(model)  # The newest was asked for, and an older one would be a stale answer.


def test_encode_takes_tensors_and_the_keyword_inputs(trimmed_model):
    encoder, texts = st.load(trimmed_model), ["The cat saw a dog.", "An owl."]
    expected = encoder.encode(texts)
    np.testing.assert_array_equal(encoder.encode(tf.constant(texts)), expected)
    np.testing.assert_array_equal(encoder.encode(inputs=texts), expected)
    np.testing.assert_allclose(encoder.encode(tf.constant(texts[1])), expected[1:], atol=1e-6)
    assert "dimension=24" in repr(encoder) and "preset='bi-T-skip', steps=5" in repr(encoder)
