"""What a run will cost, worked out before anything large is allocated."""

import math
import os
import time
from dataclasses import dataclass

import tensorflow as tf

from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError

_RUNTIME_BYTES = 900e6


@dataclass(frozen=True)
class ParameterCounts:
    """The columns of Tang et al.'s Table 3, with the recurrent one split. Biases are left out."""

    encoder: int
    decoders: int
    conditioning: int
    embedding: int
    prediction: int

    @property
    def recurrent(self) -> int:
        return self.encoder + self.decoders + self.conditioning

    @property
    def total(self) -> int:
        return self.recurrent + self.embedding + self.prediction


def count_parameters(config: Config, words: int) -> ParameterCounts:
    """Count the entries of every matrix."""
    directions = 2 if config.bidirectional else 1
    features = directions * config.encoder_units
    inputs = config.embedding_dimension + (config.encoder_layers - 1) * features
    # Three matrices in a GRU, and a width of three in a convolution.
    encoder = 3 * features * inputs
    if config.encoder == "gru":
        encoder += 3 * features * config.encoder_units * config.encoder_layers
    embedding = words * config.embedding_dimension
    if not config.decodes:
        embedding *= 2 if config.word_vector_share else 1
        return ParameterCounts(encoder, 0, 0, embedding, 0)
    copies = len(config.offsets) if config.objective == "skip-thought" else 1
    units, layers = config.decoder_units, config.decoder_layers
    decoder = 3 * units * (config.embedding_dimension + (2 * layers - 1) * units)
    vector = features * (2 if config.connection == "average-max" else 1)
    conditioning = 3 * units * vector * layers
    return ParameterCounts(
        encoder, copies * decoder, copies * conditioning, embedding, words * units
    )


def describe_cost(config: Config, words: int, examples: int, mean_length: float) -> str:
    """Parameters, memory and time, in two lines."""
    counts = count_parameters(config, words)
    length = min(mean_length, config.max_length)
    targets = len(config.offsets) if config.decodes else 0
    scored = min(words, config.sampled_words) if config.softmax == "sampled" else words
    per_decoder = counts.decoders / (targets if config.objective == "skip-thought" else 1)
    per_word = counts.encoder + targets * (per_decoder + scored * config.decoder_units)
    # Two operations for each weight going forward, and four going back. Projecting each
    # distinct word once saves about as much as the work between the products costs.
    rate = matrix_multiply_rate() / (6 * per_word * length)

    states = counts.recurrent / (3 * max(config.embedding_dimension, config.encoder_units))
    activations = config.batch_size * length * (2 * targets * scored + 10 * states)
    # Weights, two moments, a gradient, and a copy while saving.
    memory = _RUNTIME_BYTES + 4 * (6 * counts.total + activations)
    return (
        f"Model: {counts.total / 1e6:,.2f}M parameters (recurrent {counts.recurrent / 1e6:,.2f}M, "
        f"embedding {counts.embedding / 1e6:,.2f}M, prediction {counts.prediction / 1e6:,.2f}M)\n"
        f"Estimate: {memory / 1e9:,.1f} GB of memory, {rate:,.0f} sentences/s on one device, "
        f"expected time {_duration(examples / rate)} for an epoch of {examples:,}"
    )


def check_memory(config: Config, words: int) -> None:
    """Refuse a model whose weights, moments and gradient alone exceed the machine's memory."""
    needed = 16 * count_parameters(config, words).total
    has_sysconf = hasattr(os, "sysconf")
    present = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if has_sysconf else math.inf
    if needed > present:
        raise SkipThoughtError(
            f"This model needs at least {needed / 1e9:,.0f} GB of memory, and the machine has "
            f"{present / 1e9:,.0f} GB. Lower vocabulary_size, encoder_units or decoder_units."
        )


def matrix_multiply_rate(size: int = 1024, repeats: int = 3) -> float:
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
