"""Tang et al.'s bi-T-skip in plain Keras, written to be read beside the paper.

`st.SkipThought` computes the same loss and gradients, faster and on any number of replicas.
This page starts from random embeddings. `trimmed.py` adds word2vec and vocabulary expansion.

python trainers/reference.py TEXT OUT
"""

import sys
import warnings
from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

import skipthought_tf as st

# Keras's recurrent layers use a mask but do not hand it on, so each layer is given it below.
warnings.filterwarnings("ignore", ".*does not support masking")


class TrimmedSkipThought(keras.Model):
    """Encodes a sentence as a vector `z`, and predicts the words of the next sentence from it."""

    def __init__(self, words: int, width: int, units: int, decoder_units: int) -> None:
        super().__init__()
        self.embedding = layers.Embedding(words, width, keras.initializers.RandomUniform(-0.1, 0.1))
        self.gru = layers.Bidirectional(layers.RNN(st.GRUCell(units), return_sequences=True))

        ids = keras.Input((None,), dtype="int32")
        mask = ops.not_equal(ids, 0)
        states = self.gru(self.embedding(ids), mask=mask)  # Table 1, left.
        z = st.AverageMaxPooling()(states, mask=mask)  # Section 2.3.
        self.encoder = keras.Model(ids, z)

        cell = st.ConditionalGRUCell(decoder_units, condition_size=z.shape[1])
        self.decoder = layers.RNN(cell, return_sequences=True)
        self.prediction = layers.Dense(words)

    def call(self, batch: dict[str, Any]) -> Any:
        # "ids" is [batch, time] and "targets" is [batch, neighbour, time]. 0 is padding.
        z = self.encoder(batch["ids"])
        # The decoder reads the words before the one that it predicts, and zeros at first.
        x = ops.pad(self.embedding(batch["targets"][:, 0, :-1]), [(0, 0), (1, 0), (0, 0)])
        h = ops.zeros((ops.shape(z)[0], self.decoder.cell.units))
        return self.prediction(self.decoder(x, initial_state=[h, z]))  # Table 1, right.

    def compute_loss(self, x: dict[str, Any], y: None, y_pred: Any, sample_weight: None) -> Any:
        words = x["targets"][:, 0]
        is_word = ops.cast(words != 0, "float32")
        # Equation (1): the log-likelihood of each word of the next sentence.
        log_p = -ops.sparse_categorical_crossentropy(words, y_pred, from_logits=True)
        # Equation (2): their sum, here as a loss per sentence.
        return -ops.sum(log_p * is_word) / ops.maximum(ops.sum(is_word[:, 0]), 1)


class DenseAdam(keras.optimizers.Adam):
    """Sums a repeated word's gradients first, where Keras would clip and square each one apart."""

    def apply(self, grads: list[Any], trainable_variables: Any = None) -> None:
        super().apply([tf.convert_to_tensor(each) for each in grads], trainable_variables)


if __name__ == "__main__":
    text, out = sys.argv[1:]
    corpus = st.prepare_corpus(text, f"{out}-corpus")
    config = st.preset("bi-T-skip")
    assert config.offsets == (1,), "This model predicts only the next sentence."
    vocabulary = st.make_vocabulary(corpus, config)

    sizes = config.embedding_dimension, config.encoder_units, config.decoder_units
    model = TrimmedSkipThought(len(vocabulary), *sizes)
    model.compile(DenseAdam(config.learning_rate, clipvalue=config.clip_value))
    model.fit(st.make_dataset(corpus, vocabulary, config), shuffle=False)
    print(st.export_encoder(model.encoder, vocabulary, out))
