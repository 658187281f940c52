"""The client that needs no TensorFlow gives the graph's ids."""

import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as st

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.portable.client_files import write_client_files
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.quick_thought.hashed_bag import HashedBag
from skipthought_tf.text.vocabulary import PADDING, Vocabulary
from tests.support import NOUNS
from tests.text.hard_texts import RULES, TEXTS

client = pytest.importorskip("skipthought_tf.export.portable.onnx_client")
pytestmark = pytest.mark.filterwarnings("ignore:A text passed")


@pytest.fixture(scope="module", params=RULES)
def both(request, tmp_path_factory):
    vocabulary = Vocabulary([*NOUNS, "the", "n't", "οδος", "ệ", "東"], RULES[request.param])
    vocabulary.endings = ["s", "ing"] if request.param == "documents" else []
    tokenizer = Tokenizer(vocabulary, hash_unknown=True, append_end=not vocabulary.rules.lowercase)
    folder = tmp_path_factory.mktemp("client")
    write_client_files(Bundle(Backbone(tokenizer, [Scaled(HashedBag(len(vocabulary), 2))])), folder)
    graph = tf.function(tokenizer, input_signature=[tf.TensorSpec([None], tf.string)])
    return graph, client.Tokenizer(folder)


def assert_same_ids(both, texts):
    graph, tokenizer = both
    for text, ids in zip(texts, graph(tf.constant(texts)).numpy(), strict=True):
        assert tokenizer.ids(text) == ids[ids != PADDING].tolist(), text


@given(texts=st.lists(TEXTS, min_size=1, max_size=8))
@example(
    texts=[b"", b"bears bearing zebras a1aas", "東é ".encode() * 9000, b"a" + "é".encode() * 9000]
)
def test_any_text_gets_the_graphs_ids(both, texts):
    assert_same_ids(both, texts)


def test_a_cut_is_said(both):
    with pytest.warns(UserWarning, match="What follows is cut"):
        both[1].ids("owl " * 100_000)


@pytest.mark.parametrize("texts", [{"a": "b"}, pd.DataFrame({"a": ["b"]}), [None]])
def test_what_is_not_text_is_refused(texts):
    with pytest.raises(TypeError, match=r"Pass one column|Text 0 is not a string"):
        object.__new__(client.Encoder).encode(texts)
