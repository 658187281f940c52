"""nDCG@10 of a document index in each mode, on collections in BEIR's layout.

python benchmarks/search_quality.py DATA/scifact=MODEL DATA/codiesp-es=OTHER_MODEL

Each model is one trained on its collection.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd

import skipthought_tf
from skipthought_tf.search.ranking import Mode
from skipthought_tf.tasks.datasets.collection import Collection, Query, read_beir
from skipthought_tf.tasks.protocols.document_retrieval import DEPTH, DocumentRetrieval

Ranker = Callable[[Query], list[int]]


def ask_index(index: skipthought_tf.DocumentIndex, mode: Mode, query: Query) -> list[int]:
    """A query that is itself a document is asked as `--like` asks."""
    if query.own_row is None:
        hits = index.search(query.text, DEPTH, mode=mode)[0]
    else:
        hits = index.like(str(query.own_row), DEPTH, mode=mode)
    return [int(hit.document_id) for hit in hits]


def measure(ranker: Ranker, collection: Collection) -> str:
    ranking, seconds = np.full((len(collection.queries), DEPTH), -1), []
    for places, query in zip(ranking, collection.queries, strict=True):
        start = time.perf_counter()
        rows = ranker(query)
        seconds.append(time.perf_counter() - start)
        places[: len(rows)] = rows
    ndcg = DocumentRetrieval(collection, None).measure(ranking)["ndcg10"].mean()
    return f"{100 * ndcg:.1f} ({1000 * np.median(seconds):.0f} ms)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="FOLDER=MODEL")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    arguments = parser.parse_args()
    columns = {}
    for run in arguments.runs:
        folder, _, model = run.partition("=")
        encoder, collection = skipthought_tf.load(model), read_beir(Path(folder), arguments.split)
        with tempfile.TemporaryDirectory() as scratch:
            documents = pd.Series(collection.documents)
            index = skipthought_tf.DocumentIndex.build(encoder, documents, Path(scratch) / "index")
            rankers: dict[str, Ranker] = {m: partial(ask_index, index, m) for m in get_args(Mode)}
            columns[Path(folder).name] = {n: measure(r, collection) for n, r in rankers.items()}
    print(pd.DataFrame(columns).to_string())


if __name__ == "__main__":
    main()
