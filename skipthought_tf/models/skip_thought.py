"""The three objectives that decode neighbouring sentences."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.layers.layouts import Words, lay_out
from skipthought_tf.layers.output_softmax import OutputSoftmax
from skipthought_tf.models.decoder import Decoder
from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.objective import LossSum, Objective
from skipthought_tf.text.vocabulary import END, PADDING, UNKNOWN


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

    def __init__(
        self,
        encoder: Encoder,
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
        sizes = (encoder.embedding_dimension, encoder.dimension, decoder_units, decoder_depth)
        self.decoders = [
            Decoder(*sizes, encoder.variant, dtype=self.dtype_policy)
            for _ in range(1 if share_decoder else len(offsets))
        ]
        self.softmax = OutputSoftmax(
            encoder.vocabulary_size, decoder_units, sampled_words, dtype=self.dtype_policy
        )
        self.built = True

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
        if training and self.sampled_words:
            seed = tf.stack([self.seed, tf.cast(self.optimizer.iterations, tf.int32)])
            losses = self.softmax.sampled_losses(states, words, seed)
        else:
            losses = self.softmax.exact_losses(states, words)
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

    def get_config(self) -> dict[str, Any]:
        names = ("share_decoder", "decoder_units", "decoder_depth", "sampled_words", "seed")
        return {
            **super().get_config(),
            **{name: getattr(self, name) for name in names},
            "offsets": list(self.offsets),
        }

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
