"""The shortcuts that find a term's words, against the slow ways."""

import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from skipthought_tf.search import occurrences

quick = settings(max_examples=300, derandomize=True, deadline=None)


@quick
@given(st.text("aAbBs_ 1éÉ猫", max_size=8))
def test_both_patterns_read_the_same_words_where_the_fast_one_reads_any(text):
    for at in range(len(text)):
        found = occurrences._ASCII_WORD.match(text, at)
        assert found or not (text.isascii() and text[at].isalpha())
        assert not found or found.groups() == occurrences._WORD.match(text, at).groups()


@quick
@given(st.text("aZ éÉİßΣς猫™Ａ\u0301", max_size=8))
def test_folding_moves_no_character(text):
    plain = [unicodedata.normalize("NFKD", each)[0].lower() for each in text]
    assert occurrences.folded(text) == "".join(plain)
