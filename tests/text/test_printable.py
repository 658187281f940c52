import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from skipthought_tf.text.printable import spreadsheet_safe, write_csv_rows

ROWS = st.lists(st.text('a=+-@;,"\t\r\n ', max_size=8), min_size=1, max_size=3)


def written(row):
    write_csv_rows(file := io.StringIO(newline=""), [row])
    file.seek(0)
    return file


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\tx", "＝1"])
def test_a_formula_gets_an_apostrophe(text):
    assert spreadsheet_safe(text) == f"'{text}"


@pytest.mark.parametrize("text", ["a = b", "a; b-c", "one\ntwo", 'say "=" twice'])
def test_other_text_is_unchanged(text):
    assert spreadsheet_safe(text) == text


@given(row=ROWS)
@example(row=["1", "a;=1+1"])
@example(row=["1", "a\n=1+1"])
@example(row=["1", 'a;"=1+1'])
def test_no_cell_is_a_formula_whichever_separator_splits_the_file(row):
    for separator in ",;\t":
        lines = csv.reader(written([*map(spreadsheet_safe, row)]), delimiter=separator)
        starts = {cell.lstrip(" ")[:1] for line in lines for cell in line}
        assert starts.isdisjoint("=+-@")


@given(row=ROWS)
def test_a_row_reads_back_as_written(row):
    assert list(csv.reader(written(row))) == [row]


def test_a_field_with_a_semicolon_is_quoted():
    assert list(csv.reader(written(["a;b"]), delimiter=";")) == [["a;b"]]
