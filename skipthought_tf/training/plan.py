"""The first step of `train`: deciding whether to start a run, resume one or replace one."""

import dataclasses
import logging
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from skipthought_tf import storage
from skipthought_tf.config import Config
from skipthought_tf.data.batches import draw_sample
from skipthought_tf.data.corpus import Corpus
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.models.transformer.pretrained import Pretrained
from skipthought_tf.runtime.export import TRAINING
from skipthought_tf.teacher.teacher import Teacher
from skipthought_tf.text.rules import Rules
from skipthought_tf.training.base import base_for, with_base
from skipthought_tf.training.cluster import Cluster
from skipthought_tf.training.migrations import warn_of_search_teacher, without_search_teacher
from skipthought_tf.training.request import Request
from skipthought_tf.training.run_folder import CORPUS, Run
from skipthought_tf.training.sample import read_sample, write_sample
from skipthought_tf.training.start import TEACHER_NOTES, start_run
from skipthought_tf.training.text_source import TextSource

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Start:
    """The folder holds no run, so a new one begins."""

    request: Request
    config: Config
    corpus: Corpus
    teacher: Teacher | None
    base: Pretrained | None

    def carry_out(self) -> tuple[Run, Corpus]:
        """Store the new run, and return it with its corpus."""
        folder = self.request.out / TRAINING
        run = start_run(folder, self.request, self.config, self.corpus, self.teacher)
        return with_base(run, self.base, self.corpus, None), self.corpus


@dataclass(frozen=True)
class Resume:
    """The folder's run was trained on this text, and goes on with the new settings."""

    run: Run
    config: Config
    corpus: Corpus
    base: Pretrained | None

    def carry_out(self) -> tuple[Run, Corpus]:
        """Store the new settings, and return the run with its corpus."""
        run = without_search_teacher(dataclasses.replace(self.run, config=self.config))
        run.save()
        run = with_base(run, self.base, self.corpus, run.origin.base)
        if not read_sample(run.folder):  # A finished search run has kept none.
            write_sample(run.folder, draw_sample(self.corpus, self.config))
        return run, self.corpus


@dataclass(frozen=True)
class Replace:
    """The folder's search run was trained on other text, so a new run makes its next version."""

    old: Run
    request: Request
    config: Config
    corpus: Corpus
    base: Pretrained | None

    def carry_out(self) -> tuple[Run, Corpus]:
        """Put the new run in the place of the old once it is ready. The exports stay."""
        staging = _staging(self.request.out)
        run = start_run(staging, self.request, self.config, self.corpus, None)
        run = with_base(run, self.base, self.corpus, self.old.origin.base)
        is_inside = self.corpus.path == staging / CORPUS
        storage.swap_in(staging, self.old.folder)
        corpus = Corpus.open(self.old.folder / CORPUS) if is_inside else self.corpus
        return dataclasses.replace(run, folder=self.old.folder), corpus


@contextmanager
def plan(request: Request, cluster: Cluster) -> Iterator[Start | Resume | Replace]:
    """Check a request against its locked folder, prepare its text, and yield what to do."""
    existing, staging = Run.find(request.out), _staging(request.out)
    config = request.config(existing)
    base = base_for(request, config, existing)
    cluster.check_batch_size(config.batch_size)
    text, rules = request.text_for(existing), request.rules(existing, config)
    request = dataclasses.replace(request, text=text)
    cluster.json_from_chief([dataclasses.asdict(rules), text.options.given()])
    if existing is None:
        # The teacher comes first, so that a mistake in its name shows before long work.
        with _loaded_teacher(request) as teacher, prepared(text, request.out, rules) as corpus:
            yield Start(request, config, corpus, teacher, base)
        return
    with prepared(text, request.out, rules, has_run=True) as corpus:
        origin = existing.origin
        if corpus.fingerprint == origin.data.corpus_fingerprint:
            # Masking may have found nothing to mask, and still holds for what derives from here.
            origin = dataclasses.replace(origin, masked=origin.masked or corpus.is_masked)
            yield Resume(dataclasses.replace(existing, origin=origin), config, corpus, base)
            return
        if not config.is_search:
            raise _other_corpus(existing, corpus)
        logger.info("The text has changed: training the next version of %s", request.out)
        # A new run takes today's rules, unless other workers have tokenized by the old ones.
        if not cluster.has_peers and corpus.rules != (newest := request.rules(None, config)):
            shutil.rmtree(staging, ignore_errors=True)
            corpus = text.corpus(staging / CORPUS, newest)
        preset = request.preset or origin.preset
        warn_of_search_teacher(existing)
        yield Replace(existing, dataclasses.replace(request, preset=preset), config, corpus, base)


@contextmanager
def prepared(
    text: TextSource, model: Path, rules: Rules, has_run: bool = False
) -> Iterator[Corpus]:
    """Yield the text as a corpus, which is the model folder's own unless it has a run already.

    A run's own corpus is never replaced by text that may differ. Such text is prepared in a
    staging folder, which lasts as long as the block.
    """
    own, staging = model / TRAINING / CORPUS, _staging(model)
    is_prepared = text.is_prepared_in(own)
    if is_prepared and not has_run and Corpus.open(own).rules != rules:
        shutil.rmtree(own)  # It was left by a start with another preset.
    shutil.rmtree(staging, ignore_errors=True)
    try:
        yield text.corpus(own if is_prepared or not has_run else staging / CORPUS, rules)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


def _loaded_teacher(request: Request) -> AbstractContextManager[Teacher | None]:
    notes = request.out / TRAINING / TEACHER_NOTES
    return nullcontext() if request.teacher is None else Teacher(request.teacher, notes)


def _staging(model: Path) -> Path:
    return model / f".partial-{TRAINING}"


def _other_corpus(run: Run, corpus: Corpus) -> SkipThoughtError:
    model, own, before = run.folder.parent, run.folder / CORPUS, run.origin.data
    remedy = f" To go on with the old text, train on {own}." if own.is_dir() else ""
    return SkipThoughtError(
        f"The model in {model} was trained on another corpus: {before.documents:,} documents and "
        f"{before.sentences:,} sentences ({before.corpus_fingerprint[:8]}), not "
        f"{corpus.manifest['documents']:,} and {corpus.manifest['sentences']:,} "
        f"({corpus.fingerprint[:8]}). To train it further on new text, use "
        f"{option('start_from', model)} with a new {option('out')}.{remedy}"
    )
