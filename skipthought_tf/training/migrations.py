"""Bringing a run folder of an earlier release up to date, when its training goes on.

Those releases let the search preset have a teacher.
"""

import dataclasses
import logging
import shutil

from skipthought_tf.errors import option
from skipthought_tf.training.run_folder import Run
from skipthought_tf.training.start import TEACHER_NOTES

logger = logging.getLogger(__name__)


def warn_of_search_teacher(run: Run) -> None:
    """Say that a search run loses its teacher, if it has one."""
    if _has_search_teacher(run):
        logger.warning(
            "Warning: the search preset no longer has a teacher, so this model goes on without. "
            f"{option('base', run.origin.teacher)} gains far more."
        )


def without_search_teacher(run: Run) -> Run:
    """Erase what a search run kept for its teacher, which spells out text, and return the run."""
    if not _has_search_teacher(run):
        return run
    warn_of_search_teacher(run)
    run.rewrite_lexicon()
    shutil.rmtree(run.folder / TEACHER_NOTES, ignore_errors=True)
    return dataclasses.replace(run, origin=dataclasses.replace(run.origin, teacher=None))


def _has_search_teacher(run: Run) -> bool:
    return run.config.is_search and bool(run.origin.teacher)
