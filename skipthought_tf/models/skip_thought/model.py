"""The three objectives that decode neighbouring sentences."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.data.examples import NO_ROW, Batch, Examples
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers.cells import ConditionalGRUCell, uniform_initializer
from skipthought_tf.layers.fast.layouts import Words, lay_out
from skipthought_tf.layers.output_softmax import OutputSoftmax
from skipthought_tf.layers.own_layers import cells_like, output_size
from skipthought_tf.layers.spare_rows import with_spare_rows
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.objective import LossSum, Objective
from skipthought_tf.models.part import Cost
from skipthought_tf.models.quick_thought.model import neighbour_loss
from skipthought_tf.models.skip_thought.decoder import Decoder
from skipthought_tf.models.skip_thought.recall import recall_loss
from skipthought_tf.text.vocabulary import END, PADDING, UNKNOWN


class Neighbours(Examples):
    """Sentences, each with those at the settings' offsets."""

    def examples_in(self, sizes: np.ndarray) -> np.ndarray:
        # A document's last sentence has no next one.
        return sizes - 1 if self.config.objective == "trimmed" else super().examples_in(sizes)

    def run_length(self) -> int:
        config = self.config
        return min(config.run_length, config.batch_size) if config.contrast_weight else 1

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        documents, sentences = self.places(step, rows)
        targets = sentences[:, None] + np.array(self.config.offsets)
        first, end = self.bounds[documents, None], self.bounds[documents + 1, None]
        targets[(sentences[:, None] == NO_ROW) | (targets < first) | (targets >= end)] = NO_ROW
        batch = {"ids": self.pad_or_clip(sentences), "targets": self.pad_or_clip(targets, True)}
        places = {"document": documents, "position": sentences}
        return batch | places if self.config.contrast_weight else batch


@keras.saving.register_keras_serializable("skipthought_tf")
class SkipThought(Objective):
    """Maximises `sum_k sum_t log p(w_t of sentence i + offsets[k] | earlier words, z_i)`.

    | Model         | `offsets` | `share_decoder` |
    |---------------|-----------|-----------------|
    | skip-thought  | (-1, 1)   | False           |
    | neighbourhood | (-1, 1)   | True            |
    | trimmed       | (1,)      | True            |

    A batch has "ids" `[batch, time]` and "targets" `[batch, len(offsets), time]`, where a
    missing neighbour is all padding. The reported loss is per target word. All decoders read
    the encoder's embeddings and predict through one output matrix.

    Args:
        encoder: Any model from ids `[batch, time]` to `z`, or a `Backbone`.
        offsets: The positions of the predicted sentences.
        share_decoder: Whether one decoder predicts them all.
        decoder_units: Size of a decoder's state: 600, or else the `decoder_cell`'s.
        decoder_depth: Its number of layers.
        sampled_words: Size of the training softmax's sample, or 0 for the full softmax.
            Evaluation always uses the full one.
        seed: Of that sample.
        decoder_cell: A conditional cell in the place of `ConditionalGRUCell`: any Keras RNN cell
            whose last state starts as `z`. Further layers and decoders get copies.
        vocabulary_size: Only for an encoder that looks its words up in no table. The decoders
            then have a table of their own.
        contrast_weight: If not 0, training adds so many times the loss of `QuickThought` on `z`,
            and a batch needs its keys too. The reported loss stays the decoder's.
        temperature: Of that loss.
        recall_weight: If not 0, training also adds so many times the loss of a linear map that
            picks the sentence's own words, by their embeddings, out of the batch's.
        **kwargs: `clip_value` bounds each entry of the gradient, and `clip_norm` its norm.

    Example:
        >>> encoder = st.Encoder(len(vocabulary), embedding_dimension=8, units=8)
        >>> model = st.SkipThought(encoder, config.offsets, decoder_units=16, clip_value=1.0)
        >>> model.compile("adam")
        >>> history = model.fit(batches.take(2), shuffle=False, verbose=0)
    """

    arguments = (
        *("offsets", "share_decoder", "decoder_units"),
        *("decoder_depth", "sampled_words", "seed", "vocabulary_size"),
        *("contrast_weight", "temperature", "recall_weight"),
    )
    examples = Neighbours

    def __init__(
        self,
        encoder: keras.Layer,
        offsets: Sequence[int] = (1,),
        share_decoder: bool = True,
        decoder_units: int | None = None,
        decoder_depth: int = 1,
        sampled_words: int = 0,
        seed: int = 0,
        decoder_cell: keras.Layer | None = None,
        vocabulary_size: int | None = None,
        contrast_weight: float = 0.0,
        temperature: float = 0.1,
        recall_weight: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(encoder, **kwargs)
        self.offsets = tuple(offsets)
        self.share_decoder = share_decoder
        self.decoder_depth = decoder_depth
        self.sampled_words = sampled_words
        self.seed = seed
        self.vocabulary_size = vocabulary_size
        self.contrast_weight = contrast_weight
        self.temperature = temperature
        self.recall_weight = recall_weight
        self._was_given_cell = decoder_cell is not None
        self._settle_word_table()
        words, width = self._word_table().shape
        self.decoder_units, cells = self._cells(decoder_cell, decoder_units)
        self.decoders = [
            Decoder(list(itertools.islice(cells, decoder_depth)), width, dtype=self.dtype_policy)
            for _ in range(1 if share_decoder else len(offsets))
        ]
        if decoder_cell:
            vectors = self._part()(tf.constant([[UNKNOWN]]))
            for decoder in self.decoders:  # A layer inside a cell is built when it is first called.
                decoder.step(tf.zeros([1, width]), decoder.start(vectors))
        self.softmax = OutputSoftmax(
            words, self.decoder_units, sampled_words, dtype=self.dtype_policy
        )
        if recall_weight:
            shape = (self._part().vector_size(), width)
            self.recall_kernel = self.add_weight(shape, "zeros", autocast=False, name="recall")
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
            contrast_weight=config.contrast_weight,
            temperature=config.temperature,
            recall_weight=config.recall_weight,
            **kwargs,
        )
        # Otherwise the decoder spends its first few hundred steps on learning word frequencies.
        model.softmax.bias.assign(lexicon.log_unigram())
        if config.output_start == "embeddings":
            model.softmax.start_from(model._word_table().numpy())
        for cell in itertools.chain(*(decoder.cells for decoder in model.decoders)):
            for kernel in (cell.gate_condition_kernel, cell.candidate_condition_kernel):
                kernel.assign(config.condition_scale * kernel)
        return model

    @classmethod
    def settings(cls, config: Config) -> set[str]:
        sampling = ["sampled_words"] if config.softmax == "sampled" else []
        contrast = ["temperature", "run_length"] if config.contrast_weight else []
        return {
            *("context", "decoder_units", "decoder_layers", "gru", "layer_norm"),
            *("condition_scale", "output_start"),
            *("softmax", *sampling, "contrast_weight", *contrast, "recall_weight"),
        }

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
        unreported = self._side_losses(vectors, batch) if training else 0.0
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
        if training and self._packs():
            losses = self._word_losses(with_spare_rows(states), with_spare_rows(words), training)
            losses = losses[: tf.size(words)]
        else:
            losses = self._word_losses(states, words, training)
        has_target = tf.reduce_any(batch["targets"] != PADDING, axis=[1, 2])
        return LossSum(
            tf.reduce_sum(losses),
            tf.cast(tf.size(words), tf.float32),
            tf.reduce_sum(tf.cast(has_target, tf.float32)),
            unreported,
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
        states = decoder.start(self._part()(ids))
        random = np.random.default_rng(seed)
        words = [np.full(len(ids), PADDING)]
        while len(words) <= max_length and not np.equal(words, END).any(axis=0).all():
            output, states = decoder.step(self._embed_previous(words[-1]), states)
            logits = np.array(self.softmax(output))
            logits[:, [PADDING, UNKNOWN]] = -np.inf
            # The largest logit after Gumbel noise is a draw from the softmax.
            words.append(np.argmax(logits + temperature * random.gumbel(size=logits.shape), axis=1))
        rows = np.transpose(words)[:, 1:].tolist()
        return [row[: row.index(END)] if END in row else row for row in rows]

    def get_config(self) -> dict[str, Any]:
        cell = self.decoders[0].cells[0] if self._was_given_cell else None
        return {**super().get_config(), "decoder_cell": keras.saving.serialize_keras_object(cell)}

    def _side_losses(self, vectors: tf.Tensor, batch: dict[str, tf.Tensor]) -> tf.Tensor | float:
        total = 0.0
        if self.contrast_weight:
            contrast = neighbour_loss(vectors, batch, 1, self.temperature)
            total += self.contrast_weight * contrast.total
        if self.recall_weight:
            weights = self.recall_kernel.value, self._word_table().value
            total += self.recall_weight * recall_loss(vectors, batch["ids"], *weights)
        return total

    def _settle_word_table(self) -> None:
        shared = self._part().word_table()
        if shared is None and not self.vocabulary_size:
            raise SkipThoughtError(
                "The encoder looks its words up in no table, so the decoder cannot tell how many "
                "there are. Pass vocabulary_size=len(vocabulary)."
            )
        if shared is None:
            shape = (self.vocabulary_size, Config.embedding_dimension)
            self.embeddings = self.add_weight(
                shape, uniform_initializer(), autocast=False, name="embeddings"
            )
        elif (self.vocabulary_size or 0) > shared.shape[0]:
            raise SkipThoughtError(
                f"vocabulary_size={self.vocabulary_size}, but the encoder's word table has only "
                f"{shared.shape[0]} rows."
            )

    def _word_table(self) -> keras.Variable:
        shared = self._part().word_table()
        return self.embeddings if shared is None else shared

    def _cells(self, cell: keras.Layer | None, units: int | None) -> tuple[int, Iterator[Any]]:
        """The decoders' size, and a supply of cells for them."""
        part = self._part()
        dimension = part.vector_size()
        if cell is None:
            units = Config.decoder_units if units is None else units
            kind = getattr(part, "variant", "tang"), getattr(part, "layer_norm", False)
            return units, iter(
                lambda: ConditionalGRUCell(units, dimension, *kind, dtype=self.dtype_policy), None
            )
        size, states = output_size(cell), tf.nest.flatten(cell.state_size)
        if units not in (None, size):
            raise SkipThoughtError(f"decoder_units={units}, but the cell has {size}: leave it out.")
        if states[-1] != dimension:
            raise SkipThoughtError(
                f"A decoder's cell takes the sentence vector as its last state, which must have "
                f"size {dimension}. {type(cell).__name__} has states of sizes {states}."
            )
        return size, cells_like(cell)

    def _packs(self) -> bool:
        return self._part().packed and not self.jit_compile

    def _word_losses(self, states: tf.Tensor, words: tf.Tensor, training: bool) -> tf.Tensor:
        if training and self.sampled_words:
            seed = tf.stack([self.seed, tf.cast(self.optimizer.iterations, tf.int32)])
            return self.softmax.sampled_losses(states, words, seed)
        return self.softmax.exact_losses(states, words)

    def _teacher_force(
        self, decoder: Decoder, vectors: tf.Tensor, targets: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Each real target word, and the decoder's state just before it."""
        layout = lay_out(targets, self._packs(), decoder.cells)
        previous = tf.pad(targets[:, :-1], [[0, 0], [1, 0]])
        distinct, rows = layout.distinct(layout.arrange(previous))
        words = Words(self._embed_previous(distinct), rows)
        states = decoder.read(layout, words, vectors, training)
        states = tf.cast(layout.unpadded(states), self.compute_dtype)
        return states, layout.unpadded(layout.arrange(targets))

    def _embed_previous(self, ids: tf.Tensor) -> tf.Tensor:
        """Before the first word there is none, and the decoder reads zeros."""
        embedded = tf.cast(tf.gather(self._word_table().value, ids), self.compute_dtype)
        return embedded * tf.cast(ids != PADDING, embedded.dtype)[..., tf.newaxis]
