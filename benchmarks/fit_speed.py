"""Time a user's own `model.fit` beside stock Keras, with no process-wide setting on either side.

python benchmarks/fit_speed.py CORPUS
"""

import argparse
import functools
import time
import timeit
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from stock_model import stock_batch, stock_encoder, stock_skip_thought
from turns import SIZES, in_turns, print_row

import skipthought_tf as st

_LARGE = st.preset("bi-T-skip", embeddings="random")
_SMALL = {"embedding_dimension": 64, "encoder_units": 64, "decoder_units": 128}
CONFIGS = {
    "small": _LARGE.updated({**_SMALL, "vocabulary_size": 5000, "batch_size": 64}),
    "large": _LARGE,
}


class StepTimes(keras.callbacks.Callback):
    """Records when each step ends."""

    def on_train_begin(self, logs: Any = None) -> None:
        self.ends: list[float] = []

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self.ends.append(time.perf_counter())


def step_timer(model: keras.Model, batches: tf.data.Dataset, steps: int) -> Callable[[], float]:
    """Return a timer of a mean step of `fit`. It leaves out the first step, which may trace."""

    def timer() -> float:
        times = StepTimes()
        model.fit(batches, steps_per_epoch=1 + steps, callbacks=[times], shuffle=False, verbose=0)
        return (times.ends[-1] - times.ends[0]) / steps

    return timer


def encoding_timer(encoder: keras.Model, batches: list[tf.Tensor]) -> Callable[[], float]:
    """Return a timer of the mean time to encode a batch."""
    encoder.predict_on_batch(batches[0])
    seconds = functools.partial(timeit.timeit, lambda: list(map(encoder.predict_on_batch, batches)))
    return lambda: seconds(number=1) / len(batches)


def mirrored(corpus: st.Corpus, size: str, rounds: int) -> None:
    """Time bi-T-skip with the full softmax on two devices. Both sides read the same batches."""
    config, steps = CONFIGS[size], 10 if size == "small" else 2
    vocabulary = st.make_vocabulary(corpus, config)
    batches = st.make_dataset(corpus, vocabulary, config).repeat()
    timers = []
    with tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]).scope():
        for layout in ("auto", "padded"):
            model = st.build_model(config.updated({"layout": layout}), vocabulary, corpus)
            model.compile(st.build_optimizer(config))
            timers.append(step_timer(model, batches, steps))
        units = config.embedding_dimension, config.encoder_units, config.decoder_units
        _, stock = stock_skip_thought(len(vocabulary), *units, config.max_length)
        stock.optimizer.build(stock.trainable_weights)  # Or `fit` would run a batch to build it.
    labelled = batches.map(lambda batch: stock_batch(batch["ids"], batch["targets"][:, 0]))
    packed, padded, peer = in_turns([*timers, step_timer(stock, labelled, steps)], rounds)
    task = "A step of `fit` under MirroredStrategy"
    print_row(task, size, packed, peer)
    print_row(f"{task}, `layout=padded`", size, padded, peer)


def own_cell(corpus: st.Corpus, size: str, rounds: int) -> None:
    """Time an LSTM cell in `Encoder` and in `keras.layers.RNN`, under a loss that costs little."""
    config = CONFIGS[size].updated({"objective": "quick-thought"})
    steps = 20 if size == "small" else 4
    vocabulary = st.make_vocabulary(corpus, config)
    batches = st.make_dataset(corpus, vocabulary, config).repeat()
    table, units = (len(vocabulary), config.embedding_dimension), config.encoder_units
    rnn = keras.layers.RNN(keras.layers.LSTMCell(units), return_sequences=True)
    encoders = [
        st.Encoder(*table, cell=keras.layers.LSTMCell(units)),
        stock_encoder(keras.layers.Embedding(*table), rnn, config.max_length),
    ]
    models = [st.QuickThought(encoder) for encoder in encoders]
    for model in models:
        model.compile(st.build_optimizer(config))
    timers = [step_timer(model, batches, steps) for model in models]
    print_row("Your own cell, a step of `fit`", size, *in_turns(timers, rounds))
    ids = [batch["ids"] for batch in batches.take(4 * steps)]
    timers = [encoding_timer(encoder, ids) for encoder in encoders]
    print_row("Your own cell, encoding a batch", size, *in_turns(timers, rounds))


def main() -> None:
    cases = {"mirrored": mirrored, "cell": own_cell}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", metavar="CORPUS")
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
    for case in arguments.cases:
        for size in arguments.sizes:
            cases[case](st.Corpus.open(arguments.corpus), size, arguments.rounds)


if __name__ == "__main__":
    main()
