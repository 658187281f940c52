"""The stored arrays against plain Python, and the short codes against whole vectors."""

import math
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import OSA
from sklearn.preprocessing import normalize

from skipthought_tf import DocumentIndex
from skipthought_tf.search.table import quantiser, table_update
from skipthought_tf.search.table.arrays import Lists, distinct, highest, looked_up, starts_of
from skipthought_tf.search.table.inverted_index import InvertedIndex, TermLists, inverted_arrays
from skipthought_tf.search.table.quantiser import ShortCodes, code_arrays
from skipthought_tf.search.table.vectors import Vectors, as_stored
from skipthought_tf.search.table.word_counts import WordCounts, count_words, word_arrays
from tests.search.letters import MODEL, ids, random_texts, stored_arrays

quick = settings(max_examples=60, derandomize=True, deadline=None)
TERMS = st.lists(st.sampled_from(["a", "cat", "cats", "año", "東京"]), max_size=6)
WORDS = st.text("abqé", min_size=1, max_size=6)


@quick
@given(st.lists(st.integers(0, 9), max_size=200), st.integers(1, 5), st.randoms())
def test_the_highest_scores_are_those_of_a_full_sort(scores, count, random):
    ties = random.sample(range(len(scores)), len(scores))
    order = sorted(range(len(scores)), key=lambda n: (-scores[n], ties[n]))
    found = highest(np.array(scores, np.float32), count, np.array(ties))
    assert found.tolist() == [n for n in order if scores[n] > 0][:count]


@quick
@given(st.lists(st.integers(0, 9)), st.lists(st.integers(0, 9)))
def test_values_are_looked_up_among_distinct_ones(wanted, values):
    known = distinct(np.array(values, int))
    assert known.tolist() == sorted(set(values))
    places, is_there = looked_up(np.array(wanted, int), known)
    assert known[places[is_there]].tolist() == [each for each in wanted if each in values]


@quick
@given(st.lists(st.sampled_from([0, 1, 3, 90]), min_size=1, max_size=5), st.data())
def test_short_and_long_lists_are_joined_alike(lengths, data):
    lists = Lists(np.arange(sum(lengths)), starts_of(np.array(lengths)))
    chosen = np.array(data.draw(st.lists(st.integers(0, len(lengths) - 1))), int)
    wanted = [sum(lengths[:n]) + at for n in chosen for at in range(lengths[n])]
    assert lists.joined(chosen, lists.lengths(chosen)).tolist() == wanted


@quick
@given(st.lists(st.tuples(TERMS, TERMS, st.booleans())), st.lists(st.tuples(TERMS, TERMS)), TERMS)
def test_an_updated_inverted_index_holds_the_terms_and_their_bm25(first, added, asked):
    def parsed(passages):
        return TermLists.parsed([f"{' '.join(p[0])}\n{' '.join(p[1])}".rstrip() for p in passages])

    def read(parts):
        return InvertedIndex(inverted_arrays(parts))

    kept = read([parsed(first)]).kept(np.array([is_kept for *_, is_kept in first], bool))
    index, passages = read([kept, parsed(added)]), [each for each in first if each[2]] + added
    texts = [headline + rest for headline, rest, *_ in passages]
    assert list(map(index.terms_in, range(index.passages))) == texts
    assert index.headline_lengths.tolist() == [len(each[0]) for each in passages]
    assert index.terms == sorted({term for text in texts for term in text})

    def bm25(term, text):
        held, mean = sum(term in each for each in texts), sum(map(len, texts)) / len(texts)
        idf, count = math.log(1 + (len(texts) - held + 0.5) / (held + 0.5)), text.count(term)
        return idf * 2.2 * count / (count + 1.2 * (0.25 + 0.75 * len(text) / max(mean, 1)))

    wanted = [sum(0.5 * bm25(term, text) for term in asked) for text in texts]
    np.testing.assert_allclose(index.bm25((term, 0.5) for term in asked), wanted, rtol=1e-5)


@quick
@given(st.lists(WORDS, max_size=30), WORDS, st.integers(1, 2))
def test_no_similar_word_and_no_completion_is_missed(words, typed, edits):
    texts = pa.array([" ".join(words), "gone"], pa.large_string())
    arrays = word_arrays([count_words(texts, 1), count_words(texts[1:], -1)])
    counts = WordCounts(InvertedIndex(inverted_arrays([TermLists.parsed([])])), arrays)
    near = {w: n for w, n in Counter(words).items() if OSA.distance(w, typed) <= edits}
    assert dict(counts.similar_words(typed, edits)) == near
    longer = {word for word in words if word.startswith(typed) and word != typed}
    assert counts.words_starting_with(typed) == sorted(longer, key=lambda w: (-words.count(w), w))
    assert counts.times_written("gone") == 0


@pytest.mark.parametrize("width", [25, 700, 4800])
def test_short_codes_propose_the_nearest_rows_that_a_filter_allows(width, monkeypatch):
    monkeypatch.setattr(quantiser, "_ROWS_PER_THREAD", width)
    draw = np.random.default_rng(0)
    whole = normalize(draw.normal(size=(300, 20)) @ draw.normal(size=(20, width)) + 3)
    vectors = Vectors(np.split(as_stored(whole, np.dtype(np.int16)), 3))
    np.testing.assert_allclose(vectors.take(np.arange(300)[::-7]), whole[::-7], atol=2e-5)
    codes, allowed = ShortCodes(code_arrays(vectors)), np.arange(300) % 3 > 0
    for query, found in zip(whole[:10], codes.nearest(whole[:10], 20, allowed), strict=True):
        np.testing.assert_allclose(vectors.cosines(query), whole @ query, atol=1e-4)
        assert {*found} == {*codes.nearest(query[np.newaxis], 20, allowed)[0]}
        assert len(found) == 20 and allowed[found].all()
        assert {*np.argsort(-(whole @ query) * allowed)[:5]} <= {*found}
    assert sorted(codes.nearest(whole[:1], 999, allowed)[0]) == np.flatnonzero(allowed).tolist()


@pytest.mark.parametrize("where", [(), "odd=1"])
def test_queries_that_share_a_scan_get_their_own_hits(where, tmp_path, monkeypatch):
    monkeypatch.setattr(table_update, "_FEW_ROWS", 256)
    texts = random_texts(400)
    rows = [{"id": n, "text": text, "odd": n % 2} for n, text in enumerate(texts)]
    index = DocumentIndex.build(MODEL, rows, tmp_path / "index")
    assert "codes" in stored_arrays(tmp_path / "index")
    forms = ["{}", '"{}"', "{}\nIt is a report."]
    queries = [forms[n % 3].format(texts[2 * n + 1][:40].rpartition(" ")[0]) for n in range(20)]
    alone = [index.search(query, 100, where=where)[0] for query in queries]
    assert all(alone)
    assert list(map(ids, index.search(queries, 100, where=where))) == list(map(ids, alone))


def test_the_quantiser_is_trained_anew_once_most_rows_are_newer(tmp_path, monkeypatch):
    monkeypatch.setattr(table_update, "_FEW_ROWS", 100)
    rows = [{"id": n, "text": text} for n, text in enumerate(random_texts(260))]
    index = DocumentIndex.build(MODEL, rows[:120], tmp_path / "index")
    first = stored_arrays(index.path)["centroids"].tolist()
    index.add([*rows[120:200], {"id": "new", "text": "Quiz box"}])
    index.remove(range(10))
    assert stored_arrays(index.path)["centroids"].tolist() == first
    for row in rows[100:200:10]:
        assert index.search(row["text"], mode="vectors")[0][0].score == pytest.approx(1, abs=1e-3)
    index.add(rows[200:])
    assert stored_arrays(index.path)["centroids"].tolist() != first
    assert ids(index.search("Zuiq oxb", 1, mode="vectors")[0]) == ["new"]
    index.remove(range(10, 200))
    assert "centroids" not in stored_arrays(index.path)
