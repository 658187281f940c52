import math
from types import SimpleNamespace

import pytest

import skipthought_tf as st
from skipthought_tf.training.budget import Budget


@pytest.mark.parametrize(
    ("limit", "last_step", "seconds", "is_said"),
    [
        ({}, 50, math.inf, False),
        ({"steps": 20}, 20, math.inf, False),
        ({"steps": 50}, 50, math.inf, False),
        ({"epochs": 2}, 50, math.inf, True),
        ({"minutes": 1}, 50, 60, True),
    ],
)
def test_no_budget_trains_past_end_step(limit, last_step, seconds, is_said, caplog):
    examples = SimpleNamespace(steps_per_epoch=30, enough_steps=0)
    plan = Budget(**limit).plan(st.preset(end_step=50), examples)
    assert (plan.last_step, plan.seconds) == (last_step, seconds)
    assert ("stops by end_step=50" in caplog.text) == is_said
