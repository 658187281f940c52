"""nDCG@10 of a document index in each mode, on collections in BEIR's layout.

python benchmarks/search_quality.py DATA/scifact=MODEL DATA/codiesp-es=OTHER_MODEL [--weights]

Each model is one trained on its collection. Where ids are a tracker's keys, their numbers stand
for dates. --weights fits the signals' weights on the validation queries, and leaves each out.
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
from skipthought_tf.scoring.protocols.index_ranking import Asked, indexed, ranking_by
from skipthought_tf.search.ranking import Mode
from skipthought_tf.search.signal_weights import KINDS, Example, Weights, fit_weights, weights_of

QUERIES_PER_COLLECTION = 800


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


def print_weights(runs: dict[str, tuple[Collection, skipthought_tf.SentenceEncoder]]) -> None:
    asked: dict[str, list[Asked]] = {}
    for name, (collection, model) in runs.items():
        with indexed(collection, model) as index:
            asked[name] = list(map(index.ask, collection.queries))
    usual = {kind: weights_of(model, kind) for kind in KINDS}

    def fitted(names: set[str]) -> dict[str, Weights]:
        examples: dict[str, list[Example]] = {kind: [] for kind in usual}
        for name in sorted(names):
            for row in np.arange(QUERIES_PER_COLLECTION) % len(asked[name]):
                examples[asked[name][row].kind].append(asked[name][row].example)
        kinds = (kind for kind in usual if len(examples[kind]) > QUERIES_PER_COLLECTION / 2)
        return usual | {kind: fit_weights(examples[kind], usual[kind], l2=0.01) for kind in kinds}

    def scores(weights: dict[str, Weights]) -> dict[str, float]:
        return {name: ndcg(runs[name][0], ranking_by(weights, asked[name], DEPTH)) for name in runs}

    print("Fitted on all:", best := fitted(set(runs)))
    rows = {"shipped": scores(usual), "fitted on all": scores(best)}
    kinds = [asked[name][0].kind for name in runs]
    alike = (name for name in runs if kinds.count(asked[name][0].kind) > 1)
    rows["fitted on the others"] = {
        name: scores(fitted(set(runs) - {name}))[name] for name in alike
    }
    for signal in {**usual["query"], **usual["report"]}:
        less = {kind: {n: w * (n != signal) for n, w in usual[kind].items()} for kind in usual}
        rows[f"without {signal}"] = scores(dict(less))
    print(pd.DataFrame(rows).T.round(1).to_string())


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
        print_weights(runs)
    else:
        print(
            pd.DataFrame({name: by_mode(*run) for name, run in runs.items()}).round(1).to_string()
        )


if __name__ == "__main__":
    main()
