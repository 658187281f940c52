"""Ranks a whole collection for each query, and scores the first ten documents."""

from collections.abc import Iterator, Mapping

import numpy as np

from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.neighbours import NOTHING, Leaders
from skipthought_tf.scoring.baselines import (
    BM25,
    INDEX,
    MODEL,
    UNTRAINED_INDEX,
    bm25_scores,
    check_names,
)
from skipthought_tf.scoring.datasets.collection import Collection
from skipthought_tf.scoring.metrics import Outcome
from skipthought_tf.scoring.protocols.index_ranking import indexed
from skipthought_tf.scoring.representations import Encoder, encode_checked
from skipthought_tf.text.wordpiece import Role

DEPTH = 10
_DEFAULT_LANGUAGE = "en"
_TEXTS_PER_BLOCK = 2048
DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)


class DocumentRetrieval:
    """Measures nDCG, recall and MRR at ten, as trec_eval defines them.

    Documents are taken in a seeded random order, so that their order in the file breaks no tie.
    """

    def __init__(self, collection: Collection, language: str | None, seed: int = 0) -> None:
        self.collection, self._language = collection, language or _DEFAULT_LANGUAGE
        self._seed = seed
        self.queries = [query.text for query in collection.queries]
        self._order = np.random.default_rng(seed).permutation(len(collection.documents))
        self._own_rows = np.array(
            [NOTHING if query.own_row is None else query.own_row for query in collection.queries]
        )

    @property
    def protocol(self) -> str:
        return (
            f"The first {DEPTH} of {len(self._order):,} documents, by cosine, for "
            f"{len(self.queries):,} queries. BM25 takes the language to be {self._language!r}."
        )

    def rankings(
        self, model: Encoder, baselines: Mapping[str, Encoder], *, bm25: bool
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Yield the model's and then each baseline's best documents, `[queries, DEPTH]`."""
        check_names(baselines, BM25)
        yield MODEL, self.rank_by_cosine(model)
        if bm25:
            yield BM25, self._rank_by_keywords()
        for name, encoder in baselines.items():
            yield name, self.rank_by_cosine(encoder, name)

    def index_rankings(
        self, export: Encoder, baselines: Mapping[str, Encoder]
    ) -> Iterator[tuple[str, np.ndarray]]:
        """Yield an index's best documents, with the model's vectors and then untrained ones."""
        untrained = [each for name, each in baselines.items() if name.startswith("untrained")]
        for name, encoder in zip((INDEX, UNTRAINED_INDEX), [export, *untrained], strict=False):
            with indexed(self.collection, export, encoder, self._language, self._seed) as index:
                yield name, index.ranking(DEPTH)

    def measure(self, ranking: np.ndarray) -> dict[str, np.ndarray]:
        """Return each query's scores, from 0 to 1."""
        gains, ideal, relevant = np.zeros(ranking.shape), np.zeros(ranking.shape), []
        for row, query in enumerate(self.collection.queries):
            gains[row] = [query.gains.get(document, 0) for document in ranking[row].tolist()]
            best = sorted(query.gains.values(), reverse=True)[:DEPTH]
            ideal[row, : len(best)] = best
            relevant.append(len(query.gains))
        found = gains > 0
        return {
            "ndcg10": gains @ DISCOUNTS / (ideal @ DISCOUNTS),
            "recall10": found.sum(axis=1) / relevant,
            "mrr10": found.any(axis=1) / (1 + found.argmax(axis=1)),
        }

    def outcome(self, ranking: np.ndarray) -> Outcome:
        """Return an outcome that averages `measure` over the queries, in percent."""
        scores = self.measure(ranking)
        return Outcome(
            len(ranking), lambda rows: {name: 100 * scores[name][rows].mean() for name in scores}
        )

    def rank_by_cosine(
        self, encoder: Encoder, name: str = MODEL, quiet: bool = False
    ) -> np.ndarray:
        """Return each query's best documents, encoding a block at a time to bound memory."""
        leaders = Leaders(len(self.queries), DEPTH)
        total = len(self.queries) + len(self._order)
        with progress_bar(
            total=total, desc=f"Searching ({name})", unit=" texts", quiet=quiet
        ) as bar:

            def encode(texts: list[str], role: Role) -> np.ndarray:
                # Texts of like length waste the least padding in a batch.
                by_length = np.argsort([len(text) for text in texts], kind="stable")
                vectors = encode_checked(encoder, [texts[row] for row in by_length], name, role)
                bar.update(len(texts))
                return unit_rows(vectors)[np.argsort(by_length)]

            parts = _blocks(len(self.queries))
            queries = [(part, encode(self.queries[part], "query")) for part in parts]
            for block in _blocks(len(self._order)):
                rows = self._order[block]
                texts = [self.collection.documents[row] for row in rows.tolist()]
                documents = encode(texts, "document")
                for part, vectors in queries:
                    self._offer(leaders, part, rows, vectors @ documents.T)
        return leaders.rows

    def _rank_by_keywords(self) -> np.ndarray:
        leaders = Leaders(len(self.queries), DEPTH)
        rows = progress_bar(self._order.tolist(), desc=f"Searching ({BM25})", unit=" texts")
        documents = (self.collection.documents[row] for row in rows)
        for query, scores in enumerate(bm25_scores(self.queries, documents, self._language)):
            self._offer(leaders, slice(query, query + 1), self._order, scores[None])
        return leaders.rows

    def _offer(
        self, leaders: Leaders, queries: slice, rows: np.ndarray, scores: np.ndarray
    ) -> None:
        others = np.where(self._own_rows[queries, None] == rows, -np.inf, scores)
        leaders.offer(rows, others, queries.start)


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _TEXTS_PER_BLOCK) for start in range(0, count, _TEXTS_PER_BLOCK)]
