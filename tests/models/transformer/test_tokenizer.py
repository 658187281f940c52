"""WordPiece in TensorFlow's ops, and as the light runtime runs it, against `tokenizers`."""

import functools

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as s

from skipthought_tf.layers.tokenizer import as_tensor
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer
from skipthought_tf.text.wordpiece import WordPieces
from tests.models.transformer.tiny_bert import LIMIT, PIECES, library_tokenizer
from tests.support import first_is_quick

AWKWARD = [
    *("[SEP]", "[PAD]", "[MASK]", "[CL", "S]", "[sep]", "\x00", "\x01", "\x02", "\ufffd", "\ue000"),
    *(" ", " ", "\n", "\t", "\xa0", "\u2028", "\u3000", "\x85", "\u200b", "\xad", "\u0301"),
    *("unaffable", "É", "İ", "ΣΑΣ", "ß", "Й", "한", "が", "東", "\uf900", "≠", ";", "##", "😀"),
    *("a" * 49, "a" * 51, "0"),
]
TEXTS = s.lists(
    s.sampled_from([*AWKWARD, *PIECES[5:]]) | s.sampled_from(AWKWARD) | s.text(max_size=3)
)


@functools.cache
def tokenizers(lowercase, strip_accents, chinese, limit=LIMIT):
    rules = {"lowercase": lowercase, "strip_accents": strip_accents}
    ours = WordPieces(words=PIECES, max_tokens=limit, isolate_chinese=chinese, **rules)
    graph = tf.function(WordPieceTokenizer(ours).call, [tf.TensorSpec([None], tf.string)])
    return ours, graph, library_tokenizer(limit, handle_chinese_chars=chinese, **rules)


def assert_all_agree(texts, *rules):
    ours, graph, library = tokenizers(*rules)
    expected = [each.ids for each in library.encode_batch(texts)]
    assert [np.trim_zeros(row, "b").tolist() for row in graph(as_tensor(texts)).numpy()] == expected
    assert [ours.token_ids(text) for text in texts] == expected


@pytest.mark.parametrize(
    "rules", first_is_quick([True, True, True], [False, False, True], [True, False, False])
)
@given(texts=s.lists(TEXTS.map("".join), max_size=6))
@example(
    texts=["", " ", "a[PAD]b [CL\x00S] \x01", "a" * 100, "a" * 101, "cat " * 99, " " * 400 + "owl"]
)
def test_its_ids_are_the_librarys(rules, texts):
    assert_all_agree(texts, *rules)


@pytest.mark.slow
def test_every_character_is_treated_as_the_library_treats_it():
    points = [point for point in range(0x110000) if not 0xD800 <= point < 0xE000]
    texts = [" ".join(f"a{chr(p)}b" for p in points[n : n + 99]) for n in range(0, len(points), 99)]
    assert_all_agree(texts, True, True, True, 1000)


def test_bytes_that_are_not_utf_8_are_dropped_alike():
    ours, graph, library = tokenizers(True, True, True)
    text = b"ca\xff\xe2\x82t \xed\xa0\x80owl"
    assert (
        graph([text]).numpy()[0].tolist() == ours.token_ids(text) == library.encode("cat owl").ids
    )
