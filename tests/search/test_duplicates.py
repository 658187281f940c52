from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from skipthought_tf import DocumentIndex
from skipthought_tf.search import duplicates, ivf
from skipthought_tf.search.table.vectors import Vectors, as_stored
from tests.search.letters import MODEL, TICKETS, LetterCounts, ids, random_texts


def planted(count, origins, seed=0):
    draw = np.random.default_rng(seed)
    origin = draw.integers(0, origins, count)
    return origin, 5 + draw.normal(size=(origins, 200))[origin] + 0.2 * draw.normal(
        size=(count, 200)
    )


def test_copies_come_first_and_are_certain(index):
    copy = {"id": "80", "title": "Login fails", "body": TICKETS.body[1], "status": "open"}
    index.add([copy, {**copy, "id": "81", "status": "closed"}])
    groups = index.duplicates(threshold=0.3)
    assert list(map(ids, groups)) == [["8", "80", "81"], ["7", "9"]]
    assert {hit.probability for hit in groups[0]} == {1}
    assert list(map(ids, index.duplicates(threshold=1, where="status=closed"))) == [
        ["8", "80", "81"]
    ]
    assert index.duplicates(1, threshold=0.3) == groups[:1]


def test_a_threshold_is_one_of_centred_cosines_and_the_order_is_by_probability(tmp_path):
    origins, vectors = planted(60, 40)
    cosines = cosine_similarity(normalize(vectors) - normalize(vectors).sum(axis=0) / 61)
    model = LetterCounts()
    model.dimension, model.encode = 200, lambda texts: vectors[list(map(int, texts))]
    index = DocumentIndex.build(model, pd.Series(map(str, range(60))), tmp_path / "index")
    groups = index.duplicates(threshold=0.7)
    wanted = [np.flatnonzero(origins == o).tolist() for o, n in Counter(origins).items() if n > 1]
    assert sorted(sorted(map(int, ids(group))) for group in groups) == sorted(wanted)
    for hit in (hit for group in groups for hit in group):
        assert hit.score == pytest.approx(np.sort(cosines[int(hit.text)])[-2], abs=0.01)
    best = [group[0].probability for group in groups]
    assert best == sorted(best, reverse=True)


@pytest.mark.parametrize("reads", ["documents", "sentences"])
def test_a_pairs_probability_is_what_like_says_from_both_sides(reads, tmp_path):
    texts = zip(random_texts(18, 1), random_texts(18, 2), strict=True)
    rows = [{"id": n, "title": a, "body": b, "created": n * n} for n, (a, b) in enumerate(texts)]
    index = DocumentIndex.build(LetterCounts(reads=reads), rows, tmp_path / "index")
    liked = np.zeros((18, 18))
    for row in range(18):
        hits = index.like(row, 18)
        liked[row, list(map(int, ids(hits)))] = [hit.probability for hit in hits]
    pairs = index._folder.read(lambda state: duplicates.DuplicateFinder(state.table).pairs())
    numbers = np.array(index.ids(), int)
    both = np.sqrt(liked * liked.T)[numbers[pairs.first], numbers[pairs.second]]
    assert len(both) == 18 * 17 / 2
    np.testing.assert_allclose(pairs.probability, both, rtol=0.03)


@pytest.mark.parametrize("few_rows", [256, 4096])
def test_nearly_all_neighbours_are_found_with_clusters_and_all_without(few_rows, monkeypatch):
    monkeypatch.setattr(ivf, "_FEW_ROWS", few_rows)
    monkeypatch.setattr(ivf, "_ROWS_PER_CLUSTER", 32)
    monkeypatch.setattr(ivf, "_PROBES", 3)
    vectors = normalize(planted(600, 100)[1])
    vectors[7] = 0
    stored = Vectors(np.split(as_stored(vectors, np.dtype(np.int16)), 3))
    rows, found = ivf.nearest_neighbours(stored, 2)
    best = np.sort(vectors @ vectors.T)[:, -2]
    assert np.isclose(found[:, 0], best, atol=1e-4).mean() > (0.97 if few_rows < 600 else 0.998)
    assert (rows[7, 0], 7 in rows) == (-1, False)
    compared = np.mean(ivf.nearest_neighbours(stored, 600)[0] >= 0)
    assert compared < 0.4 if few_rows < 600 else compared > 0.99


def test_a_chain_of_near_neighbours_does_not_become_one_group():
    links = [duplicates.Link(0.5, 0.95, row, row + 1, 0.9) for row in range(11)]
    groups = duplicates.group_links(
        links, lambda row: np.array([np.cos(0.3 * row), np.sin(0.3 * row)])
    )
    assert len(groups) >= 4


def test_a_filter_lists_the_whole_groups_that_have_one_of_its_documents(index):
    index.add([{"id": f"c{n}", "body": "Ping", "team": f"t{n}"} for n in range(60)])
    index.add([{"id": f"g{n}", "body": "The north gate sticks.", "team": f"t{n}"} for n in (1, 99)])
    pings, gates = index.duplicates(threshold=1)
    assert (len(pings), ids(gates)) == (60, ["g1", "g99"])
    assert index.duplicates(threshold=1, where="team=t99") == [gates]
    assert index.duplicates(threshold=1, where="team=t1") == [pings, gates]


def test_one_title_lists_two_reports_unless_many_have_it(tmp_path, monkeypatch):
    monkeypatch.setattr(duplicates, "_DEFAULT_PROBABILITY", 2)
    rows = [{"title": text, "body": f"A long tale of the {text}."} for text in random_texts(30)]
    rows += [{"title": "Web form", "body": f"Hi. {text}"} for text in ("Fix my quiz.", "Pay up.")]
    index = DocumentIndex.build(LetterCounts(reads="documents"), rows, tmp_path / "index")
    assert any({"30", "31"} <= {*ids(group)} for group in index.duplicates())
    index.add(
        [{"id": f"f{n}", "title": "Web form", "body": t} for n, t in enumerate(random_texts(30, 1))]
    )
    assert not any({"30", "31"} <= {*ids(group)} for group in index.duplicates())


def test_one_document_or_a_wordless_one_has_no_duplicate(tmp_path):
    index = DocumentIndex.build(MODEL, [{"id": 1, "text": "An owl."}], tmp_path / "index")
    assert (index.duplicates(), index.like(1)) == ([], [])
    index.add([{"id": 2, "text": "?!"}])
    assert (index.duplicates(), index.like(2)) == ([], [])


def test_documents_that_share_only_their_first_passage_are_not_near_copies(tmp_path, monkeypatch):
    # Counts of letters make any long texts alike.
    monkeypatch.setattr(duplicates, "_DEFAULT_PROBABILITY", 2)
    monkeypatch.setattr(duplicates, "POSSIBLE", 2)
    preamble = "Please describe the fault, and say which version you use. " * 8
    endings = [" ".join(f"{letter}{n}" for n in range(120)) for letter in "xy"]
    texts = pd.Series([*(f"{preamble}\n\n{ending}" for ending in endings), "An owl.", "A fox."])
    model = LetterCounts()
    model.encode = lambda passages: np.eye(26)[[int(len(each) < 10) for each in passages]]
    index = DocumentIndex.build(model, texts, tmp_path / "index")
    assert ["0", "1"] in map(ids, index.duplicates(threshold=0.9))
    assert ["0", "1"] not in map(ids, index.duplicates())
