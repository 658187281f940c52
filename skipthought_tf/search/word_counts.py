"""How common each word of an index is. Updates keep the counts exact."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import feather
from rapidfuzz import process
from rapidfuzz.distance import OSA

from skipthought_tf.search.character_ngrams import character_ngrams

_SCHEMA = pa.schema({"word": pa.string(), "passages": pa.int64(), "written": pa.int64()})
_UNMERGED = 8
_SHORTEST_OTHER_PART = 3
_MOST_COMPOUNDS = 10


class WordCounts:
    """For each term, how many passages hold it. For each word, how often it is written so."""

    def __init__(self, counts: pa.Table | None = None, passages: int = 0, terms: int = 0) -> None:
        self._parts = [counts or _SCHEMA.empty_table()]
        self.passages, self._terms = passages, terms

    @classmethod
    def read(cls, path: Path) -> Self:
        """Undo `write`."""
        counts = feather.read_table(path)
        return cls(counts.replace_schema_metadata(), *json.loads(counts.schema.metadata[b"totals"]))

    def write(self, path: Path) -> None:
        """A word that no passage holds any longer is left out."""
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
        holders = np.bincount(held[np.diff(held, prepend=-1) > 0] % max(size, 1), minlength=size)
        chunks = pc.value_counts(pc.list_flatten(pc.ascii_split_whitespace(rows["text"])))
        words = pc.split_pattern_regex(pc.utf8_lower(chunks.field("values")), r"[^\pL\pM]+")
        times = chunks.field("counts").take(words.value_parent_indices()).to_numpy()
        self._parts += [
            pa.table([terms.dictionary, sign * holders, 0 * holders], schema=_SCHEMA),
            pa.table([words.flatten(), 0 * times, sign * times], schema=_SCHEMA),
        ]
        self.passages += sign * len(rows)
        self._terms += sign * len(terms)
        if len(self._parts) > _UNMERGED:
            self._parts = [self._merged()]

    @property
    def mean_length(self) -> float:
        """A passage's terms."""
        return max(self._terms / max(self.passages, 1), 1)

    @cached_property
    def holders(self) -> dict[str, int]:
        """The number of passages with each term."""
        return self._column("passages")

    def rarity(self, terms: Iterable[str]) -> dict[str, float]:
        """BM25's weight of each."""
        counts = {term: self.holders.get(term, 0) for term in terms}
        return dict(zip(counts, self._idf(np.array([*counts.values()])).tolist(), strict=True))

    def run_rarity(self, runs: np.ndarray) -> np.ndarray:
        """That of `character_ngrams`, as if the terms that hold one fell on passages at random."""
        known, sums = self._runs
        places = np.searchsorted(known, runs).clip(max=len(known) - 1)
        expected = np.where(known[places] == runs, sums[places], 0) / self.passages
        return self._idf(-self.passages * np.expm1(-expected))

    def compounds(self, term: str) -> list[str]:
        """The commonest terms that have this one as a part."""
        found, terms, at = set(), self._joined, 0
        # A compound may have lost more of its ending to the stemmer than its last part has.
        while (part := terms.find(term[: max(5, len(term) - 2)], at)) >= 0:
            start, at = terms.rfind(" ", 0, part) + 1, terms.find(" ", part)
            rest = terms[part:at]
            others = part - start + max(len(rest) - len(term), 0)
            if others >= _SHORTEST_OTHER_PART and (rest.startswith(term) or term.startswith(rest)):
                found.add(terms[start:at])
        return sorted(found, key=lambda each: (-self.holders[each], each))[:_MOST_COMPOUNDS]

    def near(self, word: str, edits: int) -> Iterator[tuple[str, int]]:
        """Words that are so many slips away, with their counts: the nearest, then the commonest."""
        written = self._written
        found = process.extract_iter(word, written.keys(), scorer=OSA.distance, score_cutoff=edits)
        for _, _, each in sorted((slips, -written[each], each) for each, slips, _ in found):
            yield each, written[each]

    @cached_property
    def _written(self) -> dict[str, int]:
        return self._column("written")

    @cached_property
    def _joined(self) -> str:
        return " ".join([*self.holders, ""])

    @cached_property
    def _runs(self) -> tuple[np.ndarray, np.ndarray]:
        terms: Sequence[str] = [*self.holders] or ["none"]
        found = character_ngrams(terms)
        known, which = np.unique(found.runs, return_inverse=True)
        counts = np.array([self.holders.get(term, 0) for term in terms])
        return known, np.bincount(which, counts[found.texts])

    def _idf(self, holders: np.ndarray) -> np.ndarray:
        return np.log1p((self.passages - holders + 0.5) / (holders + 0.5))

    def _column(self, name: str) -> dict[str, int]:
        counts = pa.concat_tables(self._parts).filter(pc.field(name) > 0)
        return dict(zip(counts["word"].to_pylist(), counts[name].to_numpy().tolist(), strict=True))

    def _merged(self) -> pa.Table:
        groups = pa.concat_tables(self._parts).group_by("word", use_threads=False)
        sums = groups.aggregate([("passages", "sum"), ("written", "sum")])
        is_held = (pc.field("passages") > 0) | (pc.field("written") > 0)
        return sums.rename_columns(_SCHEMA.names).filter(is_held & (pc.field("word") != ""))
