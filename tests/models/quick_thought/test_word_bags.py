from collections import Counter

import numpy as np
import pytest

from skipthought_tf import Config
from skipthought_tf.data.lexicon import Lexicon
from skipthought_tf.models.quick_thought.build import build_hashed_bag
from skipthought_tf.models.quick_thought.word_vector_bag import WordVectorBag
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary
from tests.numpy_reference import randomise

IDS = np.array([[3, 4, 0, 0], [5, 3, 3, 6], [0, 0, 0, 0], [40, 7, 0, 0]], "int32")


def weighted_sum(bag, row, decay=1.0):
    table = bag.embeddings.numpy() * bag.word_weights.numpy()[:, None]
    words = [word if word < len(table) else UNKNOWN for word in row if word]
    return sum((decay**t * table[word] for t, word in enumerate(words)), np.zeros(table.shape[1]))


def of_length(length, vector):
    return length * vector / (np.linalg.norm(vector) or 1)


@pytest.mark.parametrize("packed", [True, False])
def test_the_bag_is_a_weighted_sum(packed):
    bag = randomise(WordVectorBag(8, 3, packed=packed))
    np.testing.assert_allclose(bag(IDS), [weighted_sum(bag, row) for row in IDS], atol=1e-6)


@pytest.mark.parametrize("packed", [True, False])
def test_the_opening_is_a_second_sum_that_fades(packed):
    bag = randomise(WordVectorBag(8, 3, opening_share=0.36, packed=packed))
    expected = [
        [*of_length(0.8, weighted_sum(bag, row)), *of_length(0.6, weighted_sum(bag, row, 0.6))]
        for row in IDS
    ]
    assert bag.dimension == 6
    np.testing.assert_allclose(bag(IDS), expected, atol=1e-6)


def test_hashed_words_match_by_stem_and_unknown_ones_weigh_most():
    vocabulary = Vocabulary(["president", "presidents", "pressure"], language="en")
    bag = build_hashed_bag(Config(), Lexicon(vocabulary, None, Counter({"the": 1000})), True)
    one, many, other, unknown = bag(np.array([[3], [4], [5], [99]], "int32")).numpy()
    np.testing.assert_array_equal(one, many)
    assert abs(one @ other) < 0.15 * (one @ one)
    assert np.linalg.norm(unknown) == pytest.approx(1.5 * np.linalg.norm(one))


def test_the_hashed_bags_width_is_a_setting():
    lexicon = Lexicon.guessed(Vocabulary("abc"))
    assert build_hashed_bag(Config(hashed_width=7), lexicon, True)(IDS).shape == (4, 7)
