"""Rank Flickr8k's images and captions, and score SICK with the learned joint space added.

python evaluation/image_ranking.py MODEL FLICKR8K --data DIR
"""

import argparse
import logging
from pathlib import Path

import skipthought_tf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("flickr8k", type=Path, help="captions, splits and image features")
    parser.add_argument("--data", type=Path, help="the benchmarks, in SentEval's layout")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")

    report = skipthought_tf.evaluate(
        skipthought_tf.load(arguments.model),
        arguments.data,
        tasks=["sick", "flickr8k"],
        flickr8k=arguments.flickr8k,
    )
    print(report.to_text())


if __name__ == "__main__":
    main()
