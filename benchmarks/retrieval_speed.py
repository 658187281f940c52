"""What it costs to use a search model, in this tree and in the trees of earlier releases.

python benchmarks/retrieval_speed.py DATA/scifact TICKETS.csv --text-column title --out SCRATCH \\
    [--release TREE] [--peers]

It times one `search --query` command over the tickets, and `encode` on the collection's documents.
Each tree makes its own models and index in SCRATCH, where a later run finds them. `--peers` needs
the `benchmark` extra. The peers cut long texts, at 256 and 512 tokens.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

SCRIPT = Path(__file__).resolve()
ROOT = SCRIPT.parents[1]
QUERY = "the browser crashes when a message is printed"
MINILM_TEXTS = 100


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


def typical(tree: Path, repeats: int, *arguments: Any) -> Cost:
    """Return the run of median CPU time, after one that caches the bytecode."""
    costs = [python(tree, *arguments) for _ in range(1 + repeats)][1:]
    return sorted(costs)[repeats // 2]


def prepare(tree: Path, out: Path, documents: Path, tickets: list[Any]) -> None:
    """Train for one step, which is enough since training changes no size."""
    train = ("train", "--preset", "search", "--steps", 1)
    commands = {
        "documents/1": (*train, documents, *columns("title", "text"), "--out", out / "documents"),
        "tickets/1": (*train, *tickets, "--out", out / "tickets"),
        "index": ("search", out / "tickets", out / "index", "--documents", "--build", *tickets),
    }
    for made, command in commands.items():
        if not (out / made).exists():
            python(tree, "-m", "skipthought_tf", *command, "--quiet")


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


def print_rates(kind: str, model: str, documents: str, repeats: str) -> None:
    """Return the documents per second of wall time, and per second of CPU time."""
    rows = map(json.loads, Path(documents).read_bytes().splitlines())
    texts = [f"{row['title']}\n\n{row['text']}" for row in rows]
    if kind == "minilm":
        texts = texts[:: -(-len(texts) // MINILM_TEXTS)]
    encode, rates = encoder(kind, Path(model)), []
    encode(texts[:10])
    for _ in range(int(repeats)):
        wall, cpu = time.perf_counter(), time.process_time()
        encode(texts)
        spent = time.perf_counter() - wall, time.process_time() - cpu
        rates.append([len(texts) / seconds for seconds in spent])
    print(*map(statistics.median, zip(*rates, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("tickets", type=Path, metavar="TICKETS")
    parser.add_argument("--text-column", action="append", default=[], help="of the tickets")
    parser.add_argument("--out", type=Path, required=True, metavar="SCRATCH")
    parser.add_argument("--release", type=Path, action="append", default=[], metavar="TREE")
    parser.add_argument("--peers", action="store_true", help="add model2vec and int8 MiniLM")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    documents, scratch = (arguments.folder / "corpus.jsonl").resolve(), arguments.out.resolve()
    tickets = [arguments.tickets.resolve(), *columns(*arguments.text_column)]
    trees = {tree.name: tree for tree in map(Path.resolve, arguments.release)} | {"current": ROOT}
    for name, tree in trees.items():
        prepare(tree, scratch / name, documents, tickets)

    tensorflow = typical(ROOT, arguments.repeats, "-c", "import tensorflow")
    print("| A whole `--query` command | CPU seconds | Over `import tensorflow` | Peak MB |")
    print("|---|---|---|---|")
    for name, tree in trees.items():
        query = ("search", scratch / name / "tickets", scratch / name / "index", "--query", QUERY)
        seconds, size, hits = typical(tree, arguments.repeats, "-m", "skipthought_tf", *query)
        if not hits.strip():
            raise SystemExit(f"The query found nothing in {scratch / name / 'index'}.")
        print(f"| {name} | {seconds:.2f} | {seconds / tensorflow.cpu_seconds:.2f} | {size:,.0f} |")

    # A process for each, since TensorFlow and PyTorch can crash when they share one.
    runs = {name: (tree, "ours", scratch / name / "documents") for name, tree in trees.items()}
    if arguments.peers:
        runs |= {kind: (ROOT, kind, scratch / kind) for kind in ("model2vec", "minilm")}
    print("\n| `encode` | Documents a second | Over the first row | For each CPU second |")
    print("|---|---|---|---|")
    first = 0.0
    for name, (tree, kind, model) in runs.items():
        printed = python(tree, SCRIPT, "rates", kind, model, documents, arguments.repeats).printed
        rate, cpu_rate = map(float, printed.split()[-2:])
        first = first or rate
        print(f"| {name} | {rate:,.0f} | {rate / first:.2f} | {cpu_rate:,.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["rates"]:
        print_rates(*sys.argv[2:])
    else:
        main()
