import pytest
import tensorflow as tf

from skipthought_tf import load


@pytest.fixture(scope="session")
def sentences():
    return ["The cat saw a dog.", "", "“Zoë” met the griffin, E4012!", "the old owl " * 30]


@pytest.fixture(scope="session")
def vectors(default_model, sentences):
    return load(default_model).encode(sentences)


@pytest.fixture(scope="session")
def reloaded(default_model):
    """The export as a program with nothing but TensorFlow sees it."""
    return tf.saved_model.load(str(default_model / "1"))
