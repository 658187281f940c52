"""A large index of documents: its build, a sync and queries, beside an earlier release's.

python benchmarks/search_scale.py MODEL INPUT --out FOLDER [--release TREE ITS_MODEL]

INPUT is a folder of books in train/ and valid/, which are cut into passages, or a corpus.jsonl.
Queries are texts that the index lacks. Each stage has a process, and so a peak memory, of its own.
That peak counts the index's mapped pages, which the system can drop.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from search import peak_gigabytes

import skipthought_tf

WORDS = 24
SHORT_WORDS = 6
UNSEEN = 500
CHANGED = 100
UPDATES = 3


def passages(books: Path) -> Iterator[str]:
    from skipthought_tf.text.readers.documents import read_documents

    for book in read_documents(books):
        words = book.text.split()
        yield from (" ".join(words[i : i + WORDS]) for i in range(0, len(words), WORDS))


def tickets(texts: list[str], prefix: str) -> pd.DataFrame:
    ids = [f"{prefix}{number}" for number in range(len(texts))]
    status = np.random.default_rng(0).choice(["open", "closed"], len(texts), p=[0.1, 0.9])
    created = pd.date_range("2020", periods=len(texts), freq="min")
    return pd.DataFrame({"id": ids, "text": texts, "status": status, "created": created})


def write_exports(arguments: argparse.Namespace) -> None:
    """Write two exports, which differ in rows that are spread all over them."""
    if arguments.input.is_dir():
        texts = list(itertools.islice(passages(arguments.input / "train"), arguments.documents))
        others = np.random.default_rng(0).permutation(list(passages(arguments.input / "valid")))
    else:
        corpus = pd.read_json(arguments.input, lines=True).sample(frac=1, random_state=0)
        others = (corpus.title + "\n\n" + corpus.text).to_numpy()
        texts = others[UNSEEN:][: arguments.documents].tolist()
    (arguments.out / "unseen.json").write_text(json.dumps(others[:UNSEEN].tolist()))
    rows = tickets(texts, "")
    rows.to_csv(arguments.out / "first.csv", index=False)
    changed = np.random.default_rng(0).choice(len(rows), CHANGED, replace=False)
    rows.loc[changed, "text"] = unseen(arguments)[-CHANGED:]
    rows.to_csv(arguments.out / "second.csv", index=False)


def unseen(arguments: argparse.Namespace) -> list[str]:
    return json.loads((arguments.out / "unseen.json").read_text())


@contextmanager
def cost(name: str) -> Iterator[None]:
    start, cpu = time.perf_counter(), time.process_time()
    yield
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"{name}: {seconds:,.1f} s, {cpu:,.1f} s of CPU, {peak_gigabytes():.2f} GB", flush=True)


def build(arguments: argparse.Namespace) -> None:
    export, out = arguments.out / "first.csv", arguments.out / arguments.index
    with cost("Build"):
        index = skipthought_tf.DocumentIndex.build(arguments.model, export, out)
    size = sum(file.stat().st_size for file in out.rglob("*") if file.is_file())
    print(f"{len(index):,} documents in {size / 1e6:,.0f} MB", flush=True)


def sync(arguments: argparse.Namespace) -> None:
    with cost(f"A sync that changes {CHANGED}"):
        print(opened(arguments).sync(arguments.out / "second.csv"))


def update(arguments: argparse.Namespace) -> None:
    index, new = opened(arguments), unseen(arguments)
    updates = [tickets(new[n * CHANGED : (n + 1) * CHANGED], f"new-{n}-") for n in range(UPDATES)]
    timed(f"Adding {CHANGED} documents", index.add, updates)
    with cost("Removing one"):
        index.remove("new-0-0")


def opened(arguments: argparse.Namespace) -> Any:
    return skipthought_tf.DocumentIndex(arguments.model, arguments.out / arguments.index)


def timed(name: str, call: Callable[[Any], Any], items: list[Any]) -> None:
    times, cpu = [], time.process_time()
    for item in items:
        start = time.perf_counter()
        call(item)
        times.append(1000 * (time.perf_counter() - start))
    median, slow = np.percentile(times, [50, 95])
    cpu = 1000 * (time.process_time() - cpu) / len(items)
    print(f"{name}: median {median:,.1f} ms, 95% {slow:,.0f} ms, CPU {cpu:,.1f} ms", flush=True)


def query(arguments: argparse.Namespace) -> None:
    index, queries = opened(arguments), unseen(arguments)[: arguments.queries]
    for file in (arguments.out / arguments.index).rglob("*.arrow"):  # Into the system's cache.
        file.read_bytes()
    timed("The first query", index.search, ["It was late."])
    warming = unseen(arguments)[arguments.queries :][: arguments.queries]
    index.search([*warming, *(text[:40] for text in warming)])
    short = [" ".join(query.split()[:SHORT_WORDS]) for query in queries]
    for length, texts in ((f"{SHORT_WORDS} words", short), ("A whole text", queries)):
        for mode in ("hybrid", "vectors", "keywords"):
            timed(f"{length}, {mode}", partial(index.search, mode=mode), texts)
        timed(f"{length}, filtered", partial(index.search, where="status=open"), texts)
    timed("Like", index.like, list(map(str, range(1, 1 + arguments.queries))))
    print(f"Peak resident memory: {peak_gigabytes():.1f} GB", flush=True)

    for mode in ("hybrid", "vectors") if arguments.recall else ():
        some = [*short[: arguments.recall], *queries[-arguments.recall :]]
        rough, exact = (index.search(some, mode=mode, exact=each) for each in (False, True))
        found = [
            hit.document_id in {each.document_id for each in hits}
            for hits, truth in zip(rough, exact, strict=True)
            for hit in truth
        ]
        print(f"Recall@10 of {mode} against exact search: {np.mean(found):.3f}", flush=True)


def duplicates(arguments: argparse.Namespace) -> None:
    with cost("Duplicates"):
        print(f"{len(opened(arguments).duplicates()):,} groups")


def main() -> None:
    stages = {each.__name__: each for each in (build, sync, query, update, duplicates)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("input", type=Path, metavar="INPUT")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER", help="a new one")
    parser.add_argument("--documents", type=int, default=1_000_000, metavar="N")
    parser.add_argument("--queries", type=int, default=30, metavar="N", help="of each length")
    parser.add_argument(
        "--recall", type=int, default=0, metavar="N", help="of those, compared with exact search"
    )
    parser.add_argument(
        "--release", nargs=2, metavar=("TREE", "MODEL"), help="also build and query with that code"
    )
    parser.add_argument("--stages", nargs="+", choices=stages, default=list(stages)[:4])
    for hidden in ("--stage", "--index", "--with-model"):
        parser.add_argument(hidden, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.stage:
        arguments.model = arguments.with_model
        (stages | {"exports": write_exports})[arguments.stage](arguments)
        return

    def run(names: list[str], index: str, model: str, tree: str = "") -> None:
        paths = os.pathsep.join(filter(None, [tree, os.environ.get("PYTHONPATH")]))
        for name in names:
            flags = ["--stage", name, "--index", index, "--with-model", model]
            command = [sys.executable, *sys.argv, *flags]
            subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": paths})

    arguments.out.mkdir(parents=True)
    run(["exports", *arguments.stages], "index", str(arguments.model))
    if arguments.release:
        print("\nThe release:", flush=True)
        run(["build", "query"], "released", arguments.release[1], arguments.release[0])


if __name__ == "__main__":
    main()
