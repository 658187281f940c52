"""A prepared corpus on disk. Its arrays are memory-mapped, so its size does not matter."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self, overload

import numpy as np

from skipthought_tf import migrations
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.storage import read_manifest
from skipthought_tf.text.rules import Rules
from skipthought_tf.text.secrets import looks_like_secret
from skipthought_tf.text.vocabulary import words_from_bytes

CORPUS_KIND = "corpus"
FORMAT_VERSION = 3
SPLITS = ("train", "validation")
SECRET_WORDS = "secret_words.i32"
UNITS = ("sentence", "paragraph")
FEW_DOCUMENTS = 10
_TOKENS_PER_BLOCK = 4_000_000

# A file's extension gives the type of the raw array in it.
DTYPES = {".i32": "<i4", ".i64": "<i8", ".txt": "u1"}


class Split:
    """The sentences or paragraphs ("units") of one split, in order. No unit is empty.

    Attributes:
        tokens: Indices into `Corpus.words`, for all the units end to end.
        offsets: Unit `i` is `tokens[offsets[i]:offsets[i + 1]]`.
        document_offsets: Document `d` is the units from `document_offsets[d]` up to the next.
    """

    def __init__(self, folder: Path, unit: str) -> None:
        self.tokens = _map(folder / "tokens.i32")
        self.offsets = _map(folder / f"{unit}_tokens.i64")
        self.document_offsets = _map(folder / f"document_{unit}s.i64")
        self._text = _map(folder / "text.txt")
        self._text_offsets = _map(folder / f"{unit}_text.i64")
        self._ids = _map(folder / "ids.txt")
        self._id_offsets = _map(folder / "document_ids.i64")

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def text(self, index: int) -> str:
        """Return a unit as it was written, apart from its white space."""
        return _string(self._text, self._text_offsets, index).replace("\n", " ")

    def document_id(self, index: int) -> str:
        """Return a document's file name, or its value in the id column."""
        return _string(self._ids, self._id_offsets, index)


@dataclass(frozen=True, eq=False)
class Corpus:
    """A folder that `prepare_corpus` wrote.

    Example:
        >>> st.Corpus.open(corpus.path).fingerprint == corpus.fingerprint
        True
    """

    path: Path
    manifest: dict[str, Any] = field(repr=False)

    @classmethod
    def open(cls, path: Path | str) -> Self:
        """Open a corpus, refusing one that is cut or is in a newer format."""
        manifest = read_manifest(Path(path), CORPUS_KIND, FORMAT_VERSION)
        if missing := {"fingerprint", "documents", "sentences", "pairs"} - manifest.keys():
            raise SkipThoughtError(
                f"The corpus {path} is damaged: its manifest lacks {', '.join(sorted(missing))}."
            )
        return cls(Path(path), migrations.corpus_manifest(manifest))

    @property
    def fingerprint(self) -> str:
        """A hash of everything that training sees: words, tokens, boundaries and splits."""
        return self.manifest["fingerprint"]

    @property
    def rules(self) -> Rules:
        """The tokenizer's rules that made the words."""
        return Rules.from_json(self.manifest["rules"])

    @property
    def language(self) -> str:
        """The language that the text was read as."""
        return self.manifest["language"]

    @property
    def is_masked(self) -> bool:
        """Whether e-mail addresses and long numbers were masked as the text was read."""
        return bool(self.manifest["options"]["mask"])

    @cached_property
    def words(self) -> list[str]:
        """Every distinct token, in lower case, most frequent in the training split first."""
        return words_from_bytes((self.path / "words.txt").read_bytes())

    @cached_property
    def counts(self) -> np.ndarray:
        """How often each of `words` occurs in the training split."""
        return _map(self.path / "counts.i64")

    @property
    def has_few_documents(self) -> bool:
        """Whether there are so few documents that each occurrence of a word counts as one."""
        return self.manifest["documents"] < FEW_DOCUMENTS

    @cached_property
    def document_frequencies(self) -> np.ndarray:
        """The number of documents that hold each of `words`."""
        frequencies = np.zeros(size := len(self.words), np.int64)
        for split in (self.split("train"), self.split("validation")):
            bounds = split.offsets[split.document_offsets]
            firsts = np.unique(bounds[:-1] // _TOKENS_PER_BLOCK, return_index=True)[1]
            for first, last in itertools.pairwise([*firsts, len(bounds) - 1]):
                tokens = split.tokens[bounds[first] : bounds[last]]
                if not self.has_few_documents:
                    starts = np.arange(last - first) * size
                    keys = np.sort(np.repeat(starts, np.diff(bounds[first : last + 1])) + tokens)
                    tokens = keys[np.diff(keys, prepend=-1) > 0] % size
                frequencies += np.bincount(tokens, minlength=size)
        return frequencies

    def listable(self, min_documents: int) -> np.ndarray:
        """Return whether a model's vocabulary, which anyone can read, may list each of `words`.

        A word in fewer than `min_documents` documents may be a name. A word that looks like a key
        or a password is never listed, however many documents hold it.
        """
        pieces = np.zeros(0, np.int32)
        if SECRET_WORDS in self.manifest["files"]:  # Earlier releases did not write it.
            pieces = np.fromfile(self.path / SECRET_WORDS, DTYPES[".i32"])
        return without_secrets(self.words, self.document_frequencies >= min_documents, pieces)

    def shared_words(self, min_documents: int) -> list[str]:
        """Return those of `words` that are `listable`."""
        return list(itertools.compress(self.words, self.listable(min_documents)))

    def split(
        self,
        name: Literal["train", "validation"],
        unit: Literal["sentence", "paragraph"] = "sentence",
    ) -> Split:
        """Return one split, seen as sentences or as paragraphs."""
        if name not in SPLITS or unit not in UNITS:
            raise SkipThoughtError(
                f"Expected a split in {SPLITS} and a unit in {UNITS}; received {name!r}, {unit!r}."
            )
        return Split(self.path / name, unit)


def without_secrets(words: Sequence[str], chosen: np.ndarray, pieces: np.ndarray) -> np.ndarray:
    """Return the mask `chosen`, less likely keys and passwords and the `pieces` of such words."""
    kept = chosen.copy()
    for index in np.flatnonzero(kept).tolist():
        kept[index] = not looks_like_secret(words[index])
    kept[pieces] = False
    return kept


def _map(path: Path) -> np.ndarray:
    return np.memmap(path, DTYPES[path.suffix], mode="r")


def _string(data: np.ndarray, offsets: np.ndarray, index: int) -> str:
    index = range(len(offsets) - 1)[index]
    # Each string is followed by a line feed, so that the files can be read with ordinary tools.
    return data[offsets[index] : offsets[index + 1] - 1].tobytes().decode()


def documents_of(split: Split) -> list[Sequence[str]]:
    """Return each document's units, in reading order."""
    bounds = split.document_offsets.tolist()
    return [_Texts(split, range(a, b)) for a, b in itertools.pairwise(bounds)]


class _Texts(Sequence[str]):
    """A document's sentences, read only when asked for."""

    def __init__(self, split: Split, rows: range) -> None:
        self._split, self._rows = split, rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return _Texts(self._split, self._rows[index])
        return self._split.text(self._rows[index])
