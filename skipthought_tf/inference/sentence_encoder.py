"""An exported model, used from Python."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import tensorflow as tf

from skipthought_tf.errors import SkipThoughtError, first_line
from skipthought_tf.inference.batching import as_bytes, encode_in_batches
from skipthought_tf.inference.model_folder import open_export

_SENTENCES_PER_COUNT = 2048
_PAIRS_PER_BATCH = 256


class SentenceEncoder:
    """Calls an export's serving signature, so that its vectors are those of TF Serving.

    Attributes:
        path: The SavedModel's folder.
        manifest: Its description, as `skipthought info --json` prints it.
        dimension: The size of a vector.
        fingerprint: A hash of everything that decides the vectors.
        classes: The labels that a fine-tuned classifier predicts. Empty for any other model.
    """

    def __init__(self, model: Path | str) -> None:
        self.path, self.manifest = open_export(Path(model))
        self.dimension: int = self.manifest["dimension"]
        self.fingerprint: str = self.manifest["fingerprint"]
        head = self.manifest.get("head")
        self.classes: list[str] = head["config"]["classes"] if head else []
        try:
            self._saved_model = tf.saved_model.load(str(self.path))
        except (OSError, tf.errors.OpError) as error:
            raise SkipThoughtError(
                f"The export {self.path} is damaged: {first_line(error)}"
            ) from error

    def encode(self, sentences: str | Iterable[str]) -> np.ndarray:
        """Return float32 vectors, `[sentences, dimension]`. A bare string is one sentence."""
        serve = self._saved_model.signatures["serving_default"]
        return encode_in_batches(
            lambda batch: serve(sentences=batch)["vectors"], sentences, self.dimension
        )

    def predict(
        self, sentences: str | Iterable[str], second: str | Iterable[str] | None = None
    ) -> np.ndarray:
        """A fine-tuned model's label for each sentence or, given `second`, score for each pair."""
        if second is None:
            return np.array(self.classes)[self.predict_proba(sentences).argmax(axis=1)]
        serve = self._predictor(pairs=True)
        firsts, seconds = as_bytes(sentences), as_bytes(second)
        if len(firsts) != len(seconds):
            raise SkipThoughtError(
                f"Pairs need as many second sentences as first ones. Received: {len(firsts)} "
                f"first and {len(seconds)} second."
            )
        scores = np.empty(len(firsts), np.float32)
        for start in range(0, len(firsts), _PAIRS_PER_BATCH):
            rows = slice(start, start + _PAIRS_PER_BATCH)
            outputs = serve(first=tf.constant(firsts[rows]), second=tf.constant(seconds[rows]))
            scores[rows] = outputs["scores"]
        return scores

    def predict_proba(self, sentences: str | Iterable[str]) -> np.ndarray:
        """A fine-tuned classifier's probabilities, with a column for each of `classes`."""
        serve = self._predictor(pairs=False)
        return encode_in_batches(
            lambda batch: serve(sentences=batch)["probabilities"], sentences, len(self.classes)
        )

    def unknown_word_rate(self, sentences: Iterable[str]) -> float:
        """The share of tokens that are outside the export's vocabulary, from 0 to 1."""
        texts, unknown, total = as_bytes(sentences), 0, 0
        for start in range(0, len(texts), _SENTENCES_PER_COUNT):
            batch = tf.constant(texts[start : start + _SENTENCES_PER_COUNT])
            ids = self._saved_model.signatures["tokenize"](sentences=batch)["ids"].numpy()
            unknown += int(np.count_nonzero(ids >= self.manifest["vocabulary_size"]))
            total += int(np.count_nonzero(ids))
        return unknown / max(total, 1)

    def _predictor(self, pairs: bool) -> Callable[..., dict[str, tf.Tensor]]:
        if "predict" not in self._saved_model.signatures:
            raise SkipThoughtError(
                f"{self.path} gives vectors only. `skipthought finetune` adds predictions."
            )
        if pairs and self.classes:
            raise SkipThoughtError(f"{self.path} classifies sentences: call predict(sentences).")
        if not pairs and not self.classes:
            raise SkipThoughtError(f"{self.path} scores pairs: call predict(first, second).")
        return self._saved_model.signatures["predict"]


def load(model: Path | str) -> SentenceEncoder:
    """Open a model folder's newest version, or one version such as `MODEL/2`."""
    return SentenceEncoder(model)
