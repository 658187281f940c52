import logging
import random

import keras
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.training.run_folder import Run
from tests.support import NOUNS, TINY, first_is_quick

TEXTS = ["The cat saw the old dog.", "A griffin met E4012!", ""]


@pytest.fixture
def warnings(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("skipthought_tf"), "propagate", True)
    return caplog


@pytest.mark.slow
def test_a_frame_gives_the_commands_model_and_reseeds_nothing(
    stories, vector_file, default_model, tmp_path
):
    frame = pd.DataFrame({"story": [path.read_text() for path in sorted(stories.iterdir())]})
    random.seed(123)
    settings = {**TINY, "vectors": vector_file, "text_column": "story", "layout": "padded"}
    model = st.train(frame, out=tmp_path / "model", steps=5, **settings)
    drawn = random.random()
    random.seed(123)
    assert drawn == random.random()
    assert model.manifest["card"]["settings"]["layout"] == "padded"
    np.testing.assert_allclose(model.encode(TEXTS), st.load(default_model).encode(TEXTS), atol=1e-5)
    small = st.export_model(model, tmp_path / "small", dimension=4, sample=frame["story"])
    assert st.load(small).encode(TEXTS).shape == (3, 4)


def test_your_own_fit_gives_the_commands_model(corpus, vector_file, default_model, tmp_path):
    from skipthought_tf.data.batches import read_steps
    from skipthought_tf.training.build import make_examples

    config = st.preset(**TINY)
    vocabulary = st.make_vocabulary(corpus, config)
    model = st.build_model(config, vocabulary, corpus, st.read_word_vectors(vector_file))
    model.compile(st.build_optimizer(config))
    examples = make_examples(corpus, vocabulary, config, "train")
    model.fit(read_steps(examples, tf.data.Dataset.range(5)), verbose=0, shuffle=False)
    own = st.load(st.export_encoder(model.backbone, vocabulary, tmp_path / "model"))
    np.testing.assert_allclose(own.encode(TEXTS), st.load(default_model).encode(TEXTS), atol=1e-5)


def test_what_cannot_work_raises_and_a_lone_part_is_said_to_be_one(
    corpus, vector_file, tmp_path, warnings
):
    config = st.preset(**TINY)
    vocabulary = st.make_vocabulary(corpus, config)
    model, batch = st.build_model(config, vocabulary), st.make_dataset(corpus, vocabulary, config)
    model.compile(st.build_optimizer(config))
    with pytest.raises(st.SkipThoughtError, match="none were loaded"):
        model.fit(batch)
    st.set_word_vectors(model.encoder, vocabulary, st.read_word_vectors(vector_file))
    bag = model.learners()[1].embeddings.numpy()
    model.fit(batch.take(1), verbose=0, shuffle=False)
    assert (model.learners()[1].embeddings.numpy() != bag).any()
    alone = st.load(st.export_encoder(model.encoder, vocabulary, tmp_path / "model"))
    assert alone.dimension == model.encoder.dimension
    assert "Pass model.backbone" in warnings.text


@pytest.mark.parametrize(
    ("name", "setting"),
    [("default", "decoder_units"), ("bi-T-skip", "run_length"), ("bi-T-skip", "sampled_words")],
)
def test_a_setting_that_does_not_apply_is_named(name, setting, corpus, warnings):
    config = st.preset(name, encoder_units=4, **{setting: 9})
    st.build_model(config, st.make_vocabulary(corpus, config))
    assert [record.message.split()[1] for record in warnings.records] == [f"{setting}=9"]


@pytest.mark.parametrize("trainable", first_is_quick(True, False))
def test_an_encoder_is_a_layer_of_a_model_that_saves_and_exports(
    default_model, trainable, tmp_path
):
    backbone = st.load_backbone(default_model, trainable=trainable)
    before = backbone(TEXTS).numpy()
    np.testing.assert_allclose(before, st.load(default_model).encode(TEXTS), atol=1e-5)
    model = keras.Sequential([keras.Input((), dtype="string"), backbone, keras.layers.Dense(1)])
    model.compile("adam", "mse")
    texts = tf.constant(TEXTS)
    model.fit(texts, np.arange(3.0), verbose=0)
    assert np.allclose(backbone(TEXTS), before, atol=1e-5) != trainable
    model.save(tmp_path / "own.keras")
    model.export(tmp_path / "own", verbose=False)
    loaded = keras.saving.load_model(tmp_path / "own.keras")
    assert len(loaded.trainable_weights) == len(model.trainable_weights)
    exported = tf.saved_model.load(tmp_path / "own")  # It owns the variables of `serve`.
    for reloaded in (loaded, exported.serve):
        np.testing.assert_allclose(reloaded(texts), model(texts), atol=1e-5)


@pytest.mark.slow
def test_any_optimizer_resumes_to_the_weights_of_one_run(corpus, tmp_path):
    settings = {**TINY, "preset": "uni-T-skip", "embeddings": "random", "optimizer": "rmsprop"}
    whole = st.train(corpus, tmp_path / "whole", steps=4, **settings)
    st.train(corpus, tmp_path / "parts", steps=2, **settings)
    parts = st.train(corpus, tmp_path / "parts", steps=4)
    np.testing.assert_allclose(parts.encode(TEXTS), whole.encode(TEXTS), atol=1e-6)
    assert st.generate(parts, TEXTS[0]) == st.generate(tmp_path / "whole", TEXTS[:1])


@pytest.mark.slow
def test_the_best_loss_is_measured_afresh_under_a_new_batch_size(corpus, vector_file, tmp_path):
    def best_loss():
        run = Run.find(tmp_path)
        return run.checkpoints.restore(run.untrained_model()).best_loss

    st.train(corpus, tmp_path, steps=2, vectors=vector_file, checkpoint_steps=2, **TINY)
    before = best_loss()
    st.train(corpus, tmp_path, steps=3, batch_size=32)
    assert best_loss() > before + 0.3  # Twice the candidates add about log 2.


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"mask": True}, "is to be masked, and the corpus"),
        ({"layout": "lines"}, "layout= applies when text is read"),
        ({"optimizer": "adm"}, "'adm'"),
    ],
)
def test_a_mistake_is_named_before_training(settings, cause, corpus, tmp_path):
    with pytest.raises(st.SkipThoughtError, match=cause):
        st.train(corpus, tmp_path / "model", **settings)


@pytest.mark.slow
def test_a_frame_is_fine_tuned_on(trimmed_model, tmp_path):
    rows = [(f"The {a} saw the {b}.", a) for a in NOUNS[:2] for b in NOUNS]
    frame = pd.DataFrame(rows, columns=["text", "label"])
    tuned = st.finetune(trimmed_model, frame, tmp_path / "tuned", epochs=1)
    assert set(tuned.predict(frame["text"])) <= set(NOUNS[:2])
    assert (tmp_path / "tuned" / "training" / "metrics.csv").is_file()
    with pytest.raises(st.SkipThoughtError, match="holds a fine-tuned model"):
        st.train(frame, tmp_path / "tuned")
