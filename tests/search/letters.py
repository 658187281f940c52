"""A model for stored indexes, which no release can change and which needs no training."""

import string
from pathlib import Path

import numpy as np

from skipthought_tf.runtime.text_limits import TextLimits


class LetterCounts:
    path, dimension, fingerprint = Path("letters"), 26, "letter counts"
    limits = TextLimits(tokens=16_000, bytes=256_000)

    def __init__(self, **manifest):
        self.manifest = manifest

    def encode(self, sentences):
        counts = [[text.lower().count(c) for c in string.ascii_lowercase] for text in sentences]
        return np.array(counts, np.float32).reshape(-1, self.dimension)
