"""Sentence vectors from the ONNX export in this folder, with no TensorFlow.

    pip install numpy onnxruntime google-re2 pyfarmhash

    from onnx_client import Encoder
    vectors = Encoder("path/to/onnx").encode(["It was late."])

This file imports nothing from skipthought-tf, so copy it wherever it is needed.
"""

import json
import re
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import farmhash
import numpy as np
import onnxruntime
import re2

_BATCH_TOKENS = 4096


class Tokenizer:
    """Repeats the steps of `tokenizer.json`, to give the ids that the SavedModel would.

    Characters are mapped by that file's tables, since Python's own vary with its version.
    """

    def __init__(self, folder: Path | str) -> None:
        description = json.loads(Path(folder, "tokenizer.json").read_bytes())
        words = Path(folder, "vocabulary.txt").read_bytes().removesuffix(b"\n").split(b"\n")
        self._known = {word: number for number, word in enumerate(words)}
        self._rule, self._tables = description["ids"], description["tables"]
        self._steps = [self._action(step) for step in description["steps"]]

    def ids(self, text: str | bytes) -> list[int]:
        """One text's ids, with no padding."""
        value: Any = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
        for step in self._steps:
            value = step(value)
        size, buckets = self._rule["vocabulary_size"], self._rule["hash_buckets"]
        return [
            self._known[token]
            if token in self._known
            else size + farmhash.fingerprint64(token) % buckets
            for token in value
        ] + self._rule["append"]

    def _action(self, step: dict[str, Any]) -> Callable[[Any], Any]:
        """A function of UTF-8 bytes or, once they are split, of a list of them."""
        match step["step"]:
            case "keep_first_bytes" | "keep_first_tokens" as name:
                return _cutter(step["count"], name.removeprefix("keep_first_"))
            case "decode_utf8":
                return lambda text: text.decode(errors="replace").encode()
            case "replace_all":
                return _replacer(step["pattern"].encode(), step["rewrite"].encode())
            case "fold_forms":
                table = str.maketrans(self._tables["fold_forms"])
                return lambda text: text.decode().translate(table).encode()
            case "lowercase":
                return _lowerer(self._tables["lowercase"])
            case "compose_accents":
                return _composer(**self._tables["compose_accents"])
            case "split_on_spaces":
                return bytes.split
        raise ValueError(f"Unknown step {step['step']!r}: use the client that came with the model.")


class Encoder:
    """Maps strings to vectors. `folder` is by default the one that holds this file."""

    def __init__(self, folder: Path | str = Path(__file__).parent) -> None:
        self.tokenizer = Tokenizer(folder)
        self.dimension: int = json.loads(Path(folder, "manifest.json").read_bytes())["dimension"]
        self._session = onnxruntime.InferenceSession(
            Path(folder, "model-float.onnx"), providers=["CPUExecutionProvider"]
        )

    def encode(self, texts: str | Iterable[str]) -> np.ndarray:
        """float32 `[texts, dimension]`. A bare string is one text."""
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


def _cutter(count: int, unit: str) -> Callable[[Any], Any]:
    def cut(value: Any) -> Any:
        if len(value) > count:
            message = f"A text passed the model's limit of {count:,} {unit}. What follows is cut."
            warnings.warn(message, stacklevel=4)
        return value[:count]

    return cut


def _replacer(pattern: bytes, rewrite: bytes) -> Callable[[bytes], bytes]:
    compiled = re2.compile(pattern)
    # In RE2, \0 is the whole match and a group that took no part is empty.
    pieces = [
        int(digit) if digit else backslash or plain
        for digit, backslash, plain in re.findall(rb"\\(\d)|\\(\\)|([^\\]+)", rewrite)
    ]

    def expand(match: Any) -> bytes:
        return b"".join([match[p] or b"" if isinstance(p, int) else p for p in pieces])

    return lambda text: compiled.sub(expand, text)


def _lowerer(letters: dict[str, str]) -> Callable[[bytes], bytes]:
    table = str.maketrans({upper: lower for upper, lower in letters.items() if upper != "Σ"})

    def lower(encoded: bytes) -> bytes:
        text = encoded.decode().translate(table)
        if "Σ" in text:  # Its small form depends on whether it ends a word.
            pairs = zip(text, text.lower(), strict=True)
            text = "".join(small if letter == "Σ" else letter for letter, small in pairs)
        return text.encode()

    return lower


def _composer(pairs: dict[str, str], rounds: int) -> Callable[[bytes], bytes]:
    marks = re.escape("".join({pair[1] for pair in pairs}))
    letters = re.escape("".join({pair[0] for pair in pairs}))
    candidate = re.compile(f"[{letters}][{marks}]")

    def compose(encoded: bytes) -> bytes:
        text = encoded.decode()
        for _ in range(rounds):
            text = candidate.sub(lambda match: pairs.get(match[0], match[0]), text)
        return text.encode()

    return compose
