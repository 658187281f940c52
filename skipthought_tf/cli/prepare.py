"""`skipthought prepare`: raw text in, a corpus out."""

import argparse
from pathlib import Path

from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a file or folder of text, pages, tables, e-mail, PDF or Word; - for "
        "standard input; or tfds:NAME",
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="CORPUS", help="the folder to write"
    )
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.data.prepare import prepare_corpus
    from skipthought_tf.data.report import format_report

    corpus = prepare_corpus(arguments.inputs, arguments.out, reading_options(arguments))
    print(format_report(corpus))
