import re
from pathlib import Path

import pytest

from skipthought_tf import SkipThoughtError, preset
from skipthought_tf.config import ADJUSTABLE, RULES, fixed_differences, validation_settings
from skipthought_tf.models.presets import COMBINED, PRESETS
from skipthought_tf.scoring.published import PUBLISHED


def test_every_row_of_table_2_has_a_preset():
    assert {row.split("/")[0] for row in PUBLISHED} <= {*PRESETS, *COMBINED}


def test_strings_become_typed_values():
    config = preset("bi-T-skip", batch_size="8", deterministic="True", learning_rate="1e-2")
    assert (config.batch_size, config.deterministic, config.learning_rate) == (8, True, 0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"batchsize": 8}, "Did you mean batch_size"),
        ({"batch_size": "0"}, "batch_size must be a whole number above 0"),
        ({"batch_size": "1.5"}, "Received: '1.5'"),
        ({"batch_size": 10**400}, "batch_size must be"),
        ({"learning_rate": "nan"}, "learning_rate must be"),
        ({"softmax": "fast"}, "one of full, sampled"),
        ({"deterministic": "maybe"}, "true or false"),
        ({"encoder": "conv", "connection": "plain"}, "no final state"),
        ({"name": "nope"}, "Unknown preset 'nope'"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(SkipThoughtError, match=message):
        preset(**settings)


def test_only_settings_that_leave_the_weights_meaning_alone_may_change():
    old = preset("default")
    new = old.updated({"learning_rate": 1, "hashed_share": 0.1, "seed": 1, "hashed_width": 8})
    assert set(fixed_differences(old, new)) == {"seed", "hashed_width"}
    assert fixed_differences(old, new, on_new_text=True) == {
        "hashed_width": "hashed_width was 600 and is now 8"
    }
    assert set(fixed_differences(old, old.updated({"word_vector_share": 0}))) == {
        "word_vector_share"
    }


def test_the_manual_marks_the_adjustable_settings():
    manual = (Path(__file__).parents[1] / "docs" / "training.md").read_text()
    adjustable = {name for name, rule in RULES.items() if ADJUSTABLE in rule.traits}
    assert set(re.findall(r"`(\w+)` †", manual)) == adjustable


@pytest.mark.parametrize(
    ("name", "change", "taught", "is_comparable"),
    [
        ("default", {"teacher_weight": 1}, True, False),
        ("default", {"teacher_weight": 1}, False, True),
        ("default", {"temperature": 1}, False, False),
        ("default", {"learning_rate": 1}, False, True),
        ("bi-T-skip", {"temperature": 1}, False, True),
        ("bi-T-skip", {"contrast_weight": 1}, False, False),  # Its batches become runs.
    ],
)
def test_a_setting_counts_for_validation_only_if_it_is_read(name, change, taught, is_comparable):
    before, after = (validation_settings(preset(name, **each), taught) for each in ({}, change))
    assert (before == after) == is_comparable
