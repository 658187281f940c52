import pytest

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.tasks import LabelledSentences, ScoredPairs, read_labelled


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


def test_pairs_with_decimal_commas(read):
    pairs = read("Sentence_A;Sentence_B;Score\na;b;3,5\nc;d;1\n")
    assert pairs == ScoredPairs(["a", "c"], ["b", "d"], [3.5, 1.0])


def test_columns_can_be_named_or_left_over(read):
    table = "ask,reply,team\na,b,1\nc,d,2\n"
    assert read(table, text_columns=["Ask", "reply"]).scores == [1, 2]
    assert read(table, text_columns=["reply"], label_column="team").texts == ["b", "d"]
    assert read("id,text,team\n1,a,x\n2,b,y\n").labels == ["x", "y"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("ask,reply,label\na,b,c\n", {}, "--text-column.*ask, reply, label"),
        ("text,team,day\na,b,c\n", {}, "--label-column"),
        ("text,label\na,b\n", {"label_column": "team"}, "no column 'team'"),
        ("text,label\na,x\nb,x\n", {}, "two different values"),
        ("text1,text2,score\na,b,1\n\nc,d,high\n", {}, "mine.csv, line 4.*'high'"),
        ("text1,text2,score\na,b,1\nc,d,inf\n", {}, "line 3.*'inf'"),
    ],
)
def test_what_cannot_be_settled_is_explained(read, table, options, message):
    with pytest.raises(SkipThoughtError, match=message):
        read(table, **options)
