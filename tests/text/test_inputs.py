import hashlib
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from skipthought_tf.data.prepare import input_signature
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers.documents import Document, read_documents, read_rows
from skipthought_tf.text.readers.inputs import resolve_inputs
from skipthought_tf.text.readers.options import ReadingOptions

TEXTS = ["The lift is stuck.", None, "-", "See notes.txt", "long " * 2000]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a.txt", "my notes"):
        Path(name).write_text("Hello.")


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        iter,
        pd.Series,
        lambda texts: np.array(texts, object),
        lambda texts: pd.DataFrame({"n": range(5), "Body": pd.array(texts, "string")}),
        lambda texts: [{"text": text} for text in texts],
    ],
)
def test_data_in_memory_gives_its_texts(wrap):
    assert [text for _, text in read_rows(wrap(TEXTS))] == [text or "" for text in TEXTS]
    assert [document.id for document in read_documents(wrap(TEXTS))] == ["0", "2", "3", "4"]


def test_strings_that_all_exist_are_paths():
    assert resolve_inputs(["a.txt", "my notes", "-"]) == ["a.txt", "my notes", "-"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (["a.txt", "The lift is stuck."], "paths or texts"),
        (["a.txt", "my b.txt"], "my b.txt does not exist"),
        (["my books"], "does not exist.*Series"),
        ([Path("The lift is stuck.")], "does not exist"),
        ("The lift is stuck.", "does not exist"),
        ({"text": ["The lift is stuck."]}, "Received a dict"),
        ([1, 2], "Expected texts or paths"),
    ],
)
def test_what_is_ambiguous_is_refused(inputs, message):
    with pytest.raises(SkipThoughtError, match=message):
        resolve_inputs(inputs)


def test_named_columns_are_joined_and_the_rest_are_carried():
    frame = pd.DataFrame(
        {"id": [7, 8], "Summary": ["Stuck", "Dark"], "body": ["It is.", None], "Team": ["a", "b"]}
    )
    options = ReadingOptions(text_column=["summary", "body"])
    assert list(read_documents(frame.set_index("id"), options)) == [
        Document("7", "Stuck\n\nIt is.", "Stuck", {"team": "a"}),
        Document("8", "Dark", "Dark", {"team": "b"}),
    ]


def test_the_signature_of_data_in_memory_is_its_content():
    assert input_signature(TEXTS) == input_signature(pd.Series(TEXTS))
    assert input_signature(TEXTS) != input_signature(TEXTS[::-1])


def test_the_signature_of_a_file_is_what_released_runs_stored():
    options = (
        '{"text_column": "body", "id_column": null, "encoding": null, "layout": "auto", '
        '"format": "auto", "document_per": "file", "mask": false}'
    )
    path = Path("a.txt").resolve()
    stored = options + json.dumps([str(path), 6, path.stat().st_mtime_ns])
    signature = input_signature(path, ReadingOptions(text_column=["body"]))
    assert signature == hashlib.sha256(stored.encode()).hexdigest()
