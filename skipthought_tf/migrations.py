"""What earlier releases stored, in today's terms. The index's are in `search/migrations.py`."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.text.rules import RELEASED
from skipthought_tf.text.vocabulary import Vocabulary

Manifest = dict[str, Any]

_FORMAT_1_PREFIXES = {
    "encoder.parts.": "backbone.parts.",
    "encoder.": "backbone.parts.0.encoder.",
    "bag.": "backbone.parts.1.encoder.",
    "adam.iterations": "optimizer.iteration.0",
}


def corpus_manifest(stored: Manifest) -> Manifest:
    """Format 1 has no rules or language."""
    return {"rules": RELEASED.to_json(), "language": "en", **stored}


def export_manifest(stored: Manifest) -> Manifest:
    """Format 1 has no rules, and only format 3 says how to run in NumPy."""
    if stored["format_version"] == 1:
        stored = {**stored, "spelling": _format_1_spelling(stored["tokenizer"]["lowercase"])}
    return {"numpy": None, **stored}


def min_documents(stored: Mapping[str, Any]) -> int:
    """Of a run's origin or a card's settings. Before format 3, a vocabulary took any word."""
    return stored.get("min_documents", 1)


def lexicon_spelling(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 has none."""
    return json.loads(stored["spelling"].item()) if "spelling" in stored else _format_1_spelling()


def checkpoint_names(stored: list[str]) -> dict[str, str]:
    """The stored name for each name in use. Format 1 had no backbone, and only Adam."""

    def current(name: str) -> str:
        for old, new in _FORMAT_1_PREFIXES.items():
            if name.startswith(old):
                return new + name.removeprefix(old)
        return name

    names = {current(name): name for name in stored}
    trained = [name.removeprefix("adam.mean.") for name in stored if name.startswith("adam.mean.")]
    for rank, name in enumerate(sorted(trained, key=current)):
        names |= {f"optimizer.{kind}.{rank}": f"adam.{kind}.{name}" for kind in ("mean", "square")}
    return names


def unnest_fine_tuning(state: Path) -> None:
    """Format 1 kept a fine-tuning run one folder deeper. The manifest moves last."""
    if (nested := state / "fine-tuning").is_dir():
        for path in sorted(nested.iterdir(), key=lambda path: path.name == storage.MANIFEST):
            path.replace(state / path.name)
        nested.rmdir()


def fingerprinted_spelling(vocabulary: Vocabulary) -> list[dict[str, Any]]:
    """Format 1 hashed no rules, and its models keep their fingerprints."""
    is_format_1 = vocabulary.spelling() == _format_1_spelling(vocabulary.rules.lowercase)
    return [] if is_format_1 else [vocabulary.spelling()]


def counts_added_words(vocabulary: Vocabulary) -> bool:
    """A run of format 1, which has no language, weighs the words that expansion adds by count."""
    return vocabulary.language is None


def _format_1_spelling(lowercase: bool = True) -> dict[str, Any]:
    return {"rules": dataclasses.replace(RELEASED, lowercase=lowercase).to_json(), "language": None}
