"""`skipthought finetune`."""

import argparse
from pathlib import Path

from skipthought_tf.cli.reading_options import add_header_argument

_FLAGS = (
    *("validation", "test", "text_column", "label_column", "encoding", "header"),
    *("collection", "id_column"),
    *("minutes", "epochs", "learning_rate", "batch_size", "seed"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="an export; it is not changed")
    parser.add_argument(
        "labelled",
        type=Path,
        metavar="FILE",
        help="labelled sentences, scored pairs or positive pairs: a table, or BEIR's layout",
    )
    parser.add_argument(
        "--out", required=True, type=Path, metavar="MODEL2", help="run again on it to resume"
    )

    data = parser.add_argument_group("data")
    data.add_argument(
        "--validation", type=Path, metavar="FILE", help="rows that stop training (default: a tenth)"
    )
    data.add_argument(
        "--test", type=Path, metavar="FILE", help="rows that only score it (default: a tenth)"
    )
    data.add_argument(
        "--collection",
        type=Path,
        metavar="INPUT",
        help="the documents whose ids FILE links, as id,duplicate_of; --text-column is then theirs",
    )
    data.add_argument("--id-column", metavar="NAME", help="the collection's column of ids")
    data.add_argument(
        "--text-column",
        action="append",
        metavar="NAME",
        help="the text column; repeat it for a pair, or to join the parts of a labelled text",
    )
    data.add_argument("--label-column", metavar="NAME", help="the label or score column")
    add_header_argument(data)
    data.add_argument("--encoding", metavar="NAME", help="the files' encoding (default: detected)")

    training = parser.add_argument_group("training (it stops early by itself)")
    training.add_argument("--minutes", type=float, metavar="M", help="the most time, in total")
    training.add_argument("--epochs", type=int, metavar="N", help="the most epochs (default: 20)")
    training.add_argument("--learning-rate", type=float, metavar="R", help="(default: 0.001)")
    training.add_argument("--batch-size", type=int, metavar="N", help="(default: 64)")
    training.add_argument("--seed", type=int, metavar="N", help="for the split and the batches")


def run(arguments: argparse.Namespace) -> None:
    from skipthought_tf.api.finetune import finetune
    from skipthought_tf.finetuning.gain import summary

    given = {key: value for key in _FLAGS if (value := getattr(arguments, key)) is not None}
    print(summary(finetune(arguments.model, arguments.labelled, arguments.out, **given).path))
