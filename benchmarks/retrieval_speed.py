"""Documents encoded each second, from strings, beside int8 MiniLM and a model2vec made from it.

python benchmarks/retrieval_speed.py DATA/scifact MODEL

It needs the `benchmark` extra. The peers cut long texts, at 256 and 512 tokens.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_TEXTS = 100
REPEATS = 3


def rate(encode: Callable[[list[str]], object], texts: list[str]) -> float:
    encode(texts[:10])
    seconds = timeit.repeat(lambda: encode(texts), number=1, repeat=REPEATS)
    return len(texts) / statistics.median(seconds)


def search_preset(model: Path, texts: list[str]) -> float:
    import skipthought_tf

    return rate(skipthought_tf.load(model).encode, texts)


def minilm(texts: list[str]) -> float:
    from minilm import Int8MiniLM

    peer = Int8MiniLM()
    some = texts[:: -(-len(texts) // MINILM_TEXTS)]
    return rate(lambda texts: [peer.vector_of(text) for text in texts], some)


def model2vec(texts: list[str]) -> float:
    from model2vec import StaticModel
    from model2vec.distill import distill

    with tempfile.TemporaryDirectory() as scratch:
        distill(TEACHER, device="cpu").save_pretrained(scratch)
        return rate(StaticModel.from_pretrained(scratch).encode, texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("model", type=Path, metavar="MODEL")
    arguments = parser.parse_args()
    table = pd.read_json(arguments.folder / "corpus.jsonl", lines=True, dtype=False)
    texts = (table["title"] + "\n\n" + table["text"]).tolist()
    peers: dict[str, Callable[[list[str]], float]] = {
        "search preset": partial(search_preset, arguments.model),
        "all-MiniLM-L6-v2, int8": minilm,
        "model2vec": model2vec,
    }
    # A process for each, since TensorFlow and PyTorch can crash when they share one.
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        for name, peer in peers.items():
            print(f"{name}: {pool.submit(peer, texts).result():,.1f} a second", flush=True)


if __name__ == "__main__":
    main()
