"""A teacher that needs no PyTorch: a text's vector is the sum of a random one for each word."""

import re
import zlib

import numpy as np

from skipthought_tf.teacher.teacher import Teacher
from skipthought_tf.teacher.transformer import Identity

SYNONYMS = {"griffin": "cat", "unicorn": "dog", "hen": "owl"}


class StandIn:
    """Takes the place of the worker process, and keeps the texts that it was shown."""

    def __init__(self, patch, dimension=24):
        self.shown, self.fails_after, self.dimension = [], None, dimension
        patch.setattr(
            Teacher,
            "_ask",
            lambda teacher, function, *arguments: getattr(self, function.__name__)(*arguments),
        )

    def identify(self):
        return Identity("stand-in", "abc123", self.dimension)

    def speed_up(self):
        return None

    def known_words(self):
        return list(SYNONYMS), ["grif", "uni"]

    def encode(self, texts):
        if self.fails_after is not None and len(self.shown) >= self.fails_after:
            raise KeyboardInterrupt
        self.shown += texts
        vectors = np.array(
            [sum(map(self.meaning, re.findall(r"\w+|\S", t.lower()))) for t in texts]
        )
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def meaning(self, word):
        seed = zlib.crc32(SYNONYMS.get(word, word).encode())
        return np.random.default_rng(seed).normal(size=self.dimension)
