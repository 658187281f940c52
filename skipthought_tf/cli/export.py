"""`skipthought export`."""

import argparse
from pathlib import Path

from skipthought_tf.config import Config


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models",
        nargs="+",
        type=Path,
        metavar="MODEL",
        help="a model, or a sentence-transformers model in a folder or as hf://USER/NAME; "
        "several are joined side by side",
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
    parser.add_argument(
        "--int8", action="store_true", help="store the word tables in int8, a quarter of the size"
    )
    parser.add_argument(
        "--with-decoder",
        action="store_true",
        help="include the decoder, so that the export alone is enough for generate and --from",
    )


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.api.export import export_model

    names = ("format", "expand", "expansion_size", "dimension", "sample", "int8", "with_decoder")
    changes = {name: getattr(arguments, name) for name in names}
    print(f"Exported {export_model(arguments.models, arguments.out, **changes)}")
