import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from skipthought_tf import DocumentIndex, ReadingOptions, SkipThoughtError
from skipthought_tf.search.passages import split_passages
from skipthought_tf.search.table import table_update
from tests.search.letters import MODEL, TICKETS, LetterCounts, ids, random_texts

ODD_TEXTS = [
    "it's",
    "x' OR '1'='1",
    "a''b",
    "back\\",
    "\\'",
    '"q"',
    "`t`",
    "50%_",
    "a;--",
    "猫\n犬",
]


def test_a_hit_is_a_document_with_its_columns(built):
    (hits,) = built.search("cannot log in")
    assert len(set(ids(hits))) == len(hits) == len(built) == 4
    assert hits[0]._asdict() == {
        "text": "Login fails\n\nI cannot log in with my password.",
        "document_id": "8",
        "score": max(hit.score for hit in hits),
        "title": "Login fails",
        "columns": {"status": "closed", "created": "2024-01-31 18:00", "priority": "10"},
        "excerpt": "I cannot log in with my password.",
        "matched": ("cannot", "log", "in"),
        "section": "",
        "line": 3,
        "probability": None,
        "url": None,
        "page": None,
        "only_similar": False,
        "band": None,
    }
    assert built.search(["", " ", "?!"]) == [[], [], []]


@pytest.mark.parametrize("mode", ["hybrid", "keywords", "vectors"])
def test_like_leaves_the_document_out(built, mode):
    found = ids(built.like("7", mode=mode))
    assert found[0] == "9"
    assert "7" not in found
    with pytest.raises(SkipThoughtError, match="no document with the id '77'"):
        built.like("77", mode=mode)


def test_vectors_rank_by_cosine_and_keywords_by_bm25(tmp_path):
    texts, query = random_texts(200), "wolves and a wolf met crows"
    index = DocumentIndex.build(MODEL, texts, tmp_path / "index")
    cosines = cosine_similarity(MODEL.encode([query]), MODEL.encode(texts))[0]
    counts = [Counter(text.split()) for text in texts]
    lengths = np.array([each.total() for each in counts])
    bm25 = np.zeros(len(texts))
    for word in ("wolf", "crow"):
        n = np.array([each[word] for each in counts])
        idf = math.log(1 + (len(texts) - (n > 0).sum() + 0.5) / ((n > 0).sum() + 0.5))
        bm25 += idf * 2.2 * n / (n + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
    for mode, expected in (("vectors", cosines), ("keywords", bm25)):
        (hits,) = index.search(query, 20, mode=mode)
        scores = [hit.score for hit in hits]
        np.testing.assert_allclose(scores, np.sort(expected)[::-1][:20], atol=1e-3)
        np.testing.assert_allclose(scores, expected[list(map(int, ids(hits)))], atol=1e-3)


def test_the_vector_index_finds_what_exact_search_does(tmp_path, monkeypatch):
    monkeypatch.setattr(table_update, "_FEW_ROWS", 512)
    index = DocumentIndex.build(MODEL, [*random_texts(600), "12 34"], tmp_path / "index")
    rough, exact = (
        [[hit.score for hit in hits] for hits in found]
        for found in (index.search(random_texts(10, 1), mode="vectors", exact=e) for e in (0, 1))
    )
    assert np.isclose(rough, exact, atol=1e-5).mean() >= 0.95
    assert ids(index.search("34")[0]) == ["600"]  # It has no vector.


def test_keywords_follow_the_language_and_the_script(tmp_path):
    texts = pd.Series(
        {"es": "Los niños corrían.", "ja": "東京の天気は晴れ。", "other": "京都 nino"}
    )
    index = DocumentIndex.build(LetterCounts(language="es"), texts, tmp_path / "index")
    assert [ids(hits)[0] for hits in index.search(["corría", "東京"], mode="keywords")] == [
        "es",
        "ja",
    ]
    with pytest.raises(SkipThoughtError, match="language 'es'"):
        index.add(texts, options=ReadingOptions(language="de"))


@pytest.mark.parametrize("reads", ["sentences", "documents"])
def test_a_book_is_found_by_any_passage_and_crowds_nothing_out(reads, tmp_path, monkeypatch):
    monkeypatch.setattr("skipthought_tf.text.readers.reader.MAX_DOCUMENT_CHARACTERS", 20_000)
    page = "The whale swam on. " * 500
    rows = [{"id": "book", "text": text} for text in [page] * 5 + ["A zebra came. " + page]]
    rows += [{"id": "note", "text": "Quickly buy oil of a whale, and jam."}]
    index = DocumentIndex.build(LetterCounts(reads=reads), rows, tmp_path / "index")
    zebra, whale = index.search(["zebra", "the whale swam on"])
    assert ids(whale) == ["book", "note"]
    assert "zebra" in zebra[0].text
    assert (len(zebra[0].text) > 500) == (reads == "documents")


@given(st.text("ab .\n。", max_size=200), st.integers(1, 40))
def test_passages_are_the_text_in_order(text, size):
    passages = list(split_passages(text, size))
    assert all(0 < len(passage) <= size and passage in text for passage in passages)
    assert "".join("".join(passages).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("status=open", {"7", "10"}),
        (["Status=open", "status=closed"], {"7", "8", "9", "10"}),
        (["status!=open", "created<2024-02-01"], {"8"}),
        (["created>=2024-01-05", "created<=2024-01-31"], {"7", "8"}),
        ("created>2024-01-31", {"9"}),
        ("created>2024-01-31T18:30+01:00", {"8", "9"}),
        ("created>2024-03-01 15:04", {"9"}),
        ("created=", {"10"}),
        ("Created>=2024", {"7", "8", "9"}),
        ("created=2024-01", {"7", "8"}),
        ("created=2024-01-31", {"8"}),
        ("created!=2024-01-31", {"7", "9", "10"}),
        ({"created": np.datetime64("2024-03-01"), "id": np.arange(7.0, 10)}, {"9"}),
        ({"created": pd.Timestamp("2024-01-31 19:00+01:00"), "priority": np.float32(10)}, {"8"}),
        ("priority>=3", {"7", "8"}),
        ("priority<-1e-7", {"9"}),
        ({"priority": [3, "high"], "id": 7}, {"7"}),
        ("title=Dark mode", {"10"}),
        ("status=unheard of", set()),
    ],
)
def test_filters(built, where, expected):
    assert set(ids(built.search("printer", where=where)[0])) == expected


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("state=open", "no column 'state'. It has: id, title, status"),
        ("open", "COLUMN=VALUE"),
        ("created>yesterday", "needs a date"),
        ("status>=2", "holds text"),
        ("created>01/02/2024", "two ways"),
    ],
)
def test_a_bad_filter_is_explained(built, where, message):
    with pytest.raises(SkipThoughtError, match=message):
        built.search("printer", where=where)


def test_a_filter_that_nothing_meets_says_so(built, said):
    assert built.search("zebra", where="status=open", mode="keywords") == [[]]
    assert said.text == ""
    assert built.search("printer", where="status=Open") == [[]]
    assert built.like("7", where="status=Open") == built.duplicates(where="status=Open") == []
    assert said.text.count("No document meets the filter") == 3


def test_a_range_says_what_it_could_not_read(built, said):
    built.search("printer", where="priority>0")
    assert "leaves out 1 documents whose 'priority' is not a number" in said.text


@pytest.mark.parametrize("mode", ["hybrid", "keywords", "vectors"])
def test_a_filter_applies_before_the_cut(mode, tmp_path):
    rows = [{"text": "cat", "kind": "near"}] * 300 + [{"text": "cat by my big wolf", "kind": "far"}]
    index = DocumentIndex.build(MODEL, rows, tmp_path / "index")
    assert ids(index.search("cat", 1, where="kind=far", mode=mode)[0]) == ["300"]


def test_odd_text_stays_text(tmp_path):
    column = "a'b`c\" >= d"
    rows = [{"id": odd, "text": f"cat {odd}", column: odd} for odd in ODD_TEXTS]
    index = DocumentIndex.build(MODEL, rows, tmp_path / "index")
    for odd in ODD_TEXTS:
        (hits,) = index.search(f'"cat" AND NOT ({odd}*', where=f"{column}={odd}")
        assert [(hit.document_id, hit.columns) for hit in hits] == [(odd, {column: odd})]
        assert len(index.like(odd)) == len(index) - 1
        assert index.remove(odd) == 1
    assert index.search("cat") == [[]]
    assert index.duplicates() == []
    assert index.add(rows) == (len(rows), 0)


def test_columns_are_summarised_and_a_commit_changes_the_state(index):
    before = index.state
    index.add([{"id": 7, "labels": ["a", "b"]}, {"id": 8, "labels": ["b"]}])
    assert index.state != before
    status, created, _, labels = index.columns()
    assert status == ("status", "text", False, False, 2, [("closed", 2), ("open", 2)])
    assert (created.kind, created.dates_documents) == ("date", True)
    assert labels.common == [("b", 2), ("a", 1)]
    assert index.text(9) == "Paper jam\n\nThick paper gets stuck in the printer."
    assert index.marks("Jams, jam: readFile", ["jamming", "file"]) == [(0, 4), (6, 9), (15, 19)]


def test_the_newest_come_by_date_and_then_as_stored(built):
    assert ids(built.newest(10**30)) == ["9", "8", "7", "10"]
    assert ids(built.newest(1, where="status=open")) == ["7"]


def test_top_may_exceed_the_index(built):
    assert (
        len(built.search("printer", 10**10)[0]) == len(built.like("7", 10**30)) + 1 == len(TICKETS)
    )


@pytest.mark.parametrize(
    ("query", "wanted", "rivals"),
    [
        ("marzipan", "Thanks.\n--\nSend marzipan.", ["Thanks."]),
        ("limit reached", "It logs ERR_LIMIT_REACHED.", []),
        ("parking voucher", "See issueParkingVoucher.", []),
        ("C# linker", "A C# linker.", ["A C linker.", "A C++ linker."]),
        ("3.1.9", "Release 3.1.9 hangs.", ["Release 9.1.3 hangs.", "Release 1.3.9 hangs."]),
        ("malmo", "It is in Malmö.", []),
        ("résumé", "My résumé is lost.", ["My resume is lost."]),
        ("crème", '<p style="color:red">The cr&egrave;me.</p>', []),
        ("🔥", "It is on 🔥 again.", []),
    ],
)
def test_the_best_match_of_a_word_comes_first(query, wanted, rivals, tmp_path):
    texts = pd.Series([*random_texts(80), *rivals, wanted])
    first, *rest = DocumentIndex.build(MODEL, texts, tmp_path / "index").search(query, 2)[0]
    assert first.text == wanted
    assert all(first.score > hit.score for hit in rest)
