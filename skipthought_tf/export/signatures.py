"""The object that is saved, and the functions that it offers."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.text_to_ids import TextToIds

SENTENCES = tf.TensorSpec([None], tf.string, name="sentences")
IDS = tf.TensorSpec([None, None], tf.int32, name="ids")
Outputs = dict[str, tf.Tensor]


def servable(bundle: Bundle, vocabulary_file: Path) -> tuple[tf.train.Checkpoint, dict[str, Any]]:
    """A root object in the reusable SavedModel convention, and its signatures.

    The root tracks bare variables and no Keras object, so that each weight is stored once and
    loading needs only TensorFlow.
    """
    to_ids = TextToIds(bundle.vocabulary, bundle.lowercase, bundle.append_end, vocabulary_file)
    # Each is traced once, and shared by the signatures.
    read = tf.function(to_ids.__call__, input_signature=[SENTENCES], autograph=False)
    embed = tf.function(lambda ids: bundle.model(ids), input_signature=[IDS], autograph=False)

    def encode(sentences: tf.Tensor) -> Outputs:
        return {"vectors": embed(read(sentences)[1])}

    def encode_ids(ids: tf.Tensor) -> Outputs:
        return {"vectors": embed(tf.pad(ids, [[0, 0], [0, 1]]))}

    def tokenize(sentences: tf.Tensor) -> Outputs:
        tokens, ids = read(sentences)
        return {"tokens": tokens.to_tensor("", shape=tf.shape(ids, tf.int64)), "ids": ids}

    @tf.function(autograph=False)
    def call(sentences: tf.Tensor, training: bool = False) -> tf.Tensor:
        return encode(sentences)["vectors"]

    for training in (False, True):
        call.get_concrete_function(SENTENCES, training=training)

    root = tf.train.Checkpoint()
    root.table = to_ids.table
    root.variables = [weight.value for weight in bundle.weights().values()]
    root.trainable_variables = []
    root.regularization_losses = []
    root.__call__ = call
    signatures = {
        "serving_default": (encode, SENTENCES),
        "encode_ids": (encode_ids, IDS),
        "tokenize": (tokenize, SENTENCES),
    }
    return root, {
        name: tf.function(function, input_signature=[spec], autograph=False)
        for name, (function, spec) in signatures.items()
    }
