"""One list for each query: its order, its pages, its total, its sorting and its filter counts."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from skipthought_tf import DocumentIndex, SearchIndex, SkipThoughtError
from tests.search.letters import MODEL, LetterCounts, ids, random_texts, write

COUNT = 400
ROWS = pd.DataFrame(
    {
        "id": [f"T{n}" for n in range(COUNT)],
        "text": [f"{text} kettle" for text in random_texts(COUNT - 6)] + ["Quiz box"] * 6,
        "created": np.random.default_rng(0).permutation(pd.date_range("2020", periods=COUNT)),
        "team": ["a", "B", "c", ""] * (COUNT // 4),
        "state": ["new", "old", "old", "old", "old"] * (COUNT // 5),
        "labels": [["x", "y"], ["y"]] * (COUNT // 2),
    }
)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    model = LetterCounts(reads="documents")
    return DocumentIndex.build(model, ROWS, tmp_path_factory.mktemp("list") / "index")


def holding(query):
    return ROWS[[set(query.split()) <= set(text.lower().split()) for text in ROWS.text]]


@pytest.mark.parametrize("mode", ["hybrid", "keywords", "vectors"])
@pytest.mark.parametrize("is_report", [False, True])
def test_pages_are_slices_of_one_list(index, mode, is_report):
    def ask(top, offset=0):
        if is_report:
            return index.like("T3", top, offset=offset, mode=mode)
        return index.search("owl wolf", top, offset=offset, mode=mode)[0]

    whole = ask(1000)
    assert len(set(ids(whole))) == len(whole) > 40 and not whole.has_more
    for top, offset in [(10, 0), (30, 0), (7, 30), (5, len(whole) - 5), (5, len(whole))]:
        page = ask(top, offset)
        assert page == whole[offset : offset + top]
        assert (page.total, page.has_more) == (whole.total, offset + top < len(whole))


def test_equal_sentences_keep_their_order_whatever_top_is(tmp_path):
    index = SearchIndex.build(MODEL, ["An owl.", "A hen."] * 150, tmp_path / "index")
    (whole,) = index.search("An owl.", 100)
    assert index.search("An owl.", 5, offset=3) == [whole[3:8]]
    assert index.search("owl", mode="keywords")[0].total == 150


@pytest.mark.parametrize("query", ["kettle", "owl wolf", "kettle owl", "quiz kettle"])
def test_the_total_counts_the_matches_and_every_other_hit_is_marked(index, query):
    wanted = holding(query).query("state == 'old'")
    (hits,) = index.search(query, 1000, where="state=old")
    assert hits.total == len(wanted)
    assert {hit.document_id for hit in hits if not hit.only_similar} == set(wanted.id)
    assert [hit.score for hit in hits] == pytest.approx(
        sorted((hit.score for hit in hits), reverse=True), abs=1e-4
    )


def test_similar_hits_stop_where_they_are_no_longer_alike(index):
    (hits,) = index.search("quiz box", 100)
    assert (hits.total, hits.has_more) == (6, False)
    assert [hit.only_similar for hit in hits] == [False] * 6 + [True] * 4
    (filtered,) = index.search("quiz box", 100, where="state=old")
    assert filtered.total == len(filtered) == 5


def test_a_match_may_have_its_words_in_different_passages(tmp_path):
    texts = ["A zebra came. " + "Time went by. " * 80 + "A quail left.", "A zebra.", "A quail."]
    (hits,) = DocumentIndex.build(MODEL, texts, tmp_path / "index").search("zebra quail")
    assert (hits.total, [hit.document_id for hit in hits if not hit.only_similar]) == (1, ["0"])


@pytest.mark.parametrize(
    ("query", "total"), [("readFile", 3), ("readfile", 2), ("2.5.1", 1), ("東京 天気", 1)]
)
def test_an_identifier_is_held_whole_or_by_all_its_parts(query, total, tmp_path):
    texts = [
        "readfile 2.5.1",
        "read_file 2.5.2",
        "Read the file.",
        "A file.",
        "天気は東京",
        "京東気",
    ]
    assert DocumentIndex.build(MODEL, texts, tmp_path / "index").search(query)[0].total == total


def test_sort_lists_exactly_the_matches(index):
    latest = list(holding("owl wolf").sort_values("created", ascending=False).id)
    (hits,) = index.search("owl wolf", 1000, sort="-created")
    assert (ids(hits), hits.total) == (latest, len(latest))
    assert set(hits[0].matched) == {"owl", "wolf"}
    assert ids(index.search("owl wolf", 3, offset=2, sort="Created")[0]) == latest[::-1][2:5]


def test_sort_with_no_query_lists_all_in_natural_order_with_blanks_last(index):
    (hits,) = index.search("", 1000, sort="id", where="state=old")
    assert ids(hits) == list(ROWS.query("state == 'old'").id)
    for sort, order in (("team", ["a", "B", "c", ""]), ("-team", ["c", "B", "a", ""])):
        (hits,) = index.search("", COUNT, sort=sort)
        assert [hit.columns.get("team", "") for hit in hits[:: COUNT // 4]] == order
    newest = index.newest(5, offset=120)
    assert (newest, newest.total) == (index.search("", 5, offset=120, sort="-created")[0], COUNT)


@pytest.mark.parametrize(
    ("query", "arguments", "message"),
    [
        ("owl", {"sort": "age"}, "no column 'age'"),
        ("owl", {"sort": "labels"}, "holds lists"),
        ("owl\nwolf", {"sort": "id"}, "cannot be sorted"),
        ("owl", {"offset": -1}, "must not be negative"),
    ],
)
def test_a_list_that_cannot_be_made_is_explained(index, query, arguments, message):
    with pytest.raises(SkipThoughtError, match=message):
        index.search(query, **arguments)


def test_filter_counts_follow_the_query_and_the_other_columns_filters(index):
    owls = holding("owl")
    assert index.filter_counts("owl", where=["state=new", "team=a"]) == {
        "team": Counter(filter(None, owls.query("state == 'new'").team)),
        "state": Counter(owls.query("team == 'a'").state),
        "labels": dict.fromkeys("xy", len(owls.query("team == 'a' and state == 'new'"))),
    }
    assert index.filter_counts(columns=["State"]) == {"state": {"old": 320, "new": 80}}
    assert index.filter_counts("quinoa", columns="state") == {"state": {}}


def test_a_hit_gives_its_whole_section(tmp_path):
    doors = "Doors\n\n" + "They open. " * 100 + "\n\nUse the badge."
    page = f"# Office\n\nWelcome.\n\n## {doors}\n\n## Desks\n\nTidy up.\n\n## Doors\n\nOr a key.\n"
    files = write(tmp_path / "d", {"a.md": page})
    index = DocumentIndex.build(MODEL, files, tmp_path / "index")
    found = [index.section(hit).split() for (hit,) in index.search(["badge", "key", "welcome"])]
    assert found == [doors.split(), ["Doors", "Or", "a", "key."], ["Office", "Welcome."]]


def test_a_rows_section_is_its_text(built):
    assert built.section(built.search("password")[0][0]) == built.text(8)


def test_an_emptied_index_has_empty_lists(built, tmp_path):
    built.copy_to(tmp_path / "index")
    index = DocumentIndex(MODEL, tmp_path / "index")
    index.remove(index.ids())
    lists = [*index.search("jam"), *index.search(["jam", ""], sort="status"), index.newest()]
    assert [(hits, hits.total) for hits in lists] == [([], 0)] * 4
    assert index.filter_counts() == {"status": {}}
