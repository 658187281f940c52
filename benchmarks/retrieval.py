"""Tabulate nDCG@10 on collections in BEIR's layout, for a model trained on each of them.

python benchmarks/retrieval.py DATA/scifact=MODEL DATA/codiesp-es=OTHER_MODEL [--minilm CACHE]
"""

import argparse
import logging
from pathlib import Path

import pandas as pd

import skipthought_tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="FOLDER=MODEL")
    parser.add_argument("--split", choices=["test", "validation"], default="test")
    parser.add_argument(
        "--minilm",
        type=Path,
        metavar="CACHE",
        help="add int8 MiniLM, and keep its vectors in this file (needs the `benchmark` extra)",
    )
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    peers = {}
    if arguments.minilm:
        from minilm import Int8MiniLM

        peers["all-MiniLM-L6-v2, int8"] = Int8MiniLM(arguments.minilm)

    columns = {}
    for run in arguments.runs:
        folder, _, model = run.partition("=")
        encoder = skipthought_tf.load(model)
        report = skipthought_tf.evaluate(
            encoder,
            retrieval=folder,
            split=arguments.split,
            baselines={**skipthought_tf.model_baselines(model), **peers},
        )
        column = {
            name: f"{scores['retrieval']['ndcg10'].value:.1f}"
            for name, scores in report.estimates.items()
        }
        lead = report.to_json()["baselines"]["BM25"]["model_minus_baseline_intervals"]
        column["model - BM25, 95%"] = "{:+.1f} to {:+.1f}".format(*lead["retrieval"]["ndcg10"])
        columns[Path(folder).name] = column
    print(pd.DataFrame(columns).fillna("").to_string())


if __name__ == "__main__":
    main()
