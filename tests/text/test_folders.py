"""What is read of a folder, and what is left out or skipped."""

import json
from collections import Counter

import pytest

from skipthought_tf import ReadingOptions, SkipThoughtError
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.readers.documents import read_documents, read_prose, read_rows
from tests.search.letters import write

NO_DOCUMENTS = {
    "menu.json": json.dumps({f"section {n}": [{"name": "Home"}] for n in range(500)}),
    "editor.json": '{\n  // Tabs.\n  "indent": 4\n}',
    "package.json": '{"name": "site", "description": "The pages of our little site."}',
    "blank.json": "{}",
    "order.json": '["intro", "install"]',
    "cut.jsonl": '{"text": "It starts well."}\n{"text": "It goes on."}\n{"te',
    "ragged.csv": "id,text\n1,It starts well.\n2,It,does,not\n",
    "draft.ipynb": '{"cells": [',
}


def names(*inputs, **options):
    return [each.id for each in read_documents(inputs, ReadingOptions(**options))]


def pages(folder, *paths):
    return write(folder, dict.fromkeys(paths, "Some text."))


@pytest.mark.parametrize("read", [read_documents, read_prose, read_rows])
def test_a_file_that_is_no_document_is_skipped_whole_and_named(read, tmp_path, caplog):
    write(tmp_path, {**NO_DOCUMENTS, "page.md": "Text.", "t.json": '{"id": 7, "body": "Help."}'})
    assert len(list(read(tmp_path))) == 2
    assert [name for name in NO_DOCUMENTS if name not in caplog.text] == []


@pytest.mark.parametrize("name", ["menu.json", "editor.json", "cut.jsonl", "draft.ipynb"])
def test_a_named_file_gets_its_error_in_one_short_line(name, tmp_path):
    with pytest.raises(SkipThoughtError, match=name) as refused:
        names(write(tmp_path, NO_DOCUMENTS) / name)
    assert "\n" not in str(refused.value) and len(str(refused.value)) < len(str(tmp_path)) + 300


def test_dependencies_backups_and_what_git_ignores_are_left_out(tmp_path):
    pages(
        tmp_path, "a.md", "a.md~", "a.md.bak", "node_modules/x/b.md", "env/pyvenv.cfg", "env/c.md"
    )
    pages(tmp_path, "out/a.md", "deep/out/a.md", "x.log", "deep/y.log", "deep/kept.log")
    write(
        tmp_path, {".gitignore": "\ufeff/out/\r\n*.log\n!\nbad\\", "deep/.gitignore": "!kept.log"}
    )
    tally = Counter()
    found = [each.id for each in read_prose(tmp_path, tally=tally)]
    assert (found, tally["ignored_files"]) == (["a.md", "deep/kept.log", "deep/out/a.md"], 7)


def test_a_repositorys_rules_hold_in_a_subfolder_unless_they_cover_all_of_it(tmp_path):
    pages(tmp_path, ".git/HEAD", "docs/a.md", "docs/built/a.md", "data/a.md", "data/b.md")
    write(tmp_path, {".gitignore": "docs/built\ndata/*\n"})
    assert names(tmp_path / "docs") == names(tmp_path / "data/a.md") == ["a.md"]
    assert names(tmp_path / "data") == ["a.md", "b.md"]


def test_exclude_leaves_out_and_brings_back(tmp_path, monkeypatch):
    monkeypatch.chdir(pages(tmp_path, "docs/a.md", "docs/a.bak", "docs/b.txt", "docs/old/c.md"))
    assert names("docs", exclude=["old", "*.txt", "!*.bak"]) == ["a.bak", "a.md"]
    assert names("docs", exclude="docs/old/*") == ["a.md", "b.txt"]


def test_the_real_path_keeps_its_id_beside_a_link(tmp_path):
    pages(tmp_path, "v2/rules.md", ".drafts/plan.md")
    for link, target in {"current": "v2", "a.md": "v2/rules.md", "next": ".drafts"}.items():
        (tmp_path / link).symlink_to(target)
    assert names(tmp_path) == ["v2/rules.md", "next/plan.md"]


@pytest.mark.parametrize("code", ["nb", "nn"])
def test_norwegian_is_stemmed_under_each_of_its_codes(code):
    analyser = Analyser(language=ReadingOptions(language=code).language)
    assert analyser.terms("bilene") == analyser.terms("bil")
