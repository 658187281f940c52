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
        "--beam-width",
        type=int,
        default=1,
        metavar="N",
        help="search with N candidates (default: 1, which is greedy, as in the paper)",
    )
    parser.add_argument("--temperature", type=float, metavar="T", help="above 0, sample words")
    parser.add_argument(
        "--top-p",
        type=float,
        metavar="P",
        help="sample from the likeliest words whose probabilities sum to P",
    )
    parser.add_argument(
        "--max-length", type=int, metavar="N", help="the most words (default: as in training)"
    )
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for sampling")


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.api.generate import generate
    from skipthought_tf.text.readers.documents import read_rows

    sentences = arguments.sentences or [text for _, text in read_rows("-")]
    names = ("offset", "beam_width", "temperature", "top_p", "max_length", "seed")
    decoded = generate(arguments.model, sentences, **{n: getattr(arguments, n) for n in names})
    sys.stdout.writelines(f"{sentence}\n" for sentence in decoded)
