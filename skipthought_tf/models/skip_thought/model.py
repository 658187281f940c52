"""The forward pass and the loss of the skip-thought, neighbourhood and trimmed models."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.layers import fast
from skipthought_tf.layers.cells import ConditionalGRUCell, uniform_initializer
from skipthought_tf.layers.output_softmax import OutputSoftmax
from skipthought_tf.layers.own_layers import cells_like, output_size
from skipthought_tf.layers.sequences import known_ids
from skipthought_tf.models.batch_form import BatchForm
from skipthought_tf.models.objective import LossSum, Objective
from skipthought_tf.models.own_encoder import OwnEncoder
from skipthought_tf.models.quick_thought.model import neighbour_loss
from skipthought_tf.models.skip_thought import decoding
from skipthought_tf.models.skip_thought.compiled import CompiledDecoding
from skipthought_tf.models.skip_thought.decoder import Decoder, States
from skipthought_tf.models.skip_thought.recall import recall_loss
from skipthought_tf.text.vocabulary import PADDING, UNKNOWN

_DECODER_UNITS, _EMBEDDING_DIMENSION = 600, 300  # Those of Tang et al.


@keras.saving.register_keras_serializable("skipthought_tf")
class SkipThought(Objective):
    """Learns sentence vectors by predicting the words of neighbouring sentences from them.

    With `z_i` the vector of sentence i, and `w_j^t` word t of sentence j, Tang et al. (2017) have

        l_ij^t = log p(w_j^t | w_j^<t, z_i)                       (1)
        maximise sum_i sum_t l_ij^t, for j = i + 1                (2)

    The other two models also sum over j = i - 1:

    | Model         | `offsets` | `share_decoder` |
    |---------------|-----------|-----------------|
    | skip-thought  | (-1, 1)   | False           |
    | neighbourhood | (-1, 1)   | True            |
    | trimmed       | (1,)      | True            |

    A batch has "ids" `[batch, time]` and "targets" `[batch, len(offsets), time]`, where a
    missing neighbour is all padding. The reported loss is per target word. All decoders read
    the encoder's embeddings and predict through one output matrix. Around a `Backbone`, a batch
    may also be pairs of strings: (sentences, next sentences).

    Args:
        encoder: Any model from ids `[batch, time]` to `z`, or a `Backbone`.
        offsets: The positions of the predicted sentences.
        share_decoder: Whether one decoder predicts them all.
        decoder_units: The size of a decoder's state: 600, or else the `decoder_cell`'s.
        decoder_depth: The number of a decoder's layers.
        sampled_words: The size of the training softmax's sample, or 0 for the full softmax.
            Evaluation always uses the full one.
        seed: The seed of that sample.
        decoder_cell: A conditional cell in the place of `ConditionalGRUCell`: any Keras RNN cell
            whose last state starts as `z`. Further layers and decoders get copies.
        vocabulary_size: Only for an encoder that looks its words up in no table. The decoders
            then have a table of their own.
        contrast_weight: If not 0, training adds so many times the loss of `QuickThought` on `z`,
            and a batch needs "document" and "position" too. The reported loss stays the decoder's.
        temperature: The temperature of that loss.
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
        self.has_own_cell = decoder_cell is not None
        self._decoding: CompiledDecoding | None = None

        self._find_or_add_word_table()
        words, width = self.word_table().shape
        self.decoder_units, cells = self._decoder_cells(decoder_cell, decoder_units)
        self.decoders = [
            Decoder(list(itertools.islice(cells, decoder_depth)), width, dtype=self.dtype_policy)
            for _ in range(1 if share_decoder else len(offsets))
        ]
        if decoder_cell:
            z = self._part()(tf.constant([[UNKNOWN]]))
            for decoder in self.decoders:  # A layer inside a cell is built when it is first called.
                decoder.step(tf.zeros([1, width]), decoder.start(z))
        self.softmax = OutputSoftmax(
            words, self.decoder_units, sampled_words, dtype=self.dtype_policy
        )
        if recall_weight:
            shape = (self._part().vector_size(), width)
            self.recall_kernel = self.add_weight(shape, "zeros", autocast=False, name="recall")

    def loss_sum(self, batch: dict[str, tf.Tensor], training: bool) -> LossSum:
        # Embeddings, encoder and connection (sections 2.1 and 2.3).
        z = self(batch, training=training)
        # The decoder's state before each word of the neighbouring sentences (section 2.1).
        targets = known_ids(batch["targets"], self.softmax.vocabulary_size)
        states, words = self._decode(z, targets, training)
        # Equation (1) is the negative of each word's loss, and equation (2) of their sum.
        total = tf.reduce_sum(self._word_losses(states, words, training))

        has_target = tf.reduce_any(targets != PADDING, axis=[1, 2])
        return LossSum(
            total,
            predictions=tf.cast(tf.size(words), tf.float32),
            examples=tf.reduce_sum(tf.cast(has_target, tf.float32)),
            unreported=self._auxiliary_losses(z, batch) if training else 0.0,
        )

    def batch_form(self, training: bool) -> BatchForm:
        return BatchForm(self.offsets, has_places=training and bool(self.contrast_weight))

    def _decode(
        self, z: tf.Tensor, targets: tf.Tensor, training: bool
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Return the state before each real word of all the neighbours, and those words."""
        neighbours = tf.unstack(targets, len(self.offsets), axis=1)
        if self.share_decoder:  # It reads all the neighbours as one larger batch.
            z, neighbours = tf.tile(z, [len(neighbours), 1]), [tf.concat(neighbours, axis=0)]
        decoded = [
            decoder.teacher_force(z, sentences, self._embed_previous, self._packs(), training)
            for decoder, sentences in zip(self.decoders, neighbours, strict=True)
        ]
        states, words = (tf.concat(each, axis=0) for each in zip(*decoded, strict=True))
        return tf.cast(states, self.compute_dtype), words

    def _embed_previous(self, ids: tf.Tensor) -> tf.Tensor:
        """Return the embeddings of the words just read. Before the first word, that is zeros."""
        embedded = tf.cast(tf.gather(self.word_table().value, ids), self.compute_dtype)
        return embedded * tf.cast(ids != PADDING, embedded.dtype)[..., tf.newaxis]

    def _word_losses(self, states: tf.Tensor, words: tf.Tensor, training: bool) -> tf.Tensor:
        """Return `-log p(w^t | w^<t, z)` for each word."""
        count = tf.size(words)
        if training and self._packs():  # XLA, which is always padded, cannot compile this.
            states, words = fast.with_spare_rows(states), fast.with_spare_rows(words)
        if training and self.sampled_words:
            seed = tf.stack([self.seed, self._sample_number()])
            losses = self.softmax.sampled_losses(states, words, seed)
        else:
            losses = self.softmax.exact_losses(states, words)
        return losses[:count] if training and self._packs() else losses

    def _sample_number(self) -> tf.Tensor:
        """Return the step, so that a resumed run draws the same words, or else a random number."""
        if self.compiled:
            return tf.cast(self.optimizer.iterations, tf.int32)
        return tf.random.uniform([], maxval=tf.int32.max, dtype=tf.int32)

    def _auxiliary_losses(self, z: tf.Tensor, batch: dict[str, tf.Tensor]) -> tf.Tensor | float:
        """Return the losses of the fast recipe. Neither paper has them, so they default to 0."""
        total = 0.0
        if self.contrast_weight:
            total += self.contrast_weight * neighbour_loss(z, batch, 1, self.temperature).total
        if self.recall_weight:
            ids = known_ids(batch["ids"], self.softmax.vocabulary_size)
            weights = self.recall_kernel.value, self.word_table().value
            total += self.recall_weight * recall_loss(z, ids, *weights)
        return total

    # Decoding one word at a time

    def start_decoding(self, z: tf.Tensor, offset: int = 1) -> States:
        """Return the decoder's states before the first word of the sentence at `offset`."""
        return self._decoder_for(offset).start(z)

    def decode_step(
        self, previous: tf.Tensor, states: States, offset: int = 1
    ) -> tuple[tf.Tensor, States]:
        """Read one word, and return equation (1) for every possible next word, and the new states.

        Args:
            previous: The ids `[batch]` of the words just chosen. It is 0 before the first word.
            states: From `start_decoding` or the last step. Each has the batch as its first axis,
                so a beam search can reorder them with `tf.gather`.
            offset: The position of the sentence that is being decoded.

        Returns:
            Log-probabilities `[batch, vocabulary_size]`, and the states.
        """
        output, states = self.read_word(previous, states, offset)
        return tf.nn.log_softmax(self.softmax(output)), states

    def read_word(self, ids: tf.Tensor, states: States, offset: int) -> tuple[tf.Tensor, States]:
        """Return the decoder's output and its states after one more word."""
        x = self._embed_previous(known_ids(ids, self.softmax.vocabulary_size))
        return self._decoder_for(offset).step(x, states)

    def compiled_decoding(self) -> CompiledDecoding:
        """Return the functions that `generate` calls, which are kept until a layer is replaced."""
        if self._decoding is None or not self._decoding.is_current():
            self._decoding = CompiledDecoding(self)
        return self._decoding

    def generate(
        self,
        ids: np.ndarray,
        offset: int = 1,
        max_length: int = 30,
        temperature: float = 0.0,
        seed: int = 0,
    ) -> list[list[int]]:
        """Return the ids of each sentence's neighbour, decoded greedily or at a `temperature`."""
        compiled = self.compiled_decoding()
        states = self.start_decoding(compiled.encode(tf.cast(ids, tf.int32)), offset)
        step = compiled.step(offset, len(ids))
        return decoding.sample(step, states, max_length, temperature, seed=seed)

    def _decoder_for(self, offset: int) -> Decoder:
        return self.decoders[0 if self.share_decoder else self.offsets.index(offset)]

    # Making and describing the layers

    def word_table(self) -> keras.Variable:
        """Return the embeddings that the decoders read: the encoder's, if it has any."""
        shared = self._part().word_table()
        return self.embeddings if shared is None else shared

    def get_config(self) -> dict[str, Any]:
        cell = self.decoders[0].cells[0] if self.has_own_cell else None
        return {**super().get_config(), "decoder_cell": keras.saving.serialize_keras_object(cell)}

    def _find_or_add_word_table(self) -> None:
        part = self._part()
        if (shared := part.word_table()) is not None:
            if (self.vocabulary_size or 0) > shared.shape[0]:
                raise SkipThoughtError(
                    f"vocabulary_size={self.vocabulary_size}, but the encoder's word table has "
                    f"only {shared.shape[0]} rows."
                )
            return
        if not self.vocabulary_size:
            raise SkipThoughtError(
                "The encoder looks its words up in no table, so the decoder cannot tell how many "
                "there are. Pass vocabulary_size=len(vocabulary)."
            )
        if isinstance(part, OwnEncoder):
            part.vocabulary_size = self.vocabulary_size
        shape = (self.vocabulary_size, _EMBEDDING_DIMENSION)
        self.embeddings = self.add_weight(
            shape, uniform_initializer(), autocast=False, name="embeddings"
        )

    def _decoder_cells(
        self, cell: keras.Layer | None, units: int | None
    ) -> tuple[int, Iterator[Any]]:
        """Return the decoders' size, and an endless supply of cells for them."""
        part = self._part()
        dimension = part.vector_size()
        if cell is None:
            size = _DECODER_UNITS if units is None else units
            kind = getattr(part, "variant", "tang"), getattr(part, "layer_norm", False)
            return size, iter(
                lambda: ConditionalGRUCell(size, dimension, *kind, dtype=self.dtype_policy), None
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
