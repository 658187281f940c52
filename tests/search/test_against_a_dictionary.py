"""After any updates, masking and damaged inputs, the index equals a plain dictionary."""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from skipthought_tf import DocumentIndex, ReadingOptions, SkipThoughtError
from tests.search.letters import MASKED_MODEL, MODEL, ids, on_disk

WORDS = ["cat", "dog", "owl", "hen"]
ADDRESS = "zed&#64;example.org"
IDS = st.sampled_from(["1", "01", "a", "it's", "猫"])
TEXT = {
    "title": st.sampled_from(["", "Fox", ADDRESS]),
    "body": st.builds(
        lambda w, n: f"{w} runs. " * n + "End.", st.sampled_from(WORDS), st.sampled_from([1, 90])
    ),
}
COLUMNS = {
    "status": st.sampled_from(["", "open", "shut", ADDRESS]),
    "size": st.integers(0, 9).map(str),
    "tags": st.lists(st.sampled_from("xyz"), unique=True),
}
EXPORTS = st.dictionaries(IDS, st.fixed_dictionaries(TEXT | COLUMNS), min_size=1)


def records(documents):
    return [{"id": name, **values} for name, values in documents.items()]


def filled(values):
    return {
        name: list(value) if name == "tags" else value for name, value in values.items() if value
    }


class IndexAndDictionary(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.path = Path(tempfile.mkdtemp()) / "index"

    def teardown(self):
        shutil.rmtree(self.path.parent)

    @initialize(export=EXPORTS)
    def build(self, export):
        self.index = DocumentIndex.build(MODEL, records(export), self.path)
        self.reader, self.expected = DocumentIndex(MODEL, self.path), dict(export)
        self.is_masked = False

    def stored(self, values):
        hidden = {ADDRESS: "EMAIL_ADDRESS"} if self.is_masked else {}
        return {k: v if k == "tags" else hidden.get(v, v) for k, v in values.items()}

    @rule(by_model=st.booleans())
    def turn_masking_on(self, by_model):
        if by_model:
            self.index.reindex(MASKED_MODEL)
        else:
            self.index.sync(records(self.expected), options=ReadingOptions(mask=True), force=True)
        self.is_masked = True

    @precondition(lambda self: self.expected)
    @rule(data=st.data())
    def sync_an_export_that_is_cut_in_a_row(self, data):
        rows = pd.DataFrame(records(self.expected))[["id", *TEXT, *COLUMNS]]
        lines = rows.to_csv(index=False).splitlines(keepends=True)
        last = data.draw(st.integers(1, len(lines) - 1))
        end = data.draw(st.integers(1, lines[last].index("End.")))
        export = self.path.with_name("export.csv")
        export.write_text("".join(lines[:last]) + lines[last][:end], encoding="utf-8")
        with pytest.raises(SkipThoughtError):
            self.index.sync(export)

    @rule(export=EXPORTS)
    def rebuild_after_damage(self, export):
        next(self.path.glob("tables/*/*.arrow")).write_bytes(b"")
        self.rebuild(export)

    @rule(export=EXPORTS)
    def rebuild(self, export):
        DocumentIndex.build(MODEL, records(export), self.path)
        self.expected = dict(export)

    @rule(export=EXPORTS)
    def add(self, export):
        known = len(export.keys() & self.expected.keys())
        assert self.index.add(records(export)) == (len(export) - known, known)
        self.expected |= export

    @precondition(lambda self: self.expected)
    @rule(data=st.data(), change=st.fixed_dictionaries({}, optional=TEXT | COLUMNS))
    def update_a_part(self, data, change):
        name = data.draw(st.sampled_from(sorted(self.expected)))
        assert self.index.add(records({name: change})) == (0, 1)
        self.expected[name] = self.expected[name] | change

    @rule(changed=EXPORTS, dropped=st.sets(IDS), renames=st.booleans())
    def sync(self, changed, dropped, renames):
        export = {k: v for k, v in self.expected.items() if k not in dropped} | changed
        if renames:
            export["renamed"] = export.pop(min(export))
        done = self.index.sync(records(export), force=True)
        assert done.new + done.renamed == len(export.keys() - self.expected.keys())
        assert done.deleted + done.renamed == len(self.expected.keys() - export.keys())
        same = [self.stored(self.expected.get(k, {})) == self.stored(v) for k, v in export.items()]
        assert done.unchanged == sum(same)
        self.expected = export

    @rule(names=st.sets(IDS, min_size=1, max_size=2))
    def remove(self, names):
        if names <= self.expected.keys():
            assert self.index.remove(names) == len(names)
            self.expected = {k: v for k, v in self.expected.items() if k not in names}
        else:
            with pytest.raises(SkipThoughtError, match="no document"):
                self.index.remove(names)

    @rule()
    def reindex(self):
        self.index.reindex()

    @rule()
    def reopen(self):
        self.index = DocumentIndex(MODEL, self.path)

    @invariant()
    def holds_the_same_documents(self):
        assert self.reader.ids() == sorted(self.expected)
        (hits,) = self.reader.search("end", mode="vectors")
        found = {hit.document_id: filled({"title": hit.title, **hit.columns}) for hit in hits}
        assert found == {k: filled(self.stored(v) | {"body": ""}) for k, v in self.expected.items()}
        query, stored = MODEL.encode(["end"])[0], MODEL.encode([hit.text for hit in hits])
        cosines = stored @ query / np.linalg.norm(stored, axis=1) / np.linalg.norm(query)
        np.testing.assert_allclose([hit.score for hit in hits], cosines, atol=2e-3)

    @invariant()
    def holds_no_address_once_it_is_masked(self):
        assert not self.is_masked or "example" not in on_disk(self.path)

    @invariant()
    def finds_the_same_documents(self):
        for query, where, wanted in [
            *((word, (), lambda v, word=word: word in v["body"]) for word in WORDS[:2]),
            ("fox", (), lambda v: v["title"] == "Fox"),
            (
                "end",
                ["size>4", "status!=shut"],
                lambda v: v["size"] > "4" and v["status"] != "shut",
            ),
            ("end", "tags=x", lambda v: "x" in v["tags"]),
        ]:
            (hits,) = self.reader.search(query, where=where, mode="keywords")
            assert set(ids(hits)) == {k for k, v in self.expected.items() if wanted(v)}


TestAgainstADictionary = IndexAndDictionary.TestCase
TestAgainstADictionary.settings = settings(
    max_examples=5, stateful_step_count=15, derandomize=True, deadline=None
)
