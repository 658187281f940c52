"""`trainers/reference.py` and the package's fast path are the same model."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.text.vocabulary import END, Vocabulary
from tests.numpy_reference import randomise

SCRIPT = Path(__file__).parents[2] / "trainers" / "reference.py"
# Sentences of unequal length, a target that was clipped, and a row of filler.
BATCH = {
    "ids": tf.constant([[3, 4, 0, 0], [5, 3, 6, 9], [7, 0, 0, 0], [0, 0, 0, 0]]),
    "targets": tf.constant([[[5, 3, 6, 9]], [[7, END, 0, 0]], [[8, 8, 4, END]], [[0, 0, 0, 0]]]),
}


@pytest.mark.parametrize("layout", ["packed", "padded"])
def test_the_loss_every_gradient_and_the_update_equal_the_fast_paths(layout):
    sizes = {"embedding_dimension": 3, "encoder_units": 4, "decoder_units": 5}
    config, vocabulary = st.preset("bi-T-skip", layout=layout, **sizes), Vocabulary("abcdefg")
    fast = randomise(st.build_model(config, vocabulary))
    script = runpy.run_path(str(SCRIPT))
    plain = script["TrimmedSkipThought"](len(vocabulary), *sizes.values())
    plain(BATCH)

    cells = plain.gru.forward_layer.cell, plain.gru.backward_layer.cell, plain.decoder.cell
    twins = (*fast.encoder.stack[0], *fast.decoders[0].cells)
    ours = [plain.embedding.embeddings, *(w for c in cells for w in c.weights)]
    theirs = [fast.encoder.embeddings, *(w for c in twins for w in c.weights)]
    ours += [plain.prediction.bias, plain.prediction.kernel]
    theirs += [fast.softmax.bias, fast.softmax.kernel]
    assert len(ours) == len(plain.trainable_weights) == len(fast.trainable_weights)

    def as_plain(values):
        *others, output_matrix = (np.array(tf.convert_to_tensor(each)) for each in values)
        return [*others, output_matrix.T]

    for weight, value in zip(ours, as_plain(theirs), strict=True):
        weight.assign(value)
    with tf.GradientTape(persistent=True) as tape:
        expected = plain.compute_loss(BATCH, None, plain(BATCH), None)
        loss = fast.loss_sum(BATCH, training=True)
        found = loss.total / loss.examples
    assert float(found) == pytest.approx(float(expected), rel=1e-5)
    for by_hand, by_autodiff in zip(
        as_plain(tape.gradient(found, theirs)), tape.gradient(expected, ours), strict=True
    ):
        assert np.abs(by_hand).max() > 1e-3
        np.testing.assert_allclose(by_hand, tf.convert_to_tensor(by_autodiff), atol=1e-5)

    plain.compile(script["DenseAdam"](config.learning_rate, clipvalue=1.0), run_eagerly=True)
    fast.compile(st.build_optimizer(config), run_eagerly=True)
    fast.prepare()
    for model in (plain, fast):
        model.train_step(BATCH)
    for weight, value in zip(ours, as_plain(theirs), strict=True):
        np.testing.assert_allclose(weight, value, atol=config.learning_rate / 20)
