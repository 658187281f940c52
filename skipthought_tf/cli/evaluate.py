"""`skipthought evaluate` scores a model beside baselines, and writes the report."""

import argparse
import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options
from skipthought_tf.errors import SkipThoughtError

if TYPE_CHECKING:
    from skipthought_tf.text.readers.options import ReadingOptions

_REPORT_START = re.compile(
    rb'(?s){\s*"format_version": \d+,\s*"model"|<!doctype.*<title>Sentence encoder evaluation<'
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a model folder")
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="the benchmarks, in SentEval's layout (default: download and cache them)",
    )
    parser.add_argument(
        "--tasks",
        metavar="NAME,...",
        help="any of sick, mrpc, mr, cr, subj, mpqa, trec, stsb (these are the default), sst2 "
        "and flickr8k",
    )
    parser.add_argument(
        "--split",
        choices=["test", "validation"],
        default="test",
        help="tune a model on validation, which opens no test file (default: test)",
    )
    parser.add_argument("--quick", action="store_true", help="score a sample of each set")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="for folds and samples")

    own = parser.add_argument_group("more data (each adds its task)")
    own.add_argument(
        "--retrieval",
        metavar="INPUT",
        help="documents to search: a folder in BEIR's layout or, with --pairs, any input",
    )
    own.add_argument(
        "--pairs", type=Path, metavar="FILE", help="a CSV of id,duplicate_of for --retrieval"
    )
    own.add_argument(
        "--labelled",
        type=Path,
        metavar="FILE",
        help="a table of labelled texts, or of scored pairs",
    )
    own.add_argument("--label-column", metavar="NAME", help="its label or score column")
    own.add_argument(
        "--held-out", type=Path, metavar="PATH", help="unseen text, for next-sentence retrieval"
    )
    own.add_argument("--flickr8k", type=Path, metavar="DIR", help="Flickr8k's folder")
    own.add_argument(
        "--coco",
        type=Path,
        nargs=2,
        metavar=("CAPTIONS.json", "FEATURES.npz"),
        help="MS COCO's captions, and image features",
    )

    add_reading_arguments(parser)

    report = parser.add_argument_group("report")
    report.add_argument(
        "--vectors", type=Path, metavar="FILE", help="word vectors for the averaged baseline"
    )
    report.add_argument("--no-baselines", action="store_true", help="score the model alone")
    report.add_argument("--no-variants", action="store_true", help="skip the added features")
    report.add_argument("--json", type=Path, metavar="FILE", help="also write JSON")
    report.add_argument("--html", type=Path, metavar="FILE", help="also write a page with plots")


def run(arguments: argparse.Namespace) -> None:
    import skipthought_tf
    from skipthought_tf import storage
    from skipthought_tf.scoring.datasets.labelled import read_labelled
    from skipthought_tf.training.baselines import model_baselines

    _check_outputs(arguments)  # Now, and not after minutes of work.
    reading = _reading_of_documents(arguments)
    labelled = None
    if arguments.labelled:
        labelled = read_labelled(
            arguments.labelled,
            text_columns=arguments.text_column or (),
            label_column=arguments.label_column,
            encoding=arguments.encoding,
            header=arguments.header,
        )
    elif arguments.label_column:
        raise SkipThoughtError("To use --label-column, you need --labelled FILE.")

    encoder = skipthought_tf.load(arguments.model)
    baselines = (
        {} if arguments.no_baselines else model_baselines(arguments.model, arguments.vectors)
    )
    report = skipthought_tf.evaluate(
        encoder,
        arguments.data,
        tasks=arguments.tasks,
        baselines=baselines,
        tf_idf=not arguments.no_baselines,
        variants=not arguments.no_variants,
        split=arguments.split,
        quick=arguments.quick,
        seed=arguments.seed,
        flickr8k=arguments.flickr8k,
        coco=arguments.coco,
        labelled=labelled,
        held_out=arguments.held_out,
        retrieval=arguments.retrieval,
        pairs=arguments.pairs,
        reading=reading,
    )
    try:
        if arguments.json:
            storage.write_json(arguments.json, report.to_json())
        if arguments.html:
            with storage.staged_file(arguments.html) as staging:
                staging.write_text(report.to_html(), encoding="utf-8")
    finally:
        # The scores are shown even if a file cannot be written.
        print(report.to_text())


def _check_outputs(arguments: argparse.Namespace) -> None:
    """Refuse to write over an input, or over any file in an input folder but an earlier report."""
    names = ("model", "data", "retrieval", "pairs", "labelled", "held_out", "flickr8k", "vectors")
    given = [*(getattr(arguments, name) for name in names), *(arguments.coco or ())]
    inputs = [Path(each) for each in given if each and Path(each).exists()]
    targets = [target.resolve() for target in (arguments.json, arguments.html) if target]
    if len(set(targets)) < len(targets):
        raise SkipThoughtError("--json and --html name the same file.")
    for target in filter(Path.exists, targets):
        if target.is_dir():
            raise SkipThoughtError(f"{target} is a folder; name a file to write.")
        for source in inputs:
            is_inside = any(map(source.samefile, target.parents))
            if source.samefile(target) or (is_inside and not _is_report(target)):
                raise SkipThoughtError(
                    f"The report would overwrite {target}, which is input. Name another file."
                )


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_REPORT_START.match(file.read(400)))


def _reading_of_documents(arguments: argparse.Namespace) -> "ReadingOptions":
    """Return the options for --held-out and --retrieval, less those that --labelled takes."""
    from skipthought_tf.text.readers.options import ReadingOptions

    reading = reading_options(arguments)
    if arguments.labelled:
        if arguments.pairs and (reading.text_column or reading.encoding):
            raise SkipThoughtError(
                "--text-column and --encoding could describe --labelled or --retrieval. "
                "Evaluate the two in separate runs."
            )
        reading = replace(reading, text_column=None, encoding=None, header=None)
    if not (arguments.pairs or arguments.held_out) and reading != ReadingOptions(
        language=reading.language
    ):
        raise SkipThoughtError(
            "The flags for reading input need --held-out, or --retrieval with --pairs. "
            "--labelled takes --text-column, --header and --encoding, and BEIR's layout only "
            "--language."
        )
    return reading
