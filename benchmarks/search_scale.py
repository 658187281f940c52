"""A document index of a million passages cut from books: its build, a sync, and queries.

python benchmarks/search_scale.py MODEL BOOKS --out FOLDER

BOOKS holds train/ and valid/, and the queries are passages of the latter. Each stage has a process
of its own, so that its peak memory is its own.
"""

import argparse
import itertools
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, get_args

import numpy as np
import pandas as pd
from search import peak_gigabytes

import skipthought_tf
from skipthought_tf.search.ranking import Mode
from skipthought_tf.text.readers.documents import read_documents

WORDS = 24
SHORT_WORDS = 6
CHANGED = 100
UPDATES = 3


def passages(books: Path) -> Iterator[str]:
    for book in read_documents(books):
        words = book.text.split()
        yield from (" ".join(words[i : i + WORDS]) for i in range(0, len(words), WORDS))


def tickets(texts: list[str], prefix: str) -> pd.DataFrame:
    ids = [f"{prefix}{number}" for number in range(len(texts))]
    status = np.random.default_rng(0).choice(["open", "closed"], len(texts), p=[0.1, 0.9])
    return pd.DataFrame({"id": ids, "text": texts, "status": status})


def write_exports(arguments: argparse.Namespace) -> None:
    """The second differs from the first in rows that lie all over it."""
    texts = itertools.islice(passages(arguments.books / "train"), arguments.documents)
    rows = tickets(list(texts), "")
    rows.to_csv(arguments.out / "first.csv", index=False)
    changed = np.random.default_rng(0).choice(len(rows), CHANGED, replace=False)
    rows.loc[changed, "text"] = unseen(arguments)[-CHANGED:]
    rows.to_csv(arguments.out / "second.csv", index=False)


def unseen(arguments: argparse.Namespace) -> list[str]:
    return np.random.default_rng(0).permutation(list(passages(arguments.books / "valid"))).tolist()


@contextmanager
def cost(name: str) -> Iterator[None]:
    start, cpu = time.perf_counter(), time.process_time()
    yield
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{name}: {seconds:,.1f} s, {cpu:,.1f} s of CPU, {peak_gigabytes():.2f} GB", flush=True)


def build(arguments: argparse.Namespace) -> None:
    export, out = arguments.out / "first.csv", arguments.out / "index"
    with cost("Build"):
        index = skipthought_tf.DocumentIndex.build(arguments.model, export, out)
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    beyond = (size - export.stat().st_size) / len(index)
    print(f"{len(index):,} documents, with {beyond:,.0f} bytes each beyond the export", flush=True)


def sync(arguments: argparse.Namespace) -> None:
    with cost(f"A sync that changes {CHANGED}"):
        print(opened(arguments).sync(arguments.out / "second.csv"))


def update(arguments: argparse.Namespace) -> None:
    index, new = opened(arguments), unseen(arguments)
    updates = [tickets(new[n * CHANGED : (n + 1) * CHANGED], f"new-{n}-") for n in range(UPDATES)]
    timed(f"Adding {CHANGED} documents", index.add, updates)
    with cost("Removing one"):
        index.remove("0")


def opened(arguments: argparse.Namespace) -> skipthought_tf.DocumentIndex:
    return skipthought_tf.DocumentIndex(arguments.model, arguments.out / "index")


def timed(name: str, call: Callable[[Any], Any], items: list[Any]) -> None:
    times = []
    for item in items:
        start = time.perf_counter()
        call(item)
        times.append(1000 * (time.perf_counter() - start))
    median, slow, most = np.percentile(times, [50, 95, 100])
    print(f"{name}: median {median:,.0f} ms, 95% {slow:,.0f} ms, most {most:,.0f} ms", flush=True)


def query(arguments: argparse.Namespace) -> None:
    index, queries = opened(arguments), unseen(arguments)[: arguments.queries]
    timed("The first query", index.search, ["It was late."])
    short = [" ".join(query.split()[:SHORT_WORDS]) for query in queries]
    for words, texts in ((SHORT_WORDS, short), (WORDS, queries)):
        for mode in get_args(Mode):
            timed(f"{words} words, {mode}", partial(index.search, mode=mode), texts)
        timed(f"{words} words, filtered", partial(index.search, where="status=open"), texts)
    print(f"Peak resident memory: {peak_gigabytes():.1f} GB", flush=True)

    approximate: list[Mode] = ["hybrid", "vectors"] if arguments.recall else []
    for mode in approximate:
        some = [*short[: arguments.recall], *queries[-arguments.recall :]]
        rough, exact = (index.search(some, mode=mode, exact=each) for each in (False, True))
        found = [
            hit.document_id in {each.document_id for each in hits}
            for hits, truth in zip(rough, exact, strict=True)
            for hit in truth
        ]
        print(f"Recall@10 of {mode} against exact search: {np.mean(found):.3f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("books", type=Path, metavar="BOOKS")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new one")
    parser.add_argument("--documents", type=int, default=1_000_000, metavar="N")
    parser.add_argument("--queries", type=int, default=30, metavar="N", help="of each length")
    parser.add_argument(
        "--recall", type=int, default=0, metavar="N", help="of those, compared with exact search"
    )
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    for stage in (write_exports, build, sync, query, update):
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            pool.apply(stage, (arguments,))


if __name__ == "__main__":
    main()
