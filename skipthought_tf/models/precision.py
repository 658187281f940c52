"""The type in which a model trains on this machine."""

import os

import tensorflow as tf
from numpy._core._multiarray_umath import __cpu_features__

from skipthought_tf.config import Config


def dtype_policy(config: Config) -> str:
    """Keras's name for `config.precision`. "auto" is bfloat16 where that was measured to gain."""
    if config.precision != "auto":
        return config.precision
    # Without oneDNN, or without the instructions, bfloat16 is slower than float32.
    gains = __cpu_features__["AVX512BF16"] and os.environ.get("TF_ENABLE_ONEDNN_OPTS") != "0"
    return "mixed_bfloat16" if gains and not tf.config.list_logical_devices("GPU") else "float32"
