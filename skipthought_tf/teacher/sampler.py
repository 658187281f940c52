"""Which of a corpus's texts the teacher is shown, and in what order."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus, Split
from skipthought_tf.teacher.transformer import Role

_OPENING_TOKENS = 160  # A transformer's time grows faster than a text's length.
_OPENINGS_PER_CALL, _SENTENCES_PER_CALL = 128, 256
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


def roles_for(config: Config) -> tuple[Role, Role]:
    """Return how the teacher should encode short texts, and how passages."""
    return ("encode_query", "encode_document") if config.is_search else ("encode", "encode")


def sample_texts(corpus: Corpus, config: Config) -> Iterator[tuple[Role, list[SampledText]]]:
    """Yield groups of texts in random order, so that stopping early leaves a fair sample.

    They are sentences and, for the search preset, the documents' openings in turn.
    """
    sentences = _in_groups(_sentences(corpus, config), _SENTENCES_PER_CALL, roles_for(config)[0])
    if not config.is_search:
        return sentences
    documents = _in_groups(openings(corpus, config), _OPENINGS_PER_CALL, "encode_document")
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(documents, sentences)))


def count_texts(corpus: Corpus, config: Config) -> int:
    """Return how many texts `sample_texts` yields."""
    splits, whole = _splits(corpus, config), config.is_search
    documents = sum(len(split.document_offsets) - 1 for split in splits) if whole else 0
    return min(sum(map(len, splits)), _MOST_DRAWN) + min(documents, _MOST_DRAWN)


def openings(corpus: Corpus, config: Config) -> Iterator[SampledText]:
    """Yield the first sentences of each document, in random order."""
    splits = _splits(corpus, config)
    for which, row in _shuffled([len(split.document_offsets) - 1 for split in splits]):
        yield _passage(splits[which], int(splits[which].document_offsets[row]), which > 0)


def passages(corpus: Corpus, config: Config) -> Iterator[SampledText]:
    """Yield passages for the teacher check.

    For the search preset they are the documents' openings. Another model's corpus may be a few
    books, so it gets stretches of the same length from anywhere, which do not overlap.
    """
    if config.is_search:
        yield from openings(corpus, config)
        return
    splits, taken = _splits(corpus, config), set[tuple[int, int]]()
    for which, row in _shuffled(list(map(len, splits))):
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


def _in_groups(
    texts: Iterator[SampledText], size: int, role: Role
) -> Iterator[tuple[Role, list[SampledText]]]:
    while group := list(itertools.islice(texts, size)):
        yield role, group
