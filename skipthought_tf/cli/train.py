"""`skipthought train`."""

import argparse
from pathlib import Path

from skipthought_tf.cli.process import prefer_onednn
from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options
from skipthought_tf.cli.settings import add_settings_arguments, settings
from skipthought_tf.models.presets import COMBINED, PRESETS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="INPUT",
        help="a file or folder of text, - for standard input, tfds:NAME, or a prepared corpus",
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="MODEL", help="run again on it to resume"
    )
    parser.add_argument("--preset", metavar="NAME", help=", ".join([*PRESETS, *COMBINED]))
    parser.add_argument(
        "--from",
        dest="start_from",
        type=Path,
        metavar="MODEL",
        help="start from this trained model, and add the new text's words to its vocabulary",
    )
    parser.add_argument(
        "--base",
        metavar="NAME",
        help="make this sentence-transformers model, on huggingface.co or in a folder, a part of "
        "the vector",
    )
    parser.add_argument(
        "--teacher",
        metavar="NAME",
        help="train the default preset to imitate such a model, which is not exported",
    )
    add_settings_arguments(parser)
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    prefer_onednn()
    # Read first, so that a mistake is reported before TensorFlow loads.
    chosen, options = settings(arguments), reading_options(arguments)
    names = ("preset", "steps", "minutes", "epochs", "vectors", "start_from", "base", "teacher")
    given = {name: getattr(arguments, name) for name in names}

    from skipthought_tf.api.train import train
    from skipthought_tf.runtime.model_card import outcome

    if model := train(arguments.inputs, arguments.out, options=options, **given, **chosen):
        print(outcome(model))
