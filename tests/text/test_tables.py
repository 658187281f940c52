import openpyxl
import pytest

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.readers.tables import read_table


@pytest.mark.parametrize(
    ("name", "content", "lines"),
    [
        ("a.csv", "Scores;;\n\n Left ;RIGHT;Score\nNA;a, b;007\n;;\nc;;1.5\n", (4, 6)),
        ("a.txt", "left\tright\tscore\nNA\ta, b\t007\nc\t\t1.5\n", (2, 3)),
        (
            "a.jsonl",
            '{"Left": "NA", "right": "a, b", "score": "007"}\n{"left": "c", "score": 1.5}',
            (1, 2),
        ),
    ],
)
def test_a_table_is_read_as_strings(tmp_path, name, content, lines):
    (tmp_path / name).write_text(content, encoding="utf-8-sig")
    table = read_table(tmp_path / name)
    assert table.to_dict("list") == {
        "left": ["NA", "c"],
        "right": ["a, b", ""],
        "score": ["007", "1.5"],
    }
    assert table.attrs["lines"] == lines


def test_a_header_alone_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\n")
    with pytest.raises(SkipThoughtError, match=r"a\.csv has no rows"):
        read_table(tmp_path / "a.csv")


def test_unbalanced_quotes_lose_no_rows_of_a_real_benchmark(shared_data):
    assert len(read_table(shared_data / "eval/MRPC/msr_paraphrase_train.txt")) == 4076


def test_a_line_break_as_excel_escapes_it_is_a_line_break(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["A2"] = "text", "One._x000D_\nTwo."
    book.save(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx")["text"].iloc[0].splitlines() == ["One.", "Two."]
