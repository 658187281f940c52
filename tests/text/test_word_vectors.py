import gzip
import lzma
import pickle

import numpy as np
import pytest

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.word_vectors import read_word_vectors, train_word_vectors


def glove(words):
    """The vector of the word in row `i` is [i, 0.3, -1]."""
    return b"".join(b"%s %d 0.3 -1e0\n" % (word, row) for row, word in enumerate(words))


def word2vec_text(words):
    return b"%d 3\n" % len(words) + glove(words)


def word2vec_binary(words):
    rows = (w + b" " + np.float32([i, 0.3, -1]).tobytes() + b"\n" for i, w in enumerate(words))
    return b"%d 3\n" % len(words) + b"".join(rows)


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "vectors.gz").write_bytes(data)  # The name must not matter.
        return read_word_vectors(tmp_path / "vectors.gz", **options)

    return read


def rows(vectors):
    assert vectors.vectors.dtype == np.float32
    np.testing.assert_allclose(vectors.vectors[:, 1:], [[0.3, -1]] * len(vectors.words))
    return list(zip(vectors.words, vectors.vectors[:, 0].tolist(), strict=True))


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress])
@pytest.mark.parametrize("write", [glove, word2vec_text, word2vec_binary])
def test_odd_entries_do_not_shift_later_words(read, write, compress):
    odd = ["a\u00a0b".encode(), "c\x85d".encode(), "e\u2028f".encode(), b"cut\xe2\x80", b"first"]
    vectors = read(compress(write([b"first", *odd, "café".encode(), b"last"])))
    assert rows(vectors) == [("first", 0), ("café", 6), ("last", 7)]


def test_text_saved_on_windows(read):
    data = word2vec_text(["café".encode(), b"b"]).decode().replace("\n", " \r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert rows(read(data.encode(encoding))) == [("café", 0), ("b", 1)]


def test_malformed_rows_are_skipped_and_counted(read):
    bad = b"short 1 2\nlong 1 2 3 4\nword 1 x 3\nnothing nan 1 1\n"
    vectors = read(bad + glove([b"a", b"at home", b". . .", b"7", b"b"]))
    assert rows(vectors) == [("a", 0), ("7", 3), ("b", 4)]
    assert vectors.skipped_rows == 4


def test_words_are_named_and_chosen_as_tokens(read):
    data = glove([b"Apple", b"New_York", b"Paris", b"don't", b"apple", b"PARIS", b"rare", b"e_1"])
    assert rows(read(data)) == [("apple", 4), ("paris", 2), ("rare", 6)]
    assert rows(read(data, limit=1, keep={"e_1", "absent"})) == [("apple", 4), ("e_1", 7)]
    assert read(data, lowercase=False, limit=3).words == ["Apple", "Paris", "apple"]
    assert read(data, limit=0).vectors.shape == (0, 3)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps({"a": [1.0]}), "is a pickle"),
        (word2vec_binary([b"a", b"b"])[:-5], "cut short"),
        (b"3 3\n" + glove([b"a"]), "cut short"),
        (b"Only some prose.\n", "no word vectors"),
        (b"", "no word vectors"),
    ],
    ids=["pickle", "cut-binary", "cut-text", "prose", "empty"],
)
def test_other_files_are_refused(read, data, message):
    with pytest.raises(SkipThoughtError, match=message):
        read(data)


@pytest.mark.parametrize("name", ["googlenews-44k.bin", "glove-6B-50d-30k.txt.gz"])
def test_real_vectors_put_related_words_together(shared_data, name):
    found = read_word_vectors(
        shared_data / "vectors" / name, limit=0, keep={"king", "queen", "jam"}
    )
    unit = found.vectors / np.linalg.norm(found.vectors, axis=1, keepdims=True)
    vector = dict(zip(found.words, unit, strict=True))
    assert vector["king"] @ vector["queen"] > 0.6 > vector["king"] @ vector["jam"]


def test_training_is_repeatable_and_needs_enough_text():
    sentences = [["the", "cat", "sat"], ["the", "dog", "sat"]] * 20 + [["once"]]
    settings = {"dimension": 4, "epochs": 2, "seed": 1, "deterministic": True}
    first, second = (train_word_vectors(sentences, min_count=2, **settings) for _ in range(2))
    assert sorted(first.words) == ["cat", "dog", "sat", "the"]
    np.testing.assert_array_equal(first.vectors, second.vectors)
    with pytest.raises(SkipThoughtError, match="too little text"):
        train_word_vectors(sentences, min_count=100, **settings)


def test_a_fasttext_model_gets_a_pointer_to_its_vectors(tmp_path):
    (tmp_path / "model.bin").write_bytes(np.array([793712314, 12, 100, 5], "<i4").tobytes())
    with pytest.raises(SkipThoughtError, match=r"fastText model.*\.vec"):
        read_word_vectors(tmp_path / "model.bin")
