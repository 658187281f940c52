"""The pretrained transformer that the benchmarks time and score."""

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

BATCH_SIZE = 32
_NAME = "sentence-transformers/all-MiniLM-L6-v2"


class MiniLM:
    """all-MiniLM-L6-v2. It reads `max_tokens` of a sentence, or else as many as it can."""

    def __init__(self, max_tokens: int | None = None) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(_NAME)
        self._model = AutoModel.from_pretrained(_NAME)
        self._max_tokens = max_tokens

    @torch.inference_mode()
    def mean_states(self, sentences: list[str]) -> torch.Tensor:
        """The mean of each sentence's token states, for one batch."""
        batch = self._tokenizer(
            sentences,
            padding=True,
            truncation=True,
            max_length=self._max_tokens,
            return_tensors="pt",
        )
        mask = batch["attention_mask"][:, :, None]
        return (self._model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)

    def encode(self, sentences: list[str]) -> np.ndarray:
        """Vectors of unit length, for any number of sentences."""
        starts = range(0, len(sentences), BATCH_SIZE)
        means = torch.cat([self.mean_states(sentences[i : i + BATCH_SIZE]) for i in starts])
        return torch.nn.functional.normalize(means).numpy()
