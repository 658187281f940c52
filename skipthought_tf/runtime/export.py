"""One version of a model: a SavedModel, with a manifest that describes it and guards its files."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from skipthought_tf import migrations, storage
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.card import Card
from skipthought_tf.text.vocabulary import Vocabulary, words_from_bytes
from skipthought_tf.text.wordpiece import WordPieces

EXPORT_KIND = "export"
EXPORT_FORMAT = 4
VOCABULARY_FILE = "vocabulary.txt"
DECODER_FILE = "assets.extra/model.keras"
WORD_PIECES_FILE = "assets.extra/word_pieces.txt"
ONNX_FILE = "assets.extra/base.onnx"
TRAINING = "training"  # The run folder, beside the versions.

# The fields of the manifest on which the vectors depend.
_GUARDED = (
    *("dimension", "fingerprint", "append_end", "spelling", "architecture", "head", "weights"),
    *("numpy", "checksums"),
)


@dataclass(frozen=True, kw_only=True)
class Export:
    """An export whose files have been checked, with the fields of its manifest.

    Attributes:
        path: The SavedModel's folder.
        manifest: The whole manifest in today's terms, as `skipthought info --json` prints it.
        fingerprint: A hash of everything that decides the vectors.
        spelling: The tokenizer's rules and language.
        reads: "sentences", or "documents" for a model that takes a whole document at once.
        weights: The names of the SavedModel's variables, in their stored order.
        architecture: The Keras config of the backbone, or None if it has `own_layers`.
        own_layers: The classes in it that a user brought.
        head: The Keras config of a fine-tuned model's predictor.
        numpy: What the NumPy runtime needs, or None if only TensorFlow can run the model.
        base: The share, size, fingerprint and spelling of its base, if it has one.
    """

    path: Path
    manifest: dict[str, Any] = field(repr=False)
    card: Card = field(repr=False)
    dimension: int
    fingerprint: str
    vocabulary_size: int
    parameters: int
    append_end: bool
    spelling: dict[str, Any] = field(repr=False)
    reads: str = "sentences"
    language: str | None = None
    signatures: list[str]
    weights: list[str] = field(repr=False)
    architecture: dict[str, Any] | None = field(repr=False)
    own_layers: list[str] = field(default_factory=list)
    head: dict[str, Any] | None = field(default=None, repr=False)
    numpy: dict[str, Any] | None = field(default=None, repr=False)
    base: dict[str, Any] | None = field(default=None, repr=False)

    @classmethod
    def open(cls, path: Path) -> Self:
        """Read the manifest of the SavedModel in `path`, and refuse it if any file has changed."""
        stored = storage.read_manifest(path, EXPORT_KIND, EXPORT_FORMAT)
        if stored.get("checksum") not in (None, _checksum(stored)):
            raise SkipThoughtError(f"The export {path} is damaged: {storage.MANIFEST} has changed.")
        manifest = migrations.export_manifest(stored, path.resolve().parent / TRAINING)
        names = {each.name for each in dataclasses.fields(cls)} & manifest.keys()
        try:
            fields = {name: manifest[name] for name in names}
            fields["card"] = Card.from_json(fields["card"])
            return cls(path=path, manifest=manifest, **fields)
        except (KeyError, TypeError) as error:
            raise SkipThoughtError(f"{path / storage.MANIFEST} is damaged: {error}.") from error

    @property
    def has_decoder(self) -> bool:
        """Whether it also holds the whole Keras model, to generate with and to train further."""
        return DECODER_FILE in self.manifest["files"]

    @property
    def is_transformer(self) -> bool:
        """Whether it is a pretrained transformer alone, with no words of its own."""
        return "rules" not in self.spelling

    @property
    def prompts(self) -> dict[str, str]:
        """What its transformer puts before a "query", a "document" and, by "default", any text."""
        return (self.base["spelling"] if self.base else self.spelling).get("prompts", {})

    def read_word_pieces(self) -> WordPieces:
        """Return the vocabulary of the transformer that it is, or has as its base."""
        words = words_from_bytes((self.path / WORD_PIECES_FILE).read_bytes())
        return WordPieces.spelt(words, self.base["spelling"] if self.base else self.spelling)

    def read_vocabulary(self) -> Vocabulary:
        """Return the export's words, with their rules."""
        words = words_from_bytes((self.path / "assets" / VOCABULARY_FILE).read_bytes())
        return Vocabulary.spelt(words, self.spelling)

    def run_folder(self) -> Path | None:
        """Return the run folder beside the export, if it holds the very run that made it."""
        folder = self.path.resolve().parent / TRAINING
        training, origin = self.card.training, storage.peek(folder).get("origin")
        is_own = training and origin and migrations.run_origin(origin, folder)["id"] == training.run
        return folder if is_own else None


def write_export_manifest(folder: Path, fields: Mapping[str, Any]) -> None:
    """Describe a SavedModel, with a checksum of each file and of the manifest itself.

    The weights' data is the exception, being large: `variables.index` holds a checksum of each
    tensor, as does the description for NumPy, and each runtime checks them as it reads.
    """
    is_weights = "variables.data-*"
    files = (path for path in folder.rglob("*") if path.is_file() and not path.match(is_weights))
    fields = {**fields, "checksums": storage.checksums(folder, files)}
    storage.write_manifest(
        folder, EXPORT_KIND, EXPORT_FORMAT, {**fields, "checksum": _checksum(fields)}
    )


def _checksum(manifest: Mapping[str, Any]) -> str:
    names = (*_GUARDED, "base") if manifest.get("base") else _GUARDED
    guarded = json.dumps([manifest.get(name) for name in names], sort_keys=True)
    return hashlib.sha256(guarded.encode()).hexdigest()
