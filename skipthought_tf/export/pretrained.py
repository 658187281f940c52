"""Exports that hold a pretrained transformer, alone or as a model's base."""

import logging
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf import hub, storage
from skipthought_tf.export.base_onnx import write_onnx
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.models.backbone import Backbone, Scaled
from skipthought_tf.models.transformer.base import Base
from skipthought_tf.models.transformer.pretrained import Pretrained
from skipthought_tf.models.transformer.tokenizer import WordPieceTokenizer
from skipthought_tf.runtime.base import open_session
from skipthought_tf.runtime.card import Card
from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.runtime.export import ONNX_FILE, WORD_PIECES_FILE
from skipthought_tf.runtime.model_folder import intact_exports
from skipthought_tf.text.vocabulary import words_to_bytes

logger = logging.getLogger(__name__)

_PROBES = (
    "It was late, and she didn't answer.",
    "The printer jams whenever the second tray is more than half full.",
    "How do I reset my password?",
    "Vitamin D deficiency is associated with lower bone density in older adults. " * 4,
)
# The most that int8 may move a vector, as a share of the distance between unrelated ones.
_INT8_TOLERANCE = 0.25


def is_pretrained(model: Path) -> bool:
    """Return whether a folder or "hf://USER/NAME" is someone else's model, and not our export."""
    if name := hub.hub_name(model):
        return not any(hub.download(name, ["*.json"]).rglob(storage.MANIFEST))
    return any((model / name).is_file() for name in ("modules.json", "config.json"))


def pretrained_bundle(model: Path) -> Bundle:
    """Return a sentence-transformers model as a bundle that gives that library's vectors."""
    found = Pretrained.find(model)
    backbone = Backbone(WordPieceTokenizer(found.vocabulary), [Scaled(found.encoder())])
    origin = {"pretrained": found.name, **({"revision": found.revision} if found.revision else {})}
    return Bundle(backbone, Card(origin=origin))


def describe_base(base: Base | None) -> dict[str, Any] | None:
    """Return what an export's manifest says of its base."""
    return base and {
        "share": base.share,
        "dimension": base.dimension,
        "fingerprint": base.fingerprint(),
        "spelling": base.tokenizer.vocabulary.spelling(),
    }


def write_transformer_files(model: Backbone, manifest: dict[str, Any], folder: Path) -> None:
    """Store the word pieces and, for a search model, its base in ONNX."""
    tokenizer = model.base.tokenizer if model.base else model.tokenizer
    if isinstance(tokenizer, WordPieceTokenizer):
        (folder / WORD_PIECES_FILE).write_bytes(words_to_bytes(tokenizer.vocabulary.words))
    if not (model.base and manifest["numpy"]):
        return
    for earlier in intact_exports(folder.parent):
        if (
            earlier.numpy
            and (earlier.base or {}).get("fingerprint") == manifest["base"]["fingerprint"]
        ):
            shutil.copyfile(earlier.path / ONNX_FILE, folder / ONNX_FILE)
            return
    write_onnx(model.base.encoder, folder / ONNX_FILE, int8=True)
    if not _agrees(model.base, folder / ONNX_FILE):
        logger.warning(
            "Warning: int8 would change the base's vectors, so it runs in slower float32."
        )
        write_onnx(model.base.encoder, folder / ONNX_FILE, int8=False)


def _agrees(base: Base, path: Path) -> bool:
    with tf.device("CPU"):
        ids = base.tokenizer(tf.constant(_PROBES))
        exact = unit_rows(base.encoder(ids).numpy())
    run = open_session(path)
    found = unit_rows([run(np.trim_zeros(row, "b")) for row in ids.numpy()])
    moved, apart = (np.linalg.norm(exact - each, axis=1) for each in (found, np.roll(exact, 1, 0)))
    return bool(moved.mean() <= _INT8_TOLERANCE * apart.mean())
