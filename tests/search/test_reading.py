"""What the index makes of its input, and of a change in the libraries that read it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import Stemmer

from skipthought_tf import DocumentIndex, ReadingOptions, load
from skipthought_tf.search import folder, writing
from skipthought_tf.text.readers.documents import read_documents
from tests.search.letters import MODEL, ids, write

INPUTS = {
    "plain.csv": "id,title,body\n1,Jam,It sticks on thick paper.\n2,Dark,\n",
    "jira.csv": "Summary,Issue key,Description\nJam,OPS-1,It sticks on thick paper.\n",
    "messages.csv": "id,ticket_id,text\n1,A,It is late.\n2,A,It has come.\n",
    "threads.csv": "ticket_id,subject,text\nA,Late,It is late.\nB,,Hi.\nA,Re: Late,It has come.\n",
    "pages/a.md": "Intro\nline.\n\n# Fees\n\nMonthly.",
}


@pytest.mark.parametrize("names", [*([name] for name in INPUTS), ["plain.csv", "pages"]], ids=str)
def test_evaluation_reads_the_documents_that_an_index_holds(names, tmp_path):
    inputs = [write(tmp_path, INPUTS) / name for name in names]
    index = DocumentIndex.build(MODEL, inputs, tmp_path / "index")
    held = {name: (index.get(name).title, index.text(name)) for name in index.ids()}
    assert {each.id: (each.title, each.text) for each in read_documents(inputs)} == held


def test_an_option_at_its_default_value_applies(tmp_path):
    notes = write(tmp_path / "notes", {"a.txt": "One.\nTwo.\n"})
    by_line, by_file = (ReadingOptions(document_per=each) for each in ("line", "file"))
    index = DocumentIndex.build(MODEL, notes, tmp_path / "index", options=by_line)
    index.sync(notes, options=by_file, force=True)
    assert (index.sync(notes).unchanged, index.ids()) == (1, ["a.txt"])


def test_only_a_cell_that_is_written_in_html_loses_its_tags(tmp_path):
    rows = {
        "talk": ("Layout", 'A <table border="1"> is too wide.'),
        "script": ("Error", "It runs <script>startKiosk()</script> <!-- beware --> twice."),
        "page": ("The <caption> is lost", '<p style="border:0">Hello <b>kiosk</b> world.</p>'),
    }
    records = [{"id": k, "title": title, "body": body} for k, (title, body) in rows.items()]
    index = DocumentIndex.build(MODEL, records, tmp_path / "index")
    for query, name, excerpt in [
        ("border", "talk", rows["talk"][1]),
        ('<table border="1">', "talk", rows["talk"][1]),
        ("beware", "script", rows["script"][1]),
        ("caption", "page", "Hello kiosk world."),
    ]:
        (hit,) = index.search(query, mode="keywords")[0]
        assert (hit.document_id, hit.excerpt) == (name, excerpt)


@pytest.mark.parametrize("recorded", ["0.1", None])
def test_keywords_of_another_stemmer_ask_for_reindexing(recorded, tmp_path, monkeypatch, said):
    class Older(Stemmer.Stemmer):
        def stemWords(self, words):
            return [word[:6] for word in words]

    for text, is_affected in [("A cat.", False), ("Internal error", True)]:
        with monkeypatch.context() as patch:
            patch.setattr(Stemmer, "Stemmer", Older)
            for module in (folder, writing):
                patch.setattr(module, "stemmer_version", lambda: recorded)
            DocumentIndex.build(MODEL, [{"text": text}], tmp_path / text)
        index = DocumentIndex(MODEL, tmp_path / text)
        index.search("cat")
        assert ("Run reindex()" in said.text) == is_affected
    index.reindex()
    said.clear()
    assert ids(DocumentIndex(MODEL, index.path).search("internal", mode="keywords")[0]) == ["0"]
    assert said.text == ""


def test_a_stored_search_model_needs_no_stemmer(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "model-v3.zip", tmp_path)
    golden = json.loads((tmp_path / "vectors.json").read_text())
    monkeypatch.delattr(Stemmer, "Stemmer")
    vectors = load(tmp_path / "search").encode(golden["sentences"])
    np.testing.assert_allclose(vectors, golden["search"], atol=1e-4)


def test_a_private_folder_stays_private(tmp_path):
    (path := tmp_path / "index").mkdir(mode=0o700)
    for _ in range(2):
        DocumentIndex.build(MODEL, [{"text": "A cat."}], path).reindex()
        assert path.stat().st_mode & 0o777 == 0o700
