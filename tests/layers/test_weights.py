import keras

from skipthought_tf.layers.weights import weight_values


def test_no_weight_is_missed_wherever_a_layer_keeps_it():
    layer = keras.layers.Layer()
    layer.by_name, layer._private = {"a": keras.layers.LayerNormalization()}, keras.layers.Dense(2)
    for each in (layer.by_name["a"], layer._private):
        each.build((None, 3))
    assert len(weight_values(layer)) == len(layer.weights) == 4
