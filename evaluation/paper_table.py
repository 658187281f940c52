"""Score a model on the papers' seven tasks, beside baselines and the published row.

python evaluation/paper_table.py MODEL --data DIR
"""

import argparse
import logging
from pathlib import Path

import skipthought_tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--data", type=Path, help="the benchmarks, in SentEval's layout")
    parser.add_argument("--quick", action="store_true")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    report = skipthought_tf.evaluate(
        skipthought_tf.load(arguments.model),
        arguments.data,
        tasks=["sick", "mrpc", "mr", "cr", "subj", "mpqa", "trec"],
        baselines=skipthought_tf.model_baselines(arguments.model),
        quick=arguments.quick,
    )
    print(report.to_text())


if __name__ == "__main__":
    main()
