"""`skipthought generate`."""

import argparse
import sys
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model with a decoder")
    parser.add_argument(
        "sentences", nargs="*", metavar="SENTENCE", help="default: the lines of standard input"
    )
    parser.add_argument(
        "--offset", type=int, default=1, metavar="N", help="1: the next sentence; -1: the previous"
    )
    parser.add_argument(
        "--temperature",
        type=float,
        default=0.0,
        metavar="T",
        help="0 decodes greedily, as the paper does (default); above 0 samples",
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for sampling")


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.api.generate import generate
    from skipthought_tf.text.readers.documents import read_rows

    sentences = arguments.sentences or [text for _, text in read_rows("-")]
    decoded = generate(
        arguments.model,
        sentences,
        offset=arguments.offset,
        temperature=arguments.temperature,
        seed=arguments.seed,
    )
    sys.stdout.writelines(f"{sentence}\n" for sentence in decoded)
