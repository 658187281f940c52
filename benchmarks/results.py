"""The tables of docs/results.md that no single command prints.

python benchmarks/results.py minilm --data DIR --held-out TEXT
python benchmarks/results.py finetune MODEL --data DIR --minutes 1.5
"""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

import skipthought_tf
from skipthought_tf.scoring.datasets.benchmarks import BENCHMARKS


def minilm(data: Path, held_out: Path) -> None:
    """Score all-MiniLM-L6-v2 as the default preset is scored."""
    from minilm import MiniLM

    tasks = ["stsb", "sick", "trec", "mr"]
    report = skipthought_tf.evaluate(
        MiniLM(), data, tasks=tasks, held_out=held_out, tf_idf=False, variants=False
    )
    print(report.to_text())


def finetune(model: Path, data: Path, minutes: float) -> None:
    """Fine-tune on TREC and SST-2, and score the result beside the frozen encoder."""
    from skipthought_tf.finetuning.gain import summary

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
    for table in (minilm, finetune):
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
