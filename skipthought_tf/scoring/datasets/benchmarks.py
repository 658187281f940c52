"""Lists the public benchmarks' files in SentEval's layout, with their formats and addresses."""

import functools
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.datasets.labelled import Examples, LabelledSentences, ScoredPairs
from skipthought_tf.text.readers.files import read_text

Part = Literal["train", "dev", "test"]

_FEWEST_ROWS = 10
_FIELD = r"[^\t]*"
_NUMBER = r"\d(?:\.\d+)?"


@dataclass(frozen=True)
class LineFormat:
    """A format with one example on each line. Quotes are plain text, as MRPC's are unbalanced.

    Attributes:
        description: What a line holds, for error messages.
        pattern: Captures `text` and `label`, or `first`, `second` and `score`.
        header: How an optional header line starts.
        label: The label of every line, where the file's name gives it.
        score_range: The lowest and the highest possible score.
    """

    description: str
    pattern: str
    header: str | None = None
    label: str | None = None
    score_range: tuple[float, float] = (0, 5)

    def read(self, path: Path) -> Examples:
        """Parse a whole file, naming the first line that does not fit."""
        lines = read_lines(path)
        first_line = 1
        if self.header and lines and lines[0].startswith(self.header):
            lines, first_line = lines[1:], 2
        pattern, (lowest, highest) = re.compile(self.pattern), self.score_range
        rows = []
        for number, line in enumerate(lines, first_line):
            # Where a line holds nothing but text, the published counts include blank ones.
            if self.label is None and not line.strip():
                continue
            match = pattern.fullmatch(line)
            row = match.groupdict() if match else {}
            if not row or not lowest <= float(row.get("score", lowest)) <= highest:
                raise SkipThoughtError(
                    f"{path}, line {number}: expected {self.description}, but found "
                    f"{line[:80]!r}. The file is cut, or is not the right one."
                )
            rows.append(row)
        if sum(any(map(str.strip, row.values())) for row in rows) < _FEWEST_ROWS:
            raise SkipThoughtError(f"{path} is empty or cut: it has under {_FEWEST_ROWS} examples.")
        if "score" in pattern.groupindex:
            first, second = [row["first"] for row in rows], [row["second"] for row in rows]
            return ScoredPairs(first, second, [float(row["score"]) for row in rows])
        labels = [self.label or row["label"] for row in rows]
        return LabelledSentences([row["text"].strip() for row in rows], labels)


@dataclass(frozen=True)
class BenchmarkFile:
    """A file's place in the layout, its standard number of examples, and its public home.

    `member` is its path inside the archive at `url`, if that is an archive.
    """

    path: str
    part: Part
    rows: int
    format: LineFormat
    url: str
    member: str | None = None

    @property
    def sha256(self) -> str | None:
        """Return the checksum of what `url` serves, if it is known."""
        return CHECKSUMS.get(self.url)


def read_lines(path: Path) -> list[str]:
    """Return the lines of a benchmark's file. `str.splitlines` would also break at U+0085."""
    if not path.is_file():
        raise SkipThoughtError(f"The benchmark file {path} is missing.")
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def concatenate(parts: list[Examples]) -> Examples:
    """Join examples of one kind."""
    add: Callable[[Examples, Examples], Examples] = operator.add
    return functools.reduce(add, parts)


_PAIR = rf"(?P<first>{_FIELD})\t(?P<second>{_FIELD})"
_SICK = LineFormat(
    "an id, two sentences and a score from 1 to 5, between tabs",
    rf"{_FIELD}\t{_PAIR}\t(?P<score>{_NUMBER})(?:\t.*)?",
    header="pair_ID",
    score_range=(1, 5),
)
_MRPC = LineFormat(
    "0 or 1, two ids and two sentences, between tabs",
    rf"(?P<score>[01])\t{_FIELD}\t{_FIELD}\t{_PAIR}",
    header="Quality",
)
_STS = LineFormat(
    "four fields, a score from 0 to 5 and two sentences, between tabs",
    rf"(?:{_FIELD}\t){{4}}(?P<score>{_NUMBER})\t{_PAIR}(?:\t.*)?",
)
_TREC = LineFormat(
    "a label such as NUM:date, and a question",
    r"(?P<label>ABBR|DESC|ENTY|HUM|LOC|NUM):\S+ (?P<text>.*)",
)
_SST = LineFormat("a sentence, a tab, and 0 or 1", rf"(?P<text>{_FIELD})\t(?P<label>[01])\s*")

_SENTEVAL_HOME = "https://dl.fbaipublicfiles.com/senteval/senteval_data"
_SICK_HOME = "https://alt.qcri.org/semeval2014/task1/data/uploads"
_TREC_HOME = "http://cogcomp.org/Data/QA/QC"
_SST_HOME = "https://raw.githubusercontent.com/PrincetonML/SIF/master/data"
_STS_ARCHIVE = "http://ixa2.si.ehu.es/stswiki/images/4/48/Stsbenchmark.tar.gz"
# As TensorFlow Datasets records them for these addresses. It has none for the other sets.
CHECKSUMS = {
    f"{_TREC_HOME}/train_5500.label": (
        "9e4c8bdcaffb96ed61041bd64b564183d52793a8e91d84fc3a8646885f466ec3"
    ),
    f"{_TREC_HOME}/TREC_10.label": (
        "033f22c028c2bbba9ca682f68ffe204dc1aa6e1cf35dd6207f2d4ca67f0d0e8e"
    ),
    f"{_SENTEVAL_HOME}/msr_paraphrase_train.txt": (
        "60a9b09084528f0673eedee2b69cb941920f0b8cd0eeccefc464a98768457f89"
    ),
    f"{_SENTEVAL_HOME}/msr_paraphrase_test.txt": (
        "a04e271090879aaba6423d65b94950c089298587d9c084bf9cd7439bd785f784"
    ),
}


def _sick(name: str, part: Part, rows: int) -> BenchmarkFile:
    file = f"SICK_{name}.txt"
    return BenchmarkFile(f"SICK/{file}", part, rows, _SICK, f"{_SICK_HOME}/sick_{name}.zip", file)


def _mrpc(part: Part, rows: int) -> BenchmarkFile:
    file = f"msr_paraphrase_{part}.txt"
    return BenchmarkFile(f"MRPC/{file}", part, rows, _MRPC, f"{_SENTEVAL_HOME}/{file}")


def _trec(file: str, part: Part, rows: int) -> BenchmarkFile:
    return BenchmarkFile(f"TREC/{file}", part, rows, _TREC, f"{_TREC_HOME}/{file}")


def _sst(part: Part, rows: int) -> BenchmarkFile:
    file = f"sentiment-{part}"
    return BenchmarkFile(f"SST/binary/{file}", part, rows, _SST, f"{_SST_HOME}/{file}")


def _sts(part: Part, rows: int) -> BenchmarkFile:
    file = f"sts-{part}.csv"
    path, member = f"STS/STSBenchmark/{file}", f"stsbenchmark/{file}"
    return BenchmarkFile(path, part, rows, _STS, _STS_ARCHIVE, member)


def _file_per_class(folder: str, archived: str, stem: str, **rows: int) -> list[BenchmarkFile]:
    return [
        BenchmarkFile(
            f"{folder}/{stem}.{label}",
            "train",
            count,
            LineFormat("a sentence", r"(?P<text>[^\x00]*)", label=label),
            f"{_SENTEVAL_HOME}/datasmall_NB_ACL12.zip",
            f"data/{archived}/{stem}.{label}",
        )
        for label, count in rows.items()
    ]


BENCHMARKS: dict[str, list[BenchmarkFile]] = {
    "sick": [
        _sick("train", "train", 4500),
        _sick("trial", "dev", 500),
        _sick("test_annotated", "test", 4927),
    ],
    "mrpc": [_mrpc("train", 4076), _mrpc("test", 1725)],
    "mr": _file_per_class("MR", "rt10662", "rt-polarity", pos=5331, neg=5331),
    "cr": _file_per_class("CR", "customerr", "custrev", pos=2407, neg=1368),
    "subj": _file_per_class("SUBJ", "subj", "subj", subjective=5000, objective=5000),
    "mpqa": _file_per_class("MPQA", "mpqa", "mpqa", pos=3312, neg=7294),
    "trec": [_trec("train_5500.label", "train", 5452), _trec("TREC_10.label", "test", 500)],
    "stsb": [_sts("train", 5749), _sts("dev", 1500), _sts("test", 1379)],
    "sst2": [_sst("train", 67349), _sst("dev", 872), _sst("test", 1821)],
}
