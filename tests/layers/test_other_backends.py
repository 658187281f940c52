import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="JAX is not installed.")
def test_the_custom_layers_follow_the_equations_and_train_under_jax():
    """Keras chooses its backend once, so this needs a process of its own."""
    subprocess.run(
        [sys.executable, "-m", "tests.layers.on_jax"],
        cwd=Path(__file__).parents[2],
        env={**os.environ, "KERAS_BACKEND": "jax"},
        check=True,
    )
