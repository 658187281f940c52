"""The `skipthought` command: picks a subcommand and turns failures into one message."""

import argparse
import importlib
import io
import logging
import os
import sys
from collections.abc import Sequence

from tqdm import tqdm

from skipthought_tf import __version__
from skipthought_tf.cli.process import ignore_closed_stderr, prepare_process
from skipthought_tf.errors import SkipThoughtError, advice_for_commands, naming_missing_modules
from skipthought_tf.text.printable import printable_lines

# Each is a module here with `add_arguments` and `run`. It imports the rest of the package
# inside `run`, so that --help answers without loading TensorFlow.
COMMANDS = {
    "demo": "train a small model on a bundled corpus and show what it learnt",
    "prepare": "turn raw text into a corpus",
    "train": "train a model on raw text or a corpus, and export it",
    "export": "write a new version: expanded, combined, smaller or in another format",
    "encode": "turn each line of a file into a vector",
    "evaluate": "score a model on benchmarks, beside baselines",
    "info": "describe a model or an index",
    "search": "keep an index of documents or sentences, search it, and list duplicates",
    "serve": "serve a search page for an index, and embeddings over HTTP",
    "generate": "decode a sentence's neighbour",
    "finetune": "adapt a model to labelled sentences or scored pairs",
    "reproduce": "train and score the rows of Tang et al.'s Table 2",
    "import-kiros": "convert Kiros et al.'s released weights",
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    arguments = _parse(list(sys.argv[1:] if argv is None else argv))
    prepare_process()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # For text that the locale cannot show.
    ignore_closed_stderr()
    _log_to_stderr(arguments.quiet)
    try:
        with advice_for_commands(), naming_missing_modules():
            arguments.run(arguments)
    except BrokenPipeError:
        # The reader, such as `head`, has all the results that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (SkipThoughtError, OSError) as error:
        print(printable_lines(f"skipthought: error: {error}"), file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print(f"skipthought: {str(interrupt) or 'interrupted'}", file=sys.stderr)
        return _INTERRUPTED
    return 0


def _parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="skipthought", description="Train, score and serve skip-thought sentence encoders."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        # An abbreviation that works today would break when a similar flag is added.
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if argv[:1] == [name]:
            module = importlib.import_module(f"skipthought_tf.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.add_argument("--quiet", action="store_true", help="show no progress")
            command.set_defaults(run=module.run)
    if "--sort" in argv[:-1] and not argv[(at := argv.index("--sort")) + 1].startswith("--"):
        argv[at : at + 2] = [f"--sort={argv[at + 1]}"]  # argparse takes -created for a flag.
    return parser.parse_args(argv)


class _Printable(logging.Formatter):
    """Messages quote file names, column names and labels."""

    def format(self, record: logging.LogRecord) -> str:
        return printable_lines(super().format(record))


class _AboveBars(logging.StreamHandler):
    """A message takes a line of its own while a progress bar is shown."""

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr  # A program that calls `main` may have replaced it since.
        with tqdm.external_write_mode(self.stream):
            super().emit(record)


def _log_to_stderr(quiet: bool) -> None:
    logger = logging.getLogger("skipthought_tf")
    logger.handlers = [_AboveBars()]
    logger.handlers[0].setFormatter(_Printable())
    logger.setLevel(logging.WARNING if quiet else logging.INFO)
    logger.propagate = False
