"""The three objectives that decode neighbouring sentences."""

from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.examples import NO_ROW, Batch, Examples
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.layers.decoder import Decoder
from skipthought_tf.models.layers.layouts import Words, lay_out
from skipthought_tf.models.layers.output_softmax import OutputSoftmax
from skipthought_tf.models.layers.spare_rows import with_spare_rows
from skipthought_tf.models.parts.encoder import Encoder
from skipthought_tf.models.parts.part import Cost
from skipthought_tf.text.vocabulary import END, PADDING, UNKNOWN
from skipthought_tf.training.objectives.objective import LossSum, Objective


class Neighbours(Examples):
    """Sentences, each with those at the settings' offsets."""

    def examples_in(self, sizes: np.ndarray) -> np.ndarray:
        # A document's last sentence has no next one.
        return sizes - 1 if self.config.objective == "trimmed" else super().examples_in(sizes)

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        documents, sentences = self.places(step, rows)
        targets = sentences[:, None] + np.array(self.config.offsets)
        first, end = self.bounds[documents, None], self.bounds[documents + 1, None]
        targets[(sentences[:, None] == NO_ROW) | (targets < first) | (targets >= end)] = NO_ROW
        return {"ids": self.pad_or_clip(sentences), "targets": self.pad_or_clip(targets, True)}


@keras.saving.register_keras_serializable("skipthought_tf")
class SkipThought(Objective):
    """Maximises `sum_k sum_t log p(w_t of sentence i + offsets[k] | earlier words, z_i)`.

    | Model         | `offsets` | `share_decoder` |
    | skip-thought  | (-1, 1)   | False           |
    | neighbourhood | (-1, 1)   | True            |
    | trimmed       | (1,)      | True            |

    A batch has "ids" `[batch, time]` and "targets" `[batch, len(offsets), time]`, where a
    missing neighbour is all padding. The reported loss is per target word. All decoders read
    the encoder's embeddings and predict through one output matrix.

    Args:
        encoder: Produces `z`.
        offsets: The positions of the predicted sentences.
        share_decoder: Whether one decoder predicts them all.
        decoder_units: Size of a decoder's state.
        decoder_depth: Its number of layers.
        sampled_words: Size of the training softmax's sample, or 0 for the full softmax.
            Evaluation always uses the full one.
        seed: Of that sample.
    """

    arguments = (
        *("offsets", "share_decoder", "decoder_units"),
        *("decoder_depth", "sampled_words", "seed"),
    )
    examples = Neighbours

    def __init__(
        self,
        encoder: Backbone | Encoder,
        offsets: Sequence[int] = (1,),
        share_decoder: bool = True,
        decoder_units: int = 600,
        decoder_depth: int = 1,
        sampled_words: int = 0,
        seed: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.offsets = tuple(offsets)
        self.share_decoder = share_decoder
        self.decoder_units = decoder_units
        self.decoder_depth = decoder_depth
        self.sampled_words = sampled_words
        self.seed = seed
        encoder = self.encoder
        sizes = (encoder.embedding_dimension, encoder.dimension, decoder_units, decoder_depth)
        self.decoders = [
            Decoder(*sizes, encoder.variant, dtype=self.dtype_policy)
            for _ in range(1 if share_decoder else len(offsets))
        ]
        self.softmax = OutputSoftmax(
            encoder.vocabulary_size, decoder_units, sampled_words, dtype=self.dtype_policy
        )
        self.built = True

    @classmethod
    def from_settings(
        cls, config: Config, backbone: Backbone, lexicon: Lexicon, **kwargs: Any
    ) -> Self:
        model = cls(
            backbone,
            config.offsets,
            share_decoder=config.objective != "skip-thought",
            decoder_units=config.decoder_units,
            decoder_depth=config.decoder_layers,
            sampled_words=config.sampled_words if config.softmax == "sampled" else 0,
            seed=config.seed,
            **kwargs,
        )
        # Otherwise the decoder spends its first few hundred steps on learning word frequencies.
        model.softmax.bias.assign(lexicon.log_unigram())
        return model

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        sampling = ["sampled_words"] if config.softmax == "sampled" else []
        return {"context", "decoder_units", "decoder_layers", "softmax", "gru", *sampling}

    @classmethod
    def cost(cls, config: Config, words: int, dimension: int) -> Cost:
        targets, units, layers = len(config.offsets), config.decoder_units, config.decoder_layers
        copies = targets if config.objective == "skip-thought" else 1
        decoder = 3 * units * (config.embedding_dimension + (2 * layers - 1) * units)
        scored = min(words, config.sampled_words) if config.softmax == "sampled" else words
        return Cost(
            decoders=copies * decoder,
            conditioning=copies * 3 * units * dimension * layers,
            prediction=words * units,
            products=targets * (decoder + scored * units),
            activations=targets * (2 * scored + 40 * units * layers),
        )

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        vectors = self(batch, training=training)
        neighbours = tf.unstack(batch["targets"], len(self.offsets), axis=1)
        if self.share_decoder:
            vectors = tf.tile(vectors, [len(neighbours), 1])
            neighbours = [tf.concat(neighbours, axis=0)]
        decoded = [
            self._teacher_force(decoder, vectors, targets, training)
            for decoder, targets in zip(self.decoders, neighbours, strict=True)
        ]
        states, words = (tf.concat(part, axis=0) for part in zip(*decoded, strict=True))
        # Not inside the softmax, since XLA (always padded) cannot compile the spare rows.
        if training and self.encoder.packed:
            losses = self._word_losses(with_spare_rows(states), with_spare_rows(words), training)
            losses = losses[: tf.size(words)]
        else:
            losses = self._word_losses(states, words, training)
        has_target = tf.reduce_any(batch["targets"] != PADDING, axis=[1, 2])
        return LossSum(
            tf.reduce_sum(losses),
            tf.cast(tf.size(words), tf.float32),
            tf.reduce_sum(tf.cast(has_target, tf.float32)),
        )

    def generate(
        self,
        ids: np.ndarray,
        offset: int = 1,
        max_length: int = 30,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[list[int]]:
        """Decode each sentence's neighbour: greedily, or by sampling at a positive temperature."""
        decoder = self.decoders[0 if self.share_decoder else self.offsets.index(offset)]
        vectors = self.encoder(ids)
        states = [tf.zeros([len(ids), self.decoder_units])] * self.decoder_depth
        random = np.random.default_rng(seed)
        words = [np.full(len(ids), PADDING)]
        while len(words) <= max_length and not np.equal(words, END).any(axis=0).all():
            states = decoder.step(self._embed_previous(words[-1]), vectors, states)
            logits = np.array(self.softmax(states[-1]))
            logits[:, [PADDING, UNKNOWN]] = -np.inf
            # The largest logit after Gumbel noise is a draw from the softmax.
            words.append(np.argmax(logits + temperature * random.gumbel(size=logits.shape), axis=1))
        rows = np.transpose(words)[:, 1:].tolist()
        return [row[: row.index(END)] if END in row else row for row in rows]

    def _word_losses(self, states: tf.Tensor, words: tf.Tensor, training: bool) -> tf.Tensor:
        if training and self.sampled_words:
            seed = tf.stack([self.seed, tf.cast(self.optimizer.iterations, tf.int32)])
            return self.softmax.sampled_losses(states, words, seed)
        return self.softmax.exact_losses(states, words)

    def _teacher_force(
        self, decoder: Decoder, vectors: tf.Tensor, targets: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each real target word, and the decoder's state just before it."""
        layout = lay_out(targets, self.encoder.packed)
        previous = tf.pad(targets[:, :-1], [[0, 0], [1, 0]])
        distinct, rows = layout.distinct(layout.arrange(previous))
        words = Words(self._embed_previous(distinct), rows)
        states = decoder.read(layout, words, vectors, training)
        return layout.unpadded(states), layout.unpadded(layout.arrange(targets))

    def _embed_previous(self, ids: tf.Tensor) -> tf.Tensor:
        """Before the first word there is none, and the decoder reads zeros."""
        embedded = self.encoder.embed(ids)
        return embedded * tf.cast(ids != PADDING, embedded.dtype)[..., tf.newaxis]
