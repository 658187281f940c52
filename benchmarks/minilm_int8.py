"""all-MiniLM-L6-v2 with int8 weights under ONNX Runtime. It needs the `benchmark` extra."""

import hashlib
import sqlite3
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from transformers import AutoTokenizer

_NAME = "Xenova/all-MiniLM-L6-v2"
_MAX_TOKENS = 256


class Int8MiniLM:
    """Given a `cache` file, it never encodes a text twice. No `threads` means one for each core."""

    def __init__(self, cache: Path | None = None, threads: int = 0) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(_NAME)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        weights = hf_hub_download(_NAME, "onnx/model_quantized.onnx")
        self._session = onnxruntime.InferenceSession(weights, options)
        self._cache = sqlite3.connect(cache or ":memory:")
        self._cache.execute("CREATE TABLE IF NOT EXISTS vectors (key PRIMARY KEY, vector)")

    def encode(self, sentences: list[str]) -> np.ndarray:
        """The mean of each text's token states."""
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
        """Uncached. Texts go singly, since activations are quantised to their batch's range."""
        return self.token_states([text])[0].mean(axis=0)

    def token_states(self, texts: list[str]) -> np.ndarray:
        """`[texts, tokens, 384]`, for one batch."""
        batch = self._tokenizer(
            texts, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="np"
        )
        ids, mask = batch["input_ids"], batch["attention_mask"]
        inputs = {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids}
        return self._session.run(None, inputs)[0]
