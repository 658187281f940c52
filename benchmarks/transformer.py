"""Score all-MiniLM-L6-v2 as the default preset is scored. It needs the `benchmark` extra.

python benchmarks/transformer.py --data DIR --held-out TEXT
"""

import argparse

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

import skipthought_tf

NAME = "sentence-transformers/all-MiniLM-L6-v2"
BATCH_SIZE = 32
MAX_TOKENS = 256


class MiniLM:
    """The mean of the token states, scaled to unit length."""

    def __init__(self) -> None:
        self._tokenizer = AutoTokenizer.from_pretrained(NAME)
        self._model = AutoModel.from_pretrained(NAME).eval()

    def encode(self, sentences: list[str]) -> np.ndarray:
        starts = range(0, len(sentences), BATCH_SIZE)
        return np.concatenate([self._encode_batch(sentences[i : i + BATCH_SIZE]) for i in starts])

    @torch.inference_mode()
    def _encode_batch(self, sentences: list[str]) -> np.ndarray:
        batch = self._tokenizer(
            sentences, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        )
        states = self._model(**batch).last_hidden_state * batch["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(dim=1)).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--held-out", required=True)
    arguments = parser.parse_args()
    report = skipthought_tf.evaluate(
        MiniLM(),
        arguments.data,
        tasks=["stsb", "sick", "trec", "mr"],
        held_out=arguments.held_out,
        tf_idf=False,
        variants=False,
    )
    print(report.to_text())


if __name__ == "__main__":
    main()
