"""Batches of sentences, each with the neighbours that its decoders predict."""

import numpy as np

from skipthought_tf.data.examples import NO_ROW, Batch, Examples


class NeighbourBatches(Examples):
    """Gives "ids" `[batch, time]` and "targets" `[batch, len(config.offsets), time]`.

    A neighbour is never taken from another document. With `contrast_weight`, the sentences come
    in runs, and a batch also has the keys that `QuickThought` reads.
    """

    def examples_in(self, sizes: np.ndarray) -> np.ndarray:
        # A document's last sentence has no next one.
        return sizes - 1 if self.config.objective == "trimmed" else super().examples_in(sizes)

    def run_length(self) -> int:
        config = self.config
        return min(config.run_length, config.batch_size) if config.contrast_weight else 1

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        documents, sentences = self.places(step, rows)
        targets = sentences[:, None] + np.array(self.config.offsets)
        first, end = self.bounds[documents, None], self.bounds[documents + 1, None]
        targets[(sentences[:, None] == NO_ROW) | (targets < first) | (targets >= end)] = NO_ROW
        batch = {"ids": self.pad_or_clip(sentences), "targets": self.pad_or_clip(targets, True)}
        places = {"document": documents, "position": sentences}
        return batch | places if self.config.contrast_weight else batch
