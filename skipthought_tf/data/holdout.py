"""Decides which sentences train, which validate, and which are dropped as duplicates."""

from dataclasses import dataclass

import numpy as np

from skipthought_tf.data.corpus import SPLITS, Corpus
from skipthought_tf.errors import SkipThoughtError, option

_USUAL_SHARE = 0.025
# A small corpus gives up more, since a perplexity over a few sentences says little.
_WANTED_SENTENCES = 2000
_LARGEST_SHARE = 0.1
# A document with more of the sentences than this is too much to lose from training.
_LARGEST_DOCUMENT_SHARE = 0.2
_SENTENCES_IN_PAIR = 2


@dataclass(frozen=True)
class Holdout:
    """For each document, whether it is kept and how many of its first sentences are trained on."""

    kept: np.ndarray
    training_sentences: np.ndarray
    is_tail: bool


def choose_holdout(lengths: np.ndarray, digests: np.ndarray) -> Holdout:
    """Split documents, given their sentence counts and content hashes.

    Both sides get a pair, if the text has enough of them.
    """
    # In order of hash, which is as good as random and needs no seed.
    _, distinct = np.unique(digests, return_index=True)
    kept = np.zeros(len(lengths), bool)
    kept[distinct] = True
    candidates = distinct[lengths[distinct] >= _SENTENCES_IN_PAIR]
    if lengths[candidates].sum() < 2 * _SENTENCES_IN_PAIR:
        candidates = distinct
    training = lengths.copy()
    if len(candidates) == 1:
        training[candidates] -= _tail_length(int(lengths[candidates[0]]))
    else:
        training[_whole_documents(candidates, lengths)] = 0
    return Holdout(kept, training, is_tail=len(candidates) == 1)


def require_pairs(corpus: Corpus) -> None:
    """Refuse a corpus that cannot train and validate a model of neighbouring sentences."""
    if not all(corpus.manifest["splits"][name]["pairs"] for name in SPLITS):
        raise SkipThoughtError(
            f"There are {'too few' if corpus.manifest['pairs'] else 'no'} sentence pairs to learn "
            f"from in these {corpus.manifest['documents']:,} documents. If rows belong together, "
            f"name the column that groups them with {option('id_column')}. If each line is a "
            f"sentence, pass {option('layout', 'lines')}. To learn from single sentences, use "
            f"{option('preset', 'search')}."
        )


def _tail_length(sentences: int) -> int:
    if sentences < 2 * _SENTENCES_IN_PAIR:
        raise SkipThoughtError(
            f"There is too little text: the only document has {sentences} of the four sentences "
            "that training and validation need. If each line is a sentence, pass "
            f"{option('layout', 'lines')}."
        )
    wanted = np.clip(_WANTED_SENTENCES, _USUAL_SHARE * sentences, _LARGEST_SHARE * sentences)
    return max(_SENTENCES_IN_PAIR, int(wanted))


def _whole_documents(candidates: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    sizes = lengths[candidates]
    small = candidates[sizes <= _LARGEST_DOCUMENT_SHARE * sizes.sum()]
    if len(small) == 0:
        return candidates[[sizes.argmin()]]
    enough = np.searchsorted(lengths[small].cumsum(), _WANTED_SENTENCES) + 1
    count = np.clip(enough, round(_USUAL_SHARE * len(sizes)), int(_LARGEST_SHARE * len(sizes)))
    return small[: max(1, count)]
