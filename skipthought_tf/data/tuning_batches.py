"""What the batches of both kinds of fine-tuning share."""

import math
from collections.abc import Sequence

import numpy as np


class TuningBatches:
    """Shuffles `rows` into batches of one size, each of which depends only on the seed and step."""

    def __init__(self, rows: np.ndarray, batch_size: int, seed: int) -> None:
        self._rows, self._seed = rows, seed
        self.steps_per_epoch = math.ceil(len(rows) / batch_size)
        self.batch_size = math.ceil(len(rows) / self.steps_per_epoch)

    def chosen(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """A step's rows, and which are real: a batch that falls short repeats some as filler."""
        epoch, index = divmod(int(step), self.steps_per_epoch)
        order = np.random.default_rng([self._seed, epoch]).permutation(self._rows)
        real = np.array_split(order, self.steps_per_epoch)[index]
        return np.resize(real, self.batch_size), np.arange(self.batch_size) < len(real)


def as_array(texts: Sequence[str]) -> np.ndarray:
    """Strings as a batch holds them, even those that are not valid Unicode."""
    return np.array([text.encode(errors="surrogatepass") for text in texts], object)
