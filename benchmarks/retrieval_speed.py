"""What it costs to train and use a search model, beside peers and the trees of earlier releases.

python benchmarks/retrieval_speed.py DATA/scifact TICKETS.csv --text-column title --out SCRATCH \\
    [--small DATA/faq-covid] [--release TREE] [--peers] [--measure train query encode]

It times a whole `train` on the small collection, one `search --query` command over the tickets, and
`encode` on the first collection. Each tree makes its own models and index in SCRATCH, where a later
run finds them. `--peers` needs the `benchmark` extra. The peers cut long texts, at 256 and 512
tokens.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

SCRIPT = Path(__file__).resolve()
ROOT = SCRIPT.parents[1]
QUERY = "the browser crashes when a message is printed"
MINILM_TEXTS, QUERIES, QUERY_WORDS = 20, 500, 6
TRAIN = ("-m", "skipthought_tf", "train", "--preset", "search", "--quiet")
PEERS = ("model2vec", "minilm")
MEASURES = ("train", "query", "encode")


class Cost(NamedTuple):
    cpu_seconds: float
    megabytes: float
    printed: bytes


def python(tree: Path, *arguments: Any) -> Cost:
    """Run a process that imports the package from `tree`."""
    path = os.pathsep.join(filter(None, [str(tree), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "TF_CPP_MIN_LOG_LEVEL": "3"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, cwd=tree, env=environment, stdout=subprocess.PIPE) as process:
        printed = process.stdout.read() if process.stdout else b""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed in {tree}: {' '.join(command)}")
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, printed)


def print_commands(title: str, commands: Mapping[str, Callable[[], Cost]], repeats: int) -> None:
    """Run whole commands in turns with `import tensorflow`. The first turn caches the bytecode."""
    runs = {"`import tensorflow`": lambda: python(ROOT, "-c", "import tensorflow"), **commands}
    turns = [[run() for run in runs.values()] for _ in range(1 + repeats)][1:]
    print(f"| {title} | CPU seconds | Over `import tensorflow` | Peak MB |\n|---|---|---|---|")
    for column, name in enumerate(runs):
        seconds, size, _ = sorted(turn[column] for turn in turns)[repeats // 2]
        ratio = statistics.median(turn[column].cpu_seconds / turn[0].cpu_seconds for turn in turns)
        print(f"| {name} | {seconds:.2f} | {ratio:.2f} | {size:,.0f} |")
    print(flush=True)


def train(tree: Path, out: Path, folder: Path) -> Cost:
    shutil.rmtree(out, ignore_errors=True)
    return python(tree, *TRAIN, *collection(folder), "--out", out)


def trained(tree: Path, out: Path, text: list[Any]) -> Path:
    """Return a model of one step, which is enough since training changes no size."""
    if not (out / "1").exists():
        python(tree, *TRAIN, *text, "--steps", 1, "--out", out)
    return out


def query(tree: Path, out: Path, tickets: list[Any]) -> Cost:
    search = (
        "-m",
        "skipthought_tf",
        "search",
        trained(tree, out / "tickets", tickets),
        out / "index",
    )
    if not (out / "index").exists():
        python(tree, *search, "--documents", "--build", *tickets, "--quiet")
    cost = python(tree, *search, "--query", QUERY)
    if not cost.printed.strip():
        raise SystemExit(f"The query found nothing in {out / 'index'}.")
    return cost


def collection(folder: Path) -> list[Any]:
    return [folder.resolve() / "corpus.jsonl", *columns("title", "text")]


def columns(*names: str) -> list[str]:
    return [f"--text-column={name}" for name in names]


def encoder(kind: str, model: Path) -> Callable[[list[str]], object]:
    if kind == "minilm":
        from minilm import Int8MiniLM

        peer = Int8MiniLM()
        return lambda texts: [peer.vector_of(text) for text in texts]
    if kind == "model2vec":
        from model2vec import StaticModel

        if not model.exists():
            from model2vec.distill import distill

            distill("sentence-transformers/all-MiniLM-L6-v2", device="cpu").save_pretrained(model)
        return StaticModel.from_pretrained(model).encode
    import skipthought_tf

    return skipthought_tf.load(model).encode


def print_rates(documents: str, repeats: str, *models: str) -> None:
    """Time `encode` for each "kind=folder" in turns, since a machine's speed wanders."""
    rows = map(json.loads, Path(documents).read_bytes().splitlines())
    texts = [f"{row['title']}\n\n{row['text']}" for row in rows]
    queries = [" ".join(text.split()[:QUERY_WORDS]) for text in texts]
    encoders = {kind: encoder(kind, Path(m)) for kind, m in (each.split("=", 1) for each in models)}

    def measure(kind: str, turn: int) -> tuple[float, float, float]:
        some = texts[:: -(-len(texts) // MINILM_TEXTS)] if kind == "minilm" else texts
        wall, cpu = time.perf_counter(), time.process_time()
        encoders[kind](some)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        # Other queries in each turn, so that no word is cached only because the turn is a repeat.
        asked = queries[turn :: 1 + int(repeats)][: min(QUERIES, len(some))]
        start = time.perf_counter()
        for each in asked:
            encoders[kind]([each])
        return len(some) / wall, len(some) / cpu, 1000 * (time.perf_counter() - start) / len(asked)

    turns = [[measure(kind, turn) for kind in encoders] for turn in range(1 + int(repeats))][1:]
    for column, kind in enumerate(encoders):
        rate, cpu_rate, ms = map(statistics.median, zip(*(t[column] for t in turns), strict=True))
        ratio = statistics.median(turn[0][0] / turn[column][0] for turn in turns)
        print(f"| {kind} | {rate:,.0f} | {ratio:.2f} | {cpu_rate:,.0f} | {ms:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("tickets", type=Path, metavar="TICKETS")
    parser.add_argument("--text-column", action="append", default=[], help="of the tickets")
    parser.add_argument("--small", type=Path, metavar="FOLDER", help="default: the first folder")
    parser.add_argument("--out", type=Path, required=True, metavar="SCRATCH")
    parser.add_argument("--release", type=Path, action="append", default=[], metavar="TREE")
    parser.add_argument("--peers", nargs="*", choices=PEERS, help="default: all of them")
    parser.add_argument("--measure", nargs="+", choices=MEASURES, default=MEASURES)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    scratch, repeats = arguments.out.resolve(), arguments.repeats
    tickets = [arguments.tickets.resolve(), *columns(*arguments.text_column)]
    trees = {tree.name: tree for tree in map(Path.resolve, arguments.release)} | {"current": ROOT}

    if "train" in arguments.measure:
        small = arguments.small or arguments.folder
        runs = {k: partial(train, tree, scratch / k / "small", small) for k, tree in trees.items()}
        print_commands("A whole `train`", runs, repeats)
    if "query" in arguments.measure:
        runs = {name: partial(query, tree, scratch / name, tickets) for name, tree in trees.items()}
        print_commands("A whole `--query` command", runs, repeats)
    if "encode" in arguments.measure:
        documents = collection(arguments.folder)
        peers = () if arguments.peers is None else arguments.peers or PEERS
        print(
            "| `encode` | Documents a second | Ours over this | Each CPU second | One query, ms |"
        )
        print("|---|---|---|---|---|")
        for name, tree in trees.items():
            models = [f"{name}={trained(tree, scratch / name / 'documents', documents)}"]
            # An earlier release may load TensorFlow, which can crash beside PyTorch.
            models += [f"{kind}={scratch / kind}" for kind in peers if name == "current"]
            cost = python(tree, SCRIPT, "rates", documents[0], repeats, *models)
            print(cost.printed.decode(), end="")


if __name__ == "__main__":
    if sys.argv[1:2] == ["rates"]:
        print_rates(*sys.argv[2:])
    else:
        main()
