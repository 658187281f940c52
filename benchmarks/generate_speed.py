"""Time `generate` beside a plain Keras decoding loop that has the same weights.

python benchmarks/generate_speed.py MODEL CORPUS
"""

import argparse
import functools
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from turns import in_turns, print_row

import skipthought_tf as st
from skipthought_tf.text.vocabulary import END, PADDING, UNKNOWN
from skipthought_tf.training.trained import find_trained

_LENGTH = 30
_WAYS: dict[str, dict[str, Any]] = {
    "greedy": {},
    "a beam of 4": {"beam_width": 4},
    "sampling": {"temperature": 1.0},
    "`top_p=0.9`": {"top_p": 0.9},
}


class PlainLoop:
    """Decodes as Keras's examples do: a compiled step for the whole batch, until all rows end."""

    def __init__(self, model: Any) -> None:
        (cell,), table = model.decoders[0].cells, model.word_table().numpy()
        table[PADDING] = 0
        embedding = keras.layers.Embedding(*table.shape, weights=[table])
        prediction = keras.layers.Dense(len(table))
        prediction.build((None, cell.units))
        prediction.set_weights([model.softmax.kernel.numpy().T, model.softmax.bias.numpy()])

        def step(words: Any, h: Any, z: Any) -> tuple[Any, Any]:
            h, _ = cell(embedding(words), [h, z])
            return prediction(h), h

        states = (tf.TensorSpec([None, size]) for size in cell.state_size)
        self.step = tf.function(step, [tf.TensorSpec([None], tf.int32), *states])
        self.encode = tf.function(
            lambda texts: model({"ids": model.backbone.tokenizer(texts)}),
            [tf.TensorSpec([None], tf.string)],
        )
        self.units, self.words = cell.units, model.backbone.tokenizer.vocabulary.words
        self.banned = np.zeros(len(table), np.float32)
        self.banned[[PADDING, UNKNOWN]] = -np.inf

    def generate(self, texts: list[str], beam_width: int = 1, **sampling: float) -> list[str]:
        z = ops.repeat(self.encode(texts), beam_width, axis=0)
        ids = self.search(z, beam_width) if beam_width > 1 else self.sample(z, **sampling)
        rows = (row[: row.index(END)] if END in row else row for row in ids[:, 1:].tolist())
        return [" ".join(self.words[word] for word in row) for row in rows]

    def sample(self, z: Any, temperature: float = 0.0, top_p: float = 0.0) -> np.ndarray:
        ids, h = np.zeros((len(z), 1), np.int32), ops.zeros((len(z), self.units))
        while ids.shape[1] <= _LENGTH and not (ids == END).any(axis=1).all():
            logits, h = self.step(ids[:, -1], h, z)
            logits += self.banned
            if top_p:  # NumPy's sort is several times as fast as TensorFlow's.
                ranked = np.sort(logits)[:, ::-1]
                kept = (np.cumsum(ops.softmax(ranked), 1) < top_p).sum(1, keepdims=True)
                logits = ops.where(logits >= np.take_along_axis(ranked, kept, 1), logits, -np.inf)
            if temperature or top_p:
                words = tf.random.categorical(logits / (temperature or 1), 1)
            else:
                words = tf.argmax(logits, 1)
            ids = np.column_stack([ids, words]).astype(np.int32)
        return ids

    def search(self, z: Any, width: int) -> np.ndarray:
        ids, h = np.zeros((len(z), 1), np.int32), ops.zeros((len(z), self.units))
        totals = np.where(np.arange(len(z)) % width, -np.inf, 0).astype(np.float32)
        while not (ids[::width, -1] == END).all():
            logits, h = self.step(ids[:, -1], h, z)
            scores, has_ended = np.array(tf.nn.log_softmax(logits)), ids[:, -1] == END
            ending = np.where(has_ended, 0, scores[:, END])
            scores[:, [PADDING, UNKNOWN]] = -np.inf
            scores[has_ended | (ids.shape[1] > _LENGTH)], scores[:, END] = -np.inf, ending
            extended = (scores + totals[:, None]).reshape(len(z) // width, -1)
            totals, chosen = (each.numpy().ravel() for each in tf.math.top_k(extended, width))
            parents, words = np.divmod(chosen, scores.shape[1])
            parents += np.arange(len(z)) // width * width
            ids, h = np.column_stack([ids[parents], words]), tf.gather(h, parents)
        return ids[::width]


def compare(
    contestants: Sequence[Any], calls: list[list[str]], settings: dict[str, Any], rounds: int
) -> list[float]:
    """Return each contestant's seconds for one call, and say how alike their sentences are."""
    results: dict[Any, list[str]] = {}

    def timer(generate: Any) -> float:
        start = time.perf_counter()
        results[generate] = [each for texts in calls for each in generate(texts, **settings)]
        return (time.perf_counter() - start) / len(calls)

    for generate in contestants:
        generate(calls[0][:1], **settings)
    seconds = in_turns([functools.partial(timer, each) for each in contestants], rounds)
    ours, theirs = results.values()
    words = [len(" ".join(each).split()) / len(each) for each in (ours, theirs)]
    alike = np.mean(np.equal(ours, theirs))
    print(f"{alike:.0%} alike, of {words[0]:.1f} and {words[1]:.1f} words", file=sys.stderr)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("corpus", metavar="CORPUS")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    run: Any = find_trained(arguments.model, "generate")
    model, split = run.trained_model()[0], st.Corpus.open(arguments.corpus).split("validation")
    texts = [split.text(row) for row in np.random.default_rng(0).integers(len(split), size=256)]
    contestants = [functools.partial(st.generate, model), PlainLoop(model).generate]
    for way, settings in _WAYS.items():
        many = len(texts) // settings.get("beam_width", 1)
        singly = [[text] for text in texts[:5]]
        for given, calls in (("one sentence", singly), (f"{many} sentences", [texts[:many]])):
            seconds = compare(contestants, calls, settings, arguments.rounds)
            print_row(f"`generate`, {way}", given, *seconds)


if __name__ == "__main__":
    main()
