"""Queries beside the fastest keyword engines: Tantivy in one process, and Meilisearch over HTTP.

python benchmarks/serve.py MODEL COLLECTION [--meilisearch PROGRAM]

COLLECTION is a folder with BEIR's corpus.jsonl and queries.jsonl. A query is the first six words of
a title, and asks for ten hits with their excerpts. The contestants take turns, and none is asked
anything twice. The clients run on the server's machine, and their work counts against it.
"""

import argparse
import http.client
import json
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit

import numpy as np
import pandas as pd
import psutil
import tantivy

import skipthought_tf
from skipthought_tf.cli.process import prepare_process

WORDS, TOP, EXCERPT_WORDS = 6, 10, 40
CLIENTS, ROUNDS = 8, 10
WARMING_SHARE = 0.2


def read_queries(collection: Path, documents: pd.DataFrame, count: int) -> list[str]:
    """Return distinct queries: the collection's own, and then its documents' titles."""
    own = pd.read_json(collection / "queries.jsonl", lines=True, dtype=str).text
    titles = pd.concat([own.str.partition("\n")[0], documents.title.sample(frac=1, random_state=0)])
    queries = titles.str.split().str[:WORDS].str.join(" ")
    return queries[queries != ""].drop_duplicates()[:count].sample(frac=1, random_state=0).tolist()


def tantivy_search(documents: pd.DataFrame, folder: Path) -> Callable[[str], Any]:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw")
    schema.add_text_field("text", stored=True, tokenizer_name="en_stem", index_option="freq")
    folder.mkdir()
    index = tantivy.Index(built := schema.build(), str(folder))
    writer = index.writer(num_threads=1)
    for name, title, text in documents.itertuples(index=False):
        writer.add_document(tantivy.Document(id=name, text=f"{title}\n\n{text}"))
    writer.commit()
    writer.wait_merging_threads()
    index.reload()
    searcher = index.searcher()

    def search(text: str) -> list[tuple[str, str]]:
        words = "".join(each if each.isalnum() else " " for each in text.lower())
        query, _ = index.parse_query_lenient(words, ["text"])
        excerpts = tantivy.SnippetGenerator.create(searcher, query, built, "text")
        found = (
            searcher.doc(address) for _, address in searcher.search(query, TOP, count=False).hits
        )
        return [(each["id"][0], excerpts.snippet_from_doc(each).to_html()) for each in found]

    return search


@contextmanager
def running(command: Sequence[Any], **options: Any) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(list(map(str, command)), text=True, **options) as server:
        try:
            yield server
        finally:
            server.terminate()


def call(connection: http.client.HTTPConnection, path: str, body: Any = None) -> bytes:
    if body is None:
        connection.request("GET", path)
    else:
        connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
    response = connection.getresponse()
    answer = response.read()
    if response.status >= 300:
        raise RuntimeError(f"{path} gave {response.status}: {answer!r}")
    return answer


@contextmanager
def meilisearch(program: Path, documents: pd.DataFrame, folder: Path) -> Iterator[str]:
    """Yield the address of a Meilisearch that has indexed the documents."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    command = [program.resolve(), "--no-analytics", "--log-level=OFF", "--http-addr", address]
    with running(command, cwd=folder, stderr=subprocess.DEVNULL):
        for _ in range(100):
            time.sleep(0.1)
            with suppress(ConnectionError), closing(http.client.HTTPConnection(address)) as first:
                call(first, "/health")
                break
        with closing(http.client.HTTPConnection(address)) as connection:
            records = documents.assign(id=range(len(documents))).to_dict("records")
            task = json.loads(call(connection, "/indexes/all/documents?primaryKey=id", records))
            while not (done := json.loads(call(connection, f"/tasks/{task['taskUid']}")))[
                "finishedAt"
            ]:
                time.sleep(0.5)
            assert done["status"] == "succeeded", done
        yield address


def one_by_one(contestants: dict[str, Callable[[str], Any]], queries: Sequence[str]) -> None:
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for turn in np.array_split(queries, ROUNDS):
        for name, search in contestants.items():
            for query in turn.tolist():
                start = time.perf_counter()
                search(query)
                times[name].append(1000 * (time.perf_counter() - start))
    warm = {name: each[int(WARMING_SHARE * len(each)) :] for name, each in times.items()}
    print("| One query, in ms | Median | Mean | 99% | Mean over Tantivy's |\n|---|---|---|---|---|")
    for name, each in warm.items():
        figures = np.median(each), np.mean(each), np.percentile(each, 99)
        ratio = np.mean(each) / np.mean(warm["Tantivy"])
        print(f"| {name} | {' | '.join(f'{n:.2f}' for n in figures)} | {ratio:.1f} |")


def seconds_for(address: str, path: str, queries: Sequence[str]) -> float:
    """Time the clients. Each takes the next query when it is free."""

    def client(shared: Iterator[str]) -> None:
        with closing(http.client.HTTPConnection(address)) as connection:
            for query in shared:
                call(connection, path + urlencode({"q": query}))

    start = time.perf_counter()
    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, [iter(queries)] * CLIENTS))
    return time.perf_counter() - start


def over_http(servers: dict[str, Callable[[Sequence[str]], float]], queries: Sequence[str]) -> None:
    turns = [turn.tolist() for turn in np.array_split(queries, ROUNDS)]
    seconds = pd.DataFrame([{name: ask(turn) for name, ask in servers.items()} for turn in turns])
    first = int(WARMING_SHARE * ROUNDS)
    rates = sum(map(len, turns[first:])) / seconds[first:].sum()
    print(f"\n| {CLIENTS} clients | Queries a second | Ours over it |\n|---|---|---|")
    for name, rate in rates.items():
        print(f"| {name} | {rate:,.0f} | {rates.iloc[0] / rate:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time queries beside Tantivy and Meilisearch.")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("collection", type=Path, metavar="COLLECTION")
    parser.add_argument("--index", type=Path, help="the collection's, if it is already built")
    parser.add_argument("--meilisearch", type=Path, metavar="PROGRAM", help="also time the servers")
    parser.add_argument("--queries", type=int, default=4000, metavar="N", help="over HTTP")
    arguments = parser.parse_args()
    prepare_process()  # As the commands do.

    corpus = arguments.collection / "corpus.jsonl"
    documents = pd.read_json(corpus, lines=True, dtype=str).rename(columns={"_id": "id"})
    documents = documents[["id", "title", "text"]]
    queries = read_queries(arguments.collection, documents, arguments.queries)
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        scratch, model = Path(name), arguments.model
        path = arguments.index or scratch / "index"
        if not arguments.index:
            skipthought_tf.DocumentIndex.build(model, documents, path)
        index = skipthought_tf.DocumentIndex(model, path)
        contestants: dict[str, Callable[[str], Any]] = {
            "Hybrid": index.search,
            "Tantivy": tantivy_search(documents, scratch / "tantivy"),
        }
        one_by_one(contestants, queries[: len(queries) // 4])
        if not arguments.meilisearch:
            return
        peer = stack.enter_context(meilisearch(arguments.meilisearch, documents, scratch))
        command = [sys.executable, "-m", "skipthought_tf", "serve", model, path, "--port=0"]
        server = stack.enter_context(running(command, stdout=subprocess.PIPE))
        assert server.stdout
        address = urlsplit(server.stdout.readline().split()[2]).netloc
        shown = {"attributesToHighlight": "title,text", "attributesToCrop": f"text:{EXCERPT_WORDS}"}
        peer_path = f"/indexes/all/search?{urlencode({'limit': TOP, **shown})}&"
        servers: dict[str, Callable[[Sequence[str]], float]] = {
            "Hybrid": partial(seconds_for, address, "/search?"),
            "Meilisearch": partial(seconds_for, peer, peer_path),
        }
        over_http(servers, queries)
        processes = [parent := psutil.Process(server.pid), *parent.children(recursive=True)]
        own = sum(each.memory_full_info().uss for each in processes)
        print(f"\nThe server's {len(processes)} processes have {own / 1e6:,.0f} MB of their own.")


if __name__ == "__main__":
    main()
