"""Checking a SavedModel the way that it will be served, before it is published."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.runtime.loading import without_wildcards

_PROBES = ("", "It was late, and she didn’t answer.", "Error E4012 again")
_SCRIPT = Path(__file__).with_name("session_check.py")


def verify(folder: Path, bundle: Bundle) -> None:
    """Require finite vectors from a session in a fresh process, equal to the Keras model's."""
    words = bundle.model.vocabulary.words
    sentences = [*_PROBES, " ".join(words[3:23]), " ".join(words[-20:])]
    served = serve_in_fresh_process(folder, sentences)
    if not np.isfinite(served).all():
        raise SkipThoughtError("The export gives vectors that are not finite; it is not published.")
    if not np.allclose(served, bundle.encode_exactly(sentences), rtol=1e-3, atol=1e-4):
        raise SkipThoughtError("The export disagrees with its Keras model; it is not published.")


def serve_in_fresh_process(folder: Path, sentences: list[str]) -> np.ndarray:
    """The vectors that a process with nothing but TensorFlow gets from a SavedModel."""
    with tempfile.TemporaryDirectory() as scratch, without_wildcards(folder) as path:
        out = Path(scratch) / "vectors.npy"
        # -P keeps this package's folder off the script's import path.
        result = subprocess.run(
            [sys.executable, "-P", _SCRIPT, path, out],
            input=json.dumps(sentences),
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode:
            # TensorFlow follows the cause with the failing nodes, in double brackets.
            lines = [line for line in result.stderr.strip().splitlines() if "[[" not in line]
            cause = lines[-1] if lines else f"status {result.returncode}"
            raise SkipThoughtError(f"The export does not load, so it is not published: {cause}")
        return np.load(out)
