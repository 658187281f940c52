"""Appends sentences to one split's files, in the format that `corpus.Split` reads."""

from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa

from skipthought_tf.data.corpus import DTYPES


class SplitWriter:
    """Writes a split batch by batch. Each offsets file gets its closing entry from `finish`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._folder = folder
        self._written: Counter[str] = Counter()

    def append(self, sentences: pa.RecordBatch, word_of_number: np.ndarray) -> None:
        """Add whole documents, given as rows of `document`, `paragraph`, `id`, `text`, `tokens`."""
        if len(sentences) == 0:
            return
        # Taken before writing: where this batch starts in each file.
        before = self._written.copy()
        paragraphs = run_starts(sentences["paragraph"].to_numpy())
        documents = run_starts(sentences["document"].to_numpy())
        lengths = sentences["tokens"].value_lengths().to_numpy()
        token_starts = before["tokens.i32"] + lengths.cumsum(dtype=np.int64) - lengths
        text_starts = self._write_lines("text.txt", sentences["text"].to_pylist())
        id_starts = self._write_lines("ids.txt", sentences["id"].take(documents).to_pylist())

        self._write("tokens.i32", word_of_number[sentences["tokens"].flatten().to_numpy()])
        self._write("sentence_tokens.i64", token_starts)
        self._write("sentence_text.i64", text_starts)
        self._write("paragraph_tokens.i64", token_starts[paragraphs])
        self._write("paragraph_text.i64", text_starts[paragraphs])
        self._write("document_ids.i64", id_starts)
        self._write("document_sentences.i64", before["sentence_tokens.i64"] + documents)
        first_paragraphs = np.searchsorted(paragraphs, documents)
        self._write("document_paragraphs.i64", before["paragraph_tokens.i64"] + first_paragraphs)

    def finish(self) -> dict[str, int]:
        """Close the offsets, and return the split's counts."""
        total = self._written.copy()
        for offsets, target in {
            "sentence_tokens.i64": "tokens.i32",
            "sentence_text.i64": "text.txt",
            "paragraph_tokens.i64": "tokens.i32",
            "paragraph_text.i64": "text.txt",
            "document_ids.i64": "ids.txt",
            "document_sentences.i64": "sentence_tokens.i64",
            "document_paragraphs.i64": "paragraph_tokens.i64",
        }.items():
            self._write(offsets, np.array([total[target]]))
        documents, sentences = total["document_ids.i64"], total["sentence_tokens.i64"]
        return {
            "documents": documents,
            "paragraphs": total["paragraph_tokens.i64"],
            "sentences": sentences,
            "pairs": sentences - documents,
            "tokens": total["tokens.i32"],
        }

    def _write_lines(self, name: str, strings: list[str]) -> np.ndarray:
        """Write strings, and return where in the file each one starts."""
        lines = [f"{string}\n".encode() for string in strings]
        lengths = np.fromiter(map(len, lines), np.int64)
        starts = self._written[name] + lengths.cumsum() - lengths
        self._write(name, np.frombuffer(b"".join(lines), np.uint8))
        return starts

    def _write(self, name: str, values: np.ndarray) -> None:
        path = self._folder / name
        with path.open("ab") as file:
            file.write(values.astype(DTYPES[path.suffix]).tobytes())
        self._written[name] += len(values)


def run_starts(values: np.ndarray) -> np.ndarray:
    """Return where each run of equal, non-negative values starts."""
    return np.flatnonzero(np.diff(values, prepend=-1))
