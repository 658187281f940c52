"""Tiny models with random weights, and batches for them."""

import numpy as np

from skipthought_tf import build_model, preset
from skipthought_tf.text.vocabulary import END, Vocabulary
from tests.numpy_reference import randomise
from tests.support import TINY

VOCABULARY = Vocabulary("abcdefg")
IDS = np.array([[3, 4, 0], [5, 3, 6], [7, 0, 0], [0, 0, 0]], "int32")
TARGETS = np.array(
    [
        [[0, 0, 0], [5, 3, 6]],
        [[3, 4, END], [7, END, 0]],
        [[5, 3, 6], [0, 0, 0]],
        [[0, 0, 0], [0, 0, 0]],
    ],
    "int32",
)
RUNS = {
    "ids": np.array([[3, 4], [5, 0], [6, 7], [8, 3], [9, 9], [0, 0]], "int32"),
    "document": np.array([0, 0, 0, 1, 1, -1]),
    "position": np.array([0, 1, 2, 3, 4, -1]),
}


def small(name, **settings):
    return randomise(build_model(preset(name, **{**TINY, **settings}), VOCABULARY))
