"""Reading a sentence-transformers folder, and training what was read."""

import importlib.util
import json
import shutil
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from tests.models.transformer.tiny_bert import PIECES, expected_vectors, write_tiny_bert
from tests.support import first_is_quick

TEXTS = ["", "The owl saw a hén.", "An unaffable [PAD] cat, 東 " * 9, "Dog"]


@pytest.mark.parametrize(
    ("stated", "pooling", "normalize"),
    [
        ("mean_tokens", lambda states: states.mean(axis=0), True),
        ("cls_token", lambda states: states[0], False),
        ("max_tokens", lambda states: states.max(axis=0), True),
    ],
)
def test_its_vectors_follow_berts_equations(stated, pooling, normalize, tmp_path):
    folder = write_tiny_bert(tmp_path / "bert", stated, normalize)
    expected = expected_vectors(folder, TEXTS, pooling, normalize)
    np.testing.assert_allclose(st.load_backbone(folder)(TEXTS), expected, atol=1e-5)


def test_an_older_folder_with_only_vocab_txt_gives_the_same_vectors(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    (folder / "tokenizer.json").unlink()
    (folder / "vocab.txt").write_text("\n".join(PIECES) + "\n", encoding="utf-8")
    expected = expected_vectors(folder, TEXTS)
    np.testing.assert_allclose(st.load_backbone(folder)(TEXTS), expected, atol=1e-5)


def test_e5_is_known_by_its_name_and_gets_its_prompts(tiny_bert, tmp_path):
    backbone = st.load_backbone(shutil.copytree(tiny_bert, tmp_path / "e5-small-v2"))
    found = [backbone(["owl"], role=role)[0] for role in (None, "query", "document")]
    expected = expected_vectors(tiny_bert, ["owl", "query: owl", "passage: owl"])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def changed(**fields):
    return lambda content: {**content, **fields}


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config.json", changed(model_type="mpnet"), "its architecture is mpnet"),
        ("config.json", changed(hidden_act="relu"), "hidden_act is relu"),
        ("config.json", changed(auto_map={}), "code from its own repository"),
        ("config.json", changed(num_hidden_layers=3), "lacks 'encoder.layer.2"),
        ("config.json", changed(intermediate_size=5), "does not fit config.json"),
        ("config.json", lambda content: {"model_type": "bert"}, "settings are incomplete"),
        ("tokenizer.json", changed(model={"type": "Unigram"}), "model is Unigram"),
        ("tokenizer.json", changed(normalizer=None), "normalizer is None"),
        ("1_Pooling/config.json", changed(pooling_mode="lasttoken"), "pools by lasttoken"),
        ("1_Pooling/config.json", changed(pooling_mode_max_tokens=True), "mean and max"),
        ("modules.json", lambda each: [*each, {"type": "sentence_transformers.Dense"}], "Dense"),
        ("modules.json", lambda each: [each[0] | {"path": "../x"}, each[1]], "not a folder inside"),
        ("modules.json", None, "not a sentence-transformers model"),
        ("model.safetensors", None, "no model.safetensors"),
    ],
)
def test_any_other_model_is_refused_with_the_reason(file, change, cause, tiny_bert, tmp_path):
    path = shutil.copytree(tiny_bert, tmp_path / "bert") / file
    if change:
        path.write_text(json.dumps(change(json.loads(path.read_bytes()))))
    else:
        path.unlink()
    with pytest.raises(st.SkipThoughtError, match=f"Cannot load bert: .*{cause}"):
        st.load_backbone(tmp_path / "bert")


@pytest.mark.parametrize("preset", first_is_quick("default", "search", "bi-T-skip"))
def test_it_trains_under_our_objectives_and_exports_with_its_tokenizer(
    preset, tiny_bert, corpus, tmp_path
):
    backbone = st.load_backbone(tiny_bert, trainable=True)
    objective = {"default": st.QuickThought, "search": st.Cloze, "bi-T-skip": st.SkipThought}
    model, config = objective[preset](backbone), st.preset(preset, batch_size=16, max_length=12)
    model.compile(keras.optimizers.Adam(0.003))
    batches = st.make_dataset(corpus, backbone.vocabulary, config).take(2).cache()
    losses = model.fit(batches, epochs=6, verbose=0).history["loss"]
    assert losses[-1] < 0.95 * losses[0]

    vectors = st.load(st.export_encoder(model, backbone.vocabulary, tmp_path / "out")).encode(TEXTS)
    np.testing.assert_allclose(vectors, backbone(TEXTS), atol=1e-5)
    assert np.abs(vectors - expected_vectors(tiny_bert, TEXTS)).max() > 0.01
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_allclose(loaded(TEXTS), vectors, atol=1e-5)


@pytest.mark.slow
def test_it_trains_on_pairs_of_strings_and_keras_exports_it(tiny_bert, tmp_path):
    model = st.QuickThought(st.load_backbone(tiny_bert, trainable=True))
    model.compile(keras.optimizers.Adam(0.003))
    pairs = tf.data.Dataset.from_tensors((["cat", "owl", "bee"], ["dog", "hen", "ant"]))
    losses = model.fit(pairs, epochs=8, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 2
    model.export(tmp_path / "plain", verbose=False)
    loaded = tf.saved_model.load(tmp_path / "plain")
    np.testing.assert_allclose(loaded.serve(TEXTS), model(TEXTS), atol=1e-5)


# In a process of its own, as PyTorch and TensorFlow can crash in one.
REFERENCE = """
import json, sys
from sentence_transformers import SentenceTransformer
name, texts = json.load(sys.stdin)
print(json.dumps(SentenceTransformer(name).encode(texts).tolist()))
"""


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("sentence_transformers"), reason="needs PyTorch")
@pytest.mark.parametrize(
    "name",
    [
        "sentence-transformers/all-MiniLM-L6-v2",
        "sentence-transformers/all-MiniLM-L12-v2",
        "intfloat/e5-small-v2",
    ],
)
def test_real_models_give_the_vectors_of_sentence_transformers(name):
    texts = [*TEXTS, "İstanbul, ΣΑΣ, 東京タワー, 한국어", "Über drei Brücken. " * 200]
    request = json.dumps([name, texts])
    printed = subprocess.check_output([sys.executable, "-c", REFERENCE], input=request, text=True)
    found = st.load_backbone(f"hf://{name}")(texts)
    np.testing.assert_allclose(found, json.loads(printed), atol=1e-4)
