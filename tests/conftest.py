import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import train_tiny, write_stories, write_vectors

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["NO_GCE_CHECK"] = "true"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    """The real books, vectors and benchmarks, which are not part of the repository."""
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("needs the real data in ../shared/data")
    return path


def pytest_configure():
    """Two logical devices let tests build a MirroredStrategy. This must precede the first op."""
    import tensorflow as tf

    cpu = tf.config.list_physical_devices("CPU")[0]
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)


@pytest.fixture(scope="session")
def mirrored():
    """With collective keys of its own: strategies in one process otherwise share them."""
    import tensorflow as tf

    class Strategy(tf.distribute.MirroredStrategy):
        _collective_key_base = 1000

    return Strategy(["CPU:0", "CPU:1"])


@pytest.fixture(scope="session", autouse=True)
def untuned_datasets():
    """Those that Keras makes from arrays would stall the tests; see `untuned`."""
    import tensorflow as tf

    from skipthought_tf.data.datasets import untuned

    real = tf.data.Dataset.__iter__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tf.data.Dataset, "__iter__", lambda dataset: real(untuned(dataset)))
        yield


@pytest.fixture(scope="session")
def stories(tmp_path_factory):
    """A folder of short documents in which each sentence takes up the last one's object."""
    return write_stories(tmp_path_factory.mktemp("text") / "stories")


@pytest.fixture(scope="session")
def corpus(stories, tmp_path_factory):
    from skipthought_tf import prepare_corpus

    return prepare_corpus([stories], tmp_path_factory.mktemp("prepared") / "corpus")


@pytest.fixture(scope="session")
def vector_file(tmp_path_factory):
    """GloVe text for the stories' words, and for "griffin" and "unicorn", which they lack."""
    return write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt")


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A sentence-transformers folder with random weights, which knows the stories' words."""
    from tests.models.transformer.tiny_bert import write_tiny_bert

    return write_tiny_bert(tmp_path_factory.mktemp("pretrained") / "tiny-bert")


@pytest.fixture(scope="session")
def trimmed_model(corpus, tmp_path_factory):
    """A tiny trained bi-T-skip. Copy it before changing it."""
    out = tmp_path_factory.mktemp("models") / "trimmed"
    train_tiny(corpus.path, out, "--preset", "bi-T-skip", "--steps", 5, embeddings="random")
    return out


@pytest.fixture(scope="session")
def default_model(corpus, vector_file, tmp_path_factory):
    """A tiny trained model of the default preset. Copy it before changing it."""
    out = tmp_path_factory.mktemp("models") / "default"
    train_tiny(corpus.path, out, "--vectors", vector_file, "--steps", 5)
    return out
