import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf.layers.fast import with_spare_rows


@pytest.mark.parametrize(("rows", "rounded"), [(0, 0), (1, 64), (64, 64), (65, 128)])
@pytest.mark.parametrize("others", [(), (3,)])
def test_zeros_follow_the_rows_up_to_a_round_number(rows, rounded, others):
    values = np.random.default_rng(0).normal(size=(rows, *others))
    expected = np.concatenate([values, np.zeros((rounded - rows, *others))])
    np.testing.assert_array_equal(with_spare_rows(tf.constant(values)), expected, strict=True)
