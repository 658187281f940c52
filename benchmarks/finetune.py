"""Fine-tune a model on TREC and SST-2, and score it beside the frozen encoder.

python benchmarks/finetune.py saved_models/books --data DIR
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from skipthought_tf.tasks.datasets.benchmarks import BENCHMARKS, BenchmarkFile
from skipthought_tf.tasks.datasets.labelled import LabelledSentences

TASKS = ("trec", "sst2")
# SST-2 trains on overlapping phrases, so a validation part cut from them would flatter a model.
FLAGS = {"train": [], "dev": ["--validation"], "test": ["--test"]}


def write_csv(file: BenchmarkFile, data: Path, folder: Path) -> Path:
    examples = file.format.read(data / file.path)
    assert isinstance(examples, LabelledSentences)
    path = folder / f"{file.part}.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        rows = zip(examples.texts, examples.labels, strict=True)
        csv.writer(stream).writerows([("text", "label"), *rows])
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description="Other flags go to `skipthought finetune`.")
    parser.add_argument("model", metavar="MODEL")
    parser.add_argument("--data", required=True, type=Path, metavar="DIR", help="SentEval's layout")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--minutes", default="2", metavar="M", help="the cap for each task")
    arguments, passed_on = parser.parse_known_args()

    for task in arguments.tasks:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "skipthought_tf", "finetune", arguments.model]
            for file in BENCHMARKS[task]:
                command += [*FLAGS[file.part], str(write_csv(file, arguments.data, Path(scratch)))]
            command += ["--out", str(Path(scratch) / task), "--minutes", arguments.minutes]
            print(f"## {task}", flush=True)
            start = time.perf_counter()
            subprocess.run([*command, *passed_on], check=True)
            print(f"The whole command took {time.perf_counter() - start:.0f} s\n")


if __name__ == "__main__":
    main()
