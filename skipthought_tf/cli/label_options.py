"""The flags that every command that reads a labelled table shares."""

import argparse

from skipthought_tf.cli.reading_options import add_header_argument


def add_label_arguments(group: argparse._ArgumentGroup) -> None:
    """Add --text-column, --label-column, --header and --encoding."""
    group.add_argument(
        "--text-column",
        action="append",
        default=[],
        metavar="NAME",
        help="the table's text column; give it twice for pairs",
    )
    group.add_argument("--label-column", metavar="NAME", help="its label or score column")
    add_header_argument(group)
    group.add_argument("--encoding", metavar="NAME", help="its encoding (default: detected)")
