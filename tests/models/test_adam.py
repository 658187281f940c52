import keras
import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf.models.adam import Adam
from skipthought_tf.models.gradients import sum_duplicate_rows


@pytest.mark.parametrize("lazy", [False, True])
def test_adam_follows_the_equations_with_repeated_rows(lazy):
    random = np.random.default_rng(0)
    expected = random.normal(size=(4, 2))
    table = keras.Variable(expected, dtype="float32")
    optimizer = Adam(0.1, decay_steps=2, lazy=lazy)
    mean, square = np.zeros((4, 2)), np.zeros((4, 2))
    for t, rows in enumerate([[0, 1, 1], [2, 2, 2], [0, 2, 0]], start=1):
        values = random.normal(size=(3, 2)).astype("float32")
        sparse = tf.IndexedSlices(tf.constant(values), tf.constant(rows), tf.constant([4, 2]))
        optimizer.apply_gradients(zip(sum_duplicate_rows([sparse]), [table], strict=True))

        dense = np.zeros((4, 2))
        np.add.at(dense, rows, values)
        live = sorted(set(rows)) if lazy else slice(None)
        mean[live] = 0.9 * mean[live] + 0.1 * dense[live]
        square[live] = 0.999 * square[live] + 0.001 * dense[live] ** 2
        step = mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-12)
        expected[live] -= 0.1 / np.sqrt(1 + (t - 1) / 2) * step[live]
    np.testing.assert_allclose(table.numpy(), expected, atol=1e-4)


def test_the_rate_falls_to_zero_over_the_second_half_before_end_step():
    weight, optimizer = keras.Variable([0.0]), Adam.from_config(Adam(1.0, end_step=8).get_config())
    places = [0.0]
    for _ in range(10):  # A constant gradient makes Adam's step its rate.
        optimizer.apply_gradients([(tf.constant([-1.0]), weight)])
        places.append(weight.numpy()[0])
    np.testing.assert_allclose(np.diff(places), [1] * 5 + [0.75, 0.5, 0.25, 0, 0], atol=1e-4)
