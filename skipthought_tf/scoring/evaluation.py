"""Runs a model and its baselines through a suite of tasks."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from skipthought_tf import __version__
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.progress import progress_bar
from skipthought_tf.runtime.base import reusing
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.scoring.baselines import BM25, INDEX, MODEL, TF_IDF, UNTRAINED_INDEX, represent
from skipthought_tf.scoring.datasets.labelled import Examples, read_labelled
from skipthought_tf.scoring.metrics import Estimate, Samples
from skipthought_tf.scoring.model_origin import ModelOrigin, card_of
from skipthought_tf.scoring.published import PUBLISHED
from skipthought_tf.scoring.report import Estimates, Report
from skipthought_tf.scoring.representations import Scorable, as_encoder
from skipthought_tf.scoring.suite import Sources, Split, Suite
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions

_RESAMPLES = 1000
_QUICK_RESAMPLES = 200


def evaluate(
    encoder: Scorable,
    data: Path | str | None = None,
    *,
    tasks: Sequence[str] | None = None,
    baselines: Mapping[str, Scorable] | None = None,
    tf_idf: bool = True,
    variants: bool = True,
    split: Split = "test",
    quick: bool = False,
    seed: int = 0,
    flickr8k: Path | str | None = None,
    coco: tuple[Path | str, Path | str] | None = None,
    labelled: Path | str | pd.DataFrame | Examples | None = None,
    text_column: str | Sequence[str] = (),
    label_column: str | None = None,
    held_out: Path | str | None = None,
    retrieval: Inputs | None = None,
    pairs: Path | str | pd.DataFrame | None = None,
    reading: ReadingOptions = DEFAULT_OPTIONS,
    language: str | None = None,
) -> Report:
    """Score a frozen encoder. Every file is checked before any sentence is encoded.

    The intervals cover the test rows, and not the seed of training. To find out whether one method
    is better than another, use `compare`.

    Args:
        encoder: An export or its path, a Keras model or backbone that takes strings, or anything
            whose `encode` maps a list of sentences to a matrix.
        data: The benchmarks, in SentEval's layout. Without it they are downloaded and cached.
        tasks: Names, as in docs/evaluation.md. The default is the papers' seven and `stsb`.
        baselines: Other encoders to score in the same way, by name.
        tf_idf: Whether to add the keyword baselines: TF-IDF or, for `retrieval`, BM25 and the
            ranking of an index.
        variants: Whether to score the model and TF-IDF with the papers' added features too.
            Quick and validation runs never do.
        split: "validation" opens no test file, and is the one to tune a model on.
        quick: Whether to score only a sample of each set, for a rough answer.
        seed: Fixes the folds, the samples and the bootstrap.
        flickr8k: Flickr8k's folder, if it is not inside or beside `data`.
        coco: MS COCO's caption JSON, and a `.npz` file of image features.
        labelled: A table of labelled sentences or scored pairs, as a file or a DataFrame.
        text_column: The column of `labelled` that holds the text, or several such columns.
        label_column: The column of `labelled` that holds the label or score.
        held_out: Text that the model has not seen, for next-sentence retrieval.
        retrieval: A folder in BEIR's layout or, with `pairs`, any input of documents.
        pairs: A table of `id,duplicate_of`, which says what each query should find.
        reading: How to read `held_out`, and the documents that `pairs` names.
        language: The ISO 639-1 code for stems and sentences; by default the model's, or English.

    Example:
        >>> report = st.evaluate(st.load("model"), labelled="labelled.csv", quick=True)
        >>> list(report.scores["labelled"])
        ['accuracy']
    """
    encoder = as_encoder(encoder)
    baselines = {name: as_encoder(each) for name, each in (baselines or {}).items()}
    if isinstance(labelled, Path | str | pd.DataFrame):
        named = ReadingOptions(text_column).text_columns
        labelled = read_labelled(labelled, text_columns=named, label_column=label_column)
    elif text_column or label_column:
        raise SkipThoughtError(
            f"{option('text_column')} and {option('label_column')} describe {option('labelled')}. "
            f"For other input, name the columns in {option('reading')}."
        )
    suite = Suite(split, quick, seed)
    card = card_of(encoder)
    models_own = ReadingOptions(language=getattr(encoder, "language", None), mask=card.masked)
    reading = replace(reading, language=language or reading.language).over(models_own)
    sources = Sources(data, flickr8k, coco, labelled, held_out, retrieval, pairs, reading, card)
    suite.load(sources, tasks)
    standard = split == "test" and not quick
    all_tasks = suite.tasks | (suite.variants if variants and standard else {})
    resamples = _RESAMPLES if standard else _QUICK_RESAMPLES
    protocols = {name: task.protocol for name, task in all_tasks.items()}
    texts = {name: list(task.sentences) for name, task in suite.tasks.items()}
    sentences = [sentence for each in texts.values() for sentence in each]

    samples: dict[str, Samples] = {}
    representations = represent(sentences, encoder, baselines, tf_idf=tf_idf)
    for name, representation in representations if suite.tasks else ():
        samples[name] = {}
        chosen = all_tasks if name in (MODEL, TF_IDF) else suite.tasks
        with progress_bar(total=len(chosen), desc=f"Scoring ({name})", unit=" tasks") as bar:
            for task_name, task in chosen.items():
                bar.set_postfix_str(task_name, refresh=False)
                samples[name][task_name] = task.run(representation).bootstrap(resamples, seed)
                bar.update()
    if search := suite.retrieval:
        protocols["retrieval"], texts["retrieval"] = search.protocol, search.queries
        rankings = search.rankings(encoder, baselines, bm25=tf_idf)
        if tf_idf and isinstance(encoder, SentenceEncoder):
            rankings = itertools.chain(rankings, search.index_rankings(encoder, baselines))
        with reusing({}):  # The index then gets a base's vectors for nothing.
            for name, ranking in rankings:
                scores = search.outcome(ranking).bootstrap(resamples, seed)
                samples.setdefault(name, {})["retrieval"] = scores

    unknown_word_rate = getattr(encoder, "unknown_word_rate", None)
    return Report(
        estimates={name: _summarise(scores) for name, scores in samples.items()},
        leads={
            name: _summarise(_subtract(samples[MODEL], scores))
            for name, scores in samples.items()
            if name != MODEL
        },
        index_leads={
            name: _summarise(_subtract(samples[INDEX], {"retrieval": scores["retrieval"]}))
            for name, scores in samples.items()
            if INDEX in samples and name in (MODEL, BM25, UNTRAINED_INDEX)
        },
        protocols=protocols,
        unknown_word_rates={
            name: float(unknown_word_rate(each))
            for name, each in texts.items()
            if unknown_word_rate
        },
        published_row=card.published_row if card.published_row in PUBLISHED else None,
        irregular=suite.irregular,
        split=split,
        quick=quick,
        seed=seed,
        data_hashes=suite.hashes,
        fingerprint=getattr(encoder, "fingerprint", None),
        version=__version__,
        model=ModelOrigin.of(encoder),
        samples=samples,
    )


def check_data(
    data: Path | str | None = None, *, tasks: Sequence[str] | None = None, split: Split = "test"
) -> list[str]:
    """Read the benchmarks as `evaluate` would, downloading them if `data` is None.

    Returns:
        A message for each file that can be scored but has a non-standard number of examples.

    Raises:
        SkipThoughtError: If a file is missing, empty or malformed.
    """
    suite = Suite(split)
    suite.load(Sources(data), tasks)
    return [problem for problems in suite.irregular.values() for problem in problems]


def _subtract(model: Samples, baseline: Samples) -> Samples:
    return {
        task: {metric: model[task][metric] - values for metric, values in metrics.items()}
        for task, metrics in baseline.items()
    }


def _summarise(samples: Samples) -> Estimates:
    return {
        task: {metric: Estimate.from_bootstrap(values) for metric, values in metrics.items()}
        for task, metrics in samples.items()
    }
