"""What `skipthought serve` costs: 16 clients, beside the same calls in one process.

python benchmarks/serve.py MODEL COLLECTION

COLLECTION is a folder with BEIR's corpus.jsonl and queries.jsonl, whose titles are the queries.
The clients run on the server's machine, and their work counts against it.
"""

import argparse
import http.client
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil

import skipthought_tf
from skipthought_tf.cli.process import prepare_process

CLIENTS = 16
ROUNDS = 10


@contextmanager
def serving(model: Path, index: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [sys.executable, "-m", "skipthought_tf", "serve", str(model), str(index), "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield urlsplit(server.stdout.readline().split()[2]).netloc, psutil.Process(server.pid)
        finally:
            server.terminate()


def seconds(client: Callable[[Iterator[str]], None], queries: Sequence[str], count: int) -> float:
    """Time some clients on the queries. Each takes the next query when it is free."""
    start, shared = time.perf_counter(), iter(queries)
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(client, [shared] * count))
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the server, and watch its memory.")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("collection", type=Path, metavar="COLLECTION")
    parser.add_argument("--index", type=Path, help="the collection's, if it is already built")
    parser.add_argument("--requests", type=int, default=10_000, metavar="N")
    arguments = parser.parse_args()
    prepare_process()  # As the command does, so that both sides have one allocator.

    lines = (arguments.collection / "queries.jsonl").read_text().splitlines()
    titles = itertools.cycle(json.loads(line)["text"].partition("\n")[0] for line in lines)
    with tempfile.TemporaryDirectory() as scratch:
        path = arguments.index or Path(scratch) / "index"
        if not arguments.index:
            corpus = arguments.collection / "corpus.jsonl"
            skipthought_tf.DocumentIndex.build(arguments.model, corpus, path)
        queries = list(itertools.islice(titles, arguments.requests))
        with serving(arguments.model, path) as (address, server):
            measure(skipthought_tf.DocumentIndex(arguments.model, path), address, server, queries)


def measure(
    index: skipthought_tf.DocumentIndex, address: str, server: psutil.Process, queries: list[str]
) -> None:
    statuses: list[int] = []

    def call(queries: Iterator[str]) -> None:
        for query in queries:
            index.search(query)

    def ask(queries: Iterator[str]) -> None:
        with closing(http.client.HTTPConnection(address)) as connection:
            for query in queries:
                connection.request("GET", f"/search?{urlencode({'q': query})}")
                response = connection.getresponse()
                response.read()
                statuses.append(response.status)

    # The server gets every query, and the others a tenth. They take turns, in case the load drifts.
    ways = {
        "One process, 1 thread": (call, 1, 10),
        f"One process, {CLIENTS} threads": (call, CLIENTS, 10),
        f"Server, {CLIENTS} clients": (ask, CLIENTS, 1),
    }
    seconds(call, queries[:100], CLIENTS)
    done, spent, memory = dict.fromkeys(ways, 0), dict.fromkeys(ways, 0.0), []
    for turn in range(ROUNDS):
        for name, (client, count, step) in ways.items():
            some = queries[turn::ROUNDS][::step]
            done[name] += len(some)
            spent[name] += seconds(client, some, count)
        memory.append(server.memory_info().rss / 1e6)

    rates = {name: done[name] / spent[name] for name in ways}
    best = max(list(rates.values())[:-1])
    print("| Caller | Queries a second | Of the best in one process |\n|---|---|---|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} | {rate / best:.0%} |")
    print(f"\n{len(statuses):,} requests to {len(index):,} documents")
    print(f"Errors: {sum(status != 200 for status in statuses)}")
    print("The server's resident MB after each tenth:", *(f"{each:,.0f}" for each in memory))


if __name__ == "__main__":
    main()
