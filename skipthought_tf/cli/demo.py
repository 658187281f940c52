"""`skipthought demo`."""

import argparse
import textwrap
from pathlib import Path

from skipthought_tf.cli.train import print_outcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("saved_models/demo"),
        metavar="MODEL",
        help="default: %(default)s",
    )


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.workflows.demo import nearest_neighbours, train_demo

    encoder = train_demo(arguments.out)
    print_outcome(encoder.path, encoder.manifest)
    for query, neighbours in nearest_neighbours(encoder).items():
        print(f"\nNearest neighbours of: {query}")
        for cosine, sentence in neighbours:
            print(f"  {cosine:.2f}  {textwrap.shorten(sentence, 90)}")
