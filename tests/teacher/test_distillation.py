"""The objective and its batches, on made-up targets."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as some

import skipthought_tf as st
from skipthought_tf.data.distillation_targets import DistillationBatches, DistillationTargets
from skipthought_tf.layers.weights import assign_weights, weight_values
from skipthought_tf.training.build import make_examples
from tests.numpy_reference import randomise
from tests.support import TINY

WIDTH = TINY["embedding_dimension"]
CONFIG = st.preset(
    **{**TINY, "decoder_units": st.Config.decoder_units, "bidirectional": False},
    teacher_weight=3.0,
    train_embeddings=True,
    clip_value=0.0,
)


def made_up(lengths, held_out):
    random = np.random.default_rng(0)
    targets = random.normal(size=(len(lengths), WIDTH))
    targets /= np.linalg.norm(targets, axis=1, keepdims=True)
    ids = random.integers(3, 30, sum(lengths))
    return DistillationTargets(ids, np.array(lengths), targets, np.array(held_out), weight=0.5)


TARGETS = made_up([1, 4, 9, 6, 2, 5], [False, True] * 3)


@pytest.fixture(scope="module")
def vocabulary(corpus):
    return st.make_vocabulary(corpus, CONFIG)


@pytest.fixture(scope="module")
def examples(corpus, vocabulary):
    return make_examples(corpus, vocabulary, CONFIG, "train")


@pytest.fixture(scope="module")
def model(vocabulary):
    model = st.build_model(CONFIG, vocabulary, lessons=TARGETS)
    randomise(model)
    return model


@given(some.lists(some.tuples(some.integers(1, 14), some.booleans()), min_size=1, max_size=9))
def test_each_row_is_a_target_of_its_split_padded_or_clipped(examples, drawn):
    targets = made_up(*zip(*drawn, strict=True))
    texts = np.split(targets.ids, targets.lengths.cumsum())
    allowed = [
        (texts[row][: CONFIG.max_length].tolist(), targets.vectors[row].astype("f").tolist())
        for row in np.flatnonzero(~targets.held_out)
    ]
    batches = DistillationBatches(examples, targets.of_splits(["train"]))
    batch = batches.batch(3)
    for ids, target in zip(batch["teacher_ids"], batch["teacher_vectors"], strict=True):
        row = np.trim_zeros(ids, "b").tolist(), target.tolist()
        assert row in (allowed or [([], [0] * WIDTH)])
    np.testing.assert_equal(batches.batch(3, slice(4, 8)), {k: v[4:8] for k, v in batch.items()})


def test_the_loss_adds_each_learning_parts_cosine_distance(model, examples):
    batch = DistillationBatches(examples, TARGETS).batch(0)
    batch["teacher_ids"][-3:] = 0
    tensors = {name: tf.constant(value) for name, value in batch.items()}
    gru, bag = (
        p.training_vectors(tensors["teacher_ids"], False).numpy()[:-3] for p in model.learners()
    )
    gru = (gru - gru.mean(axis=0)) @ model.head.kernel.numpy() + model.head.bias.numpy()
    distance = sum(
        1 - vector @ target / np.linalg.norm(vector)
        for vectors in (gru, bag)
        for vector, target in zip(vectors, batch["teacher_vectors"][:-3], strict=True)
    )
    added = model.loss_sum(tensors, False).total - model.context.loss_sum(tensors, False).total
    assert float(added) == pytest.approx(CONFIG.teacher_weight * TARGETS.weight * distance, 1e-4)


def test_batches_without_targets_are_refused(model, examples):
    with pytest.raises(st.SkipThoughtError, match="give make_dataset its distillation targets"):
        model.loss_sum(examples.batch(0), False)


def test_the_keras_file_holds_the_context_and_the_head(model, tmp_path):
    model.save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    np.testing.assert_equal(weight_values(loaded), weight_values(model))
    assert (loaded.teacher_weight, loaded.context.backbone) == (1.5, loaded.backbone)


@pytest.mark.slow
def test_one_and_two_replicas_take_the_same_update(model, corpus, vocabulary, mirrored):
    start, ends = weight_values(model), []
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            student = st.build_model(CONFIG, vocabulary, lessons=TARGETS)
            student.compile(keras.optimizers.SGD(0.1))
        assign_weights(student, start)
        batches = st.make_dataset(corpus, vocabulary, CONFIG, "validation", TARGETS)
        student.fit(batches, verbose=0, shuffle=False)
        ends.append(weight_values(student))
    for key, value in ends[0].items():
        np.testing.assert_allclose(ends[1][key], value, atol=2e-4, err_msg=key)
    assert np.abs(ends[0]["head.kernel"] - start["head.kernel"]).max() > 2e-3
