"""The signals against their equations, and what scores must not depend on."""

import math
from collections import Counter
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from skipthought_tf import DocumentIndex
from skipthought_tf.runtime.card import Card
from skipthought_tf.search import duplicate_probability
from skipthought_tf.search.duplicate_probability import PAIR_WEIGHTS, SUBJECT_WEIGHTS
from skipthought_tf.search.signal_weights import WEIGHTS, Example, fit_weights, weights_of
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
    assert len(hits) > 10
    listed = REPORTS.id.isin(ids(hits))
    np.testing.assert_allclose(by_id(hits), expected[listed], atol=0.01)


@pytest.mark.parametrize("is_pasted", [False, True])
def test_a_reports_scores_and_probabilities(reports, is_pasted, monkeypatch):
    monkeypatch.setattr(duplicate_probability, "_LARGE_TRACKER", COUNT + is_pasted)
    monkeypatch.setattr(duplicate_probability, "_SERIES_GAP", COUNT)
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
    overlaps = np.array([weight(own & t) / (0.75 * weight(own) + 0.25 * weight(t)) for t in titles])
    alike = np.array([is_top @ [int(own & t <= other) for other in titles] for t in titles])
    found = {
        "cosine": cosines,
        "headline": np.where(
            (overlaps >= 0.5) & (alike > 3), overlaps * 3 / alike.clip(1), overlaps
        ),
        "crowding": np.sort(between_them[:, is_top])[:, -10:].mean(axis=1),
        "gap": np.log(1 + between / 10),
    }
    weights = WEIGHTS["documents"]["report"]
    scores = sum(weights[name] * np.array(values) for name, values in found.items())
    hits = reports.search(text, COUNT)[0] if is_pasted else reports.like("R00", COUNT)
    np.testing.assert_allclose(by_id(hits), scores, atol=0.02)

    mean = normalize(MODEL.encode(TEXTS)).sum(axis=0) / (COUNT + 1)
    centred = cosine_similarity(normalize(MODEL.encode([text])) - mean, normalize(vectors) - mean)[
        0
    ]
    similarity, headline = np.log(np.maximum(centred, 0.02)), np.sqrt(found["headline"])
    mean_idf = np.mean([idf(frequency[term]) for term in set(terms(text))])
    subject = [1, mean_idf, headline[is_top].max(), similarity[is_top].max()]
    usual = np.log(np.sort(centred[is_top])[-10:-2].mean())
    pair = np.broadcast_arrays(1, similarity, usual, headline, found["gap"], not is_pasted)
    expected = expit(np.dot([*SUBJECT_WEIGHTS.values()], subject))
    expected *= expit(np.dot([*PAIR_WEIGHTS.values()], pair))
    np.testing.assert_allclose(by_id(hits, "probability"), expected, rtol=0.05)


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
    assert other.probability < 1
    assert (copy.band, short.band) == ("likely", None)


@pytest.mark.parametrize("space", ["\n\n", "\n", " \r\n"])
def test_a_copy_in_any_spacing_takes_nothing_from_the_other_hits(reports, space):
    (hits,), liked = reports.search(TEXTS[5].replace("\n\n", space), 6), reports.like("R05", 5)
    assert (hits[0].probability, ids(hits)) == (1, ["R05", *ids(liked)])
    assert by_id(hits[1:], "probability") == pytest.approx(by_id(liked, "probability"), rel=0.01)


def test_a_text_about_something_else_is_in_the_lowest_band(tmp_path):
    reports = DocumentIndex.build(MODEL, [*TEXTS, *random_texts(500)], tmp_path / "index")
    texts = ["Quince jelly\nSimmer quinces with an owl, sugar, juniper.", f"{TEXTS[5]} again"]
    off_topic, reworded = reports.search(texts)
    assert (off_topic.band, reworded[0].document_id) == ("nothing similar", "5")
    assert reworded[0].probability > 10 * max(hit.probability for hit in off_topic)
    assert reports.search("owl wolf", report=True)[0][0].probability > 0


def test_a_long_stack_trace_does_not_drown_a_report(reports):
    trace = "".join(f"\n  at org.quux.Jazz{n}.fizz(Jazz.java:{n})" for n in range(80))
    model = LetterCounts(reads="documents")
    DocumentIndex(model, reports.path).search(f"{TEXTS[5]}{trace}\nIt fails.")
    assert [line[-4:] for line in model.encoded[0].split("\n")[3:]] == [
        "a:0)",
        "a:1)",
        "a:2)",
        ":79)",
        "ils.",
    ]


def test_a_title_that_a_form_gives_to_many_counts_for_little(tmp_path):
    rows = [{"title": "Support request", "body": text} for text in random_texts(30)]
    rows += [{"title": "Support request", "body": "My quiz box is dizzy, and buzzes."}]
    rows += [{"title": "Dizzy", "body": "The quiz box buzzes quite a bit, I suppose."}]
    assert ids(DocumentIndex.build(MODEL, rows, tmp_path / "index").like(30, 1)) == ["31"]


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


def test_a_long_question_is_not_ranked_as_a_report(reports, tmp_path):
    undated = DocumentIndex.build(MODEL, REPORTS.drop(columns="created"), tmp_path / "index")
    paragraph, ticket = "The hen met a fox. " * 12, "owl wolf\nThe hen met a fox."
    asked = [(reports, paragraph), (reports, ticket), (undated, ticket), (undated, "owl")]
    kinds = [index._candidates(text, None)[0] for index, text in asked]
    assert kinds == ["question", "report", "question", "query"]
    assert undated._candidates("", "R00")[0] == "report"
    _, names, signals = reports._candidates(paragraph, None)
    expected = signals @ [*WEIGHTS["documents"]["question"].values()]
    best = reports.search(paragraph, 1)[0][0]
    assert (best.document_id, best.score) == (
        names[expected.argmax()],
        pytest.approx(expected.max()),
    )


def test_a_query_of_ten_words_has_its_own_weights_if_the_model_has_any(reports):
    nine, ten = "owl fox hen " * 3, "owl fox hen " * 3 + "wolf"
    assert [reports._candidates(text, None)[0] for text in (nine, ten)] == ["query", "long_query"]
    _, _, signals = reports._candidates(ten, None)
    expected = signals @ [*WEIGHTS["documents"]["long_query"].values()]
    assert reports.search(ten, 1)[0][0].score == pytest.approx(expected.max())
    tuned = LetterCounts(reads="documents", card={"ranking": {"query": {"cosine": 3.0}}})
    assert weights_of(tuned, "long_query") == {"cosine": 3.0}
    assert weights_of(LetterCounts(), "long_query") == WEIGHTS["sentences"]["query"]


def test_a_base_leaves_the_own_cosines_weight_and_older_tuned_weights_cover_questions():
    based = LetterCounts(reads="documents")
    based.card = Card(base={"share": 0.5})
    usual = WEIGHTS["documents"]["report"]
    doubled = {name: 2 * usual[name] for name in ("cosine", "crowding")}
    assert weights_of(based, "report") == {**usual, **doubled}
    tuned = LetterCounts(reads="documents", card={"ranking": {"report": {"cosine": 3.0}}})
    assert weights_of(tuned, "question") == {"cosine": 3.0}


def test_a_repeated_keyword_counts_again_only_in_a_report(reports):
    once, short, report = reports.search(["owl", "owl owl", "owl\nowl"], 1, mode="keywords")
    assert [short[0].score, report[0].score / 2] == pytest.approx([once[0].score] * 2)
