import json

import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import skipthought_tf
from skipthought_tf import SearchIndex, SkipThoughtError
from skipthought_tf.search.table import row_files, table_update
from skipthought_tf.text.readers.documents import read_sentences
from tests.search.letters import LetterCounts, stored_arrays
from tests.support import run

QUERIES = ["The cat saw a dog.", "An old owl", "wolf"]


@pytest.fixture(scope="module")
def encoder(trimmed_model):
    return skipthought_tf.load(trimmed_model)


@pytest.fixture(scope="module")
def index(encoder, stories, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(row_files, "_ROWS_PER_FILE", 70)
        return SearchIndex.build(encoder, stories, tmp_path_factory.mktemp("search") / "index")


@pytest.mark.parametrize("top", [1, 10, 5000])
def test_hits_are_the_highest_cosines_across_blocks(index, encoder, stories, top):
    rows = list(read_sentences([stories]))
    cosines = cosine_similarity(encoder.encode(QUERIES), encoder.encode([t for _, t in rows]))
    for hits, expected in zip(index.search(QUERIES, top), cosines, strict=True):
        scores = [hit.score for hit in hits]
        np.testing.assert_allclose(scores, np.sort(expected)[::-1][:top], atol=1e-5)
        places = [rows.index((hit.document_id, hit.text)) for hit in hits]
        np.testing.assert_allclose(scores, expected[places], atol=1e-5)


def test_any_number_of_queries_gives_as_many_lists(index):
    assert index.search([]) == []
    assert [len(hits) for hits in index.search("cat", 2)] == [2]
    assert [len(hits) for hits in index.search([" ", "cat"], 2)] == [0, 2]


def test_a_corpus_gives_the_rows_of_its_raw_text(corpus, stories, tmp_path):
    index = SearchIndex.build(LetterCounts(), corpus.path, tmp_path / "index")
    found = [(hit.document_id, hit.text) for hit in index.search("a", len(index))[0]]
    assert sorted(found) == sorted(read_sentences([stories]))


def test_data_in_memory_is_indexed(tmp_path):
    records = [{"id": "a", "text": "The owl slept. Listen!"}, {"id": "b", "text": "It is late."}]
    index = SearchIndex.build(LetterCounts(), records, tmp_path / "index")
    assert len(index) == 3
    assert index.search("silent", 1)[0][0][:2] == ("Listen!", "a")


def test_a_limit_stops_the_reading(tmp_path):
    (tmp_path / "a.txt").write_text("One came. Two came. Three came.")
    (tmp_path / "b.jsonl").write_text("{not JSON")
    inputs = [tmp_path / "a.txt", tmp_path / "b.jsonl"]
    assert len(SearchIndex.build(LetterCounts(), inputs, tmp_path / "index", limit=2)) == 2


def test_approximate_search_finds_most_hits_with_exact_scores(stories, tmp_path, monkeypatch):
    monkeypatch.setattr(table_update, "_FEW_ROWS", 512)
    index = SearchIndex.build(LetterCounts(), stories, tmp_path / "index", approximate=True)
    queries = [text for _, text in read_sentences([stories])][::20]
    rough, exact = (
        [[hit.score for hit in hits] for hits in index.search(queries, 5, exact=each)]
        for each in (False, True)
    )
    assert np.isclose(rough, exact, atol=1e-5).mean() > 0.9
    assert "codes" in stored_arrays(index.path)


def test_sentences_take_updates_and_filters(tmp_path):
    records = [{"id": "a", "text": "The owl slept. Listen!", "shelf": 1}]
    index = SearchIndex.build(LetterCounts(), records, tmp_path / "index")
    index.add([{"id": "b", "text": "Silent. It is late.", "shelf": 2}])
    assert [hit.text for hit in index.search("enlist", 1, where="shelf<2")[0]] == ["Listen!"]
    assert (index.remove("a"), len(index), index.ids()) == (1, 2, ["b"])


def test_another_model_is_refused(index):
    with pytest.raises(SkipThoughtError, match="built with another model"):
        SearchIndex(LetterCounts(), index.path)


def test_a_failed_build_leaves_what_was_there(stories, tmp_path):
    (tmp_path / "blank.txt").write_text("\n")
    with pytest.raises(SkipThoughtError, match="No text was found"):
        SearchIndex.build(LetterCounts(), tmp_path / "blank.txt", tmp_path / "index")
    with pytest.raises(SkipThoughtError, match="left alone"):
        SearchIndex.build(LetterCounts(), stories, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["blank.txt"]


def test_the_command_keeps_ids(trimmed_model, tmp_path, capsys):
    tickets, queries = tmp_path / "tickets.csv", tmp_path / "queries.csv"
    tickets.write_text("id,text\n007,The cat saw a dog.\n008,An owl fed the old wolf.\n")
    queries.write_text("id,text\nq1,an owl fed the old wolf.\n")
    command = ("search", trimmed_model, tmp_path / "index", "--top", 1)

    assert run(*command, "--build", tickets, "--query", "the cat saw a dog.") == 0
    assert capsys.readouterr().out == "the cat saw a dog.\n   1.000  The cat saw a dog.  [007]\n"
    assert run(*command, "--queries", queries, "--json") == 0
    hit = {"text": "An owl fed the old wolf.", "document_id": "008", "score": pytest.approx(1)}
    expected = {"id": "q1", "query": "an owl fed the old wolf.", "total": None, "hits": [hit]}
    answer = json.loads(capsys.readouterr().out)
    assert {name: answer[name] for name in expected} == expected
    assert run(*command) == 1
    assert "--build INPUT" in capsys.readouterr().err
