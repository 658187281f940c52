"""Time SavedModels as TF Serving calls them, beside the same layers in stock Keras.

python benchmarks/saved_model_speed.py SENTENCES.txt MODEL...

Each runs in a session, from strings to vectors. The peer starts with `TextVectorization` and has
random weights of the same sizes. Its tokenizer only lower-cases and splits. It keeps punctuation
where ours does, so that a GRU takes about as many steps.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from keras import layers, ops

import skipthought_tf as st
from skipthought_tf.models.search.stem_bag import StemBag

Serve = Callable[[Sequence[str]], object]
CLIENTS = 8
# Texts in a request, sentences in a text, clients, and requests in a turn.
CASES = {
    "One sentence": (1, 1, 1, 64),
    "One text of 12 sentences": (1, 12, 1, 8),
    f"One sentence, {CLIENTS} clients": (1, 1, CLIENTS, 96),
    "64 sentences": (64, 1, 1, 3),
}


def stock_part(part: Any, texts: Any, ids: Any, words: list[str]) -> Any:
    """Return the stock layers that do the most of what one of our parts does."""
    if isinstance(part, StemBag):
        pairs = [f"{a} {b}" for a in words[:400] for b in words[:400]]
        terms = [*words, *pairs][: part.term_count]
        ids = layers.TextVectorization(ngrams=2, vocabulary=terms)(texts)
        idf = layers.Embedding(len(terms) + 2, 1)(ids)
        rows = layers.Embedding(part.rows, part.width)(ops.minimum(ids, part.rows - 1))
        hashed = layers.Hashing(part.hashed_width, output_mode="count")(ids)
        return ops.concatenate([ops.normalize(ops.sum(idf * rows, 1)), ops.normalize(hashed)], 1)
    size = len(words) + 2
    if not isinstance(part, st.Encoder):
        rows = layers.Embedding(size, part.dimension)(ids)
        return ops.normalize(ops.sum(layers.Embedding(size, 1)(ids) * rows, 1))
    gru = layers.GRU(part.units, return_sequences=True)
    gru = layers.Bidirectional(gru) if part.bidirectional else gru
    mask = ops.not_equal(ids, 0)
    states = gru(layers.Embedding(size, part.embedding_dimension)(ids), mask=mask)
    kept = ops.expand_dims(ops.cast(mask, "float32"), -1)
    average = ops.sum(states * kept, 1) / ops.sum(kept, 1)
    return ops.concatenate([average, ops.max(states + 2 * (kept - 1), 1)], 1)


def with_punctuation(texts: tf.Tensor) -> tf.Tensor:
    return tf.strings.regex_replace(tf.strings.lower(texts), r"n't|'s|--|[^\w\s]", r" \0 ")


def export_stock(model: Path, folder: Path) -> Path:
    backbone = st.load_backbone(model)
    words = backbone.vocabulary.words[3:]
    texts = keras.Input((), dtype="string")
    ids = layers.TextVectorization(standardize=with_punctuation, vocabulary=words)(texts)
    parts = [stock_part(part.encoder, texts, ids, words) for part in backbone.parts]
    keras.Model(texts, ops.concatenate(parts, 1)).export(folder, verbose=False)
    return folder


def in_session(folder: Path) -> Serve:
    session = tf.compat.v1.Session(graph=tf.Graph())
    with session.graph.as_default():
        loaded = tf.compat.v1.saved_model.load(session, ["serve"], str(folder))
    signature = loaded.signature_def["serving_default"]
    (feed,), (fetch,) = signature.inputs.values(), signature.outputs.values()
    return session.make_callable(fetch.name, [feed.name])


def seconds(serve: Serve, requests: list[list[str]], clients: int) -> tuple[float, float]:
    """Return the wall time and the CPU time for each request."""
    wall, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(lambda k: list(map(serve, requests[k::clients])), range(clients)))
    return (time.perf_counter() - wall) / len(requests), (time.process_time() - cpu) / len(requests)


def compare(ours: Serve, stock: Serve, sentences: list[str], turns: int) -> None:
    for name, (size, length, clients, count) in CASES.items():
        texts = [" ".join(sentences[i * length : (i + 1) * length]) for i in range(size * count)]
        requests = [texts[i : i + size] for i in range(0, len(texts), size)]
        # The two take turns, since a machine's speed wanders. The first turn warms them up.
        rounds = [[seconds(s, requests, clients) for s in (ours, stock)] for _ in range(1 + turns)]
        times = [1000 * statistics.median(r[side][0] for r in rounds[1:]) for side in (0, 1)]
        wall, cpu = (statistics.median(b[k] / a[k] for a, b in rounds[1:]) for k in (0, 1))
        print(
            f"| | {name} | {times[0]:.2f} | {times[1]:.2f} | {wall:.2f} | {cpu:.2f} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sentences", type=Path, metavar="SENTENCES.txt", help="one on each line")
    parser.add_argument("models", type=Path, nargs="+", metavar="MODEL")
    parser.add_argument("--turns", type=int, default=5)
    arguments = parser.parse_args()
    sentences = arguments.sentences.read_text(encoding="utf-8").splitlines()
    print("| Model | Request | ms, ours | ms, stock | Speed over stock | The same, in CPU time |")
    print("|---|---|---|---|---|---|")
    for model in arguments.models:
        print(f"| {model.name} | | | | | |")
        with tempfile.TemporaryDirectory() as scratch:
            stock = in_session(export_stock(model, Path(scratch)))
            compare(in_session(st.load(model).path), stock, sentences, arguments.turns)


if __name__ == "__main__":
    main()
