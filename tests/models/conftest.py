import pytest
import tensorflow as tf


@pytest.fixture(scope="session")
def mirrored():
    """With collective keys of its own: strategies in one process otherwise share them."""

    class Strategy(tf.distribute.MirroredStrategy):
        _collective_key_base = 1000

    return Strategy(["CPU:0", "CPU:1"])
