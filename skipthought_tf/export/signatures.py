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
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.own_encoder import OwnEncoder
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer
from skipthought_tf.text.wordpiece import Role

SENTENCES = tf.TensorSpec([None], tf.string, name="sentences")
IDS = tf.TensorSpec([None, None], tf.int32, name="ids")
BASE_IDS = tf.TensorSpec([None, None], tf.int32, name="base_ids")
PAIRS = [tf.TensorSpec([None], tf.string, name=name) for name in ("first", "second")]
Outputs = dict[str, tf.Tensor]
Signature = tuple[Callable[..., Outputs], list[tf.TensorSpec]]


def servable(
    bundle: Bundle, variables: list[tf.Variable], vocabulary_file: Path
) -> tuple[tf.train.Checkpoint, dict[str, Any]]:
    """Return a root object in the reusable SavedModel convention, and its signatures.

    The root tracks bare variables and no Keras object, so that each weight is stored once and
    loading needs only TensorFlow.
    """
    model, to_ids = bundle.model, _saved_tokenizer(bundle.model, vocabulary_file)
    # Each is traced once, and shared by the signatures.
    read = tf.function(to_ids.read, input_signature=[SENTENCES], autograph=False)
    inputs = [IDS, BASE_IDS] if model.base else [IDS]
    join = tf.function(lambda *ids: model.join(*ids), input_signature=inputs, autograph=False)

    def embed(*ids: tf.Tensor) -> tf.Tensor:
        return model.project(join(*ids), ids[0])

    def encoding(role: Role) -> Callable[[tf.Tensor], Outputs]:
        @tf.function(input_signature=[SENTENCES], autograph=False)
        def read_all(sentences: tf.Tensor) -> list[tf.Tensor]:
            if model.is_transformer:
                return model.read(sentences, role)
            ids = read(sentences)[1]
            return [ids, model.base_ids(sentences, role)] if model.base else [ids]

        return lambda sentences: {"vectors": embed(*read_all(sentences))}

    encode = encoding(None)

    def encode_ids(ids: tf.Tensor) -> Outputs:
        # A spare column keeps the time axis from being empty. A transformer's always has two ids.
        return {"vectors": embed(ids if model.is_transformer else tf.pad(ids, [[0, 0], [0, 1]]))}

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
    pieces = model.base.tokenizer if model.base else to_ids
    if not model.is_transformer:
        root.table, root.root_table = to_ids.table, to_ids.root_table
    if isinstance(pieces, WordPieceTokenizer):
        root.piece_table, root.character_table = pieces.piece_table, pieces.character_table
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
    if model.base:
        del signatures["encode_ids"]  # One row of ids cannot stand for both tokenizers'.
    if isinstance(pieces, WordPieceTokenizer) and pieces.vocabulary.prompts:
        signatures["encode_query"] = encoding("query"), [SENTENCES]
        signatures["encode_document"] = encoding("document"), [SENTENCES]
    if bundle.head:
        signatures["predict"] = _predict(bundle.head, lambda sentences: join(read(sentences)[1]))
    return root, {
        name: tf.function(function, input_signature=inputs, autograph=False)
        for name, (function, inputs) in signatures.items()
    }


def _saved_tokenizer(model: Backbone, vocabulary_file: Path) -> Any:
    """Return the model's tokenizer. If it is ours, its table is read from the export's asset."""
    if model.is_transformer:
        return model.tokenizer
    append_end = model.tokenizer.append_end
    return Tokenizer(
        model.vocabulary, hash_unknown=True, append_end=append_end, file=vocabulary_file
    )


def _other_state(bundle: Bundle, join: Any, weights: list[tf.Variable]) -> list[Any]:
    """Return what a user's layers read beside their weights: seeds, variables and tables."""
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
