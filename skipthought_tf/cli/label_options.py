"""The flags that every command that reads a labelled table shares."""

import argparse


def add_label_arguments(group: argparse._ArgumentGroup) -> None:
    """Add --text-column, --label-column and --encoding."""
    group.add_argument(
        "--text-column",
        action="append",
        default=[],
        metavar="NAME",
        help="the table's text column; give it twice for pairs",
    )
    group.add_argument("--label-column", metavar="NAME", help="its label or score column")
    group.add_argument("--encoding", metavar="NAME", help="its encoding (default: detected)")
