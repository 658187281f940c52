"""A document index of a million passages cut from books: its size, queries and updates.

python benchmarks/search_scale.py MODEL BOOKS --index FOLDER

BOOKS holds train/ and valid/, and the queries are passages of the latter. An index that is
already in FOLDER is used as it is.
"""

import argparse
import itertools
import multiprocessing
import time
from collections.abc import Callable, Iterator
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
ADDED = 100
UPDATES = 30


def passages(books: Path) -> Iterator[str]:
    for book in read_documents(books):
        words = book.text.split()
        yield from (" ".join(words[i : i + WORDS]) for i in range(0, len(words), WORDS))


def tickets(texts: list[str], prefix: str) -> pd.DataFrame:
    ids = [f"{prefix}{number}" for number in range(len(texts))]
    status = np.random.default_rng(0).choice(["open", "closed"], len(texts), p=[0.1, 0.9])
    return pd.DataFrame({"id": ids, "text": texts, "status": status})


def build(model: Path, books: Path, out: Path, count: int) -> None:
    rows, start = tickets(list(itertools.islice(passages(books), count)), ""), time.perf_counter()
    skipthought_tf.DocumentIndex.build(model, rows, out)
    minutes, text = (time.perf_counter() - start) / 60, rows["text"].str.encode("utf-8").str.len()
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    print(
        f"Built {len(rows):,} documents in {minutes:.1f} min and {peak_gigabytes():.1f} GB: "
        f"{(size - text.sum()) / len(rows):,.0f} bytes a document beyond its text",
        flush=True,
    )


def timed(name: str, call: Callable[[Any], Any], items: list[Any]) -> None:
    times = []
    for item in items:
        start = time.perf_counter()
        call(item)
        times.append(1000 * (time.perf_counter() - start))
    median, slow, most = np.percentile(times, [50, 95, 100])
    print(f"{name}: median {median:,.0f} ms, 95% {slow:,.0f} ms, most {most:,.0f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("books", type=Path, metavar="BOOKS")
    parser.add_argument("--index", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--documents", type=int, default=1_000_000, metavar="N")
    parser.add_argument(
        "--recall", type=int, default=20, metavar="N", help="queries of each length"
    )
    arguments = parser.parse_args()
    if not arguments.index.exists():
        # In a process of its own, so that its memory does not count as the reader's.
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            books = arguments.books / "train"
            pool.apply(build, (arguments.model, books, arguments.index, arguments.documents))

    unseen = np.random.default_rng(0).permutation(list(passages(arguments.books / "valid")))
    queries, new = unseen[:200].tolist(), unseen[200:].tolist()
    index = skipthought_tf.DocumentIndex(arguments.model, arguments.index)
    timed("The first query", index.search, new[-1:])
    short = [" ".join(query.split()[:SHORT_WORDS]) for query in queries]
    for words, texts in ((SHORT_WORDS, short), (WORDS, queries)):
        for mode in get_args(Mode):
            timed(f"{words} words, {mode}", partial(index.search, mode=mode), texts)
        timed(f"{words} words, filtered", partial(index.search, where="status=open"), texts[:50])
    print(f"Peak resident memory: {peak_gigabytes():.1f} GB", flush=True)

    approximate: list[Mode] = ["hybrid", "vectors"]
    for mode in approximate:
        some = [*short[: arguments.recall], *queries[-arguments.recall :]]
        rough, exact = (index.search(some, mode=mode, exact=each) for each in (False, True))
        found = [
            hit.document_id in {each.document_id for each in hits}
            for hits, truth in zip(rough, exact, strict=True)
            for hit in truth
        ]
        print(f"Recall@10 of {mode} against exact search: {np.mean(found):.3f}", flush=True)

    updates = [tickets(new[n * ADDED : (n + 1) * ADDED], f"new-{n}-") for n in range(UPDATES)]
    timed(f"Adding {ADDED} documents, {UPDATES} times", index.add, updates)
    timed(f"{SHORT_WORDS} words, hybrid, after that", index.search, short)
    index.remove(pd.concat(updates)["id"])


if __name__ == "__main__":
    main()
