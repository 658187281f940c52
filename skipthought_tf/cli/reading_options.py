"""The flags that every command that reads raw text shares."""

import argparse
import dataclasses
from typing import get_args

from skipthought_tf.text.readers.options import DocumentPer, Format, LineLayout, ReadingOptions


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    """Add a flag for each field of `ReadingOptions`."""
    group = parser.add_argument_group("reading the input (detected unless given)")
    group.add_argument(
        "--text-column",
        action="append",
        metavar="NAME",
        help="the column that holds the text; repeat it to join several, such as title and body",
    )
    group.add_argument(
        "--language", metavar="CODE", help="ISO 639-1, such as de or ja (default: en)"
    )
    group.add_argument(
        "--id-column",
        metavar="NAME",
        help="the column whose equal values make rows one document; '' for none",
    )
    add_header_argument(group)
    group.add_argument("--encoding", metavar="NAME", help="such as utf-8, cp1251 or shift_jis")
    group.add_argument(
        "--format",
        dest="input_format",
        choices=get_args(Format),
        metavar="NAME",
        help="overrides the extension: %(choices)s; csv covers tabs and semicolons too",
    )
    group.add_argument(
        "--exclude",
        action="append",
        metavar="GLOB",
        help="what to leave out of folders, as in .gitignore, which is honoured too; may repeat",
    )
    group.add_argument(
        "--layout",
        choices=get_args(LineLayout),
        help="prose: a blank line ends a paragraph; lines: each line is one sentence",
    )
    group.add_argument(
        "--document-per",
        choices=get_args(DocumentPer),
        help="what makes a document in a plain text file (default: file)",
    )
    group.add_argument(
        "--mask",
        action="store_true",
        default=None,
        help="replace e-mail addresses and long numbers by placeholders",
    )


def add_header_argument(group: argparse._ArgumentGroup) -> None:
    """Add --header and --no-header."""
    group.add_argument(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether a table's first row names its columns; without names they are 1, 2, ...",
    )


def reading_options(arguments: argparse.Namespace) -> ReadingOptions:
    """Return the options that the flags of `add_reading_arguments` ask for."""
    values = {**vars(arguments), "format": arguments.input_format}
    return ReadingOptions(**{f.name: values[f.name] for f in dataclasses.fields(ReadingOptions)})


def given_reading_flags(arguments: argparse.Namespace) -> list[str]:
    """Return the flags of `add_reading_arguments` that were given."""
    values = dataclasses.asdict(reading_options(arguments)).items()
    return [f"--{name.replace('_', '-')}" for name, value in values if value is not None]
