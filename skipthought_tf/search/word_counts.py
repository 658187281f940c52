"""The frequencies of an index's terms and words, which updates keep exact."""

import functools
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather
from rapidfuzz import process
from rapidfuzz.distance import OSA

from skipthought_tf.search.character_ngrams import character_ngrams

_SCHEMA = pa.schema({"word": pa.string(), "passages": pa.int64(), "written": pa.int64()})
_MOST_UNMERGED_PARTS = 8
_SHORTEST_OTHER_PART = 3
_MOST_COMPOUNDS = 10
_CACHED_IDFS = 1 << 16


class WordCounts:
    """The counts behind IDF, spelling correction, completion and the search for compounds.

    A term is what the analyser makes of a word, such as its stem. Terms are counted once in each
    passage, and words, in lower case, each time that they are written.

    Attributes:
        passages: The number of passages that were counted.
    """

    def __init__(self, counts: pa.Table | None = None, passages: int = 0, terms: int = 0) -> None:
        self._parts = [counts or _SCHEMA.empty_table()]
        self.passages, self._terms = passages, terms

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the counts that `write` stored."""
        counts = feather.read_table(path)
        return cls(counts.replace_schema_metadata(), *json.loads(counts.schema.metadata[b"totals"]))

    def write(self, path: Path) -> None:
        """Store the counts, without the words that no passage has any longer."""
        totals = {"totals": json.dumps([self.passages, self._terms])}
        feather.write_feather(self._merged().replace_schema_metadata(totals), path, "zstd")

    def count(self, rows: pa.Table, sign: int) -> None:
        """Add passages or, with a sign of -1, take them away."""
        lists = pc.ascii_split_whitespace(
            pc.ascii_trim_whitespace(rows["keywords"].combine_chunks())
        )
        terms = lists.flatten().dictionary_encode()
        size, owners = len(terms.dictionary), lists.value_parent_indices().to_numpy()
        held = np.sort(owners.astype(np.int64) * size + terms.indices.to_numpy())
        frequency = np.bincount(held[np.diff(held, prepend=-1) > 0] % max(size, 1), minlength=size)
        chunks = pc.value_counts(pc.list_flatten(pc.ascii_split_whitespace(rows["text"])))
        words = pc.split_pattern_regex(pc.utf8_lower(chunks.field("values")), r"[^\pL\pM]+")
        times = chunks.field("counts").take(words.value_parent_indices()).to_numpy()
        self._parts += [
            pa.table([terms.dictionary, sign * frequency, 0 * frequency], schema=_SCHEMA),
            pa.table([words.flatten(), 0 * times, sign * times], schema=_SCHEMA),
        ]
        self.passages += sign * len(rows)
        self._terms += sign * len(terms)
        if len(self._parts) > _MOST_UNMERGED_PARTS:
            self._parts = [self._merged()]

    @property
    def mean_length(self) -> float:
        """The mean number of terms in a passage."""
        return max(self._terms / max(self.passages, 1), 1)

    @cached_property
    def document_frequency(self) -> dict[str, int]:
        """The number of passages that contain each term."""
        return self._column("passages")

    @cached_property
    def idf(self) -> Callable[[str], float]:
        """A function that gives a term's inverse document frequency, as BM25 defines it."""
        frequency, passages = self.document_frequency, self.passages
        return functools.lru_cache(_CACHED_IDFS)(
            lambda term: float(_idf(frequency.get(term, 0), passages))
        )

    def ngram_idf(self, hashes: np.ndarray) -> np.ndarray:
        """Estimate the IDF of character n-grams, which are not counted themselves.

        The terms that contain an n-gram are taken to fall on the passages independently.
        """
        known, sums = self._ngram_frequencies
        places = np.searchsorted(known, hashes).clip(max=len(known) - 1)
        expected = np.where(known[places] == hashes, sums[places], 0) / self.passages
        return _idf(-self.passages * np.expm1(-expected), self.passages)

    def compounds(self, term: str) -> list[str]:
        """Return the most frequent terms that have this one as a part."""
        found, terms, at = set(), self._all_terms, 0
        # A compound may have lost more of its ending to the stemmer than its last part has.
        while (part := terms.find(term[: max(5, len(term) - 2)], at)) >= 0:
            start, at = terms.rfind(" ", 0, part) + 1, terms.find(" ", part)
            rest = terms[part:at]
            others = part - start + max(len(rest) - len(term), 0)
            if others >= _SHORTEST_OTHER_PART and (rest.startswith(term) or term.startswith(rest)):
                found.add(terms[start:at])
        return sorted(found, key=lambda each: (-self.document_frequency[each], each))[
            :_MOST_COMPOUNDS
        ]

    def similar_words(self, word: str, edits: int) -> Iterator[tuple[str, int]]:
        """Yield the words within an edit distance, and their counts: nearest, then most frequent.

        Swapping two adjacent letters counts as one edit.
        """
        written = self._word_frequency
        found = process.extract_iter(word, written.keys(), scorer=OSA.distance, score_cutoff=edits)
        for _, _, each in sorted((distance, -written[each], each) for each, distance, _ in found):
            yield each, written[each]

    def times_written(self, word: str) -> int:
        """Return how often a word, in lower case, occurs in exactly this form."""
        return self._word_frequency.get(word, 0)

    def words_starting_with(self, prefix: str) -> list[str]:
        """Return the longer words that begin with a prefix, the most frequent first."""
        written = self._word_frequency
        found = [word for word in written if word.startswith(prefix) and word != prefix]
        return sorted(found, key=lambda word: (-written[word], word))

    @cached_property
    def _word_frequency(self) -> dict[str, int]:
        return self._column("written")

    @cached_property
    def _all_terms(self) -> str:
        return " ".join([*self.document_frequency, ""])

    @cached_property
    def _ngram_frequencies(self) -> tuple[np.ndarray, np.ndarray]:
        terms: Sequence[str] = [*self.document_frequency] or ["none"]
        found = character_ngrams(terms)
        known, which = np.unique(found.hashes, return_inverse=True)
        counts = np.array([self.document_frequency.get(term, 0) for term in terms])
        return known, np.bincount(which, counts[found.texts])

    def _column(self, name: str) -> dict[str, int]:
        counts = pa.concat_tables(self._parts).filter(pc.field(name) > 0)
        return dict(zip(counts["word"].to_pylist(), counts[name].to_numpy().tolist(), strict=True))

    def _merged(self) -> pa.Table:
        groups = pa.concat_tables(self._parts).group_by("word", use_threads=False)
        sums = groups.aggregate([("passages", "sum"), ("written", "sum")])
        is_held = (pc.field("passages") > 0) | (pc.field("written") > 0)
        return sums.rename_columns(_SCHEMA.names).filter(is_held & (pc.field("word") != ""))


def _idf(frequency: Any, passages: int) -> Any:
    return np.log1p((passages - frequency + 0.5) / (frequency + 0.5))
