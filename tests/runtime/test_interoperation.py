"""The encoder where another library's model is expected, and in other processes and folders."""

import asyncio
import dataclasses
import multiprocessing
import pickle
import shutil
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import skipthought_tf
from skipthought_tf import SentenceVectorizer, SkipThoughtError, storage
from skipthought_tf.runtime import model_folder, text_limits
from skipthought_tf.runtime.batching import batches_by_length
from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.model_card import model_card
from skipthought_tf.runtime.model_folder import open_export

TEXTS = ["The cat saw a dog.", "", "An owl fed the old wolf."]


@pytest.fixture(scope="module")
def encoder(trimmed_model):
    return skipthought_tf.load(trimmed_model)


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(text_limits.logger, "warning", said.append)
    return said


def test_the_usual_keywords(encoder):
    plain = encoder.encode(TEXTS)
    usual = {"batch_size": 2, "device": "cpu", "precision": "float32", "convert_to_numpy": True}
    np.testing.assert_allclose(encoder.encode(TEXTS, **usual), plain, atol=1e-6)
    unit = encoder.encode(TEXTS, normalize_embeddings=True)
    np.testing.assert_allclose(unit * np.linalg.norm(plain, axis=1)[:, None], plain, atol=1e-6)
    np.testing.assert_allclose(encoder.encode("a dog.", prompt="The cat saw "), plain[:1], 0, 1e-6)
    assert isinstance(encoder.encode(TEXTS, convert_to_numpy=False), list)
    for method in (encoder.encode_query, encoder.encode_document):
        np.testing.assert_array_equal(method(TEXTS, normalize_embeddings=True), unit)
    assert encoder.get_embedding_dimension() == plain.shape[1]
    assert encoder.encode("one string").shape == (1, encoder.get_sentence_embedding_dimension())


@pytest.mark.parametrize(
    "keyword", [{"precision": "int8"}, {"truncate_dim": 4}, {"device": "tpu"}, {"batch_size": 0}]
)
def test_a_keyword_that_cannot_apply_is_refused(encoder, keyword):
    with pytest.raises(SkipThoughtError, match=next(iter(keyword))):
        encoder.encode(TEXTS, **keyword)


def test_the_progress_bar_is_shown_on_request(encoder, capsys):
    encoder.encode(TEXTS)
    assert capsys.readouterr().err == ""
    encoder.encode(TEXTS, show_progress_bar=True)
    assert "3/3" in capsys.readouterr().err


def test_similarity_is_the_cosine(encoder):
    a, b = np.random.default_rng(0).normal(size=(2, 3, 5))
    a[1] = 0
    expected = cosine_similarity(a, b)
    np.testing.assert_allclose(encoder.similarity(a, b), expected, atol=1e-6)
    np.testing.assert_allclose(encoder.similarity(a[0], b), expected[:1], atol=1e-6)
    np.testing.assert_allclose(encoder.similarity_pairwise(a, b), np.diag(expected), atol=1e-6)


def test_a_table_or_a_dict_is_never_encoded_by_its_keys(encoder):
    frame = pd.DataFrame({"body": TEXTS, "title": TEXTS})
    np.testing.assert_array_equal(encoder.encode(frame[["body"]]), encoder.encode(TEXTS))
    with pytest.raises(TypeError, match="one column"):
        encoder.encode(frame)
    with pytest.raises(TypeError, match="dict"):
        encoder.encode({"body": TEXTS})
    with pytest.raises(SkipThoughtError, match="dict"):
        SentenceVectorizer(encoder.path).transform({"body": TEXTS})


def test_langchain_stores_and_finds(encoder):
    vectorstores = pytest.importorskip("langchain_core.vectorstores")
    store = vectorstores.InMemoryVectorStore.from_texts([TEXTS[0], TEXTS[2]], encoder)
    (found,) = store.as_retriever(search_kwargs={"k": 1}).invoke(TEXTS[2].lower())
    assert found.page_content == TEXTS[2]
    assert asyncio.run(store.asimilarity_search(TEXTS[2], k=1)) == [found]
    asyncio.run(store.aadd_texts(["A newt."]))
    assert store.similarity_search("a newt.", k=1)[0].page_content == "A newt."
    assert isinstance(encoder, pytest.importorskip("langchain_core.embeddings").Embeddings)


def test_what_is_cut_is_counted_once_for_a_job(encoder, warnings):
    encoder.encode(["cat " * 500, "x" * 16_384])
    assert warnings == []
    with text_limits.one_job():
        encoder.encode(["cat " * 600, "owl"])
        encoder.encode(["x" * 16_385, "猫" * 6000])
    assert len(warnings) == 1
    assert warnings[0].startswith("3 texts reached the model's limit of 512 tokens")


def test_a_long_text_is_not_padded_against_short_ones():
    lengths = [5] * 3000 + [250_000] + [600] * 200
    batches = list(batches_by_length(lengths))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert all(len(rows) == 1 or len(rows) * lengths[rows[0]] <= 40_000 for rows in batches)


@pytest.mark.slow
def test_a_pickle_holds_the_path(trimmed_model, default_model, tmp_path, monkeypatch):
    shutil.copytree(trimmed_model / "1", tmp_path / "model" / "1")
    monkeypatch.chdir(tmp_path)
    encoder = skipthought_tf.load("model")
    stored = pickle.dumps(encoder)
    monkeypatch.chdir(trimmed_model)
    np.testing.assert_array_equal(pickle.loads(stored).encode(TEXTS), encoder.encode(TEXTS))
    shutil.copytree(default_model / "1", tmp_path / "model" / "1", dirs_exist_ok=True)
    with pytest.raises(SkipThoughtError, match="no longer holds"):
        pickle.loads(stored).encode(TEXTS)


def test_a_forked_child_raises_at_once(encoder):
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(SkipThoughtError, match="spawn"),
    ):
        pool.apply_async(encoder.encode, [TEXTS]).get(timeout=60)


@pytest.mark.parametrize("links", [True, False])
def test_a_path_with_wildcards_loads(encoder, tmp_path, monkeypatch, links):
    if not links:
        monkeypatch.setattr("pathlib.Path.symlink_to", mock.Mock(side_effect=PermissionError))
    version = shutil.copytree(encoder.path, tmp_path / "runs [old]" / "1")
    found = skipthought_tf.load(version.parent).encode(TEXTS)
    np.testing.assert_array_equal(found, encoder.encode(TEXTS))


def test_a_folder_of_exports_and_desktop_files_can_be_written_to(encoder, tmp_path):
    shutil.copytree(encoder.path, tmp_path / "model" / "1")
    for folder in ("model", "index"):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / ".DS_Store").write_text("icons")
    storage.check_replaceable(tmp_path / "index", "search index")
    with model_folder.claim(tmp_path / "model"):
        assert model_folder.next_version(tmp_path / "model").name == "2"
    (tmp_path / "photos" / "2024").mkdir(parents=True)
    with (
        pytest.raises(SkipThoughtError, match="left alone"),
        model_folder.claim(tmp_path / "photos"),
    ):
        pass


def test_labels_stay_text_in_the_model_card(encoder):
    card = Card(fine_tuning={"predicts": "<b>x</b>, \x1b[31mred, [a](b), not_spam\n# Title"})
    line = model_card(dataclasses.replace(open_export(encoder.path), card=card)).splitlines()[-1]
    assert line == r"- predicts: \<b>x\</b>,  \[31mred, \[a](b), not_spam # Title"


def test_an_unfitted_vectorizer_names_its_columns(encoder):
    frame = SentenceVectorizer(encoder.path).set_output(transform="pandas").transform(TEXTS)
    assert frame.columns[-1] == f"sentencevectorizer{encoder.dimension - 1}"
