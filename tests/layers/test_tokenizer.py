import functools
import unicodedata
from dataclasses import replace
from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skipthought_tf import SkipThoughtError, Tokenizer
from skipthought_tf.layers.tokenizer import tokenize
from skipthought_tf.text.analyser import Analyser, tokenize_texts
from skipthought_tf.text.limits import MAX_SENTENCE_BYTES, MAX_TOKENS
from skipthought_tf.text.rules import DEFAULT_RULES, RELEASED, TOKENIZERS
from skipthought_tf.text.vocabulary import Vocabulary
from tests.text.hard_texts import RULES, TEXTS, every_character

# Random Unicode alone would hardly ever meet the rules, which are about these.
PIECES = [*"aZ9 .,:-_'’`\"…—\0\t\u00a0\u00ad\u0301é你Σ", "n't", "'s", "cannot"]
texts = st.lists(st.sampled_from(PIECES) | st.characters(codec="utf-8"), max_size=30).map("".join)


def tokens(text, **options):
    return Analyser(replace(DEFAULT_RULES, **options)).tokens(text)


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["don't", "do n't", "DON’T", "_don't_"], "do n't"),
        (["It's Jones's", "it 's jones 's"], "it 's jones 's"),
        (["I'd've, I cannot", "i 'd 've , i can not"], "i 'd 've , i can not"),
        (['"Go!"', "“Go!”", "`` go ! ''", "«Go!»"], '" go ! "'),
        (["well—no…", "well--no...", "well -- no ..."], "well -- no ..."),
        (["(E4012): ERR_CONN_RESET, ERR-404."], "( e4012 ) : err_conn_reset , err-404 ."),
        (["3.14, $1,000 at 10:30 in v1.2.3."], "3.14 , $ 1,000 at 10:30 in v1.2.3 ."),
        (["well-known o'clock boys'"], "well - known o'clock boys '"),
        (["a b", "a\u00a0b", "a\u3000b", "a\u2028b", "a\x85b", "a\0b", "a\u200bb"], "a b"),
        (["co\u00adop", "\ufeffcoop", "\x1b[32mcoop\x1b[0m"], "coop"),
        (["Café Việt ᾄ", "Cafe\u0301 Vie\u0323\u0302t α\u0313\u0301\u0345"], "café việt ᾄ"),
        (["Привет, हिन्दी"], "привет , हिन्दी"),
        (["İzmir", "IZMIR"], "izmir"),
        (["你好。OK"], "你 好 。 ok"),
        (["", " \t\n", "\0", "\ud800"], ""),
    ],
)
def test_every_spelling_gives_the_same_tokens(spellings, expected):
    assert tokenize_texts(spellings) == [expected.split()] * len(spellings)


def test_case_can_be_kept():
    assert tokens("DON'T Go", lowercase=False) == ["DO", "N'T", "Go"]


def test_a_bare_string_is_not_taken_letter_by_letter():
    with pytest.raises(TypeError, match="single string"):
        tokenize_texts("ok")


def test_a_saved_model_applies_the_limits_and_survives_any_bytes(tmp_path):
    module = tf.Module()
    strings = [tf.TensorSpec([None], tf.string)]
    module.call = tf.function(lambda texts: tokenize(texts), input_signature=strings)
    tf.saved_model.save(module, str(tmp_path))
    call = tf.saved_model.load(str(tmp_path)).call
    batch = [b"a\xff\xfeb", b"", b"w " * 2000, b"x" * 100_000, "e\u0301".encode()]
    assert call(tf.constant(batch)).to_list() == [
        [b"a", b"b"],
        [],
        [b"w"] * MAX_TOKENS,
        [b"x" * MAX_SENTENCE_BYTES],
        ["é".encode()],
    ]
    assert call(tf.constant([], tf.string)).to_list() == []


def test_every_accented_letter_is_composed():
    letters = [
        letter
        for letter in map(chr, range(0x3100))
        if unicodedata.is_normalized("NFC", letter) and not unicodedata.is_normalized("NFD", letter)
    ]
    assert len(letters) > 900
    decomposed = [unicodedata.normalize("NFD", letter) for letter in letters]
    for lowercase in (True, False):
        expected = tokenize_texts(letters, replace(RELEASED, lowercase=lowercase))
        assert tokenize_texts(decomposed, replace(RELEASED, lowercase=lowercase)) == expected


def test_a_mark_does_not_join_the_previous_sentence():
    assert tokenize_texts(["e", "\u0301"]) == [["e"], ["\u0301"]]


@given(st.lists(texts, max_size=8))
def test_tokens_do_not_depend_on_the_batch(batch):
    assert tokenize_texts(batch) == [tokens(text) for text in batch]


@given(st.lists(texts, max_size=8))
def test_no_rule_looks_across_a_space(chunks):
    assert tokens(" ".join(chunks)) == [token for row in tokenize_texts(chunks) for token in row]


@given(texts)
def test_tokenised_text_gives_the_same_tokens_as_raw(text):
    once = tokens(text)
    assert tokens(" ".join(once)) == once
    assert " ".join(once).split() == once


def test_other_forms_of_a_letter_give_its_tokens_except_under_the_released_rules():
    texts = ["plain", "ﬁrst ofﬁcial", "", "ＥＲＲ４０４！ ｶﾞｽ", "Acme™ x²"]
    plain = ["plain", "first official", "", "err404! ガス", "Acme™ x²"]
    assert tokenize_texts(texts) == tokenize_texts(plain, RELEASED)
    assert tokenize_texts(texts, RELEASED)[1] == ["ﬁrst", "ofﬁcial"]


@functools.cache
def graph(name):
    strings = [tf.TensorSpec([None], tf.string)]
    return tf.function(lambda texts: tokenize(texts, RULES[name]), input_signature=strings)


def assert_all_runs_agree(name, batch):
    expected = [[token.decode() for token in row] for row in graph(name)(batch).to_list()]
    analyser = Analyser(RULES[name])
    with mock.patch("skipthought_tf.text.analyser._SMALL_BATCH", 0):
        assert analyser.tokenize(batch).lists() == expected
    assert list(map(analyser.tokens, batch)) == expected


@pytest.mark.parametrize("name", RULES)
@settings(max_examples=60)
@given(batch=st.lists(TEXTS, min_size=1, max_size=8))
@example(batch=[b"", "東é ".encode() * 9000, b"a" + "é".encode() * 9000, b"a_b " * 11_000])
def test_python_gives_the_graphs_tokens(name, batch):
    assert_all_runs_agree(name, batch)


@pytest.mark.parametrize("name", TOKENIZERS)
def test_python_reads_every_character_as_the_graph_does(name):
    assert_all_runs_agree(name, every_character())


WORDS = Vocabulary(["the", "owl"])


def test_the_layer_pads_clips_and_gives_1_for_an_unknown_word():
    texts = ["The griffin", "", "the owl the owl"]
    ids = Tokenizer(WORDS, sequence_length=3)(texts)
    assert ids.dtype == tf.int32 and ids.numpy().tolist() == [[3, 1, 0], [0, 0, 0], [3, 4, 3]]
    marked = Tokenizer(WORDS, 3, append_end=True)(np.array(texts)[:, None])
    assert marked.numpy().tolist() == [[3, 1, 2], [2, 0, 0], [3, 4, 3]]
    batches = tf.data.Dataset.from_tensor_slices(texts).batch(2).map(Tokenizer(WORDS, 7))
    assert batches.element_spec == tf.TensorSpec([None, 7], tf.int32)


def test_it_hashes_if_asked_or_if_an_earlier_release_saved_it():
    config = Tokenizer(WORDS).get_config()
    del config["hash_unknown"], config["sequence_length"]
    for tokenizer in (Tokenizer(WORDS, hash_unknown=True), Tokenizer.from_config(config)):
        assert tokenizer(["griffin"])[0, 0] == WORDS.token_ids(["griffin"])[0] >= len(WORDS)


def test_a_stock_keras_model_trains_saves_and_exports_with_it(tmp_path):
    layers = keras.layers
    stack = [
        Tokenizer(WORDS, 4),
        layers.Embedding(len(WORDS), 2),
        layers.Flatten(),
        layers.Dense(1),
    ]
    model = keras.Sequential([keras.Input((), dtype="string"), *stack])
    texts = tf.constant(["the griffin", "an owl"])
    model.compile("sgd", "mse")
    before = model(texts)
    model.fit(texts, np.ones(2), verbose=0)
    assert np.abs(model(texts) - 1).sum() < np.abs(before - 1).sum()
    model.save(tmp_path / "model.keras")
    model.export(str(tmp_path / "export"), verbose=False)
    served = tf.saved_model.load(str(tmp_path / "export"))
    for copy in (keras.saving.load_model(tmp_path / "model.keras"), served.serve):
        np.testing.assert_allclose(copy(texts), model(texts), atol=1e-6)


@pytest.mark.parametrize("texts", ["one text", [[3, 4]], [["a", "b"]], {"text": np.array(["a"])}])
def test_the_layer_shows_the_right_shape(texts):
    with pytest.raises(SkipThoughtError, match=r"string\[batch\]. Received"):
        Tokenizer(WORDS)(texts)


def test_the_layer_checks_its_arguments():
    with pytest.raises(SkipThoughtError, match="make_vocabulary"):
        Tokenizer(["the", "owl"])
    with pytest.raises(SkipThoughtError, match="sequence_length"):
        Tokenizer(WORDS, 0)
