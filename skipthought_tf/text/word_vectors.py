"""Word vectors through gensim: read from a word2vec or GloVe file, or trained on a corpus."""

import dataclasses
import importlib
import io
import itertools
import logging
import os
import re
import shutil
import tempfile
import zlib
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.analyser import tokenize_texts
from skipthought_tf.text.readers.files import open_bytes, read_lines
from skipthought_tf.text.rules import DEFAULT_RULES

_HEADER = re.compile(r"\s*(\d{1,12})[ \t]+(\d{1,6})\s*")
_NUMBER = r"[-+]?+(?:\d++\.?+\d*+|\.\d++)(?:[eE][-+]?+\d++)?+"
_FASTTEXT_MAGIC = (793712314).to_bytes(4, "little")
_SAMPLED_ROWS = 100
_WORDS_PER_CALL = 100_000

# gensim's file reader warns that it cannot unpack an open file, which is unpacked already.
logging.getLogger("smart_open.compression").addFilter(
    lambda record: "unable to transparently decompress" not in str(record.msg)
)


@dataclass(frozen=True)
class WordVectors:
    """Distinct tokens, their `[words, dimension]` vectors, and the count of malformed rows."""

    words: list[str]
    vectors: np.ndarray
    skipped_rows: int = 0

    def only(self, words: Container[str]) -> "WordVectors":
        """Return the vectors of only these words."""
        rows = [row for row, word in enumerate(self.words) if word in words]
        return WordVectors([self.words[row] for row in rows], self.vectors[rows])


def read_word_vectors(
    path: Path | str,
    *,
    lowercase: bool = True,
    limit: int | None = None,
    keep: Collection[str] = (),
) -> WordVectors:
    """Read word2vec (binary or text) or GloVe vectors, compressed or not.

    Entries are renamed to the token that the tokenizer makes of them, and phrases are dropped.
    Where several give one token, such as "Apple" and "apple", the one spelt like it wins.

    Args:
        path: The file. Its format is detected from its content.
        lowercase: Whether the tokenizer that will look the words up lower-cases.
        limit: The most words to return, in the file's order, besides those of `keep`.
        keep: Words to return wherever in the file they are.

    Example:
        >>> st.read_word_vectors("vectors.txt", limit=5).vectors.shape
        (5, 8)
    """
    if _is_binary(path):
        loaded = _load_binary(path)
        usable = np.isfinite(loaded.vectors.sum(axis=1))
        # gensim leaves None in the place of each repeated word.
        entries = [w if ok else None for w, ok in zip(loaded.index_to_key, usable, strict=True)]
        rows = _choose_rows(entries, lowercase, limit, keep)
        vectors = loaded.vectors[list(rows.values())]
    else:
        entries = [word for word, _ in _text_rows(path)]
        rows = _choose_rows(entries, lowercase, limit, keep)
        vectors = _load_text_rows(path, list(rows.values()))
    if not any(entries):
        raise _not_vectors(path)
    skipped = sum(entry is None or "\ufffd" in entry for entry in entries)
    return WordVectors(list(rows), vectors, skipped)


def train_word_vectors(
    sentences: Iterable[list[str]],
    *,
    dimension: int,
    epochs: int,
    seed: int,
    deterministic: bool,
    min_count: int,
) -> WordVectors:
    """Train word2vec on tokenised sentences, which must be iterable more than once."""
    model = _gensim().Word2Vec(
        vector_size=dimension,
        epochs=epochs,
        seed=seed,
        min_count=min_count,
        # Several threads update the vectors in an order that differs from run to run.
        workers=1 if deterministic else os.cpu_count() or 1,
        hashfxn=lambda word: zlib.crc32(word.encode()),
    )
    model.build_vocab(sentences)
    if not model.wv.index_to_key:
        raise SkipThoughtError(
            f"No word occurs {min_count} times, so there is too little text to train word vectors."
        )
    model.train(sentences, total_examples=model.corpus_count, epochs=epochs)
    return WordVectors(list(model.wv.index_to_key), model.wv.vectors)


def _choose_rows(
    entries: Sequence[str | None], lowercase: bool, limit: int | None, keep: Collection[str]
) -> dict[str, int]:
    """Return the row that supplies each returned token."""
    keep = frozenset(keep)
    room = len(entries) if limit is None else limit
    rows: dict[str, int] = {}
    for start in range(0, len(entries), _WORDS_PER_CALL):
        words = [entry or "" for entry in entries[start : start + _WORDS_PER_CALL]]
        rules = dataclasses.replace(DEFAULT_RULES, lowercase=lowercase)
        for row, tokens in enumerate(tokenize_texts(words, rules), start):
            word = words[row - start]
            if len(tokens) != 1 or "\ufffd" in word:
                continue
            token = tokens[0]
            if token in rows:
                if word == token and entries[rows[token]] != token:
                    rows[token] = row
            elif token in keep:
                rows[token] = row
            elif room > 0 and "_" not in word:  # word2vec spells a phrase New_York.
                rows[token] = row
                room -= 1
    return rows


def _is_binary(path: Path | str) -> bool:
    with open_bytes(path) as (head, _):
        if re.match(rb"\x80[\x02-\x05]", head):
            raise SkipThoughtError(
                f"{path} is a pickle, which can run code when loaded, so it is not read. If you "
                "trust it, load it in gensim and write it out with save_word2vec_format."
            )
    if head.startswith(_FASTTEXT_MAGIC):
        raise SkipThoughtError(
            f"{path} is a fastText model. Name its word vectors instead: the .vec file that "
            "fastText writes, and publishes, beside it."
        )
    header, _, body = head.partition(b"\n")
    if not _HEADER.fullmatch(header.decode("latin-1")):
        return False
    # Raw floats hold control bytes, or at least they never spell lines that end in a number.
    has_controls = re.search(rb"[\x00-\x08]", body) is not None
    rows = body.splitlines()
    numeric = sum(bool(re.search(rb"[ \t][-+.\deE]+\s*$", row[-40:])) for row in rows)
    return numeric < len(rows) / 2 and (has_controls or not body.isascii())


def _gensim() -> Any:
    """Import gensim, which takes a second and which most jobs never need."""
    return importlib.import_module("gensim.models")


def _load_binary(path: Path | str) -> Any:
    with open_bytes(path) as (head, file), tempfile.TemporaryFile() as unpacked:
        if not isinstance(file, io.BufferedReader):
            shutil.copyfileobj(file, unpacked)
            unpacked.flush()
        try:
            # Given a name, gensim would go by its extension. It closes what it is given.
            descriptor = os.dup((unpacked if unpacked.tell() else file).fileno())
            os.lseek(descriptor, 0, os.SEEK_SET)
            return _gensim().KeyedVectors.load_word2vec_format(
                descriptor, binary=True, unicode_errors="replace"
            )
        except (EOFError, MemoryError) as error:
            count, dimension = map(int, head.split(maxsplit=2)[:2])
            problem = "is cut short" if isinstance(error, EOFError) else "does not fit in memory"
            raise SkipThoughtError(
                f"{path} {problem}: its header promises {count:,} words of {dimension} dimensions."
            ) from error


def _text_rows(path: Path | str) -> Iterator[tuple[str | None, str]]:
    """Yield each row's word and numbers. The word is None if the row is malformed."""
    # word2vec cuts a long word in the middle of a character. Such a word is dropped later.
    written = read_lines(path, is_strict=False)
    lines = (line.replace("\t", " ").strip(" ") for line in written if line.strip())
    head = list(itertools.islice(lines, _SAMPLED_ROWS))
    if not head:
        raise _not_vectors(path)
    promised = 0
    if header := _HEADER.fullmatch(head[0]):
        promised, dimension, head = int(header[1]), int(header[2]), head[1:]
    else:
        dimension = int(np.bincount([len(re.findall(" +", line)) for line in head]).argmax())
    if dimension == 0:
        raise _not_vectors(path)
    # A word may hold spaces, but a number after its first one means that the row is too long.
    row = re.compile(rf"([^ ]++(?: ++(?!{_NUMBER} )[^ ]++)*?)((?: ++{_NUMBER}){{{dimension}}})")
    count = 0
    for line in itertools.chain(head, lines):
        count += 1
        match = row.fullmatch(line)
        yield (match[1], match[2]) if match else (None, "")
    if count < promised:
        raise SkipThoughtError(
            f"{path} is cut short: its header promises {promised:,} words, and it has {count:,}."
        )


def _load_text_rows(path: Path | str, rows: list[int]) -> np.ndarray:
    """Parse only the chosen rows: gensim would stop at a malformed one, and keep all the rest."""
    if not rows:
        return np.zeros(
            (0, max(len(numbers.split()) for _, numbers in _text_rows(path))), "float32"
        )
    chosen = set(rows)
    with tempfile.TemporaryDirectory() as folder:
        clean = Path(folder) / "vectors.txt"
        with clean.open("w", encoding="utf-8") as file:
            for row, (_, numbers) in enumerate(_text_rows(path)):
                if row in chosen:
                    print(row, " ".join(numbers.split()), file=file)
        loaded = _gensim().KeyedVectors.load_word2vec_format(str(clean), no_header=True)
    vectors = loaded[[str(row) for row in rows]]
    if not np.isfinite(vectors).all():
        raise SkipThoughtError(f"{path} has numbers that are too large for 32-bit floats.")
    return vectors


def _not_vectors(path: Path | str) -> SkipThoughtError:
    return SkipThoughtError(
        f"{path} holds no word vectors. Expected word2vec's binary or text format, or GloVe's."
    )
