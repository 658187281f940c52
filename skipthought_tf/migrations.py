"""What earlier releases stored, in today's terms. The index's are in `search/migrations.py`."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.text.readers.options import ReadingOptions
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
    """Fill in a corpus's manifest. Format 1 has no rules or language."""
    return {"rules": RELEASED.to_json(), "language": "en", **stored}


def export_manifest(stored: Manifest, run: Path) -> Manifest:
    """Fill in an export's manifest. Format 1 has no rules, and 1 and 2 do not run in NumPy.

    `run` is the run folder beside the export, which may or may not be its own.
    """
    if stored["format_version"] == 1:
        stored = {**stored, "spelling": _format_1_spelling(stored["tokenizer"]["lowercase"])}
    if stored["format_version"] < 4:
        stored = {**stored, "card": _card(stored["card"], run)}
    return {"numpy": None, **stored}


def run_origin(stored: Manifest, run: Path) -> Manifest:
    """Fill in a run's origin. Before format 4 a run had no id, so its corpus stands for one."""
    data = _with_reading(stored["data"], run)
    filled = {"id": _run_id(data), "masked": _is_masked(data), "teacher": None}
    return {**filled, **stored, "min_documents": _min_documents(stored), "data": data}


def settings(stored: Manifest) -> Manifest:
    """Fill in the settings of a run or a card. Before format 4, the hashed bag had one width."""
    return {"hashed_width": 600, **stored}


def progress(stored: Manifest) -> Manifest:
    """Drop what a checkpoint before format 4 says of validation, whose best is measured anew."""
    return {name: value for name, value in stored.items() if name != "yardstick"}


def _with_reading(data: Manifest, run: Path) -> Manifest:
    """Add the reading options, which formats 1 and 2 left in the corpus, to a card's `data`."""
    if "reading" in data:
        return data
    # A search run that has erased its corpus has first copied them to its own manifest.
    kept, corpus = storage.peek(run).get("origin", {}).get("data", {}), storage.peek(run / "corpus")
    if kept.get("corpus_fingerprint") == data["corpus_fingerprint"] and "reading" in kept:
        return {**data, "reading": kept["reading"]}
    if corpus.get("fingerprint") == data["corpus_fingerprint"]:
        return {**data, "reading": ReadingOptions.from_stored(corpus["options"]).given()}
    return data


def _is_masked(data: Manifest) -> bool:
    return bool(data.get("reading", {}).get("mask"))


def _card(stored: Manifest, run: Path) -> Manifest:
    card = dict(stored)
    if "members" in card:
        card["members"] = [_card(member, run) for member in card["members"]]
        card["masked"] = any(member.get("masked") for member in card["members"])
    if "training" in card:
        card["data"] = _with_reading(card["data"], run)
        card["training"] = {"run": _run_id(card["data"]), **card["training"]}
        card["settings"] = settings(card["settings"])
        card["settings"]["min_documents"] = _min_documents(card["settings"])
        card["masked"] = _is_masked(card["data"])
    return card


def _run_id(data: Manifest) -> str:
    return data["corpus_fingerprint"][:32]


def _min_documents(stored: Mapping[str, Any]) -> int:
    """Return the setting from a run's origin or a card. Before format 3, any word was taken."""
    return stored.get("min_documents", 1)


def lexicon_spelling(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return a stored lexicon's rules and language. Format 1 has none."""
    return json.loads(stored["spelling"].item()) if "spelling" in stored else _format_1_spelling()


def checkpoint_names(stored: list[str]) -> dict[str, str]:
    """Map each weight's name to its stored one. Format 1 had no backbone, and only Adam."""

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
    """Move up a fine-tuning run that format 1 kept one folder deeper, its manifest last."""
    if (nested := state / "fine-tuning").is_dir():
        for path in sorted(nested.iterdir(), key=lambda path: path.name == storage.MANIFEST):
            path.replace(state / path.name)
        nested.rmdir()


def fingerprinted_spelling(vocabulary: Vocabulary) -> list[dict[str, Any]]:
    """Return the rules that a fingerprint covers. Format 1 hashed none, and keeps its own."""
    is_format_1 = vocabulary.spelling() == _format_1_spelling(vocabulary.rules.lowercase)
    return [] if is_format_1 else [vocabulary.spelling()]


def counts_added_words(vocabulary: Vocabulary) -> bool:
    """Tell a run of format 1, which has no language and weighs expansion's words by count."""
    return vocabulary.language is None


def _format_1_spelling(lowercase: bool = True) -> dict[str, Any]:
    return {"rules": dataclasses.replace(RELEASED, lowercase=lowercase).to_json(), "language": None}
