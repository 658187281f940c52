"""`skipthought import-kiros`."""

import argparse
from pathlib import Path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="holds dictionary.txt, the tables and the weights"
    )
    parser.add_argument("--out", required=True, type=Path, metavar="MODEL")
    parser.add_argument(
        "--vocabulary-size",
        type=int,
        metavar="N",
        help="keep the dictionary's first N words, to save memory (default: all)",
    )
    parser.add_argument(
        "--only", choices=("uni", "bi"), help="one model (default: both, as combine-skip)"
    )
    parser.add_argument("--use-eos", action="store_true", help="append <eos> to each sentence")
    parser.add_argument(
        "--no-norm", action="store_true", help="do not scale each model's vector to unit length"
    )


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.api.import_kiros import import_kiros
    from skipthought_tf.export.kiros.release import ImportOptions

    options = ImportOptions(
        arguments.only, arguments.vocabulary_size, arguments.use_eos, not arguments.no_norm
    )
    print(f"Exported {import_kiros(arguments.folder, arguments.out, options)}")
