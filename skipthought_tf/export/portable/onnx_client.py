"""Sentence vectors from the ONNX export in this folder, with no TensorFlow.

    pip install numpy onnxruntime google-re2 cityhash

    from onnx_client import Encoder
    vectors = Encoder("path/to/onnx").encode(["It was late."])

The exported copy of this file imports nothing from skipthought-tf, so take it anywhere.
"""

import json
import re
import warnings
import zlib
from collections.abc import Iterable
from pathlib import Path

import farmhash
import numpy as np
import onnxruntime

from skipthought_tf.text.edits import edits_of, valid_text

_BATCH_TOKENS = 4096


class Tokenizer:
    """Repeats the steps of `tokenizer.json`, to give the ids that the SavedModel would."""

    def __init__(self, folder: Path | str) -> None:
        description = json.loads(Path(folder, "tokenizer.json").read_bytes())
        words = Path(folder, "vocabulary.txt").read_bytes().removesuffix(b"\n").split(b"\n")
        self._known = {word: number for number, word in enumerate(words)}
        self._rule = description["ids"]
        first, _, *steps, _, last = description["steps"]
        self._most_bytes, self._most_tokens = first["count"], last["count"]
        self._edits = [edit for step in steps for edit in edits_of(step, description["tables"].get)]

    def ids(self, text: str | bytes) -> list[int]:
        """Return one text's ids, with no padding."""
        encoded = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
        _warn_if_over(len(encoded), self._most_bytes, "bytes")
        text = valid_text(encoded, self._most_bytes)
        for edit in self._edits:
            text = edit(text)
        tokens = text.encode().split()
        _warn_if_over(len(tokens), self._most_tokens, "tokens")
        return [*map(self._id, tokens[: self._most_tokens]), *self._rule["append"]]

    def _id(self, token: bytes) -> int:
        if token in self._known:
            return self._known[token]
        rule, root = self._rule, token.decode()
        if rule["ending_pattern"] and (match := re.match(rule["ending_pattern"], root)):
            root = match[1]
        hashed = rule["vocabulary_size"] + farmhash.Fingerprint64(root) % rule["hash_buckets"]
        return rule["root_ids"].get(root, hashed)


class Encoder:
    """Maps strings to vectors. `folder` is by default the one that holds this file."""

    def __init__(self, folder: Path | str = Path(__file__).parent) -> None:
        manifest = json.loads(Path(folder, "manifest.json").read_bytes())
        for name in ("model-float.onnx", "tokenizer.json", "vocabulary.txt"):
            _check_unchanged(Path(folder, name), manifest.get("checksums", {}).get(name))
        self.tokenizer = Tokenizer(folder)
        self.dimension: int = manifest["dimension"]
        self._session = onnxruntime.InferenceSession(
            Path(folder, "model-float.onnx"), providers=["CPUExecutionProvider"]
        )

    def encode(self, texts: str | Iterable[str]) -> np.ndarray:
        """Return float32 vectors, as `[texts, dimension]`. A bare string is one text."""
        if hasattr(texts, "items") and getattr(texts, "ndim", 2) != 1:
            raise TypeError("Expected texts, and received a table or a dict. Pass one column.")
        rows = []
        for text in [texts] if isinstance(texts, str | bytes) else texts:
            if not isinstance(text, str | bytes):
                raise TypeError(f"Text {len(rows)} is not a string: {text!r:.80}.")
            rows.append(self.tokenizer.ids(text))
        vectors = np.empty((len(rows), self.dimension), np.float32)
        # Texts of like length share a batch, since the model works on padding too.
        order, start = sorted(range(len(rows)), key=lambda row: -len(rows[row])), 0
        while start < len(order):
            width = max(len(rows[order[start]]), 1)
            batch = order[start : start + max(_BATCH_TOKENS // width, 1)]
            ids = np.array([rows[row] + [0] * (width - len(rows[row])) for row in batch], np.int32)
            vectors[batch] = self._session.run(["vectors"], {"ids": ids})[0]
            start += len(batch)
        return vectors


def _check_unchanged(file: Path, checksum: int | None) -> None:
    if checksum is not None and zlib.crc32(file.read_bytes()) != checksum:
        raise ValueError(
            f"{file} has changed since it was exported, and would give wrong vectors. Copy it "
            "again, without converting its line ends."
        )


def _warn_if_over(size: int, most: int, unit: str) -> None:
    if size > most:
        message = f"A text passed the model's limit of {most:,} {unit}. What follows is cut."
        warnings.warn(message, stacklevel=4)
