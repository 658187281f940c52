import numpy as np
import pytest
import tensorflow as tf

from tests.models.small_models import RUNS, small
from tests.numpy_reference import log_softmax, sentence_vector


def test_the_contrastive_loss_follows_the_equations_within_documents():
    model = small("default")
    ids = RUNS["ids"][:5]
    vectors = np.array([sentence_vector(model.encoder, row) for row in ids])
    bag = model.learners()[1]
    table = bag.embeddings.numpy() * bag.word_weights.numpy()[:, None]
    bags = np.array([table[row[row > 0]].sum(axis=0) for row in ids])
    expected = 0.0
    for view, floor in ((vectors - vectors.mean(axis=0), 0), (bags, 0.1**0.5)):
        unit = view / np.maximum(np.linalg.norm(view, axis=1, keepdims=True), floor)
        logits = unit @ unit.T / 0.1
        np.fill_diagonal(logits, -np.inf)
        # Sentences 2 and 3 are adjacent in the corpus, but in different documents.
        expected -= sum(
            log_softmax(logits)[[i, j], [j, i]].sum() for i, j in [(0, 1), (1, 2), (3, 4)]
        )
    loss = model.loss_sum({key: tf.constant(value) for key, value in RUNS.items()}, training=True)
    assert float(loss.total) == pytest.approx(expected, rel=1e-4)
