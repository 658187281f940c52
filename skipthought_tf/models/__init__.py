"""Keras models. Importing this registers them, so that a `.keras` file can name them."""

from skipthought_tf.models import joined_encoder, word_bags  # noqa: F401
from skipthought_tf.models.encoder import Encoder
from skipthought_tf.models.quick_thought import QuickThought
from skipthought_tf.models.skip_thought import SkipThought

__all__ = ["Encoder", "QuickThought", "SkipThought"]
