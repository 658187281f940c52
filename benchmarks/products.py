"""The fastest of TensorFlow's matrix products of a training step's sizes, in operations a second.

python benchmarks/products.py
"""

import functools
import json
import timeit
from collections.abc import Callable

import tensorflow as tf
from workload import DECODER_UNITS, WORDS

_ROWS = 2048
# Rows, inner size and columns: a square, and the full softmax's three.
_SIZES = (
    (_ROWS, _ROWS, _ROWS),
    (_ROWS, DECODER_UNITS, WORDS),
    (_ROWS, WORDS, DECODER_UNITS),
    (WORDS, _ROWS, DECODER_UNITS),
)


def flops(multiply: Callable[..., tf.Tensor], rows: int, inner: int, columns: int) -> float:
    left, right = tf.random.normal([rows, inner]), tf.random.normal([inner, columns])
    seconds = timeit.repeat(functools.partial(multiply, left, right), number=1, repeat=4)
    return 2 * rows * inner * columns / min(seconds)


if __name__ == "__main__":
    ways = tf.matmul, tf.function(tf.matmul, jit_compile=True)
    print(json.dumps({"flops": max(flops(way, *sizes) for way in ways for sizes in _SIZES)}))
