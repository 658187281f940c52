"""What a base gains, beside both parents, and what it costs, beside sentence-transformers.

python benchmarks/base.py quality DATA/scifact=MODEL DATA/faq-covid=OTHER_MODEL
python benchmarks/base.py speed DATA/scifact MODEL --without PLAIN_MODEL [--peer PYTHON]

Each MODEL is a search model with a base, trained on its collection. PYTHON is an interpreter that
has sentence-transformers. That library is timed at the model's own length limit, and at ours.
All times are CPU time, and PyTorch gets one thread, so that none of its time is spent waiting.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from search_quality import dated, ndcg

import skipthought_tf as st
from skipthought_tf.runtime.base import reusing
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.scoring.baselines import bm25_scores
from skipthought_tf.scoring.datasets.collection import Collection
from skipthought_tf.scoring.protocols.document_retrieval import DEPTH
from skipthought_tf.scoring.protocols.index_ranking import indexed

TIMED_DOCUMENTS, TIMED_QUERIES = 200, 100
PEER = """
import json, sys, time, torch
torch.set_num_threads(1)
from sentence_transformers import SentenceTransformer
name, texts, tokens = json.load(sys.stdin)
model, seconds = SentenceTransformer(name, device="cpu"), {}
model.encode(texts[:8])
for model.max_seq_length in dict.fromkeys([model.max_seq_length, tokens]):
    start = time.process_time()
    model.encode(texts)
    seconds[model.max_seq_length] = time.process_time() - start
print(json.dumps(seconds))
"""


def ndcg_of(collection: Collection, scores: np.ndarray) -> float:
    """Rank by `[queries, documents]` scores, without a query's own document."""
    for row, query in zip(scores, collection.queries, strict=True):
        if query.own_row is not None:
            row[query.own_row] = -np.inf
    best = np.argpartition(-scores, DEPTH, axis=1)[:, :DEPTH]
    order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1)
    return ndcg(collection, np.take_along_axis(best, order, axis=1))


def standardised(scores: np.ndarray) -> np.ndarray:
    return (scores - scores.mean(axis=1, keepdims=True)) / (
        scores.std(axis=1, keepdims=True) + 1e-9
    )


def quality(collection: Collection, model: st.SentenceEncoder) -> dict[str, float]:
    texts = [query.text for query in collection.queries]
    with reusing({}):
        queries, documents = model.encode(texts), model.encode(collection.documents)
        with indexed(collection, model) as index:
            rows = {"The index": ndcg(collection, index.ranking(DEPTH))}
    rows["The served vector"] = ndcg_of(collection, unit_rows(queries) @ unit_rows(documents).T)
    if not (model.onnx_base and (columns := model.onnx_base.columns)):
        return rows
    own, base = (
        unit_rows(queries[:, part]) @ unit_rows(documents[:, part]).T
        for part in (slice(columns.start), columns)
    )
    keywords = np.array([*bm25_scores(texts, collection.documents, model.language or "en")])
    fused = standardised(keywords.clip(0)) + standardised(base)
    scores = {"Our vector alone": own, "The base alone": base, "BM25 + the base": fused}
    return rows | {name: ndcg_of(collection, each) for name, each in scores.items()}


def time_index(model: Any, texts: Sequence[str], queries: Sequence[str]) -> tuple[float, float]:
    """Return the CPU seconds of a whole build, and the median CPU milliseconds of a query."""
    with tempfile.TemporaryDirectory() as scratch:
        st.DocumentIndex.build(model, texts[:8], Path(scratch, "warm"))
        start = time.process_time()
        index = st.DocumentIndex.build(model, texts, Path(scratch, "index"))
        building, times = time.process_time() - start, []
        for query in queries:
            start = time.process_time()
            index.search(query)
            times.append(time.process_time() - start)
    return building, 1000 * statistics.median(times)


def print_speed(folder: Path, model: st.SentenceEncoder, plain: Path, peer: str) -> None:
    collection = dated(folder, "validation")
    texts = list(collection.documents[:TIMED_DOCUMENTS])
    queries = [query.text for query in collection.queries[:TIMED_QUERIES]]
    for name, each in {"With the base": model, "Without": st.load(plain)}.items():
        seconds, query = time_index(each, texts, queries)
        print(f"{name}: indexes {len(texts) / seconds:.1f} a second; query {query:.1f} ms")
    request = json.dumps([model.card.base["name"], texts, model.card.base["tokens_read"]])
    printed = subprocess.check_output([peer, "-c", PEER], input=request, text=True)
    for tokens, seconds in json.loads(printed).items():
        print(f"sentence-transformers, {tokens} tokens: {len(texts) / seconds:.1f} a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    scoring, timing = commands.add_parser("quality"), commands.add_parser("speed")
    scoring.add_argument("runs", nargs="+", metavar="FOLDER=MODEL")
    scoring.add_argument("--split", choices=["test", "validation"], default="test")
    timing.add_argument("folder", type=Path)
    timing.add_argument("model", type=Path)
    timing.add_argument("--without", type=Path, required=True, metavar="PLAIN_MODEL")
    timing.add_argument("--peer", default=sys.executable, metavar="PYTHON")
    arguments = parser.parse_args()
    if arguments.command == "speed":
        print_speed(arguments.folder, st.load(arguments.model), arguments.without, arguments.peer)
        return
    columns = {
        Path(folder).name: quality(dated(Path(folder), arguments.split), st.load(model))
        for folder, _, model in (run.partition("=") for run in arguments.runs)
    }
    print(pd.DataFrame(columns).round(1).to_string())


if __name__ == "__main__":
    main()
