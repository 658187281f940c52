"""Keras layers. Importing this registers them, so that a `.keras` file can name them."""

from skipthought_tf.models.layers.average_max_pooling import AverageMaxPooling
from skipthought_tf.models.layers.conditional_gru_cell import ConditionalGRUCell
from skipthought_tf.models.layers.gru_cell import GRUCell

__all__ = ["AverageMaxPooling", "ConditionalGRUCell", "GRUCell"]
