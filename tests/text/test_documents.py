import csv
import gzip
import io
import json
from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers import documents, reader
from skipthought_tf.text.readers.documents import (
    read_documents,
    read_prose,
    read_rows,
    read_sentences,
)
from skipthought_tf.text.readers.options import ReadingOptions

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
    """Each document's text, without a title that is only its file's name."""
    documents = read_documents([path], ReadingOptions(**options))
    return {d.id: d.text.removeprefix(f"{d.id.partition('.')[0]}\n\n") for d in documents}


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def nested_list(items):
    return "".join(f"{'  ' * depth}- {item}\n" for depth, item in enumerate(items))


FRAME = pd.DataFrame(ROWS, columns=["id", "text"])
TABLES = {
    "plain.csv": CSV,
    "WINDOWS.CSV": CSV.replace("\n", "\r\n").encode("cp1252"),
    "semicolons.csv": SEMICOLONS,
    "excel-hint.csv": "sep=;\n" + SEMICOLONS,
    "tabs.tsv": CSV.replace("id,", "id\t").replace(',"', '\t"').encode("utf-16"),
    "title.csv": "Tickets of May\nExported by Ann,\n\n" + CSV,
    "familiar-title.csv": "Ticket\n" + CSV,
    "blank-rows.csv": CSV.replace("\n8", "\n\n,\n8") + ",\n",
    "windows-python.csv": CSV.replace("\n", "\r\r\n"),
    "pandas-index.csv": FRAME.to_csv(),
    "wrapper.json": json.dumps({"message": "ok", "page": {"hits": FRAME.to_dict("records")}}),
    "lists.json": json.dumps(FRAME.to_dict("list"), indent=1),
    "arrays.jsonl": "\n".join(map(json.dumps, [("id", "text"), *ROWS])),
    **{f"{o}.json": FRAME.to_json(orient=o) for o in ("columns", "index", "split", "table")},
    "titled.xlsx": workbook(
        [["Tickets of May"], [], ["ID", "Body"], *((int(k), t) for k, t in ROWS)]
    ),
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
    # Then each line could be a whole row, which is the likelier reading of a TSV.
    assume(delimiter != "\t" or not any("\n" in cell and "\t" in cell for cell in cells))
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
        ("a.csv", "text,n\nOne.,1\nTwo.,2", ["One.", "Two."]),
        ("a.csv", "text,n\nOne.\nTwo.,2\nThree.", ["One.", "Two.", "Three."]),
        ("a.csv", "text\nOne, two\nThree, four\n", ["One, two", "Three, four"]),
        ("a.csv", "1,It is late.\n2,It is early.\n", ["It is late.", "It is early."]),
        ("a.csv", "It is late.\nYes, it is.\nGo now.\n", ["It is late.", "Yes, it is.", "Go now."]),
        ("a.csv", "tweet\nHi, you\nYo, me\nSo, long\n", ["Hi, you", "Yo, me", "So, long"]),
        ("a.csv", "text,n\nNA,1\n,2\nnull,3\n", ["NA", "", "null"]),
        ("a.tsv", 'text\tn\n"Open\t1\n"Go" he said\t2\n', ['"Open', '"Go" he said']),
        ("a.csv", 'text\nOne.\n\n""\nFour.\n\n', ["One.", "", "", "Four."]),
        ("a.csv", "text,n\nOne.,1\n,\n\nThree.,3\n", ["One.", "", "Three."]),
        (
            "a.csv",
            ",type,words\n0,review,It is late.\n1,body,Go and see.\n",
            ["It is late.", "Go and see."],
        ),
        ("a.csv", "When,Tell us what went wrong.\n3/1/24 9:05,It is late.\n", ["It is late."]),
        ("a.csv", "T1,lift is stuck\nT2,lamp is out\n", ["lift is stuck", "lamp is out"]),
        ("a.csv", "bad,lift is stuck\nbad,lamp is out\n", ["lift is stuck", "lamp is out"]),
        ("a.csv", "Where is it?\nWho has it?\n", ["Where is it?", "Who has it?"]),
        ("a.csv", "by,เรื่อง\nAnn Lee Wu,ลิฟต์ค้างอีกแล้วช่วยด้วยครับ\n", ["ลิฟต์ค้างอีกแล้วช่วยด้วยครับ"]),
        ("a.tsv", 'n\ttext\n1\t"Go.\n2\tNow.\n3\tRun."\n', ['"Go.', "Now.", 'Run."']),
        ("a.tsv", 'n\ttext\n1\t"Go.\nNow."\n', ["Go.\nNow."]),
        ("a.jsonl", '[1, "It is late."]\n[2, "Go and see."]', ["It is late.", "Go and see."]),
        ("a.json", '["It is late.", null]', ["It is late.", ""]),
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
            r"a\.csv: .*q, a.*text_column=",
        ),
        ("a.csv", 'id,text\n1,ok\n2,"never closed\n3,lost\n', r"a\.csv, line 3: .*not closed"),
        ("a.csv", "id,text,team\n1,It is late.,a\n2,It is e", r"a\.csv is cut short.* line 3"),
        ("a.csv", "id,text\n1,ok\n2,one, two\n3,ok\n", r"a\.csv, line 3: 3 cells"),
        ("a.jsonl", '{"text": "ok"}\n\n{"text": "cut', r"a\.jsonl, line 3: not valid JSON"),
        ("a.json", '{"a": [{"text": "A"}], "b": [{"text": "B"}]}', "text_column='a.text'"),
        ("a.jsonl", '{"a":' + "[" * 1_000_000, "nested too deeply"),
        ("a.parquet", TABLES["plain.parquet"][:-20], r"a\.parquet is damaged"),
        ("a.odt", b"PK\x03\x04abc", r"a\.odt is not read.*save it as PDF"),
        ("a.tar.gz", gzip.compress(b"abc", mtime=0), "an archive"),
        ("a.xlsx", b"PK\x03\x04abc", r"a\.xlsx is damaged"),
        ("a.csv", "How did we do?\nNot well.\nVery well.\n", "header=True or header=False"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_refusals_name_the_place(saved, name, content, message):
    with pytest.raises(SkipThoughtError, match=message):
        texts(saved(name, content))


def test_the_header_option_settles_a_list_of_short_lines(saved):
    path = saved("a.csv", "lift is stuck\nlamp is out\n")
    with pytest.raises(SkipThoughtError, match="header=True or header=False"):
        list(read_rows(path))
    assert [len(list(read_rows(path, ReadingOptions(header=h)))) for h in (True, False)] == [1, 2]


@given(st.lists(st.none() | st.text('ab ,;."\né'), min_size=1), st.booleans(), st.booleans())
def test_each_row_that_pandas_writes_is_one_row(tmp_path_factory, cells, index, two_columns):
    path = tmp_path_factory.getbasetemp() / "pandas.csv"
    frame = pd.DataFrame({"text": cells} | ({"other": None} if two_columns else {}))
    frame.to_csv(path, index=index)
    assert [text.strip() for _, text in read_rows(path)] == [(c or "").strip() for c in cells]


def test_one_of_several_lists_can_be_named(saved):
    path = saved("a.json", '{"a": [{"text": "A"}], "b": [{"text": "B"}, {"text": "C"}]}')
    assert list(texts(path, text_column="b.text").values()) == ["B", "C"]


def test_rows_whose_id_is_a_null_stay_apart(saved):
    path = saved("a.csv", "id,text\nNone,One.\nNone,Two.\n\\N,Three.\n\\N,Four.\n")
    assert list(texts(path).values()) == ["One.", "Two.", "Three.", "Four."]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.html",
            "<style>p {}</style><h1>Lifts</h1><script>go();</script><p>A &amp; B are <b>out</b>."
            "<!-- no --></p><ul><li>Walk<li>Wait</ul>",
        ),
        ("a.md", "---\nby: ann\n---\n# Lifts\n[A](a.png) & B\nare **out**.\n- Walk\n- Wait\n"),
    ],
)
def test_markup_is_read_as_its_text(saved, name, content):
    sentences = [sentence for _, sentence in read_sentences(saved(name, content))]
    assert sentences == ["Lifts", "A & B are out.", "Walk", "Wait"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('<html><head><title/><script src="a.js" /></head><body><p>Kept.</p></body>', "Kept."),
        ("<main>One</main><details><summary>two</summary>three</details>", "One\n\ntwo\n\nthree"),
        ("<p><label>Name</label><x-tag>H<sub>2</sub>O</x-tag><img>end", "Name H2O end"),
    ],
)
def test_a_page_is_neither_emptied_nor_glued(saved, content, expected):
    assert texts(saved("a.xhtml", content)) == {"a.xhtml": expected}


@pytest.mark.parametrize(
    "tag", ["<script>", "<nav>", "<style>", "<title>", "<textarea>", "<select>", "<your-name>"]
)
def test_a_tag_that_markdown_talks_about_is_text(saved, tag):
    content = f"# Guide\n\nPut {tag} in a Promise<Parcel>, <b>no</b>w.\n\n## Fees\n\nMonthly.\n"
    expected = f"Guide\n\nPut {tag} in a Promise<Parcel>, now.\n\nFees\n\nMonthly."
    assert texts(saved("a.md", content)) == {"a.md": expected}


@pytest.mark.parametrize(
    "content",
    [
        "<script> goes first.\n\nThe end.",
        "<nav>\n\nfirst\n\n</nav>\n\nThe end.",
        "<first>\n\nThe end.",
        "<!-- first\n\nThe end.",
        *(nested_list([*["first"] * depth, "The end."]) for depth in (12, 70)),
    ],
    ids=lambda content: f"{content[:8]}-{len(content)}",
)
def test_no_block_of_markdown_hides_what_follows(saved, content):
    (text,) = texts(saved("a.md", content)).values()
    assert text.count("first") == content.count("first") and text.endswith("The end.")


def test_a_title_is_read_with_its_text_unless_a_corpus_names_its_columns(saved):
    path = saved("a.csv", "id,title,body\n7,Lift,It is stuck again.\n")
    assert [text for _, text in read_sentences(path)] == ["Lift", "It is stuck again."]
    named = ReadingOptions(text_column="body")
    assert [text for _, text in read_sentences(path, named)] == ["It is stuck again."]
    assert list(read_rows(path)) == [("7", "It is stuck again.")]


def test_a_thread_keeps_each_question_and_a_corpus_each_repeat(saved):
    path = saved("a.csv", "id,q,a\n7,Up?,No.\n7,Down?,Yes.\n7,Sure?,Yes.\n")
    options = ReadingOptions(text_column=["q", "a"])
    (document,) = read_prose(path, options)
    assert document.text.split() == ["Up?", "No.", "Down?", "Yes.", "Sure?", "Yes."]
    assert texts(path, text_column=["q", "a"])["7"] == document.text


@pytest.mark.parametrize("size", [2, 16])
def test_binary_ids_stay_distinct_and_binary_prose_stays_text(saved, size):
    ids = [number.to_bytes(size) for number in range(1000)]
    prose = ("The café is shut. " * 5).encode("cp1252")
    found = texts(saved("a.parquet", pd.DataFrame({"id": ids, "text": prose}).to_parquet()))
    assert list(found) == [each.hex() for each in ids]
    assert found[ids[0].hex()].startswith("The caf\ufffd is shut.")


def test_json_numbers_keep_their_spelling(saved):
    content = "".join(f'{{"id": {key}, "text": "Go."}}\n' for key in ("1.1", "1.10", "2.0"))
    assert list(texts(saved("a.jsonl", content))) == ["1.1", "1.10", "2"]


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index(["T-1", "T-9"]), ["T-1", "T-9"]),
        (pd.Index([5, 3], name="key"), ["5", "3"]),
        (pd.RangeIndex(7, 9, name="id"), ["7", "8"]),
        (pd.Index([0, 0]), ["a.parquet:1", "a.parquet:2"]),
        (pd.Index(["May", "May"], name="month"), ["a.parquet:1", "a.parquet:2"]),
    ],
)
def test_the_index_that_pandas_stored_gives_the_ids(saved, index, ids):
    frame = pd.DataFrame({"text": ["It is late.", "It is early."]}, index)
    assert list(texts(saved("a.parquet", frame.to_parquet()))) == ids


def test_a_workbook_gives_its_visible_sheets_of_one_table_by_their_true_rows(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active["B4"], book.active["B5"], book.active["B6"] = "Text", "In May.", "Late in May."
    sheets = {"June": ["text", "In June."], "Notes": ["Read me"], "Old": ["text", *["Old."] * 9]}
    for name, cells in sheets.items():
        sheet = book.create_sheet(name)
        for cell in cells:
            sheet.append([cell])
    book["Old"].sheet_state = "hidden"
    book.save(tmp_path / "a.xlsx")
    expected = {"a.xlsx:5": "In May.", "a.xlsx:6": "Late in May.", "a.xlsx:8": "In June."}
    assert texts(tmp_path / "a.xlsx") == expected
    assert "not read: Old" in caplog.text and "'Notes' is not read" in caplog.text


def test_no_text_is_lost_to_tags_that_are_never_closed(saved):
    path = saved("a.html", "<div><font>A li<b>ne." * 500 + "</html><p>The end.")
    assert [text for _, text in read_rows(path)] == ["A line."] * 500 + ["The end."]


@pytest.mark.parametrize(
    "line", ["End of Project Gutenberg funding", "End of Project Gutenberg's era"]
)
def test_a_mention_of_gutenberg_cuts_nothing(saved, line):
    content = f"A talk.\n{line} came.\n\nThe rest matters.\n"
    assert texts(saved("a.txt", content)) == {"a.txt": content.rstrip()}


def test_columns_can_be_named(saved):
    path = saved("a.csv", "id,Who,Q,A\n1,ann,Why?,Because.\n2,ann,How?,So.\n")
    assert texts(path, text_column="q", id_column="WHO") == {"ann": "Why?\n\nHow?"}
    assert texts(path, text_column="a", id_column="") == {"a.csv:2": "Because.", "a.csv:3": "So."}
    with pytest.raises(SkipThoughtError, match="text_column= takes one of: id, who, q, a"):
        texts(path, text_column="body")


def test_a_folder_is_read_in_order_and_what_is_skipped_is_counted(saved, tmp_path, caplog):
    for name in ("b.TXT", "a/deep/c.md", ".hidden", ".git/config"):
        saved(name, "Text.")
    saved("cover.png", b"\x89PNG\r\n")
    saved("thumbs", bytes(range(256)))
    saved("meta.json", '{"name": "mine", "version": 2}')
    saved("empty.txt", " \n")
    saved("rows.jsonl", '{"text": null}\n{"text": "Hi."}')
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    tally = Counter()
    ids = [
        document.id for document in read_prose([tmp_path], ReadingOptions(encoding="cp1251"), tally)
    ]
    assert ids == ["a/deep/c.md", "b.TXT", "rows.jsonl:2"]
    assert "thumbs (binary)" in caplog.text
    assert +tally == Counter(
        {"skipped:.png, an image": 1, "skipped:binary": 1, "skipped:no column of text": 1},
        files=4,
        hidden_files=2,
        empty_documents=1,
        rows_without_text=1,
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
    for module in (documents, reader):
        monkeypatch.setattr(module, "MAX_DOCUMENT_CHARACTERS", 300_000)
    content = "a line of text .\n" * 40_000
    assert texts(saved("a.txt", content)) == {"a.txt": content.rstrip()}
    table = saved("a.jsonl", json.dumps({"id": 7, "text": content}))
    assert [document.id for document in read_prose(table)] == ["7", "7#2", "7#3"]
    parts = {document.id: document.text for document in read_prose(saved("a.txt", content))}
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
    with pytest.raises(SkipThoughtError, match="not a known text encoding"):
        ReadingOptions(encoding="klingon")


@pytest.mark.parametrize("is_ordered", [True, False])
def test_a_local_tensorflow_dataset(tmp_path, monkeypatch, is_ordered):
    import tensorflow_datasets as tfds
    from tensorflow_datasets.core.utils import gcs_utils

    monkeypatch.setattr(tfds.core.constants, "DATA_DIR", str(tmp_path))
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    # Stands in for the bucket of prebuilt copies, so that nothing leaves this machine.
    asked = []
    monkeypatch.setattr(gcs_utils, "_is_gcs_disabled", True)
    monkeypatch.setattr(gcs_utils, "is_dataset_on_gcs", asked.append)

    class LocalTickets(tfds.core.GeneratorBasedBuilder):
        name = f"tickets_{is_ordered}".lower()
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {"id": tfds.features.Scalar(np.int64), "text": tfds.features.Text()}
            return tfds.core.DatasetInfo(
                builder=self,
                features=tfds.features.FeaturesDict(features),
                disable_shuffling=is_ordered,
            )

        def _split_generators(self, dl_manager):
            return {"test": self._generate_examples([]), "train": self._generate_examples(ROWS)}

        def _generate_examples(self, rows):
            for number, (key, text) in enumerate(rows or [("0", "Held out.")]):
                yield number, {"id": int(key), "text": text}

    location = f"tfds:{LocalTickets.name}"
    assert sorted(read_rows(location)) == sorted(ROWS)
    if is_ordered:
        assert texts(location)["7"] == f"{ROWS[0][1]}\n\n{ROWS[2][1]}"
    else:
        with pytest.raises(SkipThoughtError, match=r"share the id '7'.*order is lost"):
            list(read_sentences(location))
        assert len(texts(location, id_column="")) == 3
    assert asked, "A prebuilt copy must be looked for."
