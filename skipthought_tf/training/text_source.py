"""The text that a run was given, and how it becomes a corpus."""

import dataclasses
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from skipthought_tf import storage
from skipthought_tf.data.corpus import CORPUS_KIND, Corpus
from skipthought_tf.data.datasets import is_dataset
from skipthought_tf.data.prepare import prepare_corpus, resolve_text, was_prepared_from
from skipthought_tf.data.report import format_report
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.text.readers.inputs import Inputs
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.rules import DEFAULT_RULES, Rules
from skipthought_tf.training.run_folder import RunOrigin

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextSource:
    """Raw text with the options to read it by, or a corpus that is prepared already."""

    inputs: Inputs
    options: ReadingOptions

    @classmethod
    def of(cls, data: Inputs | Corpus, options: ReadingOptions) -> Self:
        """Resolve the inputs once, since an iterator could not be read again."""
        return cls(resolve_text(data.path if isinstance(data, Corpus) else data), options)

    @property
    def suffix(self) -> str:
        """The extension of the first input, which tells one kind of input from another."""
        if is_dataset(self.inputs):
            return "tf.data"
        paths = self.inputs if isinstance(self.inputs, list) else []
        return Path(paths[0]).suffix.lower() if paths else ""

    def read_as(self, origin: RunOrigin) -> Self:
        """Take the unset options from a run. Another kind of input keeps only what suits any."""
        remembered = ReadingOptions.from_stored(origin.data.reading)
        if self._corpus_path():
            remembered = ReadingOptions()
        elif origin.data.reading.get("suffix", self.suffix) != self.suffix:
            remembered = remembered.only("language")
        text = dataclasses.replace(self, options=self.options.over(remembered))
        return text.masked() if origin.masked else text

    def masked(self) -> Self:
        """Turn masking on, as it must be for whatever derives from a masked model."""
        return dataclasses.replace(self, options=self.options.over(ReadingOptions(mask=True)))

    def corpus(self, place: Path, rules: Rules = DEFAULT_RULES) -> Corpus:
        """Return the given corpus, or else the text prepared in `place`, unless it already is."""
        if path := self._corpus_path():
            return self._checked(Corpus.open(path), rules)
        if self.is_prepared_in(place):
            return Corpus.open(place)
        corpus = prepare_corpus(self.inputs, place, self.options, rules)
        logger.info(format_report(corpus))
        return corpus

    def is_prepared_in(self, place: Path) -> bool:
        """Tell whether `place` holds a corpus that was made from this very text."""
        if self._corpus_path():
            return False
        try:
            stored = Corpus.open(place)
        except SkipThoughtError:
            return False
        return was_prepared_from(stored, self.inputs, self.options)

    def names(self, folder: Path) -> bool:
        """Tell whether the input is the corpus in `folder` itself."""
        return (path := self._corpus_path()) is not None and path.resolve() == folder.resolve()

    def _corpus_path(self) -> Path | None:
        paths = list(map(Path, self.inputs)) if isinstance(self.inputs, list) else []
        corpora = [path for path in paths if storage.stored_kind(path) == CORPUS_KIND]
        if corpora and len(paths) > 1:
            raise SkipThoughtError(
                f"{corpora[0]} is a prepared corpus, so it must be the only input. "
                "To train on several sources, prepare them together."
            )
        return corpora[0] if corpora else None

    def _checked(self, corpus: Corpus, rules: Rules) -> Corpus:
        used = ReadingOptions(**{**corpus.manifest["options"], "language": corpus.language})
        conflicts = self.options.conflicts_with(used)
        if used.mask:
            conflicts = [name for name in conflicts if name != "mask"]
        elif "mask" in conflicts:
            raise SkipThoughtError(
                f"This model is to be masked, and the corpus {corpus.path} is not. Prepare it "
                f"again with {option('mask', True)}, or train on the text."
            )
        if conflicts:
            raise SkipThoughtError(
                f"{option(conflicts[0])} applies when text is read, and the corpus {corpus.path} "
                "was prepared without it. Prepare it again, or train on the text."
            )
        if rules.markup != corpus.rules.markup:
            logger.warning(
                f"Warning: {corpus.path} was prepared for another preset, and keeps its tokens "
                "and any markup. Training on the text itself gives the better model."
            )
        return corpus
