"""`skipthought reproduce` trains and scores rows of Tang et al.'s Table 2."""

import argparse
from pathlib import Path

from skipthought_tf.cli.process import prefer_onednn
from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options
from skipthought_tf.cli.settings import add_settings_arguments, settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="INPUT", help="raw text, or a corpus")
    parser.add_argument(
        "--out", required=True, type=Path, metavar="DIR", help="run again on it to resume"
    )
    parser.add_argument(
        "--data", type=Path, metavar="DIR", help="the benchmarks (default: download them)"
    )
    parser.add_argument(
        "--rows",
        type=_names,
        default=(),
        metavar="PRESET/EMBEDDINGS,...",
        help="such as bi-T-skip/word2vec,C-T-skip/random; baselines are the first's (default: all)",
    )
    parser.add_argument(
        "--seeds",
        type=_seeds,
        default=(),
        metavar="N,...",
        help="train each row with each seed, such as 0,1,2, and test it against the first row",
    )
    parser.add_argument("--glove", type=Path, metavar="FILE", help="vectors for the GloVe rows")
    parser.add_argument("--tasks", type=_names, metavar="NAME,...", help="default: the paper's")
    parser.add_argument("--quick", action="store_true", help="score a sample of each set")
    parser.add_argument("--no-curves", action="store_true", help="score only the finished models")
    add_settings_arguments(parser)
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    prefer_onednn()
    chosen, options = settings(arguments), reading_options(arguments)

    from skipthought_tf.api.reproduction.reproduce import Reproduction, reproduce
    from skipthought_tf.scoring.suite import PAPER_TASKS
    from skipthought_tf.training.budget import Budget

    job = Reproduction(
        out=arguments.out,
        budget=Budget(arguments.minutes, arguments.steps, arguments.epochs),
        settings=chosen,
        vectors=arguments.vectors,
        glove=arguments.glove,
        rows=arguments.rows,
        data=arguments.data,
        tasks=arguments.tasks or PAPER_TASKS,
        quick=arguments.quick,
        curves=not arguments.no_curves,
        seeds=arguments.seeds,
    )
    print(reproduce(arguments.inputs, options, job))


def _seeds(text: str) -> list[int]:
    names = _names(text)
    if not names or not all(map(str.isdecimal, names)):
        raise argparse.ArgumentTypeError(f"expected whole numbers such as 0,1,2, not {text!r}")
    return [int(name) for name in names]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
