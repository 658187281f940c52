"""`skipthought train`."""

import argparse
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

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
        "--teacher",
        metavar="NAME",
        help="also learn from this sentence-transformers model, on huggingface.co or in a folder",
    )
    add_settings_arguments(parser)
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    prefer_onednn()
    # Read first, so that a mistake is reported before TensorFlow loads.
    chosen, options = settings(arguments), reading_options(arguments)
    names = ("preset", "steps", "minutes", "epochs", "vectors", "start_from", "teacher")
    given = {name: getattr(arguments, name) for name in names}

    from skipthought_tf.api.train import train

    if model := train(arguments.inputs, arguments.out, options=options, **given, **chosen):
        print_outcome(model.path, model.manifest)


def print_outcome(version: Path, manifest: Mapping[str, Any]) -> None:
    """Say where the model is and how good it is."""
    print(f"Exported {version}: {manifest['dimension']} dimensions")
    for card in manifest["card"].get("members", [manifest["card"]]):
        training = card.get("training", {})
        if "unigram_perplexity" in training:
            print(
                f"Validation perplexity after {training['steps']:,} steps of {training['preset']}: "
                f"{training['validation_perplexity']:.1f} "
                f"(unigram model: {training['unigram_perplexity']:.1f})"
            )
        if "scores" in card:
            print(card["scores"])
        elif training:
            print(
                f"Trained for {training['steps']:,} steps on {card['data']['documents']:,} "
                "documents. To measure how well it finds them, beside BM25:"
            )
            command = f"  skipthought evaluate {shlex.quote(str(version.parent))} --retrieval"
            print(f"{command} INPUT --pairs FILE   # known duplicates, as id,duplicate_of")
            print(f"{command} DIR                  # judged queries, in BEIR's layout")
