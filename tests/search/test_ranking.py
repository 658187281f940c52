"""The signals against their equations, and what scores must not depend on."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics.pairwise import cosine_similarity

from skipthought_tf import DocumentIndex
from skipthought_tf.search import ranking_signals
from skipthought_tf.search.signal_weights import CALIBRATION, WEIGHTS, Example, fit_weights
from tests.search.letters import LetterCounts, ids, random_texts

MODEL = LetterCounts(reads="documents")
COUNT = 40
REPORTS = pd.DataFrame(
    {
        "id": [f"R{n:02}" for n in range(COUNT)],
        "title": random_texts(COUNT, 1),
        "body": random_texts(COUNT, 2),
        "created": np.random.default_rng(0).permutation(pd.date_range("2024", periods=COUNT)),
        "team": ["a", "b", "c", "d"] * (COUNT // 4),
    }
)
TEXTS = list(REPORTS.title + "\n\n" + REPORTS.body)


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return DocumentIndex.build(MODEL, REPORTS, tmp_path_factory.mktemp("reports") / "index")


def by_id(hits, field="score"):
    return [getattr(hit, field) for hit in sorted(hits, key=lambda hit: hit.document_id)]


def idf(frequency):
    return math.log(1 + (COUNT - frequency + 0.5) / (frequency + 0.5))


def test_a_querys_score_is_its_cosine_and_bm25_of_character_ngrams_and_bigrams(reports):
    query = " ".join(TEXTS[0].split()[1:4]) + " 7 7"
    asked, *stored = map(reports.analyser.terms, [query, *TEXTS])
    frequency = Counter(term for terms in stored for term in set(terms))
    length_terms = 0.7 * (0.5 + 0.5 * np.array([*map(len, stored)]) / np.mean([*map(len, stored)]))

    def ngrams(terms):
        return [f" {t} "[n : n + 4] for t in terms for n in range(max(1, len(t) - 1))]

    def bm25(weights, features):
        counts = np.array([[features(terms).count(each) for each in weights] for terms in stored])
        sums = counts / (counts + length_terms[:, None]) @ [*weights.values()]
        return sums / math.sqrt(sum(weights.values()))

    def ngram_idf(ngram):
        expected = sum(count * ngrams([term]).count(ngram) for term, count in frequency.items())
        return idf(COUNT * (1 - math.exp(-expected / COUNT)))

    letters = {r: ngram_idf(r) * 3 * n / (n + 2) for r, n in Counter(ngrams(asked)).items()}
    found = {
        "cosine": cosine_similarity(MODEL.encode([query]), MODEL.encode(TEXTS))[0],
        "letters": bm25(letters, ngrams),
        "pairs": bm25(dict.fromkeys(pairwise(asked), 1), lambda terms: list(pairwise(terms))),
    }
    found["alone"] = np.zeros(COUNT)
    assert found["pairs"].any()
    expected = sum(w * found[name] for name, w in WEIGHTS["documents"]["query"].items())
    (hits,) = reports.search(query, COUNT)
    assert len(hits) > COUNT / 2
    listed = REPORTS.id.isin(ids(hits))
    np.testing.assert_allclose(by_id(hits), expected[listed], atol=0.01)


@pytest.mark.parametrize("is_pasted", [False, True])
def test_a_reports_scores_and_probabilities(reports, is_pasted, monkeypatch):
    monkeypatch.setattr(ranking_signals, "_LARGE_TRACKER", COUNT + is_pasted)
    monkeypatch.setattr(ranking_signals, "_SERIES_GAP", COUNT)
    terms = reports.analyser.terms
    text = "owl wolf\nThe hen met a fox." if is_pasted else TEXTS[0]
    others = np.arange(0 if is_pasted else 1, COUNT)
    frequency = Counter(term for each in TEXTS for term in set(terms(each)))
    own, *titles = (set(terms(each)) for each in [text.split("\n")[0], *REPORTS.title[others]])
    places = REPORTS.created.rank().to_numpy()
    between = np.abs(places[others] - (COUNT + 1 if is_pasted else places[0])) - 1
    vectors = MODEL.encode(TEXTS)[others]

    def weight(some):
        return sum(idf(frequency[term]) for term in some)

    cosines = cosine_similarity(MODEL.encode([text]), vectors)[0]
    is_top = np.array([bool({*terms(text)} & {*terms(TEXTS[row])}) for row in others])
    is_top[np.argsort(cosines)[-20:]] = True
    between_them = cosine_similarity(vectors) - np.eye(len(others))
    found = {
        "cosine": cosines,
        "headline": [weight(own & t) / (0.75 * weight(own) + 0.25 * weight(t)) for t in titles],
        "crowding": np.sort(between_them[:, is_top])[:, -10:].mean(axis=1),
        "gap": np.log(1 + between / 10),
    }
    weights = WEIGHTS["documents"]["report"]
    scores = sum(weights[name] * np.array(values) for name, values in found.items())
    hits = reports.search(text, COUNT)[0] if is_pasted else reports.like("R00", COUNT)
    np.testing.assert_allclose(by_id(hits), scores, atol=0.02)

    best = np.where(is_top, scores, -np.inf).argmax()
    features = [1, np.log(softmax(np.sort(scores[is_top])[-20:]).max()), not is_pasted]
    likeliest = expit(np.dot(features, [*CALIBRATION.values()]))
    expected = likeliest * np.exp(np.minimum(scores - scores[best], 0))
    np.testing.assert_allclose(by_id(hits, "probability"), expected, rtol=0.03)


def test_scores_do_not_depend_on_the_updates_that_led_to_the_index(reports, tmp_path):
    index = DocumentIndex.build(
        MODEL, REPORTS[30:].assign(body="These words will all be gone soon."), tmp_path / "index"
    )
    index.add([{"id": "x", "title": "owl owl", "body": "An owl.", "created": "2024-01-09"}])
    index.add(REPORTS[::-1])
    index.remove("x")
    for ask in (
        lambda each: each.search("owl wolf")[0],
        lambda each: each.search("owl wolf", mode="keywords")[0],
        lambda each: each.like("R07"),
        lambda each: each.duplicates(threshold=0.5)[0],
    ):
        assert ids(ask(index)) == ids(ask(reports))
        found, wanted = ([(h.score, h.probability or 0) for h in ask(i)] for i in (index, reports))
        np.testing.assert_allclose(found, wanted, rtol=1e-4)
    assert index.search("wordz")[0].corrected is None


def test_the_only_match_comes_first_in_however_long_a_text(tmp_path):
    texts = pd.Series(["A calendar.", "A calender.", *TEXTS, "Ox. " * 400 + "A calendr."])
    index = DocumentIndex.build(MODEL, texts, tmp_path / "index")
    assert ids(index.search("a calendr")[0])[0] == str(len(texts) - 1)


def test_a_filter_changes_no_probability(reports):
    wanted = [hit for hit in reports.like("R00", COUNT) if hit.columns["team"] == "b"]
    assert reports.like("R00", COUNT, where="team=b") == wanted


def test_a_copy_is_certain_and_a_short_query_has_no_probability(reports):
    (copy, other), (short, _) = reports.search([TEXTS[5], REPORTS.title[5]], 2)
    assert (copy.document_id, copy.probability, short.probability) == ("R05", 1, None)
    assert other.probability < 0.1


def test_a_models_own_weights_are_used(reports):
    model = LetterCounts(reads="documents", card={"ranking": {"query": {"cosine": 1}}})
    index = DocumentIndex(model, reports.path)
    (hits,), (by_cosine,) = (
        index.search("owl wolf", 5),
        reports.search("owl wolf", 5, mode="vectors"),
    )
    assert [hit.document_id for hit in hits] == [hit.document_id for hit in by_cosine]
    assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in by_cosine], abs=1e-6)


def test_fitting_finds_planted_weights_unless_the_penalty_holds_it_back():
    draw = np.random.default_rng(0)
    found = draw.normal(size=(500, 8, 3)) * [1, 10, 0]
    answers = (found @ [2, -0.1, 0] + draw.gumbel(size=(500, 8))).argmax(axis=1)
    examples, usual = list(map(Example, found, np.eye(8)[answers])), {"a": 1, "b": 0, "c": 5}
    assert fit_weights(examples, usual, 0) == pytest.approx({"a": 2, "b": -0.1, "c": 5}, rel=0.15)
    assert fit_weights(examples, usual, 1e6) == pytest.approx(usual, abs=0.01)
