"""An export in other TensorFlow programs, and the check that comes before it is published."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from skipthought_tf import SkipThoughtError
from skipthought_tf.export import verification
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.session_check import serve
from skipthought_tf.export.stock_serving import served_vectors
from tests.deployment.c_api import LIBRARY, c_session
from tests.support import run


def meta_graph(version):
    (graph,) = SavedModel.FromString((version / "saved_model.pb").read_bytes()).meta_graphs
    return graph


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("training", [False, True])
def test_it_is_callable_on_strings(reloaded, sentences, vectors, training):
    assert_same(reloaded(tf.constant(sentences), training=training), vectors)
    assert reloaded.variables
    assert not reloaded.trainable_variables
    assert not reloaded.regularization_losses


def test_it_runs_inside_dataset_map(reloaded, sentences, vectors):
    batches = tf.data.Dataset.from_tensor_slices(sentences).batch(3).map(reloaded)
    assert_same(np.concatenate(list(batches)), vectors)


def test_it_is_a_frozen_layer_of_a_keras_model(default_model, sentences, vectors):
    layer = keras.layers.TFSMLayer(str(default_model / "1"), "serving_default", trainable=False)
    text = keras.Input((), dtype="string")
    head = keras.layers.Dense(1, kernel_initializer="zeros")
    model = keras.Model(text, head(layer(text)["vectors"]))
    assert len(model.trainable_weights) == len(head.weights)
    model.compile("sgd", "mse")
    history = model.fit(tf.constant(sentences), np.ones(len(sentences)), epochs=2, verbose=0)
    assert history.history["loss"][1] < history.history["loss"][0]
    assert_same(layer(tf.constant(sentences))["vectors"], vectors)


def test_the_signatures_agree(default_model, reloaded, sentences, vectors):
    read = reloaded.signatures["tokenize"](sentences=tf.constant(sentences))
    assert_same(reloaded.signatures["encode_ids"](ids=read["ids"])["vectors"], vectors)
    words = (default_model / "1/assets/vocabulary.txt").read_text().split("\n")
    tokens = [token.decode() for token in read["tokens"][0].numpy() if token]
    assert tokens == ["the", "cat", "saw", "a", "dog", "."]
    assert [words[each] for each in read["ids"][0].numpy() if each] == tokens


def test_a_moved_export_needs_nothing_else(default_model, sentences, vectors, tmp_path):
    # Written here, so that every path that the export could remember can be taken away.
    assert run("export", default_model, "--out", tmp_path / "model") == 0
    moved = (tmp_path / "model" / "1").rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "model")
    assert_same(serve(str(moved), sentences), vectors)


@pytest.mark.skipif(not LIBRARY.exists(), reason="needs the C library of the Linux wheel")
def test_the_c_api_serves_many_threads(default_model, sentences, vectors):
    signature = meta_graph(default_model / "1").signature_def["serving_default"]
    random = np.random.default_rng(0)
    requests = [random.integers(len(sentences), size=1 + each % 5) for each in range(64)]
    with c_session(default_model / "1", signature) as encode, ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(lambda rows: encode([sentences[i] for i in rows]), requests))
    assert_same(np.concatenate(answers), vectors[np.concatenate(requests)])


def test_the_graph_has_stock_ops_and_no_devices(default_model):
    graph = meta_graph(default_model / "1").graph_def
    nodes = [*graph.node, *(node for each in graph.library.function for node in each.node_def)]
    ops = {node.op for node in nodes}
    assert {"MatMul", "StaticRegexReplace"} <= ops
    assert {op for op in ops if not hasattr(tf.raw_ops, op)} == set()
    assert not [op for op in ops if any(x in op.lower() for x in ("pyfunc", "cudnn", "xla"))]
    assert not [node.name for node in nodes if "GPU" in node.device or "job:" in node.device]
    for each in (*nodes, *graph.library.function):
        assert "_XlaMustCompile" not in each.attr or not each.attr["_XlaMustCompile"].b


def test_only_the_encoder_is_stored_and_only_once(trimmed_model):
    version = trimmed_model / "1"
    with np.load(max(trimmed_model.glob("training/checkpoints/*.npz"))) as trained:
        shapes = [trained[name].shape for name in trained if name.startswith("backbone.")]
        assert len(shapes) < len(trained)
    stored = tf.train.list_variables(str(version / "variables" / "variables"))
    assert sorted(tuple(shape) for _, shape in stored if shape) == sorted(shapes)


def test_the_card_names_data_settings_scores_and_fingerprint(default_model):
    card = (default_model / "1/assets.extra/model_card.md").read_text()
    fingerprint = json.loads((default_model / "1/manifest.json").read_text())["fingerprint"]
    for fact in ("## Data", "objective=quick-thought", "## Scores", fingerprint):
        assert fact in card
    assert (default_model / "1/fingerprint.pb").is_file()


def test_an_export_that_does_not_load_is_not_published(
    trimmed_model, tmp_path, monkeypatch, capsys
):
    def lose_the_vocabulary_and_serve(folder, sentences):
        (folder / "assets" / "vocabulary.txt").unlink()
        return served_vectors(folder, sentences)

    model = shutil.copytree(trimmed_model, tmp_path / "model")
    before = sorted(model.iterdir())
    monkeypatch.setattr(verification, "served_vectors", lose_the_vocabulary_and_serve)
    assert run("export", model) == 1
    (message,) = capsys.readouterr().err.splitlines()
    assert "does not load" in message
    assert "vocabulary.txt" in message
    assert sorted(model.iterdir()) == before


def test_a_graph_that_works_only_in_this_process_is_refused(tmp_path):
    def encode(sentences):
        sizes = tf.cast(tf.strings.length(sentences), tf.float32)
        doubled = lambda: tf.numpy_function(lambda x: 2 * x, [sizes], tf.float32)  # noqa: E731
        return {"vectors": tf.cond(tf.size(sizes) > 0, doubled, lambda: sizes)}

    function = tf.function(encode, input_signature=[tf.TensorSpec([None], tf.string)])
    tf.saved_model.save(tf.Module(), str(tmp_path), function)
    assert serve(str(tmp_path), ["owl"]).tolist() == [6]
    with pytest.raises(SkipThoughtError, match=r"does not load.*pyfunc"):
        served_vectors(tmp_path, ["owl"])


@pytest.mark.parametrize(("error", "cause"), [(0.01, "disagrees"), (np.nan, "not finite")])
def test_wrong_vectors_fail_verification(trimmed_model, monkeypatch, error, cause):
    bundle = Bundle.restore(trimmed_model)
    monkeypatch.setattr(
        verification, "served_vectors", lambda _, texts: bundle.encode(texts) + error
    )
    with pytest.raises(SkipThoughtError, match=cause):
        verification.verify(trimmed_model / "1", bundle)
