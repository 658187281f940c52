"""`skipthought info`."""

import argparse
import json
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model, or one version of it")
    parser.add_argument("--json", action="store_true", help="print the whole manifest")


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.runtime.model_card import model_card
    from skipthought_tf.runtime.model_folder import open_export

    export = open_export(arguments.model)
    if arguments.json:
        print(json.dumps(export.manifest, indent=2))
    else:
        megabytes = sum(export.manifest["files"].values()) / 1e6
        print(model_card(export))
        print(f"SavedModel: {export.path} ({megabytes:,.1f} MB)")
