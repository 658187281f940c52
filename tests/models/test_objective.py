"""The train step that all objectives share, and writing an objective of one's own."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from skipthought_tf import Encoder, Objective, SkipThoughtError, build_optimizer, preset
from tests.models.fitting import fitted
from tests.models.small_models import IDS, TARGETS, small
from tests.support import TINY, first_is_quick

SIDE_LOSSES = {"contrast_weight": 2.0, "recall_weight": 1.0}


def sgd(config):
    return keras.optimizers.SGD(0.5)


@pytest.mark.parametrize(
    ("name", "settings", "optimizer"),
    first_is_quick(
        ("uni-T-skip", {"clip_value": 0.02}, sgd),
        ("uni-T-skip", {"clip_value": 0.0, "clip_norm": 0.1, **SIDE_LOSSES}, sgd),
        (
            "uni-T-skip",
            {"softmax": "sampled", "sampled_words": 9, "clip_value": 0.02},
            build_optimizer,
        ),
    ),
)
def test_one_and_two_devices_take_the_same_update(name, settings, optimizer, corpus, mirrored):
    config = preset(name, **{**TINY, "batch_size": 32, **settings})
    start, one = fitted(config, corpus, tf.distribute.get_strategy(), optimizer)
    _, two = fitted(config, corpus, mirrored, optimizer, start)
    for key, value in one.items():
        np.testing.assert_allclose(two[key], value, atol=1e-4, err_msg=key)
    moved = np.concatenate([np.ravel(one[key] - start[key]) for key in one])
    assert np.abs(moved).max() > 2e-3
    if optimizer is sgd and config.clip_value:
        assert np.abs(moved).max() == pytest.approx(3 * 0.5 * config.clip_value, rel=1e-3)
    if config.clip_norm:
        assert np.linalg.norm(moved) <= 3 * 0.5 * config.clip_norm + 1e-5


@pytest.mark.parametrize(
    ("losses", "settings", "tolerance"),
    [(SIDE_LOSSES, {"xla": True}, 1e-4), ({}, {"precision": "mixed_bfloat16"}, 0.05)],
)
@pytest.mark.slow
def test_the_gpu_options_train_alike_on_a_cpu(losses, settings, tolerance, corpus):
    config = preset("kiros-uni-skip", **{**TINY, "batch_size": 32, "objective": "trimmed"})
    config = config.updated(losses)
    strategy = tf.distribute.get_strategy()
    start, plain = fitted(config, corpus, strategy, sgd)
    _, fast = fitted(config.updated({"layout": "padded", **settings}), corpus, strategy, sgd, start)
    change = np.concatenate([np.ravel(plain[key] - start[key]) for key in plain])
    error = np.concatenate([np.ravel(plain[key] - fast[key]) for key in plain])
    assert np.linalg.norm(error) < tolerance * np.linalg.norm(change)


@pytest.mark.parametrize("clipping", [{"clip_value": 0.02}, {"clip_value": 0.0, "clip_norm": 0.1}])
def test_a_scaled_loss_is_unscaled_before_it_is_clipped(clipping, corpus):
    config = preset("uni-T-skip", **{**TINY, "batch_size": 32, **clipping})
    strategy = tf.distribute.get_strategy()
    start, plain = fitted(config, corpus, strategy, sgd)
    _, scaled = fitted(
        config, corpus, strategy, lambda c: keras.optimizers.LossScaleOptimizer(sgd(c)), start
    )
    for key, value in plain.items():
        np.testing.assert_allclose(scaled[key], value, atol=1e-5, err_msg=key)


def test_a_regulariser_adds_its_gradient():
    steps = []
    for regulariser in (None, keras.regularizers.L2(0.25)):
        model = small("uni-T-skip", clip_value=0.0)
        weight = model.softmax.kernel
        weight.regularizer, start = regulariser, weight.numpy()
        model.compile(keras.optimizers.SGD(1.0), run_eagerly=True)
        model.train_step({"ids": IDS, "targets": tf.constant(TARGETS[:, 1:])})
        steps.append(start - weight.numpy())
    np.testing.assert_allclose(steps[1] - steps[0], 0.5 * start, atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "named"), [(["adam", "mse"], {}), ([], {"metrics": ["accuracy"]})]
)
def test_a_loss_or_metric_is_refused_with_the_way_to_write_an_objective(arguments, named):
    with pytest.raises(SkipThoughtError, match=r"cannot use (loss|metrics)=.*Objective"):
        small("uni-T-skip").compile(*arguments, **named)


def test_a_file_that_names_a_loss_which_it_never_used_still_compiles():
    model = small("uni-T-skip")
    model.compile_from_config({"optimizer": "sgd", "loss": "mse", "metrics": ["accuracy"]})
    assert model.optimizer.built


def own_objective(loss_sum):
    model = type("Own", (Objective,), {"loss_sum": loss_sum})(Encoder(10, 3, units=2))
    model.head = keras.layers.Dense(1)
    model.compile(keras.optimizers.SGD(1.0), run_eagerly=True)
    return model


def test_an_own_objective_minimises_its_sum_over_its_count():
    model = own_objective(lambda self, batch, training: (tf.reduce_sum(self.encoder.embeddings), 4))
    before = model.encoder.embeddings.numpy()
    logs = model.train_step({"ids": IDS})
    np.testing.assert_allclose(before - model.encoder.embeddings.numpy(), 0.25, atol=1e-6)
    assert float(logs["loss"]) == pytest.approx(before.sum() / 4, abs=1e-6)


@pytest.mark.parametrize(
    ("loss_sum", "message"),
    [
        (lambda self, batch, training: tf.reduce_mean(self(batch)), "two scalars"),
        (lambda self, batch, training: (self(batch)[:, 0], 4), "two scalars"),
        (lambda self, batch, training: (self.head(self(batch))[0, 0], 4), "Build it in __init__"),
    ],
)
def test_a_mistake_in_an_own_objective_is_named(loss_sum, message):
    with pytest.raises(SkipThoughtError, match=message):
        own_objective(loss_sum).train_step({"ids": IDS})
