"""What a base gains, beside both parents, and what it costs, beside sentence-transformers.

python benchmarks/base.py quality DATA/scifact=MODEL DATA/faq-covid=OTHER_MODEL [--cache FILE]
python benchmarks/base.py speed DATA/scifact MODEL --without PLAIN_MODEL [--peer PYTHON]

Each MODEL is a search model with a base, trained on its collection. PYTHON is an interpreter that
has sentence-transformers. That library is timed at the model's own length limit, and at ours.
All times are CPU time, and PyTorch gets one thread, so that none of its time is spent waiting.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from parents import cached, without_base
from search_quality import dated, ndcg

import skipthought_tf as st
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.scoring.baselines import bm25_scores
from skipthought_tf.scoring.datasets.collection import Collection
from skipthought_tf.scoring.protocols.document_retrieval import DEPTH
from skipthought_tf.scoring.protocols.index_ranking import indexed

TIMED_DOCUMENTS, TIMED_QUERIES, QUERY_WORDS = 256, 100, (3, 6, 8, 12, 24)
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
    """Return nDCG@10 by row. A base without a share leaves only the rows that have none."""
    texts = [query.text for query in collection.queries]
    queries, documents = model.encode_query(texts), model.encode_document(collection.documents)

    def cosines(columns: slice) -> np.ndarray:
        return unit_rows(queries[:, columns]) @ unit_rows(documents[:, columns]).T

    keywords = np.array([*bm25_scores(texts, collection.documents, model.language or "en")])
    scores = {"The served vector": cosines(slice(None)), "BM25": keywords}
    with indexed(collection, model, language=model.language) as index:
        rows = {"The index": ndcg(collection, index.ranking(DEPTH))}
    if model.onnx_base and (columns := model.onnx_base.columns):
        with indexed(collection, *without_base(model), model.language) as index:
            rows["The index without a base"] = ndcg(collection, index.ranking(DEPTH))
        base = cosines(columns)
        scores |= {"Our vector alone": cosines(slice(columns.start)), "The base alone": base}
        scores["BM25 + the base"] = standardised(keywords.clip(0)) + standardised(base)
    return rows | {name: ndcg_of(collection, each) for name, each in scores.items()}


def timed(work: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def print_speed(folder: Path, model: st.SentenceEncoder, plain: Path, peer: str) -> None:
    collection = dated(folder, "validation")
    texts, models = list(collection.documents[:TIMED_DOCUMENTS]), (model, st.load(plain))
    words = " ".join(query.text for query in collection.queries).split()
    with tempfile.TemporaryDirectory() as scratch:
        indexes = []
        for name, each in zip(("With the base", "Without"), models, strict=True):
            st.DocumentIndex.build(each, texts[:8], Path(scratch, f"{name}, warm"))
            seconds = timed(st.DocumentIndex.build, each, texts, Path(scratch, name))
            indexes.append(st.DocumentIndex(each, Path(scratch, name)))
            print(f"{name}: indexes {len(texts) / seconds:.1f} a second")
        for length in QUERY_WORDS:
            starts = range(0, len(words) - length, length)[:TIMED_QUERIES]
            queries = [" ".join(words[start : start + length]) for start in starts]
            times = [[timed(index.search, query) for query in queries] for index in indexes]
            based, without = 1000 * np.median(times, axis=1)
            print(f"{length} words: {based:.1f} ms with the base, {without:.1f} ms without")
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
    scoring.add_argument("--cache", type=Path, metavar="FILE", help="keeps the base's vectors")
    timing.add_argument("folder", type=Path)
    timing.add_argument("model", type=Path)
    timing.add_argument("--without", type=Path, required=True, metavar="PLAIN_MODEL")
    timing.add_argument("--peer", default=sys.executable, metavar="PYTHON")
    arguments = parser.parse_args()
    if arguments.command == "speed":
        print_speed(arguments.folder, st.load(arguments.model), arguments.without, arguments.peer)
        return
    columns = {}
    for folder, _, path in (run.partition("=") for run in arguments.runs):
        with cached(model := st.load(path), arguments.cache):
            columns[Path(folder).name] = quality(dated(Path(folder), arguments.split), model)
    print(pd.DataFrame(columns).round(1).to_string())


if __name__ == "__main__":
    main()
