"""Makes training batches from a Dataset of sentences, in tf.data's own ops.

    strings -> ids -> numbered rows -> rows with their neighbours -> shuffled runs -> batches

The rows are those that a prepared corpus gives. Up to the shuffle, each stage works on a thousand
rows at a time, since a call for each sentence would cost more than tokenizing it.
"""

import dataclasses
from typing import Any

import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.datasets import STRINGS_PER_READ, untuned
from skipthought_tf.data.examples import NO_ROW
from skipthought_tf.layers.tokenizer import Tokenizer, with_end_mark
from skipthought_tf.models.transformer.batches import FixedLengthTokenizer
from skipthought_tf.text.vocabulary import PADDING, Vocabulary
from skipthought_tf.text.wordpiece import WordPieces

SHUFFLED_ROWS = 65_536
_PARALLEL_READS = 4

Rows = dict[str, tf.Tensor]
_PLACES = ("document", "position")
# No Python branch here depends on a tensor, and AutoGraph would add seconds to each start.
_as_written = tf.autograph.experimental.do_not_convert


def stream_batches(
    text: tf.data.Dataset, vocabulary: Vocabulary | WordPieces, config: Config
) -> tf.data.Dataset:
    """Return one epoch of fixed-shape batches, in a new order on each pass."""
    rows = _numbered(text, _tokenizer(vocabulary, config.max_length))
    rows = _with_neighbours(rows, config)
    in_runs = config.reads("run_length")
    rows = _shuffled(rows, min(config.run_length, config.batch_size) if in_runs else 1, config.seed)

    @_as_written
    def finish(rows: Rows) -> Rows:
        batch = _filled(rows, config.batch_size)
        return {name: each for name, each in batch.items() if in_runs or name not in _PLACES}

    options = tf.data.Options()
    # Sharded by file, a cluster's workers would run out of batches at different steps.
    options.experimental_distribute.auto_shard_policy = tf.data.experimental.AutoShardPolicy.DATA
    return untuned(rows.batch(config.batch_size).map(finish).prefetch(2)).with_options(options)


def _tokenizer(vocabulary: Vocabulary | WordPieces, length: int) -> Any:
    """Return a tokenizer that gives a prepared corpus's ids, which mark no boilerplate."""
    if isinstance(vocabulary, WordPieces):
        return FixedLengthTokenizer(vocabulary, length)
    rules = dataclasses.replace(vocabulary.rules, boilerplate=())
    plain = Vocabulary(vocabulary.words, rules, vocabulary.language, vocabulary.endings)
    return Tokenizer(plain, sequence_length=length)


def _numbered(text: tf.data.Dataset, tokenizer: Tokenizer) -> tf.data.Dataset:
    """Give each sentence its "ids", its "document" and its "position" in the whole text."""

    @_as_written
    def read(strings: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return tokenizer.call(strings), tf.cast(tf.strings.strip(strings) == "", tf.int64)

    @_as_written
    def number(before: Rows, chunk: tuple[tf.Tensor, tf.Tensor]) -> tuple[Rows, Rows]:
        ids, ends_document = chunk
        has_words = ids[:, 0] != PADDING
        steps = {"document": ends_document, "position": tf.cast(has_words, tf.int64)}
        places = {name: before[name] + tf.cumsum(steps[name], exclusive=True) for name in steps}
        after = {name: before[name] + tf.reduce_sum(steps[name]) for name in steps}
        return after, _where({"ids": ids, **places}, has_words)

    chunks = text.batch(STRINGS_PER_READ).map(read, _PARALLEL_READS, deterministic=True)
    return chunks.scan(dict.fromkeys(_PLACES, tf.constant(0, tf.int64)), number)


def _with_neighbours(chunks: tf.data.Dataset, config: Config) -> tf.data.Dataset:
    """Drop the sentences that have no neighbour and, for a decoder, add "targets" to the rest.

    Each chunk is joined to the last rows of the one before, so the output lags by `context` rows.
    Filler at the end of the text pushes those out.
    """
    context = config.context

    @_as_written
    def pair(last: Rows, chunk: Rows) -> tuple[Rows, Rows]:
        joined = {name: tf.concat([last[name], chunk[name]], 0) for name in chunk}

        def at(offset: int) -> Rows:
            start, end = context + offset, offset - context or None
            return {name: each[start:end] for name, each in joined.items()}

        rows, neighbours = at(0), [at(offset) for offset in config.offsets]
        exists = tf.stack([each["document"] == rows["document"] for each in neighbours], 1)
        if config.decodes:
            targets = tf.stack([with_end_mark(each["ids"]) for each in neighbours], 1)
            rows["targets"] = tf.where(exists[:, :, tf.newaxis], targets, PADDING)
        is_example = tf.reduce_any(exists, 1) & (rows["document"] != NO_ROW)
        return {name: each[-2 * context :] for name, each in joined.items()}, _where(
            rows, is_example
        )

    spec = chunks.element_spec
    chunks = chunks.concatenate(tf.data.Dataset.from_tensors(_filler(spec, context)))
    return chunks.scan(_filler(spec, 2 * context), pair)


def _shuffled(chunks: tf.data.Dataset, run: int, seed: int) -> tf.data.Dataset:
    """Return single rows, shuffled in runs of `run` consecutive ones."""
    if run == 1:
        return chunks.unbatch().shuffle(SHUFFLED_ROWS, seed)
    # Filler of a random length moves the cuts between runs, so no two neighbours are always parted.
    spec = chunks.element_spec
    draws = tf.data.Dataset.random(seed, rerandomize_each_iteration=True).take(1)
    start = draws.map(_as_written(lambda draw: _filler(spec, draw % run)))
    runs = start.concatenate(chunks).unbatch().batch(run)
    runs = runs.shuffle(max(2, SHUFFLED_ROWS // run), seed)
    return runs.map(_as_written(lambda rows: _where(rows, rows["document"] != NO_ROW))).unbatch()


def _filler(like: Rows | dict[str, tf.TensorSpec], count: int | tf.Tensor) -> Rows:
    """Return rows that hold no sentence and belong to no document."""
    return {
        name: tf.fill(
            [count, *each.shape[1:]],
            tf.constant(NO_ROW if name in _PLACES else PADDING, each.dtype),
        )
        for name, each in like.items()
    }


def _filled(rows: Rows, size: int) -> Rows:
    """Return the rows and as much filler as gives them the static size `size`."""
    filler = _filler(rows, size - tf.shape(rows["ids"])[0])
    return {
        name: tf.ensure_shape(tf.concat([each, filler[name]], 0), [size, *each.shape[1:]])
        for name, each in rows.items()
    }


def _where(rows: Rows, kept: tf.Tensor) -> Rows:
    places = tf.where(kept)[:, 0]
    return {name: tf.gather(each, places) for name, each in rows.items()}
