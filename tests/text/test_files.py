import bz2
import gzip
import lzma
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.limits import MAX_RECORD_CHARACTERS
from skipthought_tf.text.readers import files
from skipthought_tf.text.readers.files import read_lines, read_text

TEXT = "The café’s “special” costs 5 €…\nIt is good.\n"
COMPRESSORS = [bytes, gzip.compress, bz2.compress, lzma.compress]


@pytest.fixture
def saved(tmp_path):
    def save(data):
        (tmp_path / "input").write_bytes(data)
        return tmp_path / "input"

    return save


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_the_encoding_is_detected(saved, encoding):
    assert read_text(saved(TEXT.encode(encoding))) == TEXT


@given(
    lines=st.lists(st.text(st.characters(categories="LNPZ") | st.just("\x85"))),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    compress=st.sampled_from(COMPRESSORS),
)
def test_lines_come_back_however_they_were_saved(tmp_path_factory, lines, end, encoding, compress):
    path = tmp_path_factory.getbasetemp() / "lines"
    path.write_bytes(compress("".join(line + end for line in lines).encode(encoding)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "_BLOCK_CHARACTERS", 3)
        assert list(read_lines(path)) == lines


def test_a_cp1252_byte_far_into_a_file_is_read(saved):
    assert read_text(saved(b"plain\n" * 100_000 + b"caf\xe9")).endswith("\ncafé")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Лифт снова застрял", "cp1251"),
        ("エレベーターが止まった", "cp932"),
        ("电梯又坏了，请帮忙", "gbk"),
        ("naïve", "cp1252"),
        ('7,"Café\nshut"', "cp1252"),
        ("テスト", "cp932"),
    ],
)
def test_a_code_page_is_found_however_much_ascii_surrounds_it(saved, text, encoding):
    text = "https://example.com/a/long/address\n" * 10_000 + text
    assert read_text(saved(text.encode(encoding))) == text


@pytest.mark.parametrize("text", ["„Groß“ steht über der Tür", "Il a été «\xa0grillé\xa0» hier"])
def test_cp1252_bytes_that_happen_to_be_valid_utf8_are_still_cp1252(saved, text):
    assert read_text(saved(text.encode("cp1252"))) == text


def test_a_pasted_log_with_control_characters_is_text(saved):
    text = "Loading\x08\x08\x08 \x1b[31m50%\x07\x08\x08\x08 café\n" * 50
    assert read_text(saved(text.encode())) == text


@pytest.mark.parametrize(
    ("data", "encoding", "message"),
    [
        (b"a\nb\ncaf\xe9\n", "utf-8", "line 3 or later: the text is not utf-8"),
        ("It’s “late”.\n".encode() + b"It\x92s", None, "line 2 or later: .* mix two encodings"),
        ("café\n".encode() + b"Z\xfcrich, M\xfcnchen", None, "line 2 or later: .* mix two"),
        (bytes(range(256)), None, "not a text file"),
        (TEXT.encode("utf-16")[:-1], None, "not utf-16"),
        *[(pack(TEXT.encode())[:-9], None, "damaged or cut short") for pack in COMPRESSORS[1:]],
    ],
    ids=["wrong", "mixed", "mostly-cp1252", "binary", "cut-utf-16", "cut-gz", "cut-bz2", "cut-xz"],
)
def test_unreadable_files_are_explained(saved, data, encoding, message):
    with pytest.raises(SkipThoughtError, match=message):
        read_text(saved(data), encoding)


def test_a_small_file_that_unpacks_to_a_huge_line_is_refused_in_bounded_memory(saved):
    path = saved(gzip.compress(b"ok\n") + gzip.compress(b"a" * 1_000_000) * 200)
    tracemalloc.start()
    try:
        with pytest.raises(SkipThoughtError, match="line 2: the line is over the limit"):
            list(read_lines(path))
        assert tracemalloc.get_traced_memory()[1] < 4 * MAX_RECORD_CHARACTERS
    finally:
        tracemalloc.stop()
