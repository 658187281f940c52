"""Layers and models as a user would write them."""

import keras
import tensorflow as tf

import skipthought_tf as st

registered = keras.saving.register_keras_serializable("tests")


@registered
class Attention(keras.layers.Layer):
    """It would give NaN for a row with no steps, and its layer inside is built late."""

    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.score = keras.layers.Dense(1)

    def build(self, input_shape):
        self.score.build(input_shape)

    def call(self, states, mask):
        weights = tf.exp(self.score(states)) * tf.cast(mask, states.dtype)[:, :, None]
        return tf.reduce_sum(weights * states, 1) / tf.reduce_sum(weights, 1)


@registered
class MaxOnly(st.AverageMaxPooling):
    def call(self, states, mask=None):
        return tf.split(super().call(states, mask), 2, axis=1)[1]


@registered
class Halving(st.GRUCell):
    def call(self, inputs, states):
        output, states = super().call(inputs, states)
        return output / 2, states


@registered
class ConditionalTanh(keras.layers.Layer):
    def __init__(self, units, condition_size, **kwargs):
        super().__init__(**kwargs)
        self.state_size = [units, condition_size]
        self.mix = keras.layers.Dense(units, "tanh")

    def build(self, input_shape):
        self.mix.build((None, input_shape[-1] + sum(self.state_size)))

    def call(self, inputs, states):
        state = self.mix(tf.concat([inputs, *states], 1))
        return state, [state, states[1]]


@registered
class AttentiveEncoder(st.Encoder):
    def __init__(self, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.pooling = Attention()

    def call(self, ids, training=False):
        return tf.tanh(super().call(ids, training))[:, 1:]


def functional(words, length=None, masked=True):
    ids = keras.Input((length,), dtype="int32")
    mask = keras.ops.not_equal(ids, 0) if masked else None
    embedded = keras.layers.Dropout(0.1)(keras.layers.Embedding(words, 4)(ids))
    states = keras.layers.RNN(st.GRUCell(3), return_sequences=True)(embedded, mask=mask)
    return keras.Model(ids, st.AverageMaxPooling()(states, mask=mask))


@registered
class Positional(keras.Model):
    """Its table of 64 positions is larger than that of its words, and comes first."""

    def __init__(self, words, **kwargs):
        super().__init__(**kwargs)
        self.places, self.words = keras.layers.Embedding(64, 4), keras.layers.Embedding(words, 4)
        self.pooling = st.AverageMaxPooling()

    def call(self, ids):
        places = self.places(tf.range(tf.shape(ids)[1]))
        return self.pooling(tf.tanh(places + self.words(ids)), mask=ids != 0)
