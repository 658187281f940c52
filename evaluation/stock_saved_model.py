"""Score a SavedModel through its serving signature: the pattern for wrapping any encoder.

python evaluation/stock_saved_model.py MODEL/1 --data DIR --tasks stsb,trec
"""

import argparse
from pathlib import Path

import numpy as np
import tensorflow as tf

from skipthought_tf import evaluate


class ServedEncoder:
    """`encode` is all that an evaluation needs."""

    def __init__(self, saved_model: Path) -> None:
        self._model = tf.saved_model.load(str(saved_model))

    def encode(self, sentences: list[str]) -> np.ndarray:
        serve = self._model.signatures["serving_default"]
        batches = tf.data.Dataset.from_tensor_slices(sentences).batch(256)
        return np.concatenate([serve(sentences=batch)["vectors"] for batch in batches])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("saved_model", type=Path)
    parser.add_argument("--data", type=Path, help="the benchmarks, in SentEval's layout")
    parser.add_argument("--tasks", default="stsb")
    arguments = parser.parse_args()

    encoder = ServedEncoder(arguments.saved_model)
    print(evaluate(encoder, arguments.data, tasks=arguments.tasks.split(",")).to_text())


if __name__ == "__main__":
    main()
