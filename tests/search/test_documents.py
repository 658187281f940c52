import json
import logging
import math
import resource
import shutil
import threading
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import cosine_similarity

from skipthought_tf import DocumentIndex, ReadingOptions, SearchIndex, SkipThoughtError
from skipthought_tf.search import duplicates, table
from skipthought_tf.search.passages import split_passages
from tests.search.letters import LetterCounts
from tests.support import NOUNS

STORED = Path(__file__).parents[1] / "fixtures" / "document-index-v1"
MODEL = LetterCounts()
TICKETS = pd.DataFrame(
    [
        ["7", "Printer jams", "The printer jams on thick paper.", "open", "2024-01-05", "3"],
        [
            "8",
            "Login fails",
            "I cannot log in with my password.",
            "closed",
            "2024-01-31 18:00",
            "10",
        ],
        [
            "9",
            "Paper jam",
            "Thick paper gets stuck in the printer.",
            "closed",
            "01/Mar/24 3:05 PM",
            "-2.5",
        ],
        ["10", "Dark mode", "", "open", "", "high"],
    ],
    columns=["id", "title", "body", "status", "created", "priority"],
)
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


def ids(hits):
    return [hit.document_id for hit in hits]


def random_texts(count, seed=0):
    draw = np.random.default_rng(seed)
    return [" ".join(draw.choice(NOUNS, draw.integers(3, 12))) for _ in range(count)]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return DocumentIndex.build(MODEL, TICKETS, tmp_path_factory.mktemp("documents") / "index")


@pytest.fixture
def index(built, tmp_path):
    return DocumentIndex(MODEL, shutil.copytree(built.path, tmp_path / "my [index] #1?"))


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("skipthought_tf"), "propagate", True)
    return caplog


def test_a_hit_is_a_document_with_its_columns(built):
    (hits,) = built.search("cannot log in")
    assert len(set(ids(hits))) == len(hits) == len(built) == 4
    assert hits[0]._asdict() == {
        "text": "Login fails\n\nI cannot log in with my password.",
        "document_id": "8",
        "score": pytest.approx(1),
        "title": "Login fails",
        "columns": {"status": "closed", "created": "2024-01-31 18:00", "priority": "10"},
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
        rarity = math.log(1 + (len(texts) - (n > 0).sum() + 0.5) / ((n > 0).sum() + 0.5))
        bm25 += rarity * 2.2 * n / (n + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
    for mode, expected in (("vectors", cosines), ("keywords", bm25)):
        (hits,) = index.search(query, 20, mode=mode)
        scores = [hit.score for hit in hits]
        np.testing.assert_allclose(scores, np.sort(expected)[::-1][:20], atol=1e-3)
        np.testing.assert_allclose(scores, expected[list(map(int, ids(hits)))], atol=1e-3)


def test_the_vector_index_finds_what_exact_search_does(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "_ROWS_FOR_VECTOR_INDEX", 512)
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
    monkeypatch.setattr("skipthought_tf.text.readers.documents.MAX_DOCUMENT_CHARACTERS", 20_000)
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
        ("created>yesterday", "needs a number, or a date"),
        ("created>=2024", "holds no numbers"),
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
    assert "leaves out 1 documents whose 'priority' is no number" in said.text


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


def test_add_replaces_whole_documents_and_brings_columns(index):
    reader = DocumentIndex(MODEL, index.path)
    assert index.add([{"id": "7", "body": "Smoke rises. " * 100 + "Zebra."}]) == (0, 1)
    assert ids(reader.search("zebra", mode="keywords")[0]) == ["7"]
    new = [{"id": "7", "body": "All is well."}, {"id": "11", "body": "Fire!", "team": "ops"}]
    assert index.add(new) == (1, 1)
    assert list(map(ids, reader.search(["zebra smoke", "jams"], mode="keywords"))) == [[], ["9"]]
    assert reader.get("7")[:1] + reader.get("7")[3:] == ("All is well.", "", {"team": ""})
    assert ids(reader.search("fire", where="team=ops")[0]) == ["11"]
    assert len(reader.search("fire", where="team!=ops")[0]) == len(reader) - 1 == 4


def test_remove_deletes_all_or_none(index):
    with pytest.raises(SkipThoughtError, match="no document with the id '70'"):
        index.remove(["7", "70"])
    assert index.remove(["7", "8", "7"]) == 2
    assert set(ids(index.search("printer")[0])) == {"9", "10"}


def test_add_reads_as_the_build_did(tmp_path):
    options = ReadingOptions(text_column=("a", "b"), id_column="key", mask=True)
    row = {"key": "k", "a": "Write", "b": "to bob@example.com"}
    index = DocumentIndex.build(MODEL, [row], tmp_path / "index", options=options)
    assert index.add([{**row, "key": "m"}]) == (1, 0)
    assert index.get("m").text == index.get("k").text
    assert "bob" not in index.get("m").text


def test_positions_do_not_replace_documents(tmp_path):
    index = DocumentIndex.build(MODEL, ["The cat sat.", "A dog ran."], tmp_path / "index")
    with pytest.raises(SkipThoughtError, match="no ids"):
        index.add(["An owl flew."])
    assert index.add(pd.Series({"owl": "An owl flew."})) == (1, 0)


def test_a_file_without_known_ids_does_not_replace_by_line(tmp_path, said):
    export = tmp_path / "export.csv"
    export.write_text("Issue key,Description\nA-1,The cat sat down.\n")
    index = DocumentIndex.build(MODEL, export, tmp_path / "index")
    assert "known by file and line, as 'export.csv:2' is" in said.text
    export.write_text("Issue key,Description\nA-2,An owl flew off.\n")
    with pytest.raises(SkipThoughtError, match="--id-column"):
        index.add(export)
    assert index.add(export, options=ReadingOptions(id_column="Issue key")) == (1, 0)


def test_a_failed_add_changes_nothing(index, tmp_path):
    (tmp_path / "new.jsonl").write_text('{"id": "7", "text": "Changed."}\n')
    with pytest.raises(SkipThoughtError, match="Two inputs hold a document with the id '7'"):
        index.add([tmp_path / "new.jsonl"] * 2)
    assert index.get("7").title == "Printer jams"


def test_a_full_disk_leaves_the_old_state(index):
    rows = [{"id": n, "body": text} for n, text in enumerate(random_texts(3000))]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(SkipThoughtError, match="too large"):
            index.add(rows)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (len(index), index.get("7").title) == (4, "Printer jams")
    assert index.add(rows[:8]) == (7, 1)


def test_an_update_that_ends_after_its_first_commit_is_whole(index, monkeypatch):
    def killed(*arguments):
        raise KeyboardInterrupt

    index.add([{"id": "7", "body": "Smoke rises. " * 100}])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("lancedb.table.LanceTable.delete", killed)
        index.add([{"id": "7", "body": "All is well."}])
    assert index.search("smoke", mode="keywords") == [[]]
    assert len(index.search("smoke")[0]) == len(index) == 4
    assert index.duplicates() == []
    assert index.add([{"id": "7", "body": "Smoke rises. " * 100}]) == (0, 1)


def test_a_reader_sees_whole_states_through_updates_and_tidying(index, monkeypatch):
    monkeypatch.setattr(table, "_VERSIONS_BETWEEN_TIDYING", 3)
    writer = DocumentIndex(MODEL, index.path)

    def update():
        for turn in range(6):
            text = "Zebra crossing. " * (70 if turn % 2 else 1)
            writer.add([{"id": name, "body": text, "turn": turn} for name in "ab"])

    thread = threading.Thread(target=update)
    thread.start()
    while True:
        is_last = not thread.is_alive()
        turns = [hit.columns["turn"] for hit in index.search("zebra", mode="keywords")[0]]
        assert turns == turns[:1] * 2
        if is_last:
            break
    assert turns == ["5", "5"]


def test_tidying_frees_the_space_of_old_versions(index, monkeypatch):
    monkeypatch.setattr(table, "_MOST_UNINDEXED_ROWS", 1)
    monkeypatch.setattr(table, "_LONGEST_READ", table.timedelta(0))
    for turn in range(6):
        index.add([{"id": "7", "body": f"Turn {turn}."}])
    assert len(list(index.path.glob("database/*/data/*"))) <= 4
    assert index.get("7").text == "Turn 5."


def test_building_again_says_what_it_replaces(index, said):
    (index.path / ".DS_Store").write_text("icons")
    DocumentIndex.build(MODEL, ["The owl slept."] * 2, index.path)
    assert "holds 4 documents" in said.text
    assert len(index) == 2
    SearchIndex.build(MODEL, ["The owl slept. It woke. It flew."], index.path)
    DocumentIndex.build(MODEL, TICKETS, index.path, limit=1)
    assert "holds 3 sentences" in said.text
    (index.path / "notes.txt").write_text("mine")
    with pytest.raises(SkipThoughtError, match="would delete it"):
        DocumentIndex.build(MODEL, TICKETS, index.path)


def test_a_damaged_newer_or_foreign_index_is_refused(index):
    other = LetterCounts()
    other.fingerprint = "other"
    with pytest.raises(SkipThoughtError, match="another model"):
        DocumentIndex(other, index.path)
    for file in index.path.glob("database/*/data/*"):
        file.write_bytes(file.read_bytes()[:50])
    with pytest.raises(SkipThoughtError, match="could not be used"):
        DocumentIndex(MODEL, index.path).search("printer")
    manifest = json.loads((index.path / "manifest.json").read_text())
    (index.path / "manifest.json").write_text(json.dumps({**manifest, "format_version": 2}))
    with pytest.raises(SkipThoughtError, match="newer than this release"):
        DocumentIndex(MODEL, index.path)


def test_the_first_format_opens_and_takes_updates(tmp_path):
    index = DocumentIndex(MODEL, shutil.copytree(STORED, tmp_path / "index"))
    (hit,) = index.search("Silent.", 1, mode="vectors", where="created>=2024-02-01")[0]
    assert hit == ("Listen!", "b", pytest.approx(1, abs=1e-3), "", {"created": "2024-02-03"})
    assert index.add([{"id": "a", "text": "It was early."}]) == (0, 1)
    assert ids(index.search("early late", mode="keywords")[0]) == ["a"]


def test_duplicates_come_in_groups_best_first(index):
    copy = {"id": "11", "title": "Login fails", "body": TICKETS.body[1], "status": "open"}
    index.add([copy, {**copy, "id": "12", "status": "closed"}])
    groups = index.duplicates(threshold=0.3)
    assert [set(ids(group)) for group in groups] == [{"8", "11", "12"}, {"7", "9"}]
    assert [ids(group) for group in index.duplicates(threshold=1, where="status=closed")] == [
        ["8", "12"]
    ]
    assert index.duplicates(1, threshold=0.3) == groups[:1]


def test_groups_are_the_planted_ones_across_blocks(monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK", 7)
    draw = np.random.default_rng(0)
    origins = draw.integers(0, 40, 60)
    vectors = 5 + draw.normal(size=(40, 200))[origins] + 0.2 * draw.normal(size=(60, 200))
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = cosine_similarity(unit - unit.sum(axis=0) / 61) - np.eye(60)
    groups = duplicates.group_alike(duplicates.centred(vectors), 0.7)
    planted = [set(np.flatnonzero(origins == o)) for o, n in Counter(origins).items() if n > 1]
    assert sorted(sorted(row for row, _ in g) for g in groups) == sorted(map(sorted, planted))
    best = [max(cosines[row].max() for row, _ in group) for group in groups]
    np.testing.assert_allclose([group[0][1] for group in groups], sorted(best, reverse=True))


def test_a_chain_of_near_neighbours_does_not_become_one_group():
    angles = np.arange(12) * 0.3
    groups = duplicates.group_alike(np.stack([np.cos(angles), np.sin(angles)], axis=1), 0.9)
    assert len(groups) >= 4
