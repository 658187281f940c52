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
    schedule = Budget(**limit).schedule(st.preset(end_step=50), examples)
    assert (schedule.last_step, schedule.seconds) == (last_step, seconds)
    assert ("stops by end_step=50" in caplog.text) == is_said


@pytest.mark.parametrize(
    ("change", "is_comparable"),
    [({"teacher_weight": 7}, False), ({"temperature": 1}, False), ({"learning_rate": 1}, True)],
)
def test_the_best_loss_is_measured_again_when_its_meaning_changes(change, is_comparable):
    examples = SimpleNamespace(steps_per_epoch=30, enough_steps=0)
    before, after = (
        Budget().schedule(st.preset(**each), examples, taught=True).validation_settings
        for each in ({}, change)
    )
    assert (before == after) == is_comparable
