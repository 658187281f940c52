"""The client that needs no TensorFlow gives the graph's ids."""

import dataclasses

import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.portable.client_files import write_client_files
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.parts.hashed_bag import HashedBag
from skipthought_tf.text.rules import RELEASED, TOKENIZERS
from skipthought_tf.text.tokenizer import Tokenizer
from skipthought_tf.text.vocabulary import PADDING, Vocabulary
from tests.support import NOUNS

client = pytest.importorskip("skipthought_tf.export.portable.onnx_client")
pytestmark = pytest.mark.filterwarnings("ignore:A text passed")

RULES = {
    **TOKENIZERS,
    "released": RELEASED,
    "cased and short": dataclasses.replace(RELEASED, lowercase=False, max_tokens=9, max_bytes=50),
}
BLOCKS = {
    "ASCII": (0x0, 0x7F),
    "Latin and combining marks": (0x80, 0x36F),
    "Greek, Cyrillic and Armenian": (0x370, 0x58F),
    "Hebrew and Arabic": (0x590, 0x6FF),
    "Indic": (0x900, 0xDFF),
    "Thai to Myanmar": (0xE00, 0x109F),
    "Georgian and jamo": (0x10A0, 0x11FF),
    "Vietnamese, Greek and punctuation": (0x1E00, 0x218F),
    "kana and Han": (0x3000, 0x4FFF),
    "Hangul": (0xAC00, 0xAD00),
    "ligatures and widths": (0xFB00, 0xFFFF),
    "mathematics and emoji": (0x1D400, 0x1FAFF),
}
PIECES = [
    *(" ", "\n", "The cat", "DON’T", "cannot", "gonna", "_so_", "1,000.5", "ERR_X-4", "...", "--"),
    *("ΟΔΟΣ", "Σ", "İ", "e\u0323\u0302", "\u0dd9\u0dcf\u0dca", "ｶﾞ", "\x1b[31m", "\ufeff", "``"),
    *("<p>", "</b>", "<a href='x'>", "&amp;", "&#39;", "[a](https://b.example/c)", "**", "{code}"),
]
FRAGMENTS = st.one_of(
    *(
        st.text(st.characters(min_codepoint=a, max_codepoint=b), max_size=6)
        for a, b in BLOCKS.values()
    ),
    *[st.sampled_from(PIECES)] * 6,
    st.text(max_size=3),
).map(lambda text: text.encode(errors="surrogatepass"))
TEXTS = st.lists(FRAGMENTS | st.binary(max_size=3), max_size=12).map(b"".join)


@pytest.fixture(scope="module", params=RULES)
def both(request, tmp_path_factory):
    vocabulary = Vocabulary([*NOUNS, "the", "n't", "οδος", "ệ", "東"], RULES[request.param])
    tokenizer = Tokenizer(vocabulary, append_end=not vocabulary.rules.lowercase)
    folder = tmp_path_factory.mktemp("client")
    write_client_files(Bundle(Backbone(tokenizer, [Scaled(HashedBag(len(vocabulary), 2))])), folder)
    graph = tf.function(tokenizer, input_signature=[tf.TensorSpec([None], tf.string)])
    return graph, client.Tokenizer(folder)


def assert_same_ids(both, texts):
    graph, tokenizer = both
    for text, ids in zip(texts, graph(tf.constant(texts)).numpy(), strict=True):
        assert tokenizer.ids(text) == ids[ids != PADDING].tolist(), text


@settings(max_examples=150)
@given(texts=st.lists(TEXTS, min_size=1, max_size=8))
@example(texts=[b"", "東é ".encode() * 9000, b"a" + "é".encode() * 9000])
def test_any_text_gets_the_graphs_ids(both, texts):
    assert_same_ids(both, texts)


def test_every_character_gets_the_graphs_ids(both):
    characters = [f"{code:c}" for code in range(0x20000)]
    starts = range(0, len(characters), 100)
    texts = ("A".join(characters[start : start + 100]) for start in starts)
    assert_same_ids(both, [text.encode(errors="surrogatepass") for text in texts])


def test_a_cut_is_said(both):
    with pytest.warns(UserWarning, match="What follows is cut"):
        both[1].ids("owl " * 100_000)


@pytest.mark.parametrize("texts", [{"a": "b"}, pd.DataFrame({"a": ["b"]}), [None]])
def test_what_is_not_text_is_refused(texts):
    with pytest.raises(TypeError, match=r"Pass one column|Text 0 is not a string"):
        object.__new__(client.Encoder).encode(texts)
