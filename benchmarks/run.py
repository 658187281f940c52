"""Measure this package's commands beside stock Keras, PyTorch and MiniLM, and print the tables.

python benchmarks/run.py BOOKS [DATA]

BOOKS is a folder of at least 30 .txt files. DATA holds the evaluation sets in SentEval's layout,
which are otherwise downloaded. Each measurement has a process of its own. Linux only.
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from contestants import DECODER_UNITS, WORDS
from turns import HEADER

from skipthought_tf import Corpus, preset
from skipthought_tf.models.precision import has_bfloat16_instructions

_ENCODED_LINES = 120_000
# The peers get the allocator settings that the `skipthought` command gives itself.
_ALLOCATOR = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_ARENA_MAX": "1",
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def command(*arguments: Any) -> Cost:
    """Run `skipthought`, and return its wall time and its largest process's peak memory."""
    print("skipthought", arguments[0], file=sys.stderr)
    line = [sys.executable, "-m", "skipthought_tf", *map(str, arguments), "--quiet"]
    # Through a small launcher, since a child's peak memory starts at its parent's.
    with tempfile.NamedTemporaryFile("r") as report:
        launcher = (
            "import resource, subprocess, sys; subprocess.run(sys.argv[2:], check=True); "
            "peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss; "
            "print(peak, file=open(sys.argv[1], 'w'), flush=True)"
        )
        start = time.perf_counter()
        launch = [sys.executable, "-c", launcher, report.name, *line]
        subprocess.run(launch, check=True, stdout=subprocess.DEVNULL)
        cost = Cost(time.perf_counter() - start, int(report.read()) * 1024 / 1e6)
    print(cost, file=sys.stderr)
    return cost


def measure(name: str, *arguments: Any, **variables: str) -> dict[str, Any]:
    """Run a function of `contestants.py`, and return its figures."""
    print(name, file=sys.stderr)
    line = [
        sys.executable,
        str(Path(__file__).with_name("contestants.py")),
        name,
        *map(str, arguments),
    ]
    environment = {**os.environ, **_ALLOCATOR, "TF_CPP_MIN_LOG_LEVEL": "3", **variables}
    measured = json.loads(subprocess.check_output(line, env=environment))
    print(measured, file=sys.stderr)
    return measured


def at_its_best(name: str, *arguments: Any) -> dict[str, float]:
    """Return each of a TensorFlow contestant's rates, as the better with or without oneDNN."""
    off, on = (measure(name, *arguments, TF_ENABLE_ONEDNN_OPTS=switch) for switch in "01")
    return {key: max(off[key], on[key]) for key in off}


def train(
    corpus: Path, out: Path, steps: int, name: str = "bi-T-skip", **changes: str
) -> tuple[Cost, pd.DataFrame]:
    settings = {"embeddings": "random", "validation_examples": 256, "checkpoint_steps": 40}
    flags = [f"--set={key}={value}" for key, value in (settings | changes).items()]
    cost = command("train", corpus, "--out", out, "--preset", name, "--steps", steps, *flags)
    return cost, pd.read_csv(out / "training" / "metrics.csv")


def steady(metrics: pd.DataFrame) -> float:
    return metrics["sentences_per_second"][1:].median()  # The first row includes tracing.


def in_bfloat16(corpus: Path, work: Path, softmax: str, plain: pd.DataFrame) -> str:
    """Repeat the float32 run whose metrics are `plain`, and say how the two compare."""
    if not has_bfloat16_instructions():
        return f"This CPU has no bfloat16 instructions to try the {softmax} softmax with."
    out, steps = work / f"{softmax}-bfloat16", int(plain["step"].max())
    _, mixed = train(corpus, out, steps, softmax=softmax, precision="mixed_bfloat16")
    ours, theirs = (run["validation_perplexity"].iloc[-1] for run in (mixed, plain))
    return (
        f"bfloat16, {softmax} softmax: {steady(mixed):,.0f} sentences per second "
        f"({steady(mixed) / steady(plain):.2f}x), at perplexity {ours:.1f} against {theirs:.1f}."
    )


def write_lines(corpus: Path, path: Path, count: int) -> Path:
    split = Corpus.open(corpus).split("train")
    rows = np.random.default_rng(0).integers(len(split), size=count)
    path.write_text("".join(f"{split.text(row)}\n" for row in rows), encoding="utf-8")
    return path


def table(header: list[str], rows: list[list[str]]) -> None:
    for cells in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(cells), "|")
    print()


def beside_peers(corpus: Path, model: Path, data: str | None) -> None:
    """Print the table of calls from a user's script, which has no allocator settings."""
    print(f"\n{HEADER}", flush=True)
    for script, *arguments in (
        ("fit_speed.py", corpus),
        ("generate_speed.py", model, corpus),
        ("evaluate_speed.py", model, *(["--data", data] if data else [])),
    ):
        line = [sys.executable, Path(__file__).with_name(str(script)), *arguments]
        subprocess.run(list(map(str, line)), check=True)


def main(work: Path, books: Path, data: str | None = None) -> None:
    files = sorted(books.glob("*.txt"))
    corpora = [work / "tenth", work / "all"]
    preparing = [
        command("prepare", *files[::step], "--out", corpus)
        for step, corpus in zip((10, 1), corpora, strict=True)
    ]
    model = work / "sampled"
    full_cost, full = train(corpora[1], work / "full", 40)
    # After each timed command, since one look at a slow moment would flatter them all.
    peaks = [at_its_best("products")["flops"]]
    bfloat16 = [in_bfloat16(corpora[1], work, "full", full)]
    _, two_decoders = train(corpora[1], work / "two", 20, "bi-skip")
    sampled_cost, sampled = train(corpora[1], model, 120, softmax="sampled")
    peaks.append(at_its_best("products")["flops"])
    bfloat16.append(in_bfloat16(corpora[1], work, "sampled", sampled))
    tenth_cost, _ = train(corpora[0], work / "small", 12, softmax="sampled")
    counts = (_ENCODED_LINES // 10, _ENCODED_LINES)
    lines = [write_lines(corpora[1], work / f"{count}.txt", count) for count in counts]
    encoding = [command("encode", model, path, "--out", work / "vectors.npy") for path in lines]
    peaks.append(at_its_best("products")["flops"])
    batches = work / "batches.npz"
    own = measure("this_package", corpora[1], model, batches)
    streams = {
        name: measure("streamed_text", corpora[1], name) for name in ("bi-T-skip", "default")
    }
    stock = at_its_best("stock_keras", batches)
    torch = measure("packed_pytorch", batches)
    minilms = measure("minilm", lines[0])
    flops = max(peaks)

    # The limits: every real word through every matrix once, at the machine's best rate.
    paper = preset("bi-T-skip")
    width, units = paper.embedding_dimension, paper.encoder_units
    encoder = 2 * own["words"] * 2 * 3 * units * (width + units)
    decoder_weights = 3 * DECODER_UNITS * (width + DECODER_UNITS)
    condition_weights = 3 * DECODER_UNITS * 4 * units

    def training(scored_words: int) -> float:
        decoder = own["target_words"] * (decoder_weights + scored_words * DECODER_UNITS)
        return flops / (3 * encoder + 6 * (decoder + condition_weights))

    encode_rate = (counts[1] - counts[0]) / (encoding[1].seconds - encoding[0].seconds)
    contests = [
        ("Training, full softmax", steady(full), "train", training(WORDS)),
        (
            "Training, our sampled softmax against their full one",
            steady(sampled),
            "train",
            training(preset().sampled_words),
        ),
        ("`encode`, strings in", encode_rate, "encode", flops / encoder),
    ]
    rates = f"{min(peaks) / 1e9:.0f} to {flops / 1e9:.0f} GFLOP/s"
    print(f"{os.cpu_count()} {platform.machine()} cores, {rates}\n")
    table(
        ["Sentences per second", "This package", "Stock Keras", "PyTorch", "Limit"],
        [
            [
                name,
                f"{ours:,.0f}",
                *(f"{peer[key]:,.0f} ({ours / peer[key]:.1f}x)" for peer in (stock, torch)),
                f"{limit:,.0f} ({ours / limit:.0%})",
            ]
            for name, ours, key, limit in contests
        ],
    )
    table(
        ["Encoder", "One sentence, p50", "p99", "Sentences per second"],
        [
            [name, f"{times['p50']:.1f} ms", f"{times['p99']:.1f} ms", f"{speed:,.0f}"]
            for name, times, speed in (
                ("bi-T-skip", own, encode_rate),
                *(
                    (f"all-MiniLM-L6-v2, {way}", each, each["encode"])
                    for way, each in minilms.items()
                ),
            )
        ],
    )
    table(
        ["From a Dataset of strings", "Delivered", "Trained", "A step, against the corpus's"],
        [
            [
                f"`{name}`",
                f"{each['delivered']:,.0f} ({each['delivered'] / each['trained']:.0f}x)",
                f"{each['trained']:,.0f}",
                f"{each['step_ratio']:.3f} ± {each['step_ratio_error']:.3f}",
            ]
            for name, each in streams.items()
        ],
    )
    table(
        ["Whole command", "A tenth of the input", "All of it"],
        [
            [name, *(f"{cost.seconds:.0f} s, {cost.megabytes:,.0f} MB" for cost in costs)]
            for name, costs in (
                ("`prepare`", preparing),
                ("`train`, sampled, 12 and 120 steps", (tenth_cost, sampled_cost)),
                (f"`encode`, {counts[0]:,} and {counts[1]:,} lines", encoding),
            )
        ],
    )
    print(f"`train` with the full softmax peaks at {full_cost.megabytes:,.0f} MB.")
    print(f"The input pipeline alone delivers {own['pipeline']:,.0f} pairs per second.")
    print(f"Two decoders (bi-skip) train {steady(two_decoders):,.0f} sentences per second.")
    print(*bfloat16, sep="\n")
    goal = full.iloc[-1]
    print(f"Full softmax: perplexity {goal.validation_perplexity:.0f} after {goal.seconds:.0f} s.")
    for row in sampled.dropna().itertuples():
        print(f"Sampled: perplexity {row.validation_perplexity:.0f} after {row.seconds:.0f} s.")
    beside_peers(corpora[0], model, data)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), Path(sys.argv[1]), *sys.argv[2:3])
