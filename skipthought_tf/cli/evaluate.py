"""`skipthought evaluate`."""

import argparse
from pathlib import Path

from skipthought_tf.cli.label_options import add_label_arguments
from skipthought_tf.errors import SkipThoughtError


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
        "--labelled", type=Path, metavar="FILE", help="a CSV of labelled sentences or scored pairs"
    )
    add_label_arguments(own)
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
    from skipthought_tf import storage, tasks
    from skipthought_tf.workflows.baselines import model_baselines

    # A mistake in these should not come to light only after minutes of work.
    for target in (arguments.json, arguments.html):
        if target and target.is_dir():
            raise SkipThoughtError(f"{target} is a folder; name a file to write.")
    labelled = None
    if arguments.labelled:
        labelled = tasks.read_labelled(
            arguments.labelled,
            text_columns=arguments.text_column,
            label_column=arguments.label_column,
            encoding=arguments.encoding,
        )
    elif arguments.text_column or arguments.label_column or arguments.encoding:
        raise SkipThoughtError("--text-column, --label-column and --encoding need --labelled FILE.")

    encoder = skipthought_tf.load(arguments.model)
    baselines = (
        {} if arguments.no_baselines else model_baselines(arguments.model, arguments.vectors)
    )
    report = tasks.evaluate(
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
