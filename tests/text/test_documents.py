import csv
import gzip
import io
import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers import delimited, documents
from skipthought_tf.text.readers.documents import (
    ReadingOptions,
    read_documents,
    read_rows,
    read_sentences,
)

ROWS = [("7", "My café order, sadly, is late."), ("8", 'It says "no".'), ("7", "Sorry.\nSent; ok?")]
CSV = 'id,text\n7,"My café order, sadly, is late."\n8,"It says ""no""."\n7,"Sorry.\nSent; ok?"\n'
SEMICOLONS = CSV.replace("id,", "id;").replace(',"', ';"')
JSONL = "".join(json.dumps({"id": int(key), "text": text}) + "\n" for key, text in ROWS)


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def texts(path, **options):
    return {d.id: d.text for d in read_documents([path], ReadingOptions(**options))}


TABLES = {
    "plain.csv": CSV,
    "WINDOWS.CSV": CSV.replace("\n", "\r\n").encode("cp1252"),
    "semicolons.csv": SEMICOLONS,
    "excel-hint.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": CSV.replace("id,", "id\t").replace(',"', '\t"').encode("utf-16"),
    "title.csv": "Tickets of May\nExported by Ann,\n\n" + CSV,
    "familiar-title.csv": "Ticket\n" + CSV,
    "blank-rows.csv": CSV.replace("\n8", "\n\n,\n8") + ",\n",
    "names.csv": CSV.replace("id,text", " Ticket ID , MESSAGE"),
    "unfamiliar-name.csv": CSV.replace("text", "what they wrote"),
    "joined.csv": CSV.replace("\n8", "\nid,text\n8"),
    "decomposed.csv": CSV.replace("é", "e\u0301"),
    "packed.csv.GZ": gzip.compress(CSV.encode()),
    "plain.jsonl": JSONL,
    "blank-lines.ndjson": "\n" + JSONL.replace("}\n", "}\n \n"),
    "float-ids.jsonl": JSONL.replace("7,", "7.0,"),
    "array.json": json.dumps([{"id": key, "text": text} for key, text in ROWS], indent=1),
    "nested.jsonl": "\n".join(json.dumps({"id": k, "post": {"words": t}}) for k, t in ROWS),
    "plain.parquet": pd.DataFrame(ROWS, columns=["ID", "Body"]).to_parquet(),
    "packed.parquet.gz": gzip.compress(pd.DataFrame(ROWS, columns=["id", "text"]).to_parquet()),
}


@pytest.mark.parametrize("name", TABLES)
def test_every_way_of_saving_a_table_reads_the_same(saved, name):
    path = saved(name, TABLES[name])
    assert list(read_rows(path)) == ROWS
    assert texts(path) == {"7": f"{ROWS[0][1]}\n\n{ROWS[2][1]}", "8": ROWS[1][1]}


@given(
    cells=st.lists(st.text('ab ,;|\t"\né').map(lambda text: f"x{text}"), min_size=1),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_a_csv_writer_writes_is_read_back(tmp_path_factory, cells, delimiter, quoting):
    rows = [(str(number), cell) for number, cell in enumerate(cells)]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, quoting=quoting).writerows([("id", "text"), *rows])
    assert list(read_rows(path)) == rows


@given(
    st.binary() | st.text('{}[]":,;\t\n\r\0a1\\').map(str.encode),
    st.sampled_from(["txt", "csv", "jsonl"]),
)
def test_any_bytes_are_read_or_refused_by_name(tmp_path_factory, data, extension):
    path = tmp_path_factory.getbasetemp() / f"noise.{extension}"
    path.write_bytes(data)
    try:
        assert all(sentence.encode() for _, sentence in read_sentences([path]))
    except SkipThoughtError as error:
        assert path.name in str(error)


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "ok\n\n \nx\u2028y\x85z\nend", ["ok", "", " ", "x\u2028y\x85z", "end"]),
        ("a.txt", "", []),
        ("a.csv", "text\n", []),
        ("a.csv", "text\nOne, two\nThree, four\n", ["One, two", "Three, four"]),
        ("a.csv", "1,It is late.\n2,It is early.\n", ["It is late.", "It is early."]),
        ("a.csv", "It is late.\nYes, it is.\nGo now.\n", ["It is late.", "Yes, it is.", "Go now."]),
        ("a.csv", "tweet\nHi, you\nYo, me\nSo, long\n", ["Hi, you", "Yo, me", "So, long"]),
        ("a.csv", "text,n\nNA,1\n,2\nnull,3\n", ["NA", "", "null"]),
        ("a.tsv", 'text\tn\n"Open\t1\n"Go" he said\t2\n', ['"Open', '"Go" he said']),
        ("a.jsonl", '{"text": null}\n{}\n{"text": "\\ud83d!"}\n', ["", "", "\ufffd!"]),
        ("a.jsonl", '{"text": ["Hi.", "Bye."]}', ["Hi.\n\nBye."]),
    ],
)
def test_one_row_for_each_line_or_record(saved, name, content, expected):
    assert list(read_rows(saved(name, content))) == [(None, text) for text in expected]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "q,a\nWhere is it now,It is here now\n",
            r"a\.csv, line 2: .*q, a.*--text-column",
        ),
        ("a.csv", 'id,text\n1,ok\n2,"never closed\n3,lost\n', r"a\.csv, line 3: .*not closed"),
        ("a.csv", "id,text\n1,ok\n2,one, two\n3,ok\n", r"a\.csv, line 3: 3 cells"),
        ("a.jsonl", '{"text": "ok"}\n\n{"text": "cut', r"a\.jsonl, line 3: not valid JSON"),
        ("a.jsonl", '{"a":' * 101 + "1" + "}" * 101, "line 1: .*limit of 100 levels"),
        ("a.jsonl", '{"a":' + "[" * 1_000_000, "line 1: .*limit of 100 levels"),
        ("a.parquet", TABLES["plain.parquet"][:-20], r"a\.parquet is damaged"),
        ("a.docx", b"PK\x03\x04abc", r"a\.docx is not a text file"),
    ],
    ids=["ambiguous", "quote", "cells", "json", "deep", "very-deep", "parquet", "binary"],
)
def test_refusals_name_the_place(saved, name, content, message):
    with pytest.raises(SkipThoughtError, match=message):
        texts(saved(name, content))


def test_a_row_of_many_short_lines_has_a_limit_too(saved, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_RECORD_CHARACTERS", 100)
    with pytest.raises(SkipThoughtError, match="line 2: the row is over the limit"):
        texts(saved("a.csv", 'id,text\n1,"' + "word\n" * 50 + '"\n'))


def test_columns_can_be_named(saved):
    path = saved("a.csv", "id,Who,Q,A\n1,ann,Why?,Because.\n2,ann,How?,So.\n")
    assert texts(path, text_column="q", id_column="WHO") == {"ann": "Why?\n\nHow?"}
    assert texts(path, text_column="a", id_column="") == {"a.csv:2": "Because.", "a.csv:3": "So."}
    with pytest.raises(SkipThoughtError, match="--text-column takes one of: id, who, q, a"):
        texts(path, text_column="body")


def test_a_folder_is_read_in_order_and_what_is_skipped_is_counted(saved, tmp_path):
    for name in ("b.TXT", "a/deep/c.md", ".hidden", ".git/config"):
        saved(name, "Text.")
    saved("cover.png", b"\x89PNG\r\n")
    saved("empty.txt", " \n")
    saved("rows.jsonl", '{"text": null}\n{"text": "Hi."}')
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    tally = Counter()
    ids = [document.id for document in read_documents([tmp_path], tally=tally)]
    assert ids == ["a/deep/c.md", "b.TXT", "rows.jsonl:2"]
    assert +tally == Counter(
        files=4, hidden_files=2, binary_files=1, empty_documents=1, rows_without_text=1
    )


def test_standard_input_may_be_compressed_and_a_table(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(JSONL.encode()))))
    assert list(read_rows("-", ReadingOptions(format="jsonl"))) == ROWS


def test_sentences_keep_their_ids(saved):
    path = saved("a.csv", "id,text\nA,Hi there. Help me.\nB,Hi there. Help me.\n")
    expected = [(key, text) for key in "AB" for text in ("Hi there.", "Help me.")]
    assert list(read_sentences([path])) == expected


def test_a_text_file_can_hold_many_documents(saved):
    path = saved("a.txt", "One.\nTwo.\n\nThree.\n")
    assert texts(path, document_per="line") == {
        "a.txt:1": "One.",
        "a.txt:2": "Two.",
        "a.txt:4": "Three.",
    }
    assert list(texts(path, document_per="paragraph").values()) == ["One.\nTwo.", "Three.\n"]


def test_a_document_past_the_limit_continues_and_loses_nothing(saved, monkeypatch):
    monkeypatch.setattr(documents, "MAX_DOCUMENT_CHARACTERS", 300_000)
    content = "a line of text .\n" * 40_000
    parts = texts(saved("a.txt", content))
    assert list(parts) == ["a.txt", "a.txt#2", "a.txt#3"]
    assert "".join(parts.values()) == content


@pytest.mark.parametrize(
    ("start", "end"),
    [
        (
            "*** START OF THE PROJECT GUTENBERG EBOOK X ***",
            "*** END OF THE PROJECT GUTENBERG EBOOK",
        ),
        (
            "***START OF THIS PROJECT GUTENBERG EBOOK A LONG\nTITLE***",
            "End of Project Gutenberg's X",
        ),
        (
            "*END*THE SMALL PRINT! FOR PUBLIC DOMAIN ETEXTS*END*",
            "End of the Project Gutenberg Etext",
        ),
    ],
)
def test_gutenberg_notices_are_dropped(saved, start, end):
    book = f"This eBook is free.\n\n{start}\n\nThe story.\n\n{end}\n\nThe licence.\n"
    assert texts(saved("a.txt", book * 2))["a.txt"].split() == ["The", "story."] * 2


def test_masking_hides_addresses_and_long_numbers_only(saved):
    path = saved(
        "a.txt", "Mail a.b+c@x.example or +1 (555) 010-9999 on 4111 1111 1111 1111: E4012."
    )
    expected = "Mail EMAIL_ADDRESS or LONG_NUMBER on LONG_NUMBER: E4012."
    assert texts(path, mask=True) == {"a.txt": expected}
    assert list(read_rows(path, ReadingOptions(mask=True))) == [(None, expected)]


def test_a_mistyped_option_is_refused():
    with pytest.raises(SkipThoughtError, match="auto, prose, lines; received 'line'"):
        ReadingOptions(layout="line")


def test_a_local_tensorflow_dataset(tmp_path, monkeypatch):
    import tensorflow_datasets as tfds

    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path))

    class LocalTickets(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {"id": tfds.features.Scalar(np.int64), "text": tfds.features.Text()}
            return tfds.core.DatasetInfo(
                builder=self, features=tfds.features.FeaturesDict(features), disable_shuffling=True
            )

        def _split_generators(self, dl_manager):
            return {"test": self._generate_examples([]), "train": self._generate_examples(ROWS)}

        def _generate_examples(self, rows):
            for number, (key, text) in enumerate(rows or [("0", "Held out.")]):
                yield number, {"id": int(key), "text": text}

    assert list(read_rows("tfds:local_tickets")) == ROWS
