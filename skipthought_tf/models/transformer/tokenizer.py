"""WordPiece in core TensorFlow ops, so that a transformer's export takes strings."""

import itertools
import re
from collections.abc import Iterable, Mapping
from typing import Any

import keras
import tensorflow as tf

from skipthought_tf.layers.tokenizer import as_batch
from skipthought_tf.text.wordpiece import CONTINUATION, LONGEST_WORD, MAX_BYTES, Role, WordPieces

_MISSING = -1
# A special token travels as a run of this control character, which cleaning removes from any text.
_MARK = "\x01"


@keras.saving.register_keras_serializable("skipthought_tf")
class WordPieceTokenizer(keras.layers.Layer):
    """Maps strings `[batch]` to ids `[batch, time]`: "[CLS]", the pieces, "[SEP]", then zeros.

    Each word becomes the longest piece that begins it, then the longest that goes on from there,
    and so on. If at some point none does, the whole word is unknown.
    """

    append_end = False  # It adds its own end mark.

    def __init__(self, vocabulary: WordPieces, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.vocabulary = vocabulary
        marks = {token: _MARK * n for n, token in enumerate(vocabulary.special, start=1)}
        rules = vocabulary.character_rules()
        rewrites = [
            (_MARK, "\x02"),
            *((re.escape(token), f" {mark} ") for token, mark in marks.items()),
            (_any_of(each for each in rules.removed if each != _MARK), ""),
            (_any_of(rules.isolated), r" \0 "),
        ]
        self._rewrites = tuple(rewrites)
        self._longest_piece = max(len(piece.encode()) for piece in vocabulary.words)
        marked = {mark: vocabulary.ids[token] for token, mark in marks.items()}
        self.piece_table = _table(vocabulary.ids | marked, tf.constant(_MISSING))
        self.character_table = _table(rules.replaced, tf.constant(""))
        self.supports_jit = False
        self.built = True

    def __call__(self, texts: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        return super().__call__(as_batch(texts), *args, **kwargs)

    def call(self, texts: tf.Tensor, role: Role = None) -> tf.Tensor:
        """Return the ids, after the prompt of the texts' `role`: "query", "document" or None."""
        vocabulary, room = self.vocabulary, self.vocabulary.max_tokens - 2
        words = self._words(vocabulary.prompt(role) + tf.strings.substr(texts, 0, MAX_BYTES))
        words = words[:, :room]  # Each gives at least one piece.
        distinct, which = tf.unique(words.values)
        pieces = words.with_values(tf.gather(self._pieces(distinct), which))
        ids = pieces.merge_dims(1, 2)[:, :room]
        start, end = (
            tf.fill([tf.size(texts), 1], vocabulary.ids[token])
            for token in (vocabulary.start, vocabulary.end)
        )
        # Two columns even for an empty batch, since pooling reads the first.
        ids = tf.concat([start, ids, end], axis=1).to_tensor(0)
        return tf.pad(ids, [[0, 0], [0, tf.maximum(2 - tf.shape(ids)[1], 0)]])

    def read(self, texts: tf.Tensor) -> tuple[tf.RaggedTensor, tf.Tensor]:
        """Return the pieces and their ids."""
        ids = self.call(texts)
        kept = tf.RaggedTensor.from_tensor(ids, padding=0)
        return kept.with_values(tf.gather(list(self.vocabulary.words), kept.values)), ids

    def _words(self, texts: tf.Tensor) -> tf.RaggedTensor:
        """Normalise the texts, and split them at spaces and around punctuation."""
        texts = tf.strings.unicode_transcode(texts, "UTF-8", "UTF-8", errors="replace")
        for pattern, replacement in self._rewrites:
            texts = tf.strings.regex_replace(texts, pattern, replacement)
        characters = tf.strings.unicode_split(texts, "UTF-8")
        found = self.character_table.lookup(characters.values)
        characters = characters.with_values(tf.where(found == "", characters.values, found))
        return tf.strings.split(tf.strings.reduce_join(characters, axis=1))

    def _pieces(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Return each word's ids. Every step of the loop takes one more piece off all the words."""
        sizes = tf.range(1, self._longest_piece + 1)  # Bytes: half a character matches nothing.

        def take_piece(rests: tf.Tensor, ids: tf.Tensor, failed: tf.Tensor) -> list[tf.Tensor]:
            shape = [tf.size(rests), self._longest_piece]
            openings = tf.strings.substr(
                tf.broadcast_to(rests[:, tf.newaxis], shape),
                tf.zeros(shape, tf.int32),
                tf.broadcast_to(sizes, shape),
            )
            prefix = tf.where(tf.shape(ids)[1] > 0, CONTINUATION, "")
            found = self.piece_table.lookup(prefix + openings)
            lengths = tf.strings.length(rests)
            fits = (found != _MISSING) & (sizes <= lengths[:, tf.newaxis])
            size = tf.reduce_max(tf.where(fits, sizes, 0), axis=1)
            piece = tf.reduce_max(tf.where(sizes == size[:, tf.newaxis], found, _MISSING), axis=1)
            rests = tf.where(size > 0, tf.strings.substr(rests, size, lengths), "")
            ids = tf.concat([ids, piece[:, tf.newaxis]], axis=1)
            return [rests, ids, failed | ((size == 0) & (lengths > 0))]

        too_long = tf.strings.length(words, "UTF8_CHAR") > LONGEST_WORD
        _, ids, failed = tf.while_loop(
            lambda rests, *_: tf.reduce_any(rests != ""),
            take_piece,
            [tf.where(too_long, "", words), tf.zeros([tf.size(words), 0], tf.int32), too_long],
            [tf.TensorShape(shape) for shape in ([None], [None, None], [None])],
        )
        failed = failed[:, tf.newaxis]
        unknown = tf.where(failed, self.vocabulary.ids[self.vocabulary.unknown], _MISSING)
        ids = tf.concat([unknown, tf.where(failed, _MISSING, ids)], axis=1)
        return tf.ragged.boolean_mask(ids, ids != _MISSING)

    def compute_output_spec(self, texts: keras.KerasTensor, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((texts.shape[0], None), "int32")

    def get_config(self) -> dict[str, Any]:
        vocabulary = {"words": list(self.vocabulary.words), "spelling": self.vocabulary.spelling()}
        return {**super().get_config(), **vocabulary}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "WordPieceTokenizer":
        config = dict(config)
        spelling = keras.saving.deserialize_keras_object(config.pop("spelling"))
        return cls(WordPieces.spelt(config.pop("words"), spelling), **config)


def _table(entries: Mapping[str, Any], default: tf.Tensor) -> tf.lookup.StaticHashTable:
    values = tf.constant(list(entries.values()), default.dtype)
    initializer = tf.lookup.KeyValueTensorInitializer(list(entries), values)
    return tf.lookup.StaticHashTable(initializer, default)


def _any_of(characters: Iterable[str]) -> str:
    """Return an RE2 class of characters that come in ascending order, written as ranges."""
    runs = itertools.groupby(enumerate(map(ord, characters)), lambda each: each[1] - each[0])
    ranges = ([point for _, point in run] for _, run in runs)
    return "[" + "".join(rf"\x{{{run[0]:x}}}-\x{{{run[-1]:x}}}" for run in ranges) + "]"
