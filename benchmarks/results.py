"""The tables of docs/results.md that no single command prints.

python benchmarks/results.py minilm --data DIR --held-out TEXT
python benchmarks/results.py parts MODEL --data DIR
python benchmarks/results.py finetune MODEL --data DIR --minutes 1.5
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

import skipthought_tf
from skipthought_tf.data.documents import documents_of
from skipthought_tf.tasks.datasets.benchmarks import BENCHMARKS
from skipthought_tf.tasks.protocols.next_sentence import NextSentence
from skipthought_tf.tasks.representations import EncodedSentences

PARTS = ("GRU", "word vectors", "opening", "hashed words")
METRICS = {"stsb": "spearman", "sick": "pearson", "trec": "accuracy", "mr": "accuracy"}
DRAWS = 3  # Of the next-sentence queries, since one draw is noisier than the smaller differences.


class Parts:
    """Encodes each sentence once, and gives the chosen parts of its vector."""

    def __init__(self, model: Path) -> None:
        self._encoder = skipthought_tf.load(model)
        gru, bag, hashed = (part.dimension for part in skipthought_tf.load_backbone(model).parts)
        self._part_of_column = np.repeat(PARTS, [gru, bag // 2, bag // 2, hashed])
        self._vectors: dict[str, np.ndarray] = {}
        self.chosen = list(PARTS)

    def encode(self, sentences: list[str]) -> np.ndarray:
        new = [sentence for sentence in sentences if sentence not in self._vectors]
        self._vectors.update(zip(new, self._encoder.encode(new), strict=True))
        vectors = np.array([self._vectors[sentence] for sentence in sentences])
        return normalize(vectors[:, np.isin(self._part_of_column, self.chosen)])


def minilm(data: Path, held_out: Path) -> None:
    """Score all-MiniLM-L6-v2 as the default preset is scored."""
    from minilm import MiniLM

    report = skipthought_tf.evaluate(
        MiniLM(), data, tasks=list(METRICS), held_out=held_out, tf_idf=False, variants=False
    )
    print(report.to_text())


def parts(model: Path, data: Path) -> None:
    """Score the default preset with each part left out, and alone, on validation data.

    MODEL must have been trained on raw text, so that it holds its corpus.
    """
    corpus = skipthought_tf.Corpus.open(model / "training" / "corpus")
    encoder, books = Parts(model), documents_of(corpus.split("validation"))
    draws = [NextSentence(books, seed) for seed in range(DRAWS)]
    rows = {"All four": list(PARTS)}
    rows |= {f"Without {part}": [each for each in PARTS if each != part] for part in PARTS}
    rows |= {f"Only {part}": [part] for part in PARTS}
    print("| Parts | Next sentence | STS-B | SICK r | TREC | MR |\n|---|---|---|---|---|---|")
    for label, chosen in rows.items():
        encoder.chosen = chosen
        hits = [t.retrieve(EncodedSentences(encoder, t.sentences, label)).hits for t in draws]
        scores = skipthought_tf.evaluate(
            encoder, data, tasks=list(METRICS), split="validation", tf_idf=False
        ).scores
        cells = [f"{100 * np.concatenate(hits).mean():.1f}"] + [
            f"{scores[task][metric]:.{1 if metric == 'accuracy' else 3}f}"
            for task, metric in METRICS.items()
        ]
        print(f"| {label} | {' | '.join(cells)} |", flush=True)


def finetune(model: Path, data: Path, minutes: float) -> None:
    """Fine-tune on TREC and SST-2, and score the result beside the frozen encoder."""
    from skipthought_tf.training.finetuning.comparison import summary

    for task in ("trec", "sst2"):
        tables = {
            file.part: pd.DataFrame(vars(file.format.read(data / file.path))).set_axis(
                ["text", "label"], axis=1
            )
            for file in BENCHMARKS[task]
        }
        start = time.perf_counter()
        with tempfile.TemporaryDirectory() as out:
            # SST-2's phrases overlap, so a validation part cut from them would flatter a model.
            tuned = skipthought_tf.finetune(
                model,
                tables["train"],
                out,
                validation=tables.get("dev"),
                test=tables["test"],
                minutes=minutes,
            )
            print(f"## {task}, {time.perf_counter() - start:.0f} s\n{summary(tuned.path)}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(required=True)
    for table in (minilm, parts, finetune):
        command = commands.add_parser(table.__name__, description=table.__doc__)
        command.set_defaults(table=table)
        command.add_argument("--data", type=Path, required=True, help="SentEval's layout")
        if table is minilm:
            command.add_argument("--held-out", type=Path, required=True)
        else:
            command.add_argument("model", type=Path)
        if table is finetune:
            command.add_argument("--minutes", type=float, default=2, help="for each task")
    arguments = vars(parser.parse_args())
    arguments.pop("table")(**arguments)
