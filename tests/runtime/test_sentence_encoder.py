import json
import shutil

import numpy as np
import pytest

import skipthought_tf
from skipthought_tf import SkipThoughtError
from skipthought_tf.runtime import batching, encode_file
from tests.support import run


@pytest.fixture(scope="module", params=["trimmed_model", "default_model"])
def encoder(request):
    return skipthought_tf.load(request.getfixturevalue(request.param))


def test_any_text_gives_a_finite_row(encoder):
    texts = ["ok", "", " ", "\t", b"\xff\xfe bad", "a\0b", "\ud800", "word " * 100_000, "x" * 10**6]
    vectors = encoder.encode(texts)
    assert vectors.shape == (len(texts), encoder.dimension)
    assert np.isfinite(vectors).all()
    assert vectors[0].any()
    assert not encoder.encode(["", " "]).any()


def test_text_past_the_token_limit_is_ignored(encoder):
    head = "cat " * 511
    within, past, other = encoder.encode([head + "dog", head + "dog fox", head + "fox"])
    np.testing.assert_allclose(within, past, atol=1e-6)
    assert not np.allclose(within, other, atol=1e-6)


def test_shapes_for_no_sentence_one_and_more_than_a_batch(encoder, monkeypatch):
    monkeypatch.setattr(batching, "_SENTENCES_PER_BATCH", 4)
    texts = ["the cat", "a", "the old fox saw a dog", "owl", "the hen met"]
    assert encoder.encode([]).shape == (0, encoder.dimension)
    np.testing.assert_array_equal(encoder.encode("ok"), encoder.encode(["ok"]))
    alone = np.concatenate([encoder.encode([text]) for text in texts])
    np.testing.assert_allclose(encoder.encode(iter(texts)), alone, atol=1e-5)


def test_a_vector_does_not_depend_on_its_batch(encoder):
    beside = encoder.encode(["Thanks.", "the old cat " * 20])[0]
    np.testing.assert_allclose(beside, encoder.encode(["Thanks."])[0], atol=1e-5)


def test_a_missing_value_is_named(encoder):
    with pytest.raises(TypeError, match="Sentence 1 must be a string"):
        encoder.encode(["fine", float("nan")])


def test_the_unknown_word_rate(encoder):
    assert encoder.unknown_word_rate(["the cat zzz", "", "dog"]) == 0.25


@pytest.mark.parametrize(("shared", "other"), [("E4012", "E4013"), ("Zorblax", "Zorblat")])
def test_a_shared_unknown_word_brings_sentences_closer(default_model, shared, other):
    texts = [f"The cat saw {shared}.", f"A dog met {shared}.", f"A dog met {other}."]
    query, same, different = skipthought_tf.load(default_model).encode(texts)
    assert query @ same > query @ different + 0.1


def test_encode_writes_a_row_for_each_line_and_shards_cover_them(
    trimmed_model, tmp_path, monkeypatch
):
    monkeypatch.setattr(encode_file, "_ROWS_PER_CHUNK", 2)
    lines = ["the cat", "", "a dog met a fox", " ", "owl"]
    (tmp_path / "in.txt").write_text("\n".join(lines) + "\n")
    expected = skipthought_tf.load(trimmed_model).encode(lines)
    for shard, rows in (("0/1", expected), ("1/2", expected[1::2]), ("6/7", expected[:0])):
        out = tmp_path / "out.npy"
        assert (
            run("encode", trimmed_model, tmp_path / "in.txt", "--out", out, "--shard", shard) == 0
        )
        assert np.load(out).shape == rows.shape
        np.testing.assert_allclose(np.load(out), rows, atol=1e-5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.txt", "out.npy"]


def test_encode_keeps_ids_as_text(trimmed_model, tmp_path):
    (tmp_path / "in.csv").write_text("id,text\n007,the cat\n=1+1,a dog\n")
    assert run("encode", trimmed_model, tmp_path / "in.csv", "--out", tmp_path / "out.npy") == 0
    assert (tmp_path / "out.ids.csv").read_text().split() == ["id", "007", "'=1+1"]
    out = ["--out", tmp_path / "out.npy", "--exact-ids"]
    assert run("encode", trimmed_model, tmp_path / "in.csv", *out) == 0
    assert (tmp_path / "out.ids.csv").read_text().split() == ["id", "007", "=1+1"]


def test_encode_leaves_no_stale_ids_and_spares_its_input(trimmed_model, tmp_path):
    ids, out = tmp_path / "out.ids.csv", ("--out", tmp_path / "out.npy")
    ids.write_text("text\nthe cat\n")
    assert run("encode", trimmed_model, ids, *out) == 1
    assert ids.read_text() == "text\nthe cat\n"
    (tmp_path / "in.txt").write_text("the cat\n")
    assert run("encode", trimmed_model, tmp_path / "in.txt", *out) == 0
    assert not ids.exists()


def test_a_failed_encode_leaves_the_earlier_output(trimmed_model, tmp_path):
    (tmp_path / "out.npy").write_text("earlier")
    assert (
        run("encode", trimmed_model, tmp_path / "missing.txt", "--out", tmp_path / "out.npy") == 1
    )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_cut_or_newer_export_is_refused(trimmed_model, tmp_path):
    version = shutil.copytree(trimmed_model / "1", tmp_path / "model" / "1")
    data = next((version / "variables").glob("*.data-*"))
    data.write_bytes(data.read_bytes()[:100])
    with pytest.raises(SkipThoughtError, match=r"damaged: variables/.* has 100 bytes"):
        skipthought_tf.load(version.parent)
    manifest = json.loads((version / "manifest.json").read_text())
    (version / "manifest.json").write_text(json.dumps({**manifest, "format_version": 99}))
    with pytest.raises(SkipThoughtError, match="newer than this release"):
        skipthought_tf.load(version)
