"""Writing a new version of a model."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from skipthought_tf import __version__, storage
from skipthought_tf.errors import SkipThoughtError, first_line, option
from skipthought_tf.export import verification
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.int8 import reading
from skipthought_tf.export.numpy_weights import describe_for_numpy
from skipthought_tf.export.pretrained import describe_base, write_transformer_files
from skipthought_tf.export.signatures import servable
from skipthought_tf.export.whole_model import write_whole_model
from skipthought_tf.models.own_encoder import without_cudnn
from skipthought_tf.runtime.export import (
    EXPORT_KIND,
    VOCABULARY_FILE,
    Export,
    write_export_manifest,
)
from skipthought_tf.runtime.model_card import hub_page, model_card
from skipthought_tf.runtime.model_folder import next_version, versions
from skipthought_tf.text.vocabulary import HASH_BUCKETS

logger = logging.getLogger(__name__)

_WARM_UP = "This sentence warms the model up before it takes requests."


def write_version(bundle: Bundle, model: Path) -> Path:
    """Add a version to a model folder that the caller has claimed, and return its path.

    The version gets its number only once it is whole and stock TensorFlow has reproduced its
    vectors, so TF Serving never sees a broken one.
    """
    version = next_version(model)
    logger.info("Writing and verifying %s", version)
    with storage.staged_folder(version, EXPORT_KIND) as folder, without_cudnn(bundle.model):
        variables, tables = bundle.stored()
        with reading(bundle.model, tables):
            signatures = _save(bundle, list(variables.values()), folder)
        manifest = {**describe(bundle), "weights": list(variables), "signatures": signatures}
        manifest["numpy"] = describe_for_numpy(bundle.model, variables, folder)
        extras = folder / "assets.extra"
        extras.mkdir()
        _write_warmup_requests(extras)
        write_transformer_files(bundle.model, manifest, folder)
        # Git on Windows would otherwise change the vocabulary's line ends.
        (folder / storage.GIT_ATTRIBUTES).write_bytes(b"* -text\n")
        if bundle.with_decoder:
            write_whole_model(bundle.with_decoder, folder)
        # The manifest lists the cards, and they are written from it. The Hub shows README.md.
        card, readme = extras / "model_card.md", folder / "README.md"
        card.touch()
        readme.touch()
        write_export_manifest(folder, manifest)
        export = Export.open(folder)
        card.write_text(model_card(export), encoding="utf-8")
        readme.write_text(hub_page(export), encoding="utf-8")
        verification.verify(folder, bundle)
    _warn_of_what_it_outdates(version, manifest)
    bundle.warn_of_rare_words(version)
    return version


def describe(bundle: Bundle) -> dict[str, Any]:
    """Return the fields of an export's manifest."""
    vocabulary = bundle.model.vocabulary
    own_layers, architecture = bundle.model.own_layers(), None
    if not own_layers:
        architecture = keras.saving.serialize_keras_object(bundle.model)
        del architecture["config"]["tokenizer"]  # Its words are an asset, and its rules are below.
        if bundle.model.base:
            del architecture["config"]["base"]["config"]["tokenizer"]
    words = (
        {}
        if bundle.model.is_transformer
        else {
            "hash_buckets": HASH_BUCKETS,
            "tokenizer": vocabulary.rules.describe(),
            "reads": "documents" if vocabulary.rules.reads_documents else "sentences",
            "language": vocabulary.language,
        }
    )
    return {
        "dimension": bundle.model.dimension,
        "fingerprint": bundle.model.fingerprint(),
        "vocabulary_size": len(vocabulary),
        "append_end": bundle.model.tokenizer.append_end,
        "parameters": bundle.model.count_params(),
        "published_row": bundle.card.published_row,
        "written_by": {"skipthought_tf": __version__, "tensorflow": tf.__version__},
        "card": bundle.card.to_json(),
        "spelling": vocabulary.spelling(),
        **words,
        "base": describe_base(bundle.model.base),
        "architecture": architecture,
        "own_layers": own_layers,
        "head": keras.saving.serialize_keras_object(bundle.head),
    }


def _warn_of_what_it_outdates(version: Path, manifest: dict[str, Any]) -> None:
    model, size = version.parent, manifest["dimension"]
    for previous in versions(model)[-2:-1]:
        if (before := storage.peek(previous).get("dimension", size)) != size:
            logger.warning(
                f"Warning: {version} has {size:,} dimensions and {previous} has {before:,}. "
                "`load` and TF Serving take the newest version, so their clients now get the new "
                f"size. To keep both, remove it and export with {option('out')}."
            )
    for folder in sorted(model.iterdir()):
        stated = storage.peek(folder)
        if "runtime" in stated and stated["fingerprint"] != manifest["fingerprint"]:
            logger.warning(
                f"Warning: {folder} holds an older model, whose vectors differ from {version}'s. "
                f"To renew it, export with {option('format', stated['runtime'])}."
            )


def _save(bundle: Bundle, variables: list[tf.Variable], folder: Path) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        vocabulary_file = Path(scratch) / VOCABULARY_FILE
        if not bundle.model.is_transformer:
            bundle.model.vocabulary.save(vocabulary_file)
        root, signatures = servable(bundle, variables, vocabulary_file)
        try:
            tf.saved_model.save(root, str(folder), signatures)
        except (tf.errors.ResourceExhaustedError, tf.errors.PermissionDeniedError) as error:
            raise SkipThoughtError(
                f"Could not write to {folder.parent}: {first_line(error)}"
            ) from error
    return list(signatures)


def _write_warmup_requests(extra_assets: Path) -> None:
    """Write what TF Serving replays when it loads a version, so that no client waits."""
    log = prediction_log_pb2.PredictionLog()
    request = log.predict_log.request
    request.model_spec.signature_name = "serving_default"
    # One text, since the request goes through the server's batcher, whose limit may be one.
    request.inputs["sentences"].CopyFrom(tf.make_tensor_proto([_WARM_UP]))
    with tf.io.TFRecordWriter(str(extra_assets / "tf_serving_warmup_requests")) as writer:
        writer.write(log.SerializeToString())
