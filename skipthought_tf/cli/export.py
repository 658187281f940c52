"""`skipthought export`."""

import argparse
from pathlib import Path

from skipthought_tf.config import Config
from skipthought_tf.errors import SkipThoughtError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="+", type=Path, metavar="MODEL", help="several are joined side by side"
    )
    parser.add_argument(
        "--out", type=Path, metavar="MODEL", help="where the result goes (default: MODEL itself)"
    )
    parser.add_argument(
        "--format",
        choices=("savedmodel", "tflite", "onnx"),
        default="savedmodel",
        help="the last two go to MODEL/tflite and MODEL/onnx (default: %(default)s)",
    )
    parser.add_argument(
        "--expand", type=Path, metavar="VECTORS", help="add the words of a word2vec or GloVe file"
    )
    parser.add_argument(
        "--expansion-size",
        type=int,
        default=Config.expansion_size,
        metavar="N",
        help="the most words to add (default: %(default)s)",
    )
    parser.add_argument(
        "--dimension", type=int, metavar="N", help="centre, project to N and scale to unit length"
    )
    parser.add_argument(
        "--sample",
        type=Path,
        metavar="FILE",
        help="text to fit --dimension on (default: a sample of the training text)",
    )


def run(arguments: argparse.Namespace) -> None:
    if arguments.expansion_size < 1:
        raise SkipThoughtError(
            f"--expansion-size must be positive. Received: {arguments.expansion_size}."
        )
    if arguments.sample and arguments.dimension is None:
        raise SkipThoughtError("--sample is the text that --dimension N is fitted on: give both.")

    from skipthought_tf.workflows.convert import convert
    from skipthought_tf.workflows.export import Changes, export_saved_model

    changes = Changes(
        arguments.expand, arguments.expansion_size, arguments.dimension, arguments.sample
    )
    if arguments.format == "savedmodel":
        written = export_saved_model(arguments.models, arguments.out, changes)
    else:
        written = convert(arguments.models, arguments.out, changes, arguments.format)
    print(f"Exported {written}")
