"""A tf.data.Dataset of sentences, as `make_vocabulary`, `build_model` and `train` read it."""

from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.data import segmenting
from skipthought_tf.data.word_counts import WordCounts
from skipthought_tf.text.analyser import tokenize_texts
from skipthought_tf.text.rules import SENTENCES
from tests.streams import as_dataset, documents_in
from tests.support import TINY

SLICES = tf.data.Dataset.from_tensor_slices
CONFIG = st.preset("bi-T-skip")


class Builder:
    """Stands for a TFDS builder."""

    def as_dataset(self, split):
        return SLICES(["a"])


def record(text):
    feature = tf.train.Feature(bytes_list=tf.train.BytesList(value=[text]))
    features = tf.train.Features(feature={"sentence": feature})
    return tf.train.Example(features=features).SerializeToString()


def test_counts_and_samples_come_from_the_whole_text(corpus, monkeypatch):
    monkeypatch.setattr(segmenting, "_BATCH_CHARACTERS", 2000)
    monkeypatch.setattr(segmenting, "_MOST_WORKERS", 1)
    documents = documents_in(corpus)
    found = WordCounts.of(as_dataset(documents), SENTENCES, most_sentences=100, most_tokens=2000)
    tokens = [tokenize_texts([" ".join(sentences)])[0] for sentences in documents]
    counts = Counter(token for each in tokens for token in each)
    assert found.words == sorted(counts, key=lambda word: (-counts[word], word))
    assert found.counts.tolist() == [counts[word] for word in found.words]
    assert found.document_frequencies.tolist() == [
        sum(word in each for each in tokens) for word in found.words
    ]
    assert len(found.sample) == 100
    assert sum(bool(set(found.sample) & set(each)) for each in documents) >= 18
    kept = np.split(np.array(found.words)[found.tokens], found.document_bounds[1:-1])
    places = [tokens.index(each.tolist()) for each in kept]
    assert 1000 < len(found.tokens) <= 2000 and places[0] == 0 and places[-1] > 15


def test_a_vocabulary_lists_no_rare_word_and_no_secret(corpus):
    private = ["Okonkwo is Okonkwo.", "He left."]
    secrets = [[f"The key is hunter2zebra or Xk9#mQ2$vL7, said {n}.", "Yes."] for n in ("a", "b")]
    text = as_dataset([*documents_in(corpus), private, private, *secrets])
    words = set(st.make_vocabulary(text, CONFIG).words)
    assert {"owl", "key"} <= words and not words & {"okonkwo", "hunter2zebra", "xk9", "mq2"}
    words = set(st.make_vocabulary(text, CONFIG.updated({"min_documents": 1})).words)
    assert "okonkwo" in words and not words & {"hunter2zebra", "xk9", "mq2"}


def test_a_dataset_builds_the_model_that_its_corpus_does(corpus):
    config = st.preset("bi-T-skip", **{**TINY, "deterministic": True})
    text = as_dataset(documents_in(corpus, ["train"]))
    vocabulary = st.make_vocabulary(text, config)
    assert vocabulary.words == st.make_vocabulary(corpus, config).words
    ours, theirs = (st.build_model(config, vocabulary, each) for each in (text, corpus))
    for mine, other in zip(ours.get_weights(), theirs.get_weights(), strict=True):
        np.testing.assert_array_equal(mine, other)
    assert sorted(ours.backbone.origin.sample) == sorted(theirs.backbone.origin.sample)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: SLICES(["a"]).batch(2), r"string\[None\].*text\.unbatch\(\)"),
        (lambda: SLICES({"id": [1], "body": ["a"]}), r"'id': int32\[\].*row\['body'\]"),
        (lambda: SLICES((["a"], [1])), r"\(string\[\], int32\[\]\).*row\[0\]"),
        (lambda: SLICES([[3, 4]]), r"int32\[2\].*the text itself"),
        (lambda: {"test": SLICES(["a"])}, r"text\['test'\]"),
        (Builder, r"as_dataset\(split="),
    ],
)
def test_a_wrong_dataset_is_shown_the_right_shape(text, message, corpus, tmp_path):
    vocabulary = st.make_vocabulary(corpus, CONFIG)
    for call in (
        lambda: st.make_vocabulary(text(), CONFIG),
        lambda: st.make_dataset(text(), vocabulary, CONFIG),
        lambda: st.build_model(CONFIG, vocabulary, text()),
        lambda: st.train(text(), tmp_path / "model"),
    ):
        with pytest.raises(st.SkipThoughtError, match=f"scalar strings.*{message}"):
            call()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: ["It was late."], "from_tensor_slices"),
        (lambda: SLICES(["a"]).repeat(), "never ends"),
        (lambda: SLICES(["", " "]), "No text"),
        (lambda: SLICES([record(b"It was late.")]), r"parse_single_example.*\['sentence'\]"),
        (lambda: tf.data.TextLineDataset("absent.txt"), "could not be read: absent.txt; No such"),
    ],
)
def test_a_dataset_that_cannot_be_counted_names_the_cause(text, message):
    with pytest.raises(st.SkipThoughtError, match=message):
        st.make_vocabulary(text(), CONFIG)


def test_lost_letters_and_whole_documents_are_named(caplog):
    st.make_vocabulary(SLICES([b"un caf\xe9", b"un", b"un"]), CONFIG)
    assert "1 of the Dataset's 3 strings are not valid utf-8" in caplog.text
    assert "as long as documents" not in caplog.text
    st.make_vocabulary(SLICES(["It was late. " * 60] * 2), CONFIG)
    assert "as long as documents" in caplog.text


def test_strings_without_a_static_shape_are_read():
    text = tf.data.Dataset.from_generator(lambda: iter(["a b", "b"]), tf.string)
    assert st.make_vocabulary(text, CONFIG).words[3:] == ["b"]


def test_a_corpus_is_masked_and_refuses_options_for_files(tmp_path):
    text = SLICES(["Ask ann@example.org. Now.", "Yes.", "No.", "Maybe."])
    corpus = st.prepare_corpus(text, tmp_path / "corpus", st.ReadingOptions(mask=True))
    assert documents_in(corpus, ["train"]) == [["Ask EMAIL_ADDRESS. Now.", "Yes."]]
    with pytest.raises(st.SkipThoughtError, match="text_column= does not apply"):
        st.prepare_corpus(text, tmp_path / "other", st.ReadingOptions(text_column="body"))


@pytest.mark.slow
def test_train_resumes_on_the_same_dataset_and_refuses_another(corpus, tmp_path):
    documents, out = documents_in(corpus), tmp_path / "model"
    settings = {"preset": "bi-T-skip", "embeddings": "random", **TINY}
    del settings["run_length"]
    assert st.train(as_dataset(documents), out, steps=2, **settings).path.name == "1"
    stored = st.Corpus.open(out / "training" / "corpus")
    assert sorted(documents_in(stored)) == sorted(documents)
    with pytest.raises(st.SkipThoughtError, match="another corpus"):
        st.train(as_dataset(documents[1:]), out, steps=3)
    model = st.train(as_dataset(documents), out, steps=3)
    assert model.path.name == "2"
    assert "sentences: 800" in (model.path / "assets.extra" / "model_card.md").read_text()
