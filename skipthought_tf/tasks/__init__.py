"""Evaluation of anything that has an `encode` method."""

from skipthought_tf.tasks.datasets.labelled import LabelledSentences, ScoredPairs, read_labelled
from skipthought_tf.tasks.evaluation import check_data, evaluate
from skipthought_tf.tasks.report import Report
from skipthought_tf.tasks.representations import Encoder
from skipthought_tf.tasks.suite import PAPER_TASKS, TASKS
from skipthought_tf.tasks.verdict import Verdict, judge

__all__ = [
    "PAPER_TASKS",
    "TASKS",
    "Encoder",
    "LabelledSentences",
    "Report",
    "ScoredPairs",
    "Verdict",
    "check_data",
    "evaluate",
    "judge",
    "read_labelled",
]
