"""`skipthought demo`."""

import argparse
import shlex
import shutil
import sys
import textwrap
from pathlib import Path

from skipthought_tf.cli.search_output import print_answer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("saved_models/demo"),
        metavar="MODEL",
        help="default: %(default)s; the index goes to MODEL-index",
    )


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.api.demo import found_articles, nearest_neighbours, train_demo
    from skipthought_tf.runtime.model_card import outcome
    from skipthought_tf.text.analyser import Analyser

    encoder = train_demo(arguments.out)
    print(outcome(encoder))
    for query, neighbours in nearest_neighbours(encoder).items():
        print(f"\nNearest neighbours of: {query}")
        for cosine, sentence in neighbours:
            print(f"  {cosine:.2f}  {textwrap.shorten(sentence, 90)}")
    index = Path(f"{arguments.out}-index")
    for query, hits in found_articles(encoder, index).items():
        print("\nArticles about: ", end="")
        print_answer(None, query, hits, as_json=False, analyser=Analyser())
    command = shlex.join([_program(), "serve", str(arguments.out), str(index)])
    print(f"\nTo search them in a browser, run:\n  {command}")


def _program() -> str:
    """Return the command as it was called, since `make demo` does not activate its environment."""
    called = sys.argv[0]
    is_off_path = Path(called).name == "skipthought" and shutil.which("skipthought") != called
    return called if is_off_path else "skipthought"
