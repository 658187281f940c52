"""Choose the ranking's weights for typed queries and questions, and test how they carry over.

python benchmarks/ranking_weights.py DATA/scifact=MODEL DATA/codiesp-es=OTHER_MODEL [--cache FILE]

Each MODEL is a search model that was trained on its collection. One with a base is scored with
and without it. Only validation queries are used, with longer ones that are derived from them.
The choice maximises the collections' mean lead over the cosine alone, less an L2 penalty that
pulls each weight to zero. The weight of the cosine is fixed. No collection may lose more than
LARGEST_LOSS against the weights that were last released.
"""

import argparse
import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from parents import cached, without_base
from scipy.stats import sem

import skipthought_tf as st
from skipthought_tf.runtime.neighbours import NOTHING
from skipthought_tf.scoring.datasets.collection import Collection, JudgedQuery, read_beir
from skipthought_tf.scoring.protocols.document_retrieval import DEPTH, DISCOUNTS
from skipthought_tf.scoring.protocols.index_ranking import Asked, indexed
from skipthought_tf.scoring.representations import Encoder
from skipthought_tf.search.signal_weights import KINDS, WEIGHTS, Weights, base_share, with_base

SIGNALS = ("cosine", "letters", "pairs", "alone", "headline", "crowding")
LETTERS, PAIRS = (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.45, 0.6, 0.9), (0, 0.4, 0.8, 1.2, 2)
HEADLINE, CROWDING = (0, 0.5, 1), (0, -2, -4)
GRIDS: dict[str, dict[str, tuple[float, ...]]] = {
    "query": {"letters": LETTERS, "pairs": PAIRS},
    "long_query": {"letters": LETTERS, "pairs": PAIRS, "headline": HEADLINE, "crowding": CROWDING},
    "question": {"letters": LETTERS, "headline": HEADLINE, "crowding": CROWDING},
}
PENALTY = 3.0  # In points of nDCG@10, for each unit of variance that signals add to the score.
# An upgrade must not make a collection worse than it was under the last release's weights.
RELEASED: dict[str, Weights] = {
    "query": {"cosine": 16.0, "letters": 0.6, "pairs": 1.2, "alone": 20.0},
    "long_query": {"cosine": 16.0, "letters": 0.6, "pairs": 1.2, "alone": 20.0},
    "question": {"cosine": 16.0, "letters": 0.12, "headline": 1.2, "crowding": -3.6},
}
LARGEST_LOSS = 0.2
FEWEST_QUERIES, MOST_QUERIES, FEWEST_OF_KIND = 50, 600, 25
MEDIUM_WORDS, LONG_CHARACTERS = range(10, 36), range(200, 800)
MOST_ANSWERS_OF_RARE_QUERY, ONE_SOURCE_IN = 12, 4


def with_derived_queries(collection: Collection) -> tuple[Collection, list[JudgedQuery]]:
    """Return the collection without the documents that queries are made from, and the queries.

    "judged" has the queries as they are, or a report's title. "joined" puts together the queries
    that have the same answers. "opening" and "paragraph" are from the beginning of a source's text.
    """
    sets: dict[str, list[JudgedQuery]] = defaultdict(list)
    same_answers = defaultdict(list)
    for query in collection.queries:
        title = query.text if query.own_row is None else query.text.partition("\n")[0]
        sets["judged"].append(JudgedQuery(title, query.gains))
        if query.own_row is None:
            same_answers[frozenset(query.gains.items())].append(query.text)
    for answers, texts in same_answers.items():
        if len(text := " ".join(texts)) > LONG_CHARACTERS.start:
            sets["joined"].append(JudgedQuery(text, dict(answers)))

    sources = sources_of(collection)
    for (row, gains), length in zip(sources.items(), itertools.cycle(MEDIUM_WORDS)):
        words = collection.documents[row].split("\n", 1)[-1].split()
        if len(words) >= MEDIUM_WORDS.start:
            sets["opening"].append(JudgedQuery(" ".join(words[:length]), gains))
        if len(text := " ".join(words)) > LONG_CHARACTERS.start:
            sets["paragraph"].append(JudgedQuery(text[: LONG_CHARACTERS.stop], gains))

    def answerable(queries: list[JudgedQuery]) -> Iterator[JudgedQuery]:
        for query in queries:
            if gains := {row: gain for row, gain in query.gains.items() if row not in sources}:
                yield JudgedQuery(query.text, gains)

    sets = {name: list(answerable(queries))[:MOST_QUERIES] for name, queries in sets.items()}
    rest = ["" if row in sources else text for row, text in enumerate(collection.documents)]
    large = [each for each in sets.values() if len(each) >= FEWEST_QUERIES]
    return replace(collection, documents=rest), [query for each in large for query in each]


def sources_of(collection: Collection) -> dict[int, dict[int, float]]:
    """Return the documents to make queries from, each with the documents that it should find.

    Those are a report's duplicates, or else the other answers of a query that has few.
    """
    if reports := {q.own_row: q.gains for q in collection.queries if q.own_row is not None}:
        return reports
    sources: dict[int, dict[int, float]] = defaultdict(dict)
    for query in collection.queries:
        if 1 < len(query.gains) <= MOST_ANSWERS_OF_RARE_QUERY:
            for row in query.gains:
                if row % ONE_SOURCE_IN == 0:
                    sources[row] |= query.gains
    return dict(sources) if len(sources) >= FEWEST_QUERIES else {}


class QuerySet:
    """The candidates of some queries of one kind, in arrays of `[queries, candidates]`.

    Args:
        name: The collection's name, and whether the model has its base.
        share: The base's share of the cosine.
    """

    def __init__(
        self, name: tuple[str, str], share: float, pairs: list[tuple[JudgedQuery, Asked]]
    ) -> None:
        self.name, self.share, self.kind = name, share, pairs[0][1].kind
        shape = len(pairs), max(len(asked.rows) for _, asked in pairs)
        self.rows, self.gains = np.full(shape, NOTHING), np.zeros(shape)
        self.signals = np.zeros((*shape, len(SIGNALS)), np.float32)
        for n, (query, asked) in enumerate(pairs):
            best, count = sorted(query.gains.values(), reverse=True)[:DEPTH], len(asked.rows)
            self.rows[n, :count], self.signals[n, :count] = asked.rows, asked.example.signals
            self.gains[n, :count] = asked.example.gains / (best @ DISCOUNTS[: len(best)])
        self.by_cosine = self.ndcg({"cosine": 1.0})

    def ndcg(self, weights: Weights) -> np.ndarray:
        """Return each query's nDCG@10. A document counts once, at its best passage."""
        weights = with_base(weights, self.share)
        scores = self.signals @ np.array([weights.get(name, 0) for name in SIGNALS], np.float32)
        order = np.argsort(np.where(self.rows == NOTHING, np.inf, -scores), axis=1)[:, : 2 * DEPTH]
        rows, gains = (np.take_along_axis(each, order, axis=1) for each in (self.rows, self.gains))
        is_first = ~np.triu(rows[:, :, np.newaxis] == rows[:, np.newaxis], 1).any(axis=1)
        discounts = np.pad(DISCOUNTS, (0, DEPTH))[is_first.cumsum(axis=1) - 1]
        return 100 * (gains * is_first * discounts).sum(axis=1)

    def lead(self, weights: Weights) -> np.ndarray:
        """Return each query's nDCG@10 less that of the cosine alone."""
        return self.ndcg(weights) - self.by_cosine

    def variances(self) -> np.ndarray:
        """Return each signal's mean variance among a query's candidates."""
        is_real = (self.rows != NOTHING)[..., np.newaxis]
        has_any = is_real.any(axis=(1, 2))
        return self.signals[has_any].var(axis=1, where=is_real[has_any]).mean(axis=0)


def collect(folder: Path, model: st.SentenceEncoder) -> Iterator[QuerySet]:
    """Ask an index every query, and yield a set for each kind that it takes them for."""
    collection, queries = with_derived_queries(read_beir(folder, "validation"))
    variants: list[tuple[st.SentenceEncoder, Encoder]] = [(copy.copy(model), model)]
    for export, encoder in variants + ([without_base(model)] if model.onnx_base else []):
        every_signal = {kind: dict.fromkeys(SIGNALS, 1.0) for kind in KINDS}
        export.card, share = replace(export.card, ranking=every_signal), base_share(export)
        with indexed(collection, export, encoder, model.language) as index:
            pairs = [(query, index.ask(query)) for query in queries]
        for kind in GRIDS:
            of_kind = [pair for pair in pairs if pair[1].kind == kind]
            if len(of_kind) >= FEWEST_OF_KIND:
                yield QuerySet((folder.name, "base" if share else ""), share, of_kind)


def compare(kind: str, sets: list[QuerySet]) -> None:
    """Print the weights that all collections choose, and each one's lead when it is left out."""
    shipped, names = WEIGHTS["documents"][kind], GRIDS[kind]
    grid = pd.DataFrame(itertools.product(*names.values()), columns=[*names], dtype=float)
    grid.loc[len(grid)] = [RELEASED[kind].get(name, 0) for name in names]
    trials = [{**shipped, **row} for row in grid.to_dict("records")]
    leads = pd.DataFrame([[each.lead(weights).mean() for each in sets] for weights in trials])
    variances = pd.DataFrame([each.variances() for each in sets], columns=SIGNALS)[[*names]]
    collections = np.array([each.name[0] for each in sets])

    def choose(is_used: np.ndarray) -> Weights:
        lead = leads.T[is_used].groupby(collections[is_used]).mean().mean()
        merit = lead - PENALTY * grid**2 @ variances[is_used].mean()
        is_allowed = (leads - leads.iloc[-1]).T[is_used].min() >= -LARGEST_LOSS
        return trials[merit[is_allowed].idxmax()]

    print(f"\n{kind}: {choose(np.ones(len(sets), bool))}")
    rows = {}
    for each in sets:
        left_out = each.lead(choose(collections != each.name[0]))
        rows[each.name] = {
            "queries": len(left_out),
            "cosine": each.by_cosine.mean(),
            "lead, released": each.lead(RELEASED[kind]).mean(),
            "lead, shipped": each.lead(shipped).mean(),
            "lead, left out": left_out.mean(),
            "standard error": sem(left_out),
        }
    print(pd.DataFrame(rows).T.round(1).to_string())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="FOLDER=MODEL")
    parser.add_argument("--cache", type=Path, metavar="FILE", help="keeps the base's vectors")
    arguments, sets = parser.parse_args(), list[QuerySet]()
    for folder, _, path in (run.partition("=") for run in arguments.runs):
        with cached(model := st.load(path), arguments.cache):
            sets += collect(Path(folder), model)
    for kind in GRIDS:
        compare(kind, [each for each in sets if each.kind == kind])


if __name__ == "__main__":
    main()
