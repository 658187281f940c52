"""Which of a corpus's texts the teacher is shown, and in what order."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus, Split

_OPENING_TOKENS = 160  # A transformer's time grows faster than a text's length.
_SENTENCES_PER_CALL = 256
_MOST_DRAWN = 1_000_000


class SampledText(NamedTuple):
    """Consecutive sentences of one document."""

    split: Split
    first: int
    stop: int
    held_out: bool

    def text(self) -> str:
        """Return the text as it was written."""
        return " ".join(map(self.split.text, range(self.first, self.stop)))

    def tokens(self) -> np.ndarray:
        """Return its tokens, as indices into the corpus's words."""
        return self.split.tokens[self.split.offsets[self.first] : self.split.offsets[self.stop]]


def sample_texts(corpus: Corpus, config: Config) -> Iterator[list[SampledText]]:
    """Yield groups of sentences in random order, so that stopping early leaves a fair sample."""
    sentences = _sentences(corpus, config)
    while group := list(itertools.islice(sentences, _SENTENCES_PER_CALL)):
        yield group


def count_texts(corpus: Corpus, config: Config) -> int:
    """Return how many texts `sample_texts` yields."""
    return min(sum(map(len, _splits(corpus, config))), _MOST_DRAWN)


def passages(corpus: Corpus, config: Config) -> Iterator[SampledText]:
    """Yield passages that do not overlap, in random order, to test a pretrained model on.

    For the search preset the documents' openings come first. The others start anywhere, since a
    corpus may be a few long documents.
    """
    splits, taken = _splits(corpus, config), set[tuple[int, int]]()
    documents = _shuffled([len(split.document_offsets) - 1 for split in splits])
    openings = ((which, int(splits[which].document_offsets[row])) for which, row in documents)
    anywhere = _shuffled(list(map(len, splits)))
    for which, row in itertools.chain(openings if config.is_search else (), anywhere):
        passage = _passage(splits[which], row, which > 0)
        rows = {(which, each) for each in range(passage.first, passage.stop)}
        if not rows & taken:
            taken |= rows
            yield passage


def _passage(split: Split, first: int, held_out: bool) -> SampledText:
    end = split.document_offsets[np.searchsorted(split.document_offsets, first, side="right")]
    ends = split.offsets[first + 1 : min(end, first + _OPENING_TOKENS) + 1] - split.offsets[first]
    count = max(1, int(np.searchsorted(ends, _OPENING_TOKENS, side="right")))
    return SampledText(split, first, first + count, held_out)


def _sentences(corpus: Corpus, config: Config) -> Iterator[SampledText]:
    """Yield sentences in random order, but last those that the student would clip."""
    splits, long = _splits(corpus, config), []
    for which, row in _shuffled(list(map(len, splits))):
        sentence = SampledText(splits[which], row, row + 1, held_out=which > 0)
        if len(sentence.tokens()) <= config.max_length:
            yield sentence
        else:
            long.append(sentence)
    yield from long


def _splits(corpus: Corpus, config: Config) -> list[Split]:
    return [corpus.split("train", config.unit), corpus.split("validation", config.unit)]


def _shuffled(sizes: list[int]) -> Iterator[tuple[int, int]]:
    """Yield the split and the row of each item of a random sample."""
    starts = np.cumsum([0, *sizes])
    drawn = np.random.default_rng(0).choice(starts[-1], min(starts[-1], _MOST_DRAWN), False)
    which = np.searchsorted(starts, drawn, side="right") - 1
    return zip(which.tolist(), (drawn - starts[which]).tolist(), strict=True)
