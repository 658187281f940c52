"""The frequencies of an index's terms and words, which updates keep exact."""

import bisect
import functools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz import process
from rapidfuzz.distance import OSA

from skipthought_tf.search.table.inverted_index import InvertedIndex, idf

_SCHEMA = pa.schema({"word": pa.large_string(), "written": pa.int64()})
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

    def __init__(self, inverted: InvertedIndex, arrays: Mapping[str, Any]) -> None:
        self._inverted, self.passages = inverted, inverted.passages
        self.written = pa.Table.from_arrays([arrays["words"], arrays["written"]], schema=_SCHEMA)

    @cached_property
    def document_frequency(self) -> dict[str, int]:
        """The number of passages that contain each term."""
        return dict(zip(self._inverted.terms, self._inverted.frequencies.tolist(), strict=True))

    @cached_property
    def idf(self) -> Callable[[str], float]:
        """A function that gives a term's inverse document frequency."""
        frequency, passages = self.document_frequency, self.passages
        return functools.lru_cache(_CACHED_IDFS)(
            lambda term: float(idf(frequency.get(term, 0), passages))
        )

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
        # An edit adds at most one letter to a word's set of letters, and takes at most one away.
        (own,), others = _letter_sets([word]), self._letter_sets
        (near,) = (np.bitwise_count(others ^ own) <= 2 * edits).nonzero()
        near = near[np.abs(self._lengths[near] - len(word)) <= edits]
        words, written = map(self._words.__getitem__, near.tolist()), self._word_frequency
        found = process.extract_iter(word, [*words], scorer=OSA.distance, score_cutoff=edits)
        for _, _, each in sorted((distance, -written[each], each) for each, distance, _ in found):
            yield each, written[each]

    def times_written(self, word: str) -> int:
        """Return how often a word, in lower case, occurs in exactly this form."""
        return self._word_frequency.get(word, 0)

    def words_starting_with(self, prefix: str) -> list[str]:
        """Return the longer words that begin with a prefix, the most frequent first."""
        ends = (bisect.bisect(self._words, prefix + end) for end in ("", chr(sys.maxunicode)))
        return sorted(self._words[slice(*ends)], key=lambda word: -self._word_frequency[word])

    @cached_property
    def _words(self) -> list[str]:
        return self.written["word"].to_pylist()

    @cached_property
    def _word_frequency(self) -> dict[str, int]:
        return dict(zip(self._words, self.written["written"].to_numpy().tolist(), strict=True))

    @cached_property
    def _lengths(self) -> np.ndarray:
        return pc.utf8_length(self.written["word"]).to_numpy()

    @cached_property
    def _letter_sets(self) -> np.ndarray:
        return _letter_sets(self._words)

    @cached_property
    def _all_terms(self) -> str:
        return " ".join([*self._inverted.terms, ""])


def count_words(texts: pa.Array | pa.ChunkedArray, sign: int) -> pa.Table:
    """Count the words of passages that are added or, with a sign of -1, taken away."""
    chunks = pc.value_counts(pc.list_flatten(pc.ascii_split_whitespace(texts)))
    words = pc.split_pattern_regex(pc.utf8_lower(chunks.field("values")), r"[^\pL\pM]+")
    times = chunks.field("counts").take(words.value_parent_indices()).to_numpy()
    return _summed([pa.table([words.flatten(), sign * times], schema=_SCHEMA)])


def word_arrays(counts: Sequence[pa.Table]) -> dict[str, Any]:
    """Return the arrays of a `WordCounts`, without the words that no passage has any longer."""
    sums = _summed(counts).filter((pc.field("written") > 0) & (pc.field("word") != ""))
    sums = sums.sort_by("word")
    return {"words": sums["word"].combine_chunks(), "written": sums["written"].to_numpy()}


def _summed(counts: Sequence[pa.Table]) -> pa.Table:
    groups = pa.concat_tables([_SCHEMA.empty_table(), *counts]).group_by("word", use_threads=False)
    return groups.aggregate([("written", "sum")]).rename_columns(_SCHEMA.names)


def _letter_sets(words: Sequence[str]) -> np.ndarray:
    """Return 32 bits for each word, with one set for each of its letters. Letters may share one."""
    codes = np.frombuffer(" ".join(["", *words]).encode("utf-32-le", "replace"), "<u4")
    return np.bitwise_or.reduceat(np.uint32(1) << codes % 32, (codes == ord(" ")).nonzero()[0])
