"""Score the default preset with each part left out, and alone, on validation data.

python benchmarks/ablation.py MODEL --data DIR

MODEL must have been trained on raw text, so that it holds its corpus.
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

import skipthought_tf
from skipthought_tf.data.documents import documents_of
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.tasks.protocols.next_sentence import NextSentence
from skipthought_tf.tasks.representations import EncodedSentences

PARTS = ("GRU", "word vectors", "opening", "hashed words")
METRICS = {"stsb": "spearman", "sick": "pearson", "trec": "accuracy", "mr": "accuracy"}
DRAWS = 3  # Of the next-sentence queries, since one draw is noisier than the smaller differences.


class Parts:
    """Encodes each sentence once, and gives the chosen parts of its vector."""

    def __init__(self, model: Path) -> None:
        self._encoder = skipthought_tf.load(model)
        gru, bag, hashed = (part.dimension for part in Bundle.restore(model).model.parts)
        self._part_of_column = np.repeat(PARTS, [gru, bag // 2, bag // 2, hashed])
        self._vectors: dict[str, np.ndarray] = {}
        self.chosen = list(PARTS)

    def encode(self, sentences: list[str]) -> np.ndarray:
        new = [sentence for sentence in sentences if sentence not in self._vectors]
        self._vectors.update(zip(new, self._encoder.encode(new), strict=True))
        vectors = np.array([self._vectors[sentence] for sentence in sentences])
        return normalize(vectors[:, np.isin(self._part_of_column, self.chosen)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--data", type=Path, required=True)
    arguments = parser.parse_args()

    corpus = skipthought_tf.Corpus.open(arguments.model / "training" / "corpus")
    encoder, books = Parts(arguments.model), documents_of(corpus.split("validation"))
    draws = [NextSentence(books, seed) for seed in range(DRAWS)]
    rows = {"All four": list(PARTS)}
    rows |= {f"Without {part}": [each for each in PARTS if each != part] for part in PARTS}
    rows |= {f"Only {part}": [part] for part in PARTS}
    print("| Parts | Next sentence | STS-B | SICK r | TREC | MR |\n|---|---|---|---|---|---|")
    for label, chosen in rows.items():
        encoder.chosen = chosen
        hits = [t.retrieve(EncodedSentences(encoder, t.sentences, label)).hits for t in draws]
        scores = skipthought_tf.evaluate(
            encoder, arguments.data, tasks=list(METRICS), split="validation", tf_idf=False
        ).scores
        cells = [f"{100 * np.concatenate(hits).mean():.1f}"] + [
            f"{scores[task][metric]:.{1 if metric == 'accuracy' else 3}f}"
            for task, metric in METRICS.items()
        ]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
