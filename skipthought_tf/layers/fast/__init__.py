"""Faster ways to compute what the layers define. Nothing here changes a result.

You can understand every model without reading this folder. The models use only the names below,
and tests hold each equal to the plain computation.
"""

from skipthought_tf.layers.fast.layouts import is_built_in, weighted_sums
from skipthought_tf.layers.fast.log_normalisers import log_normalisers, logits, with_rows
from skipthought_tf.layers.fast.recurrence import decode, encode, supports
from skipthought_tf.layers.fast.spare_rows import with_spare_rows
from skipthought_tf.layers.fast.stepwise import columns_for, start_cell, step_cell, step_logits

__all__ = [
    "columns_for",
    "decode",
    "encode",
    "is_built_in",
    "log_normalisers",
    "logits",
    "start_cell",
    "step_cell",
    "step_logits",
    "supports",
    "weighted_sums",
    "with_rows",
    "with_spare_rows",
]
