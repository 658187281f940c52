"""nDCG@10 of a document index in each mode, on collections in BEIR's layout.

python benchmarks/search_quality.py DATA/scifact=MODEL DATA/codiesp-es=OTHER_MODEL [--weights]

Each model is one trained on its collection. Where ids are a tracker's keys, their numbers stand
for dates. --weights fits the weights for reports on a tracker's validation queries, and leaves out
each signal in turn. ranking_weights.py chooses those for the other kinds of query.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

import skipthought_tf
from skipthought_tf.scoring.datasets.collection import Collection, read_beir
from skipthought_tf.scoring.protocols.document_retrieval import DEPTH, DocumentRetrieval
from skipthought_tf.scoring.protocols.index_ranking import indexed, ranking_by
from skipthought_tf.search.ranking import Mode
from skipthought_tf.search.signal_weights import fit_weights, weights_of


def dated(folder: Path, split: str) -> Collection:
    collection = read_beir(folder, split)
    keys = pd.read_json(folder / "corpus.jsonl", lines=True, dtype=str)["_id"]
    numbers = keys.str.extract(r"^[A-Z]+-(\d+)$")[0].astype(float)
    if numbers.isna().any():
        return collection
    hours = pd.to_timedelta(numbers.rank(method="first"), "h")
    return replace(collection, dates=list((pd.Timestamp("2010") + hours).astype(str)))


def ndcg(collection: Collection, ranking: np.ndarray) -> float:
    return 100 * DocumentRetrieval(collection, None).measure(ranking)["ndcg10"].mean()


def by_mode(collection: Collection, model: skipthought_tf.SentenceEncoder) -> dict[str, float]:
    with indexed(collection, model) as index:
        scores = {mode: ndcg(collection, index.ranking(DEPTH, mode)) for mode in get_args(Mode)}
    if collection.dates:
        with indexed(replace(collection, dates=()), model) as index:
            scores["hybrid, no dates"] = ndcg(collection, index.ranking(DEPTH))
    return scores


def print_weights(collection: Collection, model: skipthought_tf.SentenceEncoder) -> None:
    reports = [query for query in collection.queries if query.own_row is not None]
    if not reports:
        raise SystemExit("--weights needs a tracker, whose queries are its own documents.")
    collection = replace(collection, queries=reports)
    with indexed(collection, model) as index:
        asked = list(map(index.ask, reports))
    usual = weights_of(model, "report")
    fitted = fit_weights([each.example for each in asked], usual, l2=0.01)
    print("Fitted:", fitted)
    trials = {"shipped": usual, "fitted": fitted}
    trials |= {f"without {signal}": {**usual, signal: 0.0} for signal in usual}
    for name, weights in trials.items():
        print(f"{name}: {ndcg(collection, ranking_by({'report': weights}, asked, DEPTH)):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="FOLDER=MODEL")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument("--weights", action="store_true")
    arguments = parser.parse_args()
    split = "validation" if arguments.weights else arguments.split
    runs = {
        Path(folder).name: (dated(Path(folder), split), skipthought_tf.load(model))
        for folder, _, model in (run.partition("=") for run in arguments.runs)
    }
    if arguments.weights:
        for run in runs.values():
            print_weights(*run)
    else:
        print(
            pd.DataFrame({name: by_mode(*run) for name, run in runs.items()}).round(1).to_string()
        )


if __name__ == "__main__":
    main()
