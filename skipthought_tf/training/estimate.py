"""What a run will cost, worked out before anything large is allocated."""

import math
import os
import time

import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.training.build import model_cost

_RUNTIME_BYTES = 900e6


def describe_cost(config: Config, words: int, examples: int, length: float) -> str:
    """Parameters and, for a model whose work is matrix products, memory and time.

    `length` is how many tokens the encoder reads for each example.
    """
    cost = model_cost(config, words)
    size = (
        f"Model: {cost.total / 1e6:,.2f}M parameters (recurrent {cost.recurrent / 1e6:,.2f}M, "
        f"embedding {cost.embedding / 1e6:,.2f}M, prediction {cost.prediction / 1e6:,.2f}M)"
    )
    if not cost.products:
        return size
    # Two operations for each weight going forward, and four going back. Projecting each
    # distinct word once saves about as much as the work between the products costs.
    rate = _matrix_multiply_rate() / (6 * cost.products * length)
    # Weights, two moments, a gradient, and a copy while saving.
    memory = _RUNTIME_BYTES + 4 * (6 * cost.total + config.batch_size * length * cost.activations)
    return (
        f"{size}\nEstimate: {memory / 1e9:,.1f} GB of memory, {rate:,.0f} sentences/s on one "
        f"device, expected time {_duration(examples / rate)} for an epoch of {examples:,}"
    )


def check_memory(config: Config, words: int) -> None:
    """Refuse a model whose weights, moments and gradient alone exceed the machine's memory."""
    needed = 16 * model_cost(config, words).total
    has_sysconf = hasattr(os, "sysconf")
    present = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if has_sysconf else math.inf
    if needed > present:
        raise SkipThoughtError(
            f"This model needs at least {needed / 1e9:,.0f} GB of memory, and the machine has "
            f"{present / 1e9:,.0f} GB. Lower vocabulary_size, encoder_units or decoder_units."
        )


def _matrix_multiply_rate(size: int = 1024, repeats: int = 3) -> float:
    """Floating-point operations per second: the best of a few square products."""
    matrix, best = tf.ones([size, size]), math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        best = min(best, time.perf_counter() - start)
    return 2 * size**3 / best


def _duration(seconds: float) -> str:
    for name, size in (("days", 86_400), ("hours", 3_600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {name}"
    return f"{seconds:.0f} seconds"
