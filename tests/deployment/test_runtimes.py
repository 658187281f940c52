"""TFLite and ONNX exports, in LiteRT and ONNX Runtime."""

import dataclasses
import importlib
import json
import shutil
import subprocess
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf import Encoder, load, storage
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.portable import conversion
from skipthought_tf.export.portable.runtimes import RUNTIMES
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.runtime.model_folder import versions
from skipthought_tf.text.rules import RELEASED
from skipthought_tf.text.vocabulary import END, Vocabulary
from tests.numpy_reference import randomise
from tests.support import NOUNS, run

LOWEST_COSINE = {"float": 0.9999, "int8": 0.99}
PRECISIONS = {"tflite": ["float", "int8"], "onnx": ["float"]}
LENGTHS = [*range(34), 100, 512, 7, 511, 1]


def read_json(path):
    return json.loads(path.read_text())


def assert_agrees(folder, runtime, encode_ids, id_limit):
    ids = np.random.default_rng(1).integers(1, id_limit, (len(LENGTHS), 512), np.int32)
    ids[np.arange(512) >= np.c_[LENGTHS]] = 0
    expected = np.array(encode_ids(ids))
    for precision in PRECISIONS[runtime]:
        encode = RUNTIMES[runtime].load(folder / f"model-{precision}.{runtime}")
        alone = [encode(ids[row : row + 1, : max(n, 1)])[0] for row, n in enumerate(LENGTHS)]
        for found in (np.array(alone), encode(ids[:20, :25])):
            assert not found[0].any()
            cosines = -keras.losses.cosine_similarity(found[1:], expected[1 : len(found)])
            assert np.min(cosines) >= LOWEST_COSINE[precision]


@pytest.fixture(scope="module", params=list(RUNTIMES))
def runtime(request):
    for module in RUNTIMES[request.param].modules:
        pytest.importorskip(module)
    return request.param


@pytest.fixture(scope="module")
def converted(runtime, default_model, tmp_path_factory):
    model = shutil.copytree(default_model, tmp_path_factory.mktemp(runtime) / "model")
    assert run("export", model, "--format", runtime) == 0
    return model / runtime


@pytest.fixture
def faulty(trimmed_model, tmp_path, monkeypatch):
    """Exports through a runtime whose vectors pass through `faults[precision]`."""
    pytest.importorskip("ai_edge_litert")

    def export(**faults):
        model = Bundle.restore(trimmed_model).model
        encode = tf.function(model, input_signature=[tf.TensorSpec([1, None], tf.int32)])
        fake = RUNTIMES["tflite"]._replace(
            convert=lambda model: {precision: precision.encode() for precision in faults},
            load=lambda path: lambda ids: faults[path.read_text()](encode(ids).numpy()),
        )
        monkeypatch.setitem(RUNTIMES, "tflite", fake)
        return run("export", trimmed_model, "--format", "tflite", "--out", tmp_path / "out")

    return export


def test_the_default_preset_agrees_with_its_saved_model(converted, runtime, reloaded):
    size = read_json(converted / "tokenizer.json")["ids"]["vocabulary_size"]
    encode_ids = reloaded.signatures["encode_ids"]
    assert_agrees(converted, runtime, lambda ids: encode_ids(ids=ids)["vectors"], 2 * size)


def test_the_folder_is_described_and_is_no_version(converted, default_model):
    manifest = storage.read_manifest(converted, conversion.CONVERSION_KIND, 2)
    assert manifest["fingerprint"] == load(default_model).fingerprint
    assert [version.name for version in versions(converted.parent)] == ["1"]


def test_a_file_that_changed_and_kept_its_size_is_refused(converted, runtime, tmp_path):
    folder = shutil.copytree(converted, tmp_path / "copy")
    words = folder / "vocabulary.txt"
    words.write_bytes(words.read_bytes().replace(b"cat", b"act"))
    with pytest.raises(ValueError, match=r"vocabulary\.txt has changed"):
        storage.read_manifest(folder, "conversion", 2)
    if runtime == "onnx":
        client = importlib.import_module("skipthought_tf.export.portable.onnx_client")
        with pytest.raises(ValueError, match=r"vocabulary\.txt has changed"):
            client.Encoder(folder)


def test_a_client_gets_the_golden_cases_from_the_description(converted, runtime, reloaded):
    rules = read_json(converted / "tokenizer.json")["ids"]
    words = (converted / "vocabulary.txt").read_text().split("\n")

    def to_id(token):
        if token in words:
            return words.index(token)
        fingerprint = int.from_bytes(tf.fingerprint([token], "farmhash64").numpy(), "little")
        return rules["vocabulary_size"] + fingerprint % rules["hash_buckets"]

    encode = RUNTIMES[runtime].load(converted / f"model-float.{runtime}")
    cases = read_json(converted / "golden.json")
    assert max(max(case["ids"]) for case in cases) > rules["vocabulary_size"]
    for case in cases:
        ids = [*map(to_id, case["tokens"]), *rules["append"]] or [rules["padding"]]
        assert ids == case["ids"]
        for found in (encode(np.int32([ids])), reloaded(tf.constant([case["text"]]))):
            np.testing.assert_allclose(found[0], case["vector"], atol=1e-5)


@pytest.mark.parametrize("runtime", ["onnx"], indirect=True)
def test_the_shipped_client_takes_strings_without_tensorflow(converted, sentences, vectors):
    pytest.importorskip("re2")
    script = (
        "import json, sys, onnx_client\n"
        "print(json.dumps(onnx_client.Encoder().encode(json.load(sys.stdin)).tolist()))\n"
        "assert not {'tensorflow', 'keras', 'skipthought_tf'} & set(sys.modules)"
    )
    command, texts = [sys.executable, "-c", script], json.dumps(sentences * 40).encode()
    found = json.loads(subprocess.check_output(command, input=texts, cwd=converted))
    np.testing.assert_allclose(found, np.tile(vectors, (40, 1)), atol=1e-5)
    assert run("export", converted.parent, "--format", "onnx") == 0  # Despite its __pycache__.


@pytest.mark.slow
def test_every_other_kind_of_part_converts_without_noise(runtime, tmp_path, capfd):
    keras.utils.set_random_seed(0)
    vocabulary = Vocabulary(NOUNS, dataclasses.replace(RELEASED, lowercase=False))
    # The converter leaves a matrix of under 1,024 weights in float.
    sizes = (len(vocabulary), 40, 32)
    encoders = [
        Encoder(*sizes, bidirectional=False),
        Encoder(*sizes, depth=2, connection="plain", variant="kiros"),
        Encoder(*sizes, depth=2, kind="conv"),
    ]
    # Each part has unit length, so that none can hide behind the others.
    model = Backbone(
        Tokenizer(vocabulary, hash_unknown=True, append_end=True),
        [Scaled(e, 1.0) for e in encoders],
        64,
    )
    randomise(model.projection)
    bundle = Bundle(model)
    conversion.publish_conversion(bundle, runtime, tmp_path / "out")
    assert capfd.readouterr() == ("", "")
    assert_agrees(tmp_path / "out", runtime, tf.function(model), len(vocabulary) + 5)
    empty, cased, *_ = read_json(tmp_path / "out" / "golden.json")
    assert (empty["ids"], cased["tokens"][0]) == ([END], "It")
    if runtime == "tflite":
        size = {path.name: path.stat().st_size for path in (tmp_path / "out").iterdir()}
        assert size["model-int8.tflite"] < 0.7 * size["model-float.tflite"]
        assert b"Flex" not in (tmp_path / "out" / "model-float.tflite").read_bytes()


@pytest.mark.parametrize("fault", [np.flip, lambda x: 2 * x, lambda x: np.nan * x])
def test_a_wrong_float_model_is_not_published(faulty, fault, tmp_path, capsys):
    assert faulty(float=fault) == 1
    assert "model-float.tflite disagrees" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_wrong_int8_model_is_left_out(faulty, tmp_path, capsys):
    assert faulty(float=np.copy, int8=np.flip) == 0
    assert "left out" in capsys.readouterr().err
    assert [path.name for path in (tmp_path / "out").glob("*.tflite")] == ["model-float.tflite"]


def test_mistakes_are_named(runtime, trimmed_model, tmp_path, monkeypatch, capsys):
    def refusal(*arguments):
        assert run("export", *arguments, "--format", runtime) == 1
        (message,) = capsys.readouterr().err.splitlines()
        return message

    model = shutil.copytree(trimmed_model, tmp_path / "model")
    assert "does not exist" in refusal(tmp_path / "missing")
    assert "give --out" in refusal(model, model)
    assert "give --out" in refusal(shutil.copytree(model / "1", tmp_path / "alone"))
    assert "not a number" in refusal(model, "--out", model / "2")
    assert "left alone" in refusal(model, "--out", model / "training")
    monkeypatch.setattr(conversion, "_MOST_BYTES", 1000)
    assert "smaller vocabulary" in refusal(model)
    monkeypatch.setitem(sys.modules, RUNTIMES[runtime].modules[-1], None)
    assert f"'{runtime}' extra" in refusal(model)
    assert not (model / runtime).exists()
