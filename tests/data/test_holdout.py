import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skipthought_tf.data.holdout import choose_holdout


@pytest.mark.parametrize(
    ("documents", "sentences", "held_out"),
    [(315, 5000, 8), (1000, 40, 50), (300, 10, 30), (5, 10, 1)],
)
def test_small_corpora_hold_out_a_larger_share(documents, sentences, held_out):
    holdout = choose_holdout(np.full(documents, sentences), np.arange(documents))
    assert (holdout.training_sentences == 0).sum() == held_out


def test_the_bulk_of_the_text_is_never_held_out():
    holdout = choose_holdout(np.array([5000, 10]), np.arange(2))
    assert holdout.training_sentences.tolist() == [5000, 0]


@given(st.lists(st.integers(1, 50)), st.randoms())
def test_both_splits_get_a_pair(lengths, random):
    lengths = np.array([4, *lengths])
    digests = np.array(random.sample(range(len(lengths)), len(lengths)))
    training = choose_holdout(lengths, digests).training_sentences
    assert training.max() >= 2
    assert (lengths - training).max() >= 2
