"""Turns a request into tasks: reads and checks every file, and splits the rows."""

import hashlib
import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.runtime.card import Card
from skipthought_tf.scoring.datasets import captions, download
from skipthought_tf.scoring.datasets.benchmarks import BENCHMARKS, BenchmarkFile, concatenate
from skipthought_tf.scoring.datasets.collection import beir_files, read_beir, read_duplicates
from skipthought_tf.scoring.datasets.labelled import (
    Examples,
    LabelledSentences,
    ScoredPairs,
    repeat_groups,
)
from skipthought_tf.scoring.protocols.added_features import NaiveBayesFeatures, PairStatistics
from skipthought_tf.scoring.protocols.document_retrieval import DocumentRetrieval
from skipthought_tf.scoring.protocols.folds import Fold, cross_validation, subsample
from skipthought_tf.scoring.protocols.image_ranking import ImageRanking, JointSpaceFeatures
from skipthought_tf.scoring.protocols.next_sentence import NextSentence
from skipthought_tf.scoring.protocols.probing import (
    Classification,
    CosineSimilarity,
    ProbeTask,
    Relatedness,
)
from skipthought_tf.scoring.representations import Task
from skipthought_tf.text.readers.documents import read_sentences
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions

_logger = logging.getLogger(__name__)

Split = Literal["test", "validation"]

PAPER_TASKS = ("sick", "mrpc", "mr", "cr", "subj", "mpqa", "trec")
DEFAULT_TASKS = (*PAPER_TASKS, "stsb")
# The tasks that score the user's own files, and the option that names those files.
_OWN_TASKS = {
    "coco": "coco",
    "labelled": "labelled",
    "next_sentence": "held_out",
    "retrieval": "retrieval",
}
TASKS = (*BENCHMARKS, "flickr8k", *_OWN_TASKS)

_QUICK_ROWS = 1500
_QUICK_IMAGES = 500
_VALIDATION_ROWS = 10_000
_FEWEST_OWN_ROWS = 10


@dataclass(frozen=True)
class Sources:
    """The places that the examples come from.

    `card` is the model's, whose reading options apply to the documents that `pairs` names.
    `evaluate` describes the other fields.
    """

    data: Path | str | None = None
    flickr8k: Path | str | None = None
    coco: tuple[Path | str, Path | str] | None = None
    labelled: Examples | None = None
    held_out: Path | str | None = None
    retrieval: Inputs | None = None
    pairs: Path | str | pd.DataFrame | None = None
    reading: ReadingOptions = DEFAULT_OPTIONS
    card: Card | None = None


@dataclass
class Suite:
    """Tasks that are ready to run.

    Attributes:
        tasks: The tasks on which every encoder is scored.
        variants: Some of those tasks again, with the papers' added features.
        retrieval: The task that ranks documents. It stands apart because it streams their vectors.
        hashes: The SHA-256 of each input.
        irregular: By task, warnings about files that are missing or differ from the standard ones.
    """

    split: Split = "test"
    quick: bool = False
    seed: int = 0
    tasks: dict[str, Task] = field(default_factory=dict)
    variants: dict[str, Task] = field(default_factory=dict)
    retrieval: DocumentRetrieval | None = None
    hashes: dict[str, str] = field(default_factory=dict)
    irregular: dict[str, list[str]] = field(default_factory=dict)

    def load(self, sources: Sources, tasks: Sequence[str] | None) -> None:
        """Add the named tasks, and one for each of the user's own sources."""
        if self.split not in ("test", "validation"):
            raise SkipThoughtError(f"The split must be test or validation, not {self.split!r}.")
        if self.seed < 0:
            raise SkipThoughtError(f"The seed must not be negative, but is {self.seed}.")
        if sources.pairs is not None and sources.retrieval is None:
            raise SkipThoughtError(
                f"{option('pairs')} needs the documents: {option('retrieval', 'INPUT')}."
            )
        names = _choose_tasks(sources, tasks)
        if files := {name: self._files_of(name) for name in names if name in BENCHMARKS}:
            folder = Path(sources.data or download.cache_folder())
            if not sources.data:
                files = self._downloaded(files, are_named=tasks is not None)
            if not folder.is_dir():
                raise SkipThoughtError(f"The benchmark folder {folder} does not exist.")
            for name, needed in files.items():
                self._add_benchmark(name, folder, needed)
        if "flickr8k" in names:
            self._add_flickr8k(_find_flickr8k(sources))
        if sources.coco:
            self._add_coco(*map(Path, sources.coco))
        if sources.labelled is not None:
            self._add_labelled(sources.labelled)
        if sources.held_out:
            self._add_next_sentence(Path(sources.held_out), sources.reading)
        if sources.retrieval is not None:
            self._add_retrieval(sources.retrieval, sources)

    def _files_of(self, name: str) -> list[BenchmarkFile]:
        return [file for file in BENCHMARKS[name] if self.split == "test" or file.part != "test"]

    def _downloaded(
        self, files: dict[str, list[BenchmarkFile]], are_named: bool
    ) -> dict[str, list[BenchmarkFile]]:
        """Download the files, and return the tasks that have theirs, as any named task must."""
        problems = download.fetch([*itertools.chain(*files.values())])
        failed = {
            name: problems[f.path] for name in files for f in files[name] if f.path in problems
        }
        if failed and (are_named or len(failed) == len(files)):
            raise SkipThoughtError(next(iter(failed.values())))
        for name, problem in failed.items():
            self.irregular[name] = [f"{name} is not scored. {problem}"]
            _logger.warning("Warning: %s", *self.irregular[name])
        return {name: each for name, each in files.items() if name not in failed}

    def _add_benchmark(self, name: str, folder: Path, files: list[BenchmarkFile]) -> None:
        contents = [file.format.read(folder / file.path) for file in files]
        for file, content in zip(files, contents, strict=True):
            self._hash(file.path, folder / file.path)
            self._check_count(name, folder / file.path, len(content), file.rows)
        examples = concatenate(contents)
        part_of_row = np.repeat([file.part for file in files], list(map(len, contents)))
        rows = {str(file.part): np.flatnonzero(part_of_row == file.part) for file in files}
        scored = rows.get("test", rows.get("dev"))

        if name == "stsb" and scored is not None:
            self.tasks[name] = CosineSimilarity(examples, scored, background=rows["train"])
            return
        # The benchmarks' repeats are not grouped, since the published protocols do not group them.
        if scored is not None:
            folds, description = self._fixed_split(examples, rows["train"], rows.get("dev"), scored)
        elif self.split == "validation" and all(file.part == "train" for file in BENCHMARKS[name]):
            # These sets have no test part, so one half, the same for every seed, is left unseen.
            half = subsample(examples, rows["train"], len(examples) // 2, seed=0)
            folds, description = self._cross_validation(examples, half)
        else:
            folds, description = self._cross_validation(examples, rows["train"])
        kind = Relatedness if name == "sick" else Classification
        self.tasks[name] = task = kind(examples, folds, description, self.seed)

        if name == "mrpc" and isinstance(examples, ScoredPairs):
            self.variants["mrpc+statistics"] = replace(task, added=PairStatistics(examples))
        elif name in PAPER_TASKS and isinstance(examples, LabelledSentences):
            self.variants[f"{name}+nb"] = replace(task, added=NaiveBayesFeatures(examples))

    def _fixed_split(
        self, examples: Examples, train: np.ndarray, dev: np.ndarray | None, test: np.ndarray
    ) -> tuple[list[Fold], str]:
        train = subsample(examples, train, self._row_limit, self.seed)
        test = subsample(examples, test, self._row_limit, self.seed)
        tuning = "a fifth of them" if dev is None else f"{len(dev):,} development rows"
        scoring = f"{len(test):,} test rows" if self.split == "test" else "the same"
        description = f"trained on {len(train):,} rows, tuned on {tuning}, scored on {scoring}"
        return [Fold(train, test, dev)], description

    def _cross_validation(
        self, examples: Examples, rows: np.ndarray, groups: np.ndarray | None = None
    ) -> tuple[list[Fold], str]:
        rows = subsample(examples, rows, self._row_limit, self.seed)
        count = 3 if self.quick else 10 if self.split == "test" else 5
        description = f"{count}-fold cross-validation on {len(rows):,} rows, tuned inside each fold"
        if isinstance(examples, LabelledSentences):
            majority = np.bincount(examples.targets[rows]).max() / len(rows)
            description += f"; the majority class is {majority:.1%}"
        return cross_validation(examples, rows, count, self.seed, groups), description

    @property
    def _row_limit(self) -> int | None:
        return _QUICK_ROWS if self.quick else None if self.split == "test" else _VALIDATION_ROWS

    def _add_flickr8k(self, folder: Path) -> None:
        names = ["train", "dev", "test"] if self.split == "test" else ["train", "dev"]
        parts = captions.read_flickr8k(folder, names)
        files = captions.flickr8k_files(folder, names)
        for path in files.values():
            self._hash(f"flickr8k/{path.name}", path)
        for name, part in parts.items():
            self._check_count("flickr8k", files[name], len(part), captions.FLICKR8K_IMAGES[name])
            expected = len(part) * captions.CAPTIONS_PER_IMAGE
            self._check_count("flickr8k", files["captions"], len(part.sentences), expected)
        self._add_images("flickr8k", parts)

    def _add_coco(self, captions_file: Path, features_file: Path) -> None:
        self._add_images("coco", captions.read_coco(captions_file, features_file))
        for path in (captions_file, features_file):
            self._hash(f"coco/{path.name}", path)

    def _add_images(self, name: str, parts: dict[str, captions.CaptionedImages]) -> None:
        limit = _QUICK_IMAGES if self.quick else None
        train, dev, test = (
            captions.CaptionedImages(parts[part].features[:limit], parts[part].captions[:limit])
            for part in ("train", "dev", "test" if self.split == "test" else "dev")
        )
        self.tasks[name] = images = ImageRanking(train, dev, test, self.seed)
        if isinstance(sick := self.tasks.get("sick"), ProbeTask):
            added = JointSpaceFeatures(sick.examples, images)
            self.variants[f"sick+{name}"] = replace(sick, added=added)

    def _add_labelled(self, examples: Examples) -> None:
        targets, rows, groups = examples.targets, np.arange(len(examples)), repeat_groups(examples)
        distinct = len(set(groups))
        if distinct < _FEWEST_OWN_ROWS or np.ptp(targets) == 0:
            raise SkipThoughtError(
                f"Cross-validation needs at least {_FEWEST_OWN_ROWS} distinct labelled rows and "
                f"two different labels; there are {distinct} and {len(set(targets))}."
            )
        self.hashes["labelled"] = hashlib.sha256(ascii(examples).encode()).hexdigest()
        folds, description = self._cross_validation(examples, rows, groups)
        if distinct < len(rows):
            description += f"; {len(rows) - distinct:,} rows repeat another, and share its fold"
        if isinstance(examples, LabelledSentences):
            if len(examples.classes) > len(examples) / 2:
                raise SkipThoughtError(
                    f"There are {len(examples.classes):,} classes in {len(examples):,} rows, too "
                    f"many to learn. Name the column of classes with {option('label_column')}."
                )
            self.tasks["labelled"] = Classification(
                examples, folds, description, self.seed, groups=groups
            )
            return
        score_range = (targets.min(), targets.max())
        self.tasks["labelled"] = CosineSimilarity(examples, rows, background=rows, groups=groups)
        self.tasks["labelled+probe"] = Relatedness(
            examples, folds, description, self.seed, groups=groups, score_range=score_range
        )

    def _add_next_sentence(self, path: Path, reading: ReadingOptions) -> None:
        documents = [
            [sentence for _, sentence in group]
            for _, group in itertools.groupby(
                read_sentences([path], reading), key=lambda item: item[0]
            )
        ]
        task = NextSentence(documents, self.seed)
        if task.candidates < 2:
            raise SkipThoughtError(f"{path} has too few adjacent sentences to rank.")
        self.tasks["next_sentence"] = task
        self.hashes["held_out"] = hashlib.sha256(ascii(documents).encode()).hexdigest()

    def _add_retrieval(self, source: Inputs, sources: Sources) -> None:
        if sources.pairs is None:
            if not isinstance(source, Path | str):
                raise SkipThoughtError(
                    f"Documents need {option('pairs')}, a table of id,duplicate_of."
                )
            collection = read_beir(Path(source), self.split, bool(sources.reading.mask))
            for path in beir_files(Path(source), self.split):
                self._hash(f"retrieval/{path.name}", path)
        else:
            collection = read_duplicates(source, sources.pairs, sources.reading, sources.card)
            digest = hashlib.sha256()
            for item in itertools.chain(collection.documents, collection.queries):
                digest.update(ascii(item).encode())
            self.hashes["retrieval"] = digest.hexdigest()
        if collection.problems:
            self.irregular["retrieval"] = collection.problems
        if self.quick:
            rows = np.random.default_rng(self.seed).permutation(len(collection.queries))
            collection = collection.with_queries(rows[:_QUICK_ROWS].tolist())
        self.retrieval = DocumentRetrieval(collection, sources.reading.language, self.seed)

    def _hash(self, name: str, path: Path) -> None:
        with path.open("rb") as file:
            self.hashes[name] = hashlib.file_digest(file, "sha256").hexdigest()

    def _check_count(self, task: str, path: Path, found: int, standard: int) -> None:
        if found != standard:
            problem = (
                f"{path} gives {found:,} examples instead of the standard {standard:,}, so the "
                f"{task} scores are not comparable with published ones."
            )
            _logger.warning("Warning: %s", problem)
            self.irregular.setdefault(task, []).append(problem)


def _choose_tasks(sources: Sources, tasks: Sequence[str] | None) -> list[str]:
    own = {
        "coco": sources.coco,
        "labelled": sources.labelled,
        "next_sentence": sources.held_out,
        "retrieval": sources.retrieval,
    }
    given = [name for name, source in own.items() if source is not None]
    if sources.flickr8k:
        given.append("flickr8k")
    if tasks is None:
        # Someone who names only their own files is not asking for a download.
        return given if given and sources.data is None else [*DEFAULT_TASKS, *given]
    listed = tasks.split(",") if isinstance(tasks, str) else tasks
    names = [name.strip().lower() for name in listed if name.strip()]
    for name in names:
        if name not in TASKS:
            raise SkipThoughtError(f"There is no task {name!r}. Choose from: {', '.join(TASKS)}.")
        if name in _OWN_TASKS and name not in given:
            raise SkipThoughtError(f"The task {name} needs {option(_OWN_TASKS[name])}.")
    if not names + given:
        raise SkipThoughtError(f"No task is named. Choose from: {', '.join(TASKS)}.")
    return names + given


def _find_flickr8k(sources: Sources) -> Path:
    places = []
    if sources.flickr8k:
        places = [Path(sources.flickr8k)]
    elif sources.data:
        data = Path(sources.data).resolve()
        places = [data / "flickr8k", data.parent / "flickr8k", data]
    for place in places:
        if (place / captions.FLICKR8K_CAPTIONS).is_file():
            return place
    searched = f" in {' or '.join(map(str, places))}" if places else ""
    raise SkipThoughtError(
        f"There is no {captions.FLICKR8K_CAPTIONS}{searched}. Flickr8k is never downloaded: "
        f"name its folder with {option('flickr8k')}."
    )
