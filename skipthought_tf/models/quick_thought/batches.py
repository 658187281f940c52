"""Batches for Quick-Thoughts."""

from skipthought_tf.data.examples import Batch, Examples


class RunBatches(Examples):
    """Gives runs of consecutive sentences, so that a sentence's neighbours are in its batch."""

    def run_length(self) -> int:
        return min(self.config.run_length, self.config.batch_size)

    def batch(self, step: int, rows: slice = slice(None)) -> Batch:
        documents, sentences = self.places(step, rows)
        return {"ids": self.pad_or_clip(sentences), "document": documents, "position": sentences}
