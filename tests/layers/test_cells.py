import keras
import numpy as np
import pytest

from skipthought_tf import AverageMaxPooling, ConditionalGRUCell, GRUCell
from tests.numpy_reference import gru_states, randomise

RANDOM = np.random.default_rng(0)
WORDS = RANDOM.normal(size=(2, 5, 3)).astype("float32")
CONDITION = RANDOM.normal(size=(2, 6)).astype("float32")


def built(cell):
    cell.build((None, 3))
    return randomise(cell)


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("variant", ["tang", "kiros"])
def test_gru_cell_follows_the_equations(variant, layer_norm):
    cell = built(GRUCell(4, variant, layer_norm))
    states = keras.layers.RNN(cell, return_sequences=True)(WORDS)
    np.testing.assert_allclose(states, [gru_states(cell, row) for row in WORDS], atol=1e-5)


@pytest.mark.parametrize("layer_norm", [False, True])
@pytest.mark.parametrize("variant", ["tang", "kiros"])
def test_conditional_cell_follows_the_equations(variant, layer_norm):
    cell = built(ConditionalGRUCell(4, 6, variant, layer_norm))
    start = [keras.ops.zeros((2, 4)), keras.ops.convert_to_tensor(CONDITION)]
    states = keras.layers.RNN(cell, return_sequences=True)(WORDS, initial_state=start)
    expected = [gru_states(cell, row, z) for row, z in zip(WORDS, CONDITION, strict=True)]
    np.testing.assert_allclose(states, expected, atol=1e-5)


def test_initialisation_is_orthogonal_for_each_gate_and_uniform_elsewhere():
    cell = GRUCell(16)
    cell.build((None, 32))
    update, reset = np.split(cell.gate_recurrent_kernel.numpy(), 2, axis=1)
    for matrix in (update, reset, cell.candidate_recurrent_kernel.numpy()):
        np.testing.assert_allclose(matrix @ matrix.T, np.eye(16), atol=1e-5)
    assert not np.allclose(update, reset)
    assert 0.09 < np.abs(cell.gate_kernel.numpy()).max() <= 0.1


def test_pooling_ignores_padding_and_keeps_negative_maxima():
    states = np.array([[[-1.0], [-3.0], [9.0]], [[np.nan], [5.0], [5.0]]], "float32")
    mask = np.array([[True, True, False], [False, False, False]])
    np.testing.assert_array_equal(AverageMaxPooling()(states, mask=mask), [[-2, -1], [0, 0]])


def test_layers_survive_a_keras_file(tmp_path):
    words, z = keras.Input((5, 3)), keras.Input((6,))
    h, mask = keras.Input((4,)), keras.Input((5,), dtype="bool")
    rnn = keras.layers.RNN(ConditionalGRUCell(4, 6, "kiros"), return_sequences=True)
    pooled = AverageMaxPooling()(rnn(words, initial_state=[h, z]), mask=mask)
    model = keras.Model([words, h, z, mask], pooled)
    inputs = [WORDS, np.zeros((2, 4)), CONDITION, np.arange(5) < np.array([[5], [2]])]
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_array_equal(loaded(inputs), model(inputs))
    short = gru_states(rnn.cell, WORDS[1, :2], CONDITION[1])
    np.testing.assert_allclose(loaded(inputs)[1], [*short.mean(0), *short.max(0)], atol=1e-5)


def test_an_unknown_variant_is_named():
    with pytest.raises(ValueError, match="variant='lstm'"):
        GRUCell(4, "lstm")
