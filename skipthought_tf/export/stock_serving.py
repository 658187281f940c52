"""Runs a SavedModel as a server with nothing but TensorFlow would."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.export import session_check
from skipthought_tf.native_logs import only_tensorflow_errors
from skipthought_tf.runtime.loading import without_wildcards


def served_vectors(folder: Path, sentences: list[str]) -> np.ndarray:
    """Return the vectors that stock TensorFlow gets from a SavedModel's files alone.

    A new session has its own graph, variables and tables. It can reach the rest of its process
    only through an op that calls Python, or one that another library has added. A graph with such
    an op is therefore run in a fresh process, which costs a second import of TensorFlow.
    """
    with without_wildcards(folder) as path:
        if _foreign_ops(path):
            return _serve_in_fresh_process(path, sentences)
        try:
            with only_tensorflow_errors():  # It calls sessions deprecated.
                return session_check.serve(str(path), sentences)
        except (tf.errors.OpError, ValueError) as error:
            raise _does_not_load(str(error)) from error


def _foreign_ops(folder: Path) -> set[str]:
    """Return a SavedModel's ops that call Python or are not among TensorFlow's public ones."""
    stored = saved_model_pb2.SavedModel.FromString((folder / "saved_model.pb").read_bytes())
    graphs = [each.graph_def for each in stored.meta_graphs]
    functions = [function for graph in graphs for function in graph.library.function]
    bodies = [graph.node for graph in graphs] + [function.node_def for function in functions]
    ops = {node.op for body in bodies for node in body} - {f.signature.name for f in functions}
    return {op for op in ops if "PyFunc" in op or not hasattr(tf.raw_ops, op)}


def _serve_in_fresh_process(folder: Path, sentences: list[str]) -> np.ndarray:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "vectors.npy"
        # -P keeps this package's folder off the script's import path.
        result = subprocess.run(
            [sys.executable, "-P", session_check.__file__, folder, out],
            input=json.dumps(sentences),
            capture_output=True,
            text=True,
            errors="replace",
        )
        if result.returncode:
            raise _does_not_load(result.stderr.strip() or f"status {result.returncode}")
        return np.load(out)


def _does_not_load(traceback: str) -> SkipThoughtError:
    # TensorFlow follows the cause with the failing nodes, and then with where they were made.
    cause = traceback.split("[[")[0].strip().splitlines()[-1]
    return SkipThoughtError(f"The export does not load, so it is not published: {cause}")
