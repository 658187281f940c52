"""Which of a corpus's texts the teacher is shown, and in what order."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skipthought_tf.config import Config
from skipthought_tf.data.corpus import Corpus, Split
from skipthought_tf.teacher.transformer import Role
from skipthought_tf.text.rules import TOKENIZERS

_OPENING_TOKENS = 160  # A transformer's time grows faster than a text's length.
_OPENINGS_PER_CALL, _SENTENCES_PER_CALL = 128, 256
_MOST_DRAWN = 1_000_000


class Excerpt(NamedTuple):
    """Consecutive sentences of one document."""

    split: Split
    first: int
    stop: int
    held_out: bool

    def text(self) -> str:
        """As it was written."""
        return " ".join(map(self.split.text, range(self.first, self.stop)))

    def tokens(self) -> np.ndarray:
        """Indices into the corpus's words."""
        return self.split.tokens[self.split.offsets[self.first] : self.split.offsets[self.stop]]


def roles_for(config: Config) -> tuple[Role, Role]:
    """For short texts, which to a model that searches are queries, and for passages."""
    searches = TOKENIZERS[config.tokenizer].reads_documents
    return ("encode_query", "encode_document") if searches else ("encode", "encode")


def syllabus(corpus: Corpus, config: Config) -> Iterator[tuple[Role, list[Excerpt]]]:
    """Groups of excerpts in random order, so that any start of them is a fair sample.

    They are sentences and, for a model that reads documents, the documents' openings in turn.
    """
    sentences = _in_groups(_sentences(corpus, config), _SENTENCES_PER_CALL, roles_for(config)[0])
    if not TOKENIZERS[config.tokenizer].reads_documents:
        return sentences
    documents = _in_groups(openings(corpus, config), _OPENINGS_PER_CALL, "encode_document")
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(documents, sentences)))


def count_excerpts(corpus: Corpus, config: Config) -> int:
    """How many the syllabus has."""
    splits, whole = _splits(corpus, config), TOKENIZERS[config.tokenizer].reads_documents
    documents = sum(len(split.document_offsets) - 1 for split in splits) if whole else 0
    return min(sum(map(len, splits)), _MOST_DRAWN) + min(documents, _MOST_DRAWN)


def openings(corpus: Corpus, config: Config) -> Iterator[Excerpt]:
    """The first sentences of each document, in random order."""
    splits = _splits(corpus, config)
    for which, row in _shuffled([len(split.document_offsets) - 1 for split in splits]):
        yield _passage(splits[which], int(splits[which].document_offsets[row]), which > 0)


def passages(corpus: Corpus, config: Config) -> Iterator[Excerpt]:
    """Openings for a model that reads documents. For another, whose corpus may be a few books,
    stretches as long from anywhere, which do not overlap."""
    if TOKENIZERS[config.tokenizer].reads_documents:
        yield from openings(corpus, config)
        return
    splits, taken = _splits(corpus, config), set[tuple[int, int]]()
    for which, row in _shuffled(list(map(len, splits))):
        passage = _passage(splits[which], row, which > 0)
        rows = {(which, each) for each in range(passage.first, passage.stop)}
        if not rows & taken:
            taken |= rows
            yield passage


def _passage(split: Split, first: int, held_out: bool) -> Excerpt:
    end = split.document_offsets[np.searchsorted(split.document_offsets, first, side="right")]
    ends = split.offsets[first + 1 : min(end, first + _OPENING_TOKENS) + 1] - split.offsets[first]
    count = max(1, int(np.searchsorted(ends, _OPENING_TOKENS, side="right")))
    return Excerpt(split, first, first + count, held_out)


def _sentences(corpus: Corpus, config: Config) -> Iterator[Excerpt]:
    """Those that the student would read only in part come last."""
    splits, long = _splits(corpus, config), []
    for which, row in _shuffled(list(map(len, splits))):
        excerpt = Excerpt(splits[which], row, row + 1, held_out=which > 0)
        if len(excerpt.tokens()) <= config.max_length:
            yield excerpt
        else:
            long.append(excerpt)
    yield from long


def _splits(corpus: Corpus, config: Config) -> list[Split]:
    return [corpus.split("train", config.unit), corpus.split("validation", config.unit)]


def _shuffled(sizes: list[int]) -> Iterator[tuple[int, int]]:
    """The split and the row of each item of a sample."""
    starts = np.cumsum([0, *sizes])
    drawn = np.random.default_rng(0).choice(starts[-1], min(starts[-1], _MOST_DRAWN), False)
    which = np.searchsorted(starts, drawn, side="right") - 1
    return zip(which.tolist(), (drawn - starts[which]).tolist(), strict=True)


def _in_groups(
    excerpts: Iterator[Excerpt], size: int, role: Role
) -> Iterator[tuple[Role, list[Excerpt]]]:
    while group := list(itertools.islice(excerpts, size)):
        yield role, group
