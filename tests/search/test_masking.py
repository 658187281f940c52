"""Whatever derives from a masked model, corpus or index is masked."""

import json

import pytest

from skipthought_tf import DocumentIndex, ReadingOptions, SearchIndex, prepare_corpus
from skipthought_tf.cli.main import main
from tests.search.letters import MASKED_MODEL, MODEL, LetterCounts, ids, on_disk, write

MASK = ReadingOptions(mask=True)
ROWS = [
    {"id": "1606979", "title": "zed@a.example", "body": "Ask zed%40a.example now.", "cc": ["x"]},
    {"id": "2", "title": "Jam", "body": "It sticks a lot.", "cc": ["zed@a.example", "y"]},
]


def is_clean(index):
    return "zed" not in on_disk(index.path) and "EMAIL_ADDRESS" in on_disk(index.path)


@pytest.mark.parametrize("kind", [DocumentIndex, SearchIndex])
def test_reindexing_to_a_masked_model_masks_for_good(kind, tmp_path):
    index = kind.build(MODEL, ROWS, tmp_path / "index")
    assert not is_clean(index)
    index.reindex(MASKED_MODEL)
    assert is_clean(index)
    index.reindex(MODEL)
    index.add([ROWS[0] | {"id": "3"}], options=ReadingOptions(mask=False))
    assert is_clean(index)
    assert index.sync([*ROWS, ROWS[0] | {"id": "3"}]).unchanged == 3


@pytest.mark.parametrize("damage", ["file", "manifest"])
def test_rebuilding_a_damaged_index_keeps_it_masked(damage, tmp_path):
    path = DocumentIndex.build(MODEL, ROWS, tmp_path / "index", options=MASK).path
    manifest = json.loads((path / "manifest.json").read_text())
    if damage == "file":
        (path / min(manifest["files"])).unlink()
    else:
        del manifest["reading"]
        (path / "manifest.json").write_text(json.dumps(manifest))
    assert is_clean(DocumentIndex.build(MODEL, ROWS, path))


@pytest.mark.parametrize("masked", ["corpus", "index"])
def test_a_prepared_corpus_neither_escapes_masking_nor_loses_it(masked, tmp_path):
    options = {name: ReadingOptions(mask=name == masked or None) for name in ("corpus", "index")}
    corpus = prepare_corpus(ROWS, tmp_path / "corpus", options["corpus"])
    index = SearchIndex.build(MODEL, corpus.path, tmp_path / "index", options=options["index"])
    index.add([ROWS[0] | {"id": "3"}])
    assert is_clean(index)


def test_a_query_is_masked_but_still_names_an_id(tmp_path):
    model = LetterCounts()
    index = DocumentIndex.build(model, ROWS, tmp_path / "index", options=MASK)
    copy, by_id = index.search([f"{ROWS[0]['title']}\n\n{ROWS[0]['body']}", "1606979"])
    assert (copy[0].document_id, copy[0].probability) == (ids(by_id)[0], 1) == ("1606979", 1)
    assert "zed" not in str(model.encoded)


def test_a_file_that_is_kept_unread_is_masked_with_the_rest(tmp_path):
    docs = write(tmp_path / "docs", {"a.md": "# zed@a.example\n\nHello.", "b.md": "Bye."})
    index = DocumentIndex.build(MODEL, docs, tmp_path / "index")
    (docs / "a.md").write_bytes(bytes(range(256)))
    assert index.sync(docs, options=MASK) == (0, 1, 0, 0, 1)
    assert is_clean(index)


@pytest.mark.parametrize("action", [["--reindex"], ["--copy-to", "copy"]])
def test_a_mask_that_would_mask_nothing_is_refused(action, index, capsys):
    assert main(["search", "model", str(index.path), *action, "--mask"]) == 1
    assert "--sync INPUT --mask" in capsys.readouterr().err
