"""The analyser's rules, run by core TensorFlow ops, so that an export takes strings."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.data.datasets import describe
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.spellings import (
    compose_accents,
    compose_hangul,
    decode_entities,
    translate,
)
from skipthought_tf.text.rules import DEFAULT_RULES, Rewrites, Rules
from skipthought_tf.text.vocabulary import END, HASH_BUCKETS, PADDING, UNKNOWN, Vocabulary

_OUTSIDE = -1


@keras.saving.register_keras_serializable("skipthought_tf")
class Tokenizer(keras.layers.Layer):
    """Maps strings `[batch]` to int32 ids `[batch, time]`, with stock TensorFlow ops.

    Padding is 0, on the right, and a word outside the vocabulary is 1. So the ids suit an
    `Embedding(len(vocabulary), ...)`. Use it in a model or in `Dataset.map`.

    Args:
        vocabulary: The words, and the rules that make them.
        sequence_length: Each text is padded or clipped to this many ids. By default, `time` is
            one more than the batch's longest text has.
        hash_unknown: If true, a word outside the vocabulary gets `len(vocabulary)` plus its hash.
            A `Backbone` and an export tokenize so, since some encoders match words by their hash.
        append_end: Whether the end mark, 2, follows the ids of each text that was not clipped.
        file: Where the words are saved, if the table is to be a SavedModel's asset.

    Example:
        >>> tokenizer = st.Tokenizer(vocabulary, sequence_length=4)
        >>> ids = tokenizer(["The owl xylophoned"])
        >>> [vocabulary.words[each] for each in ids[0]]
        ['the', 'owl', '<unk>', '<pad>']
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        sequence_length: int | None = None,
        *,
        hash_unknown: bool = False,
        append_end: bool = False,
        file: Path | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not isinstance(vocabulary, Vocabulary):
            raise SkipThoughtError(
                "vocabulary must be what make_vocabulary returns, or a backbone's vocabulary. "
                f"Received a {type(vocabulary).__name__}."
            )
        if sequence_length is not None and (
            type(sequence_length) is not int or sequence_length < 1
        ):
            raise SkipThoughtError(
                f"sequence_length must be a whole number above 0. Received: {sequence_length!r}."
            )
        self.vocabulary = vocabulary
        self.sequence_length = sequence_length
        self.hash_unknown = hash_unknown
        self.append_end = append_end
        if file is None:
            ids = tf.range(len(vocabulary), dtype=tf.int64)
            entries = tf.lookup.KeyValueTensorInitializer(vocabulary.words, ids)
        else:
            index = tf.lookup.TextFileIndex
            entries = tf.lookup.TextFileInitializer(
                str(file), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
            )
        self.table = tf.lookup.StaticHashTable(entries, _OUTSIDE)
        self.root_table = None
        if roots := vocabulary.root_ids:
            ids = tf.constant(list(roots.values()), tf.int64)
            entries = tf.lookup.KeyValueTensorInitializer(list(roots), ids)
            self.root_table = tf.lookup.StaticHashTable(entries, _OUTSIDE)
        self.supports_jit = False
        self.built = True

    def __call__(self, texts: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        texts = tf.constant(texts) if isinstance(texts, str | bytes) else as_batch(texts)
        _check_strings(texts)  # Keras would bury an error from `call` in its own lines.
        return super().__call__(texts, *args, **kwargs)

    def call(self, texts: tf.Tensor) -> tf.Tensor:
        ids = self.read(texts if texts.shape.rank == 1 else tf.reshape(texts, [-1]))[1]
        return with_length(ids, self.sequence_length) if self.sequence_length else ids

    def read(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """Return all the tokens and their ids, whatever the `sequence_length`."""
        tokens = _traced_tokenize(self.vocabulary.rules)(texts)
        found = tf.cast(self._look_up(tokens.values), tf.int32)
        # A spare column takes the end mark, and keeps the time axis from being empty.
        ids = tf.pad(tokens.with_values(found).to_tensor(PADDING), [[0, 0], [0, 1]])
        if self.append_end:
            lengths = tf.cast(tokens.row_lengths(), tf.int32)
            ids += tf.one_hot(lengths, tf.shape(ids)[1], END, 0)
        return tokens, ids

    def _look_up(self, tokens: tf.Tensor) -> tf.Tensor:
        ids = self.table.lookup(tokens)
        outside = tf.where(ids == _OUTSIDE)
        roots = tf.gather_nd(tokens, outside)
        if pattern := self.vocabulary.ending_pattern:
            roots = tf.strings.regex_replace(roots, pattern, r"\1")
        if self.hash_unknown:
            others = len(self.vocabulary) + tf.strings.to_hash_bucket_fast(roots, HASH_BUCKETS)
        else:
            others = tf.fill(tf.shape(roots), tf.constant(UNKNOWN, tf.int64))
        if self.root_table is not None:
            found = self.root_table.lookup(roots)
            others = tf.where(found == _OUTSIDE, others, found)
        return tf.tensor_scatter_nd_update(ids, outside, others)

    def compute_output_spec(self, texts: keras.KerasTensor) -> keras.KerasTensor:
        return keras.KerasTensor((texts.shape[0], self.sequence_length), "int32")

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "words": self.vocabulary.words,
            "spelling": self.vocabulary.spelling(),
            "sequence_length": self.sequence_length,
            "hash_unknown": self.hash_unknown,
            "append_end": self.append_end,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Tokenizer":
        config = {"hash_unknown": True, **config}  # Earlier releases always hashed.
        spelling = keras.saving.deserialize_keras_object(config.pop("spelling"))
        return cls(Vocabulary.spelt(config.pop("words"), spelling), **config)


def tokenize(texts: tf.Tensor, rules: Rules = DEFAULT_RULES) -> tf.RaggedTensor:
    """Split `[batch]` strings of any bytes into `[batch, (tokens)]`. A blank gives no tokens."""
    text = _rewrite(visible(texts, rules), rules.boilerplate + rules.cleaning)
    if rules.compose_hangul:
        text = compose_hangul(text)
    if rules.fold_forms:
        text = translate(text, "fold_forms")
    if rules.lowercase:
        text = tf.strings.lower(text, encoding="utf-8")
    text = _rewrite(compose_accents(text), rules.splitting)

    # tf.strings.split and a ragged slice would do, but they add dozens of ops to every request.
    positions, tokens, _ = tf.raw_ops.StringSplitV2(input=text, sep="")
    kept = tf.where(positions[:, 1] < rules.max_tokens)[:, 0]
    rows = tf.range(tf.size(text, out_type=tf.int64) + 1)
    row_splits = tf.searchsorted(tf.gather(positions[:, 0], kept), rows, out_type=tf.int64)
    tokens = tf.gather(tokens, kept)
    if rules.fold_accents:  # By token, since most of a text's have none.
        tokens = translate(tokens, "fold_accents")
    return tf.RaggedTensor.from_row_splits(tokens, row_splits, validate=False)


def visible(texts: tf.Tensor, rules: Rules) -> tf.Tensor:
    """Return as much of each text as the rules read, as valid UTF-8 and without its markup."""
    text = tf.strings.substr(texts, 0, rules.max_bytes)
    text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")
    text = _rewrite(text, rules.markup)
    return decode_entities(text) if rules.entities else text


def with_length(ids: tf.Tensor, length: int) -> tf.Tensor:
    """Pad or clip ids `[batch, time]` to `[batch, length]`."""
    return tf.ensure_shape(
        tf.pad(ids[:, :length], [[0, 0], [0, length]])[:, :length], [None, length]
    )


def with_end_mark(ids: tf.Tensor) -> tf.Tensor:
    """Put the end mark after each row's words. An empty row gets none, and nor does a full one."""
    lengths = tf.math.count_nonzero(ids, axis=1, dtype=tf.int32)
    return ids + tf.one_hot(tf.where(lengths > 0, lengths, -1), tf.shape(ids)[1], END, 0)


def as_tensor(texts: Sequence[str]) -> tf.Tensor:
    """Return Python strings as a tensor `[batch]`, even those that are not valid Unicode."""
    return tf.constant([text.encode(errors="surrogatepass") for text in texts], tf.string)


def as_batch(inputs: Any) -> Any:
    """Return a Python list as one tensor, since Keras would take it for several inputs."""
    return tf.convert_to_tensor(inputs) if isinstance(inputs, list | tuple | np.ndarray) else inputs


def _check_strings(texts: Any) -> None:
    if isinstance(texts, tf.Tensor | keras.KerasTensor) and texts.dtype == tf.string:
        shape = tf.TensorShape(texts.shape)
        if shape.is_compatible_with([None]) or shape.is_compatible_with([None, 1]):
            return
    raise SkipThoughtError(
        f"Tokenizer takes a batch of strings, string[batch]. Received: {describe(texts)}. Put one "
        "text in a list, and batch a Dataset before mapping it."
    )


def _rewrite(texts: tf.Tensor, rules: Rewrites) -> tf.Tensor:
    for pattern, replacement in rules:
        texts = tf.strings.regex_replace(texts, pattern, replacement)
    return texts


@functools.cache
def _traced_tokenize(rules: Rules) -> Callable[[tf.Tensor], tf.RaggedTensor]:
    # Eager ops compile their patterns again on every call, and each trace takes half a second.
    # Traced at once, or TensorFlow would take several rules' traces for one function's retraces.
    function = tf.function(lambda texts: tokenize(texts, rules), autograph=False)
    with tf.init_scope():
        return function.get_concrete_function(tf.TensorSpec([None], tf.string))
