import json
from collections.abc import Sequence

import numpy as np
import pytest
from scipy import stats

from skipthought_tf.scoring.held_out import score_held_out
from skipthought_tf.scoring.protocols.next_sentence import NextSentence
from skipthought_tf.scoring.representations import EncodedSentences
from tests.scoring.toy_data import BagOfWords, Constant, chained_documents


class Position:
    """Knows where a chained sentence stands, and puts it nearest to its successor."""

    def encode(self, sentences):
        places = [sentence.split()[0][1:].split("n") for sentence in sentences]
        document, number = np.array(places, float).T
        angle = 0.5 * np.log(2 + number)
        return np.stack([np.cos(angle), np.sin(angle), *(document == d for d in range(4))], axis=1)


def retrieve(documents, encoder, **options):
    task = NextSentence(documents, **options)
    return task, task.retrieve(EncodedSentences(encoder, task.sentences, "model"))


def test_hits_match_a_direct_search_when_every_sentence_is_a_candidate():
    (document,) = chained_documents(1, 60)
    vectors = BagOfWords(8).encode(document)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    nearest = (vectors @ vectors.T - 9 * np.eye(60)).argmax(axis=1)
    task, result = retrieve([document], BagOfWords(8))
    assert (task.candidates, task.chance) == (59, 100 / 59)
    np.testing.assert_array_equal(result.hits, nearest[:-1] == np.arange(1, 60))


def test_ties_earn_exactly_chance():
    _, result = retrieve(chained_documents(2, 150), Constant())
    np.testing.assert_allclose(result.hits, 0.01)


def test_no_pair_crosses_documents():
    task = NextSentence([["a", "b", "c"], ["d", "e"], ["f"]])
    assert (task.queries, task.candidates) == (3, 4)


@pytest.mark.parametrize(("length", "rate"), [(150, 1 / 100), (5, 1 / 4)])
def test_other_documents_supply_candidates_only_to_short_ones(length, rate):
    class DocumentOnly:
        def encode(self, sentences):
            return np.eye(30)[[int(sentence[1:].partition("n")[0]) for sentence in sentences]]

    task, result = retrieve(chained_documents(30, length), DocumentOnly())
    assert task.candidates == 100
    np.testing.assert_allclose(result.hits, rate)


def test_large_lazy_documents_are_only_sampled():
    read = []

    class Huge(Sequence):
        def __len__(self):
            return 10**9

        def __getitem__(self, position):
            read.append(position)
            return "words"

    assert NextSentence([Huge()] * 1000).queries == 3000
    assert len(read) <= 6000
    assert max(read) > 10**8


@pytest.mark.parametrize(
    ("model", "conclusion", "words"),
    [
        (Position(), "beats", "beats TF-IDF"),
        (BagOfWords(256), "ties", "within noise"),
        (BagOfWords(8), "loses", "loses to TF-IDF"),
        (Constant(), "chance", "no better than chance"),
    ],
)
def test_the_conclusion(model, conclusion, words):
    scores = score_held_out(chained_documents(2, 101), model, {"untrained": Constant()})
    text = " ".join(scores.to_text().split())
    assert scores.conclusion == conclusion
    assert words in text
    assert ("minutes=" in text) == (conclusion != "beats")
    stored = json.loads(json.dumps(scores.to_json(), allow_nan=False))
    assert list(stored["rates"]) == ["model", "TF-IDF", "untrained"]


def test_the_interval_is_wilsons():
    scores = score_held_out(chained_documents(2, 101), BagOfWords(8), {})
    rate = scores.rates["model"]
    expected = stats.binomtest(round(2 * rate.value), 200).proportion_ci(method="wilson")
    assert (rate.low, rate.high) == pytest.approx((100 * expected.low, 100 * expected.high))


@pytest.mark.parametrize(("count", "length"), [(2, 150), (40, 8)])
def test_shuffled_text_is_told_from_ordered_text(count, length):
    ordered = chained_documents(count, length)
    generator = np.random.default_rng(0)
    shuffled = [generator.permutation(document).tolist() for document in ordered]
    assert score_held_out(ordered, BagOfWords(), {}).order_detected is True
    scores = score_held_out(shuffled, BagOfWords(), {})
    assert scores.order_detected is False
    assert "shuffled" in scores.to_text()


@pytest.mark.parametrize("documents", [[], [[]], [["one"]], chained_documents(2, 5)])
def test_too_little_text(documents):
    scores = score_held_out(documents, Constant(), {})
    assert "too little held-out text" in scores.to_text()
    assert json.loads(json.dumps(scores.to_json()))["conclusion"] == "too little text"
