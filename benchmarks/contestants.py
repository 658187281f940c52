"""What `run.py` measures in a process of its own, since PyTorch and TensorFlow can crash in one.

python benchmarks/contestants.py FUNCTION ARGUMENT... prints the function's figures as JSON.
"""

import functools
import json
import math
import os
import sys
import tempfile
import time
import timeit
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

WORDS, EMBEDDING, ENCODER_UNITS, DECODER_UNITS = 20_003, 300, 300, 600
BATCH_SIZE, LENGTH = 128, 30
SHORT_SENTENCE = "She closed the door and waited for an answer."


def rate(work: Callable[[Any], Any], batches: Sequence[Any], size: int) -> float:
    """Return the sentences per second over all batches but the first, which warms up."""
    work(batches[0])
    start = time.perf_counter()
    for batch in batches[1:]:
        work(batch)
    return size * (len(batches) - 1) / (time.perf_counter() - start)


def latency(call: Callable[[], Any], repeats: int = 300) -> dict[str, float]:
    """Return the median and 99th percentile of a call, in milliseconds, after a warm-up."""
    times = []
    for _ in range(20 + repeats):
        start = time.perf_counter()
        call()
        times.append(1000 * (time.perf_counter() - start))
    return {f"p{q}": float(np.percentile(times[20:], q)) for q in (50, 99)}


def this_package(corpus_path: str, model: str, batches_path: str) -> dict[str, float]:
    """Time one sentence and the input pipeline, and write the peers' batches."""
    import skipthought_tf as st

    corpus, config = st.Corpus.open(corpus_path), st.preset("bi-T-skip")
    dataset = st.make_dataset(corpus, st.make_vocabulary(corpus, config), config).repeat()
    batches = list(dataset.take(48).as_numpy_iterator())
    ids = np.stack([batch["ids"] for batch in batches])
    targets = np.stack([batch["targets"][:, 0] for batch in batches])
    np.savez(batches_path, ids=ids, targets=targets)

    iterator, encoder = iter(dataset), st.load(model)
    return {
        "words": float((ids > 0).sum(axis=2).mean()),
        "target_words": float((targets > 0).sum(axis=2).mean()),
        "pipeline": rate(lambda _: next(iterator), range(1000), BATCH_SIZE),
        **latency(lambda: encoder.encode([SHORT_SENTENCE])),
    }


def streamed_text(corpus_path: str, preset: str, rounds: str = "10") -> dict[str, float]:
    """Time `make_dataset` on lines of text: alone, and feeding steps beside their prepared corpus.

    The text fits in the shuffle buffer, so that both sides draw from the same sentences. It is
    repeated, so that tokenizing goes on during the steps. They take turns, since speed wanders.
    """
    import tensorflow as tf

    import skipthought_tf as st
    from skipthought_tf.data.corpus import documents_of
    from skipthought_tf.data.datasets import STRINGS_PER_READ

    config = st.preset(preset, embeddings="random")
    config = config.updated({"softmax": "sampled"}) if config.decodes else config
    books = documents_of(st.Corpus.open(corpus_path).split("train"))[:30]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "sentences.txt"
        path.write_text("".join("\n".join(book[:2000]) + "\n\n" for book in books), "utf-8")
        text = tf.data.TextLineDataset(path)
        corpus = st.prepare_corpus(text, Path(scratch) / "corpus")
        vocabulary = st.make_vocabulary(corpus, config)
        start = time.perf_counter()  # From before the buffer is filled until it is empty.
        batches = sum(1 for _ in st.make_dataset(text.repeat(4), vocabulary, config))
        delivered = batches * config.batch_size / (time.perf_counter() - start)

        model = st.build_model(config, vocabulary)
        model.compile(st.build_optimizer(config))
        model.prepare()
        model.make_train_function()
        feeds = [
            iter(st.make_dataset(corpus, vocabulary, config).repeat()),
            iter(st.make_dataset(text.repeat(), vocabulary, config)),
        ]
        steps = math.ceil(STRINGS_PER_READ / config.batch_size)  # So that each turn has a read.

        def turn(feed: Any) -> float:
            return timeit.timeit(lambda: float(model.train_function(feed)["loss"]), number=steps)

        seconds = np.array([list(map(turn, feeds)) for _ in range(1 + int(rounds))])[1:]
    ratios = seconds[:, 1] / seconds[:, 0]
    return {
        "delivered": delivered,
        "trained": steps * config.batch_size / seconds[:, 0].mean(),
        "step_ratio": ratios.mean(),
        "step_ratio_error": ratios.std(ddof=1) / math.sqrt(len(ratios)),
    }


def stock_keras(batches_path: str) -> dict[str, float]:
    """Time bi-T-skip from stock parts: padded batches, `layers.GRU`, a dense softmax and Adam."""
    from stock_model import stock_batch, stock_skip_thought

    encoder, model = stock_skip_thought(WORDS, EMBEDDING, ENCODER_UNITS, DECODER_UNITS, LENGTH)
    data = np.load(batches_path)
    batches = list(map(stock_batch, data["ids"][:5], data["targets"]))
    return {
        "train": rate(lambda batch: model.train_on_batch(*batch), batches, BATCH_SIZE),
        "encode": rate(encoder.predict_on_batch, data["ids"], BATCH_SIZE),
    }


def packed_pytorch(batches_path: str) -> dict[str, float]:
    """Time bi-T-skip with packed sequences, so that no product is spent on padding here either."""
    import torch
    from torch import nn
    from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

    embedding, output = nn.Embedding(WORDS, EMBEDDING), nn.Linear(DECODER_UNITS, WORDS)
    encoder = nn.GRU(EMBEDDING, ENCODER_UNITS, bidirectional=True)
    decoder = nn.GRU(EMBEDDING + 4 * ENCODER_UNITS, DECODER_UNITS)
    weights = list(nn.ModuleList([embedding, encoder, decoder, output]).parameters())
    optimizer, data = torch.optim.Adam(weights, fused=True), np.load(batches_path)
    all_ids, all_targets = (torch.from_numpy(data[name]).long() for name in ("ids", "targets"))

    def pack(values: torch.Tensor, ids: torch.Tensor) -> Any:
        return pack_padded_sequence(values, (ids > 0).sum(1), True, enforce_sorted=False)

    def encode(ids: torch.Tensor) -> torch.Tensor:
        mask = (ids > 0)[:, :, None]
        packed = encoder(pack(embedding(ids), ids))[0]
        states = pad_packed_sequence(packed, batch_first=True, total_length=ids.shape[1])[0]
        return torch.cat([states.sum(1) / mask.sum(1), states.masked_fill(~mask, -2).amax(1)], 1)

    def train(step: int) -> None:
        optimizer.zero_grad()
        targets = all_targets[step]
        vectors = encode(all_ids[step])[:, None].expand(-1, targets.shape[1], -1)
        previous = embedding(nn.functional.pad(targets[:, :-1], (1, 0)))
        states = decoder(pack(torch.cat([previous, vectors], 2), targets))[0]
        nn.functional.cross_entropy(output(states.data), pack(targets, targets).data).backward()
        nn.utils.clip_grad_value_(weights, 1.0)
        optimizer.step()

    training = rate(train, range(6), BATCH_SIZE)
    with torch.inference_mode():
        return {"train": training, "encode": rate(encode, list(all_ids), BATCH_SIZE)}


def minilm(path: str) -> dict[str, dict[str, float]]:
    """Time all-MiniLM-L6-v2 in float32 PyTorch, and in int8 under ONNX Runtime."""
    from minilm import MINILM_BATCH, Int8MiniLM, MiniLM

    # Sorted by length, as sentence-transformers does.
    lines = sorted(Path(path).read_text("utf-8").split("\n")[:2048], key=len)

    def batches(size: int) -> list[list[str]]:
        return [lines[start : start + size] for start in range(0, len(lines), size)]

    exact, shared, each = MiniLM(), Int8MiniLM(), Int8MiniLM(threads=1)
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        # The best of: all cores on each batch, and a batch on each core.
        int8 = max(
            rate(work, [batches(size)[:2], batches(size)], len(lines))
            for size in (8, MINILM_BATCH)
            for work in (
                lambda every: list(map(shared.token_states, every)),
                lambda every: list(cores.map(each.token_states, every)),
            )
        )
    float32 = rate(exact.mean_states, [lines[:MINILM_BATCH], *batches(MINILM_BATCH)], MINILM_BATCH)
    return {
        "float32 PyTorch": {
            "encode": float32,
            **latency(lambda: exact.mean_states([SHORT_SENTENCE])),
        },
        "int8 ONNX Runtime": {"encode": int8, **latency(lambda: shared.vector_of(SHORT_SENTENCE))},
    }


def products() -> dict[str, float]:
    """Find TensorFlow's fastest product, among a square one and the full softmax's three."""
    import tensorflow as tf

    def flops(multiply: Callable[..., Any], rows: int, inner: int, columns: int) -> float:
        left, right = tf.random.normal([rows, inner]), tf.random.normal([inner, columns])
        seconds = timeit.repeat(functools.partial(multiply, left, right), number=1, repeat=8)
        return 2 * rows * inner * columns / min(seconds)

    n, ways = 2048, (tf.matmul, tf.function(tf.matmul, jit_compile=True))
    shapes = (
        (n, n, n),
        (n, DECODER_UNITS, WORDS),
        (n, WORDS, DECODER_UNITS),
        (WORDS, n, DECODER_UNITS),
    )
    return {"flops": max(flops(way, *shape) for way in ways for shape in shapes)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
