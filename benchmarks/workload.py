"""The batches that every contestant gets, and the one way that they are timed."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

WORDS, EMBEDDING, ENCODER_UNITS, DECODER_UNITS = 20_003, 300, 300, 600
BATCH_SIZE, LENGTH = 128, 30
SHORT_SENTENCE = "She closed the door and waited for an answer."


def rate(work: Callable[[Any], Any], batches: Sequence[Any], size: int) -> float:
    """Sentences per second over all batches but the first, which warms up."""
    work(batches[0])
    start = time.perf_counter()
    for batch in batches[1:]:
        work(batch)
    return size * (len(batches) - 1) / (time.perf_counter() - start)


def latency(call: Callable[[], Any], repeats: int = 300) -> dict[str, float]:
    """The median and 99th percentile of a call, in milliseconds, after a warm-up."""
    times = []
    for _ in range(20 + repeats):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return {f"p{q}": float(np.percentile(times[20:], q)) for q in (50, 99)}
