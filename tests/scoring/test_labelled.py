import pandas as pd
import pytest

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.datasets.labelled import LabelledSentences, ScoredPairs, read_labelled


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        path = tmp_path / "mine.csv"
        path.write_bytes(text.encode(encoding))
        return read_labelled(path, **options)

    return read


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_files_as_people_save_them(read, encoding, separator):
    text = 'ID|Label|TEXT\r\n1|007|"Café\r\nshut"\r\n\r\n2|NA|null\r\n'.replace("|", separator)
    assert read(text, encoding) == LabelledSentences(["Café\nshut", "null"], ["007", "NA"])


def test_incomplete_and_repeated_rows_are_dropped(read):
    assert read("text,label\na,x\n,x\nb,\na,x\nc,y\n") == LabelledSentences(["a", "c"], ["x", "y"])


@pytest.mark.parametrize(
    "classes",
    [["-2", "0", "1.5", "2", "10"], ["01", "1", "002"], ["10", "2", "nan"], ["P10", "P2"]],
)
def test_classes_are_sorted_by_value_only_if_all_are_numbers(classes):
    examples = LabelledSentences(["text"] * len(classes), classes[::-1])
    assert examples.classes == classes
    assert examples.targets.tolist() == list(range(len(classes)))[::-1]


def test_labels_that_differ_only_in_case_are_named(read, caplog):
    assert read("text,label\na,Bug\nb,bug\nc,idea\n").classes == ["Bug", "bug", "idea"]
    assert "'Bug', 'bug' differ only in case" in caplog.text


@pytest.mark.parametrize(("name", "warns"), [("label", True), ("score", False)])
def test_class_numbers_read_as_similarity_are_named(read, caplog, name, warns):
    read(f"text1,text2,{name}\na,b,0\nc,d,1\ne,f,2\n")
    assert ("is read as similarity" in caplog.text) == warns


def test_a_table_in_memory_or_with_no_header(read):
    expected = LabelledSentences(["lift is stuck", "lamp is out"], ["0", "1"])
    assert read_labelled(pd.DataFrame({"Notes": expected.texts, "label": [0, 1]})) == expected
    assert read("lift is stuck,0\nlamp is out,1\n", header=False) == expected


def test_pairs_with_decimal_commas(read):
    pairs = read("Sentence_A;Sentence_B;Score\na;b;3,5\nc;d;1\n")
    assert pairs == ScoredPairs(["a", "c"], ["b", "d"], [3.5, 1.0])


def test_columns_can_be_named_or_left_over(read):
    table = "ask,reply,team\na,b,1\nc,d,2\n"
    assert read(table, text_columns=["Ask", "reply"]).scores == [1, 2]
    assert read(table, text_columns=["reply"], label_column="team").texts == ["b", "d"]
    assert read("id,text,team\n1,a,x\n2,b,y\n").labels == ["x", "y"]


@pytest.mark.parametrize(
    ("names", "labels"), [(["ask", "body"], ["x", "y"]), (["title", "body"], ["0", "1"])]
)
def test_the_parts_of_a_labelled_text_are_joined(read, names, labels):
    table = "{},{},day,category\na,b,1,{}\nc,,2,{}\n".format(*names, *labels)
    assert read(table, text_columns=names) == LabelledSentences(["a\n\nb", "c"], labels)
    assert read(table, text_columns=[*names, "day"]).texts == ["a\n\nb\n\n1", "c\n\n2"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("ask,reply,label\na,b,c\n", {}, "ask, reply.*text.column"),
        ("text,team,day\na,b,c\n", {}, "label_column="),
        ("text,label\na,b\n", {"label_column": "team"}, "no column 'team'"),
        ("text,label\na,x\nb,x\n", {}, "two different values"),
        ("text1,text2,score\na,b,1\n\nc,d,high\n", {}, "mine.csv, line 4.*'high'"),
        ("text1,text2,score\na,b,1\nc,d,inf\n", {}, "line 3.*'inf'"),
    ],
)
def test_what_cannot_be_settled_is_explained(read, table, options, message):
    with pytest.raises(SkipThoughtError, match=message):
        read(table, **options)
