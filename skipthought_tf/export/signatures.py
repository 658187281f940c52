"""The object that is saved, and the functions that it offers."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tensorflow as tf

from skipthought_tf import compat
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.layers.sequences import known_ids
from skipthought_tf.layers.task_head import TaskHead
from skipthought_tf.layers.tokenizer import Tokenizer
from skipthought_tf.models.own_encoder import OwnEncoder

SENTENCES = tf.TensorSpec([None], tf.string, name="sentences")
IDS = tf.TensorSpec([None, None], tf.int32, name="ids")
PAIRS = [tf.TensorSpec([None], tf.string, name=name) for name in ("first", "second")]
Outputs = dict[str, tf.Tensor]
Signature = tuple[Callable[..., Outputs], list[tf.TensorSpec]]


def servable(
    bundle: Bundle, variables: list[tf.Variable], vocabulary_file: Path
) -> tuple[tf.train.Checkpoint, dict[str, Any]]:
    """A root object in the reusable SavedModel convention, and its signatures.

    The root tracks bare variables and no Keras object, so that each weight is stored once and
    loading needs only TensorFlow.
    """
    vocabulary, append_end = bundle.model.vocabulary, bundle.model.tokenizer.append_end
    to_ids = Tokenizer(vocabulary, hash_unknown=True, append_end=append_end, file=vocabulary_file)
    # Each is traced once, and shared by the signatures.
    read = tf.function(to_ids.read, input_signature=[SENTENCES], autograph=False)
    join = tf.function(lambda ids: bundle.model.join(ids), input_signature=[IDS], autograph=False)

    def embed(ids: tf.Tensor) -> tf.Tensor:
        return bundle.model.project(join(ids), ids)

    def encode(sentences: tf.Tensor) -> Outputs:
        return {"vectors": embed(read(sentences)[1])}

    def encode_ids(ids: tf.Tensor) -> Outputs:
        return {"vectors": embed(tf.pad(ids, [[0, 0], [0, 1]]))}

    def tokenize(sentences: tf.Tensor) -> Outputs:
        tokens, ids = read(sentences)
        if all(isinstance(part.encoder, OwnEncoder) for part in bundle.model.parts):
            ids = known_ids(ids, len(to_ids.vocabulary))  # A user's model expects 1 for these.
        return {"tokens": tokens.to_tensor("", shape=tf.shape(ids, tf.int64)), "ids": ids}

    @tf.function(autograph=False)
    def call(sentences: tf.Tensor, training: bool = False) -> tf.Tensor:
        return encode(sentences)["vectors"]

    for training in (False, True):
        call.get_concrete_function(SENTENCES, training=training)

    root = tf.train.Checkpoint()
    root.table, root.root_table = to_ids.table, to_ids.root_table
    root.variables = variables
    if bundle.model.own_layers():
        root.other_state = _other_state(bundle, join, variables)
    root.trainable_variables = []
    root.regularization_losses = []
    root.__call__ = call
    signatures: dict[str, Signature] = {
        "serving_default": (encode, [SENTENCES]),
        "encode_ids": (encode_ids, [IDS]),
        "tokenize": (tokenize, [SENTENCES]),
    }
    if bundle.head:
        signatures["predict"] = _predict(bundle.head, lambda sentences: join(read(sentences)[1]))
    return root, {
        name: tf.function(function, input_signature=inputs, autograph=False)
        for name, (function, inputs) in signatures.items()
    }


def _other_state(bundle: Bundle, join: Any, weights: list[tf.Variable]) -> list[Any]:
    """What a user's layers read beside their weights: seeds, bare variables and lookup tables."""
    stored = set(map(id, weights))
    state = [each for each in join.get_concrete_function().variables if id(each) not in stored]
    layers = (layer for part in bundle.model.parts for layer in compat.all_layers(part))
    held = (value for layer in layers for value in vars(layer).values())
    return state + [v for v in held if isinstance(v, tf.saved_model.experimental.TrackableResource)]


def _predict(head: TaskHead, full_vectors: Callable[[tf.Tensor], tf.Tensor]) -> Signature:
    def classify(sentences: tf.Tensor) -> Outputs:
        return head.predict(full_vectors(sentences))

    def score(first: tf.Tensor, second: tf.Tensor) -> Outputs:
        return head.predict(full_vectors(tf.reshape(tf.stack([first, second], axis=1), [-1])))

    return (score, PAIRS) if head.grades else (classify, [SENTENCES])
