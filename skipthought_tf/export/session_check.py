"""A script that serves a SavedModel on the CPU through a session, as TF Serving does.

It imports nothing from this package. Usage: session_check.py MODEL OUT.npy < SENTENCES.json
"""

import json
import sys

import numpy as np
import tensorflow as tf


def serve(folder: str, sentences: list[str]) -> np.ndarray:
    """Run the default signature."""
    cpu_only = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    with tf.compat.v1.Session(graph=tf.Graph(), config=cpu_only) as session:
        graph = tf.compat.v1.saved_model.loader.load(session, ["serve"], folder)
        signature = graph.signature_def["serving_default"]
        feed = {signature.inputs["sentences"].name: sentences}
        return session.run(signature.outputs["vectors"].name, feed)


if __name__ == "__main__":
    np.save(sys.argv[2], serve(sys.argv[1], json.load(sys.stdin)))
