"""The refusal of a model that is too large for memory, before anything is allocated."""

import logging
import math
import os

from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.models.search.build import LEARNT_TERMS

logger = logging.getLogger(__name__)

_BYTES_PER_PARAMETER = 16  # A float32 weight, its gradient and Adam's two moments.


def check_memory(config: Config, words: int) -> None:
    """Log the model's size, and refuse it if training it cannot fit in the machine's memory."""
    parameters = count_parameters(config, words)
    logger.info(f"Model: {parameters / 1e6:,.2f}M parameters")
    needed = _BYTES_PER_PARAMETER * parameters
    has_sysconf = hasattr(os, "sysconf")
    present = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") if has_sysconf else math.inf
    if needed > present:
        raise SkipThoughtError(
            f"This model needs at least {needed / 1e9:,.0f} GB of memory, and the machine has "
            f"{present / 1e9:,.0f} GB. Lower vocabulary_size, encoder_units or decoder_units."
        )


def count_parameters(config: Config, words: int) -> int:
    """Return the number of entries in the model's matrices, as Tang et al.'s Table 3 counts."""
    width = config.embedding_dimension
    count = words * width if config.word_vector_share else 0
    if config.is_search:
        return count + LEARNT_TERMS * width
    # Each input has three matrices in a GRU, and three positions in a convolution.
    features = config.encoder_units * (2 if config.bidirectional else 1)
    inputs = width + (config.encoder_layers - 1) * features
    if config.encoder == "gru":
        inputs += config.encoder_units * config.encoder_layers
    count += words * width + 3 * features * inputs
    if not config.decodes:
        return count
    z = features * (2 if config.connection == "average-max" else 1)
    units, layers = config.decoder_units, config.decoder_layers
    decoders = len(config.offsets) if config.objective == "skip-thought" else 1
    inputs = width + (2 * layers - 1) * units + layers * z
    return count + decoders * 3 * units * inputs + words * units
