"""Tang et al.'s model with a cell and a pooling layer of your own, and a stock Keras optimizer.

python trainers/custom.py TEXT OUT
"""

import sys
from typing import Any

import keras
from keras import ops

import skipthought_tf as st


@keras.saving.register_keras_serializable("custom")
class MinimalGatedCell(keras.layers.Layer):
    """A GRU with one gate: `h' = (1 - f) * h + f * tanh([x, f * h] W)`."""

    def __init__(self, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.state_size = units
        self.gate = keras.layers.Dense(units, "sigmoid")
        self.candidate = keras.layers.Dense(units, "tanh")

    def build(self, input_shape: tuple[Any, ...]) -> None:
        for layer in (self.gate, self.candidate):
            layer.build((None, input_shape[-1] + self.state_size))

    def call(self, word: Any, states: list[Any]) -> tuple[Any, list[Any]]:
        (h,) = states
        f = self.gate(ops.hstack([word, h]))
        h = (1 - f) * h + f * self.candidate(ops.hstack([word, f * h]))
        return h, [h]


@keras.saving.register_keras_serializable("custom")
class AttentionPooling(keras.layers.Layer):
    """A mean of the states, in which each feature weighs the words by scores of its own."""

    def build(self, input_shape: tuple[Any, ...]) -> None:
        self.kernel = self.add_weight((input_shape[-1], input_shape[-1]), name="kernel")

    def call(self, states: Any, mask: Any) -> Any:
        scores = ops.where(mask[:, :, None], states @ self.kernel, -1e9)
        return ops.sum(ops.softmax(scores, axis=1) * states, axis=1)


text, out = sys.argv[1:]
corpus = st.prepare_corpus(text, f"{out}-corpus")
config = st.preset("bi-T-skip", batch_size=64, max_length=20)
vocabulary = st.make_vocabulary(corpus, config)

encoder = st.Encoder(
    len(vocabulary), embedding_dimension=64, cell=MinimalGatedCell(64), pooling=AttentionPooling()
)
model = st.SkipThought(encoder, config.offsets, decoder_units=128, sampled_words=512, clip_norm=10)
model.compile(keras.optimizers.AdamW(0.002))
model.fit(
    st.make_dataset(corpus, vocabulary, config),
    validation_data=st.make_dataset(corpus, vocabulary, config, "validation"),
    epochs=3,
    callbacks=[keras.callbacks.EarlyStopping(restore_best_weights=True)],
    shuffle=False,
)
print(st.export_encoder(encoder, vocabulary, out))
