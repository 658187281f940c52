"""Run by `test_other_backends.py` in a process whose Keras backend is JAX."""

import keras
import numpy as np

import skipthought_tf as st
from tests.numpy_reference import gru_states, randomise

assert keras.backend.backend() == "jax"
random = np.random.default_rng(0)
words, z = random.normal(size=(2, 5, 3)).astype("float32"), random.normal(size=(2, 6))
mask = np.arange(5) < np.array([[5], [2]])

for variant, layer_norm in (("tang", False), ("kiros", True)):
    plain = st.GRUCell(4, variant, layer_norm)
    conditional = st.ConditionalGRUCell(4, 6, variant, layer_norm)
    inputs = (
        keras.Input((5, 3)),
        keras.Input((4,)),
        keras.Input((6,)),
        keras.Input((5,), dtype="bool"),
    )
    states = keras.layers.RNN(plain, return_sequences=True)(inputs[0])
    pooled = st.AverageMaxPooling()(states, mask=inputs[3])
    decoded = keras.layers.RNN(conditional)(inputs[0], initial_state=list(inputs[1:3]))
    model = keras.Model(inputs, keras.ops.concatenate([pooled, decoded], axis=1))
    randomise(plain), randomise(conditional)

    batch = words, np.zeros((2, 4)), z, mask
    for row, found in enumerate(model.predict_on_batch(batch)):
        h = gru_states(plain, words[row, mask[row]])
        expected = [*h.mean(0), *h.max(0), *gru_states(conditional, words[row], z[row])[-1]]
        np.testing.assert_allclose(found, expected, atol=1e-5)

    model.compile(keras.optimizers.Adam(0.05), "mse")
    losses = model.fit(batch, np.zeros((2, 12)), epochs=30, verbose=0).history["loss"]
    assert losses[-1] < losses[0] / 4, losses
