"""Evaluation of anything that has an `encode` method."""

from skipthought_tf.tasks.representations import Encoder as Encoder
