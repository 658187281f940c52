"""An export's manifest, for people."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from skipthought_tf.runtime.text_limits import TextLimits
from skipthought_tf.text.printable import printable

_NOT_SHOWN = {"published_row", "verdict"}
# What opens HTML, a link, code or emphasis. An underscore inside a word opens nothing.
_MARKUP = re.compile(r"[\\<\[`*]|&(?=#?\w+;)|(?<![^\W_])_")


def model_card(manifest: Mapping[str, Any]) -> str:
    """A short Markdown page on a model's interface, data, settings and scores."""
    tokenizer = manifest["tokenizer"]
    facts = {
        "dimension": str(manifest["dimension"]),
        "vocabulary": f"{manifest['vocabulary_size']:,} words",
        "parameters": manifest["parameters"],
        "input": f"strings, {'lower-cased' if tokenizer['lowercase'] else 'case kept'}, "
        f"read up to {TextLimits.of(manifest).tokens:,} tokens",
        **{key: manifest[key] for key in ("reads", "language") if manifest.get(key)},
        "signatures": ", ".join(manifest["signatures"]),
        "fingerprint": manifest["fingerprint"],
    }
    lines = ["# Sentence encoder", "", *_bullets(facts), *_sections(manifest["card"], "##")]
    return "\n".join(map(printable, lines)) + "\n"


def _sections(card: Mapping[str, Any], heading: str) -> Iterator[str]:
    for key, value in card.items():
        if key == "members":
            for number, member in enumerate(value, start=1):
                yield from ("", f"{heading} Member {number}", *_sections(member, f"{heading}#"))
        elif key not in _NOT_SHOWN:
            yield from ("", f"{heading} {key.replace('_', ' ').capitalize()}", "")
            if key == "settings":
                yield ", ".join(f"{name}={str(each).lower()}" for name, each in value.items())
            elif isinstance(value, Mapping):
                yield from _bullets(value)
            else:
                yield from (f"    {line}".rstrip() for line in str(value).splitlines())


def _bullets(facts: Mapping[str, Any]) -> Iterator[str]:
    for name, value in facts.items():
        if type(value) is int:
            value = f"{value:,}"
        elif type(value) is float:
            value = f"{value:.4g}"
        yield _MARKUP.sub(r"\\\g<0>", f"- {name.replace('_', ' ')}: {value}")
