"""`skipthought encode`."""

import argparse
import re
from pathlib import Path

from skipthought_tf.cli.process import one_core_per_op
from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument(
        "input",
        type=Path,
        metavar="INPUT",
        help="one text per line or table row; - for standard input",
    )
    parser.add_argument(
        "--out",
        required=True,
        type=Path,
        metavar="FILE.npy",
        help="one row for each line; any ids go to FILE.ids.csv",
    )
    parser.add_argument(
        "--shard",
        type=_shard,
        default=(0, 1),
        metavar="K/N",
        help="encode only rows K, K+N, K+2N and so on, where 0 <= K < N",
    )
    parser.add_argument(
        "--exact-ids",
        action="store_true",
        help="put no apostrophe before ids that a spreadsheet would run, such as -5 or @bob",
    )
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    one_core_per_op()

    from skipthought_tf.runtime.encode_file import Shard, encode_file
    from skipthought_tf.runtime.sentence_encoder import load

    encoder, shard = load(arguments.model), Shard(*arguments.shard)
    options = reading_options(arguments)
    rows, ids = encode_file(
        encoder, arguments.input, arguments.out, options, shard, exact_ids=arguments.exact_ids
    )
    print(f"Wrote {rows:,} vectors of {encoder.dimension} dimensions to {arguments.out}")
    if ids:
        print(f"Wrote their ids to {ids}")


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(f"expected K/N with 0 <= K < N, received {text!r}")
    return int(match[1]), int(match[2])
