"""The pretrained transformer that the benchmarks time and score. It needs the `benchmark` extra."""

import hashlib
import sqlite3
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer

MINILM_BATCH = 32
_NAME, _INT8_NAME = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256


class MiniLM:
    """all-MiniLM-L6-v2 in float32 PyTorch."""

    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(_NAME)
        self._model = AutoModel.from_pretrained(_NAME)

    @torch.inference_mode()
    def mean_states(self, sentences: list[str]) -> torch.Tensor:
        """Return the mean of each sentence's token states, for one batch."""
        batch = self._tokenizer(
            sentences,
            padding=True,
            truncation=True,
            max_length=_MAX_TOKENS,
            return_tensors="pt",
        )
        mask = batch["attention_mask"][:, :, None]
        return (self._model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1)

    def encode(self, sentences: list[str]) -> np.ndarray:
        """Return vectors of unit length, for any number of sentences."""
        starts = range(0, len(sentences), MINILM_BATCH)
        means = torch.cat([self.mean_states(sentences[i : i + MINILM_BATCH]) for i in starts])
        return torch.nn.functional.normalize(means).numpy()


class Int8MiniLM:
    """all-MiniLM-L6-v2 with int8 weights, under ONNX Runtime.

    Given a `cache` file, it never encodes a text twice. No `threads` means one for each core.
    """

    def __init__(self, cache: Path | None = None, threads: int = 0) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(_INT8_NAME)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        weights = hf_hub_download(_INT8_NAME, "onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(weights, options)
        self._cache = sqlite3.connect(cache or ":memory:")
        self._cache.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")

    def encode(self, sentences: list[str]) -> np.ndarray:
        """Return the mean of each text's token states."""
        keys = [hashlib.sha256(text.encode()).digest() for text in sentences]
        find = "SELECT vector FROM vectors WHERE key = ?"
        new = {
            key: self.vector_of(text).tobytes()
            for key, text in zip(keys, sentences, strict=True)
            if not self._cache.execute(find, [key]).fetchone()
        }
        with self._cache:
            self._cache.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", new.items())
        stored = (self._cache.execute(find, [key]).fetchone()[0] for key in keys)
        return np.array([np.frombuffer(vector, np.float32) for vector in stored])

    def vector_of(self, text: str) -> np.ndarray:
        """Encode texts one at a time, since activations are quantised to their batch's range."""
        return self.token_states([text])[0].mean(axis=0)

    def token_states(self, texts: list[str]) -> np.ndarray:
        """Return the token states of one batch, as `[texts, tokens, 384]`."""
        batch = self._tokenizer(
            texts, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="np"
        )
        ids, mask = batch["input_ids"], batch["attention_mask"]
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        return self._session.run(None, inputs)[0]
