"""An export's manifest, for people."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from skipthought_tf.runtime.export import Export
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder
from skipthought_tf.runtime.text_limits import TextLimits
from skipthought_tf.text.printable import printable

_NOT_SHOWN = {"masked", "published_row", "sample", "verdict"}
# What opens HTML, a link, code or emphasis. An underscore inside a word opens nothing.
_MARKUP = re.compile(r"[\\<\[`*]|&(?=#?\w+;)|(?<![^\W_])_")


def model_card(export: Export) -> str:
    """Return a short Markdown page on a model's interface, data, settings and scores."""
    lowercase = export.spelling.get("rules", export.spelling)["lowercase"]
    facts = {
        "dimension": str(export.dimension),
        "vocabulary": f"{export.vocabulary_size:,} words",
        "parameters": export.parameters,
        "input": f"strings, {'lower-cased' if lowercase else 'case kept'}, "
        f"read up to {TextLimits.of(export.spelling).tokens:,} tokens",
        "reads": export.reads,
        **({"language": export.language} if export.language else {}),
        **({"masked": "e-mail addresses and long numbers"} if export.card.masked else {}),
        **({"decoder": "included"} if export.has_decoder else {}),
        "signatures": ", ".join(export.signatures),
        "fingerprint": export.fingerprint,
    }
    lines = ["# Sentence encoder", "", *_bullets(facts), *_sections(export.card.to_json(), "##")]
    return "\n".join(map(printable, lines)) + "\n"


def hub_page(export: Export) -> str:
    """Return the model card as a README for the Hub, with its front matter and an example."""
    front_matter = {
        "library_name": "skipthought-tf",
        "pipeline_tag": "sentence-similarity",
        **({"language": export.language} if export.language else {}),
        "tags": ["skip-thought", "feature-extraction", "tensorflow"],
    }
    title, _, facts = model_card(export).partition("\n")
    example = [
        "import skipthought_tf as st",
        "",
        'encoder = st.load("hf://USER/NAME")  # Or the path of this folder.',
        'vectors = encoder.encode(["It was late.", "Night had come."])',
        *(['print(st.generate(encoder, "It was late.", beam_width=4))'] * export.has_decoder),
    ]
    # JSON is YAML, and its quotes keep Norwegian's code "no" from being read as false.
    fields = [f"{name}: {json.dumps(value)}" for name, value in front_matter.items()]
    return "\n".join(["---", *fields, "---", "", title, "", "```python", *example, "```", facts])


def outcome(model: SentenceEncoder) -> str:
    """Return what `train` ends with: where the model is, and how good it is."""
    lines = [f"Exported {model.path}: {model.dimension} dimensions"]
    if base := model.card.base:
        lines.append(f"The base {base['name']} has {base['share']:.0%} of the cosine")
    for leaf in model.card.leaves:
        training = leaf.training
        if training and training.unigram_perplexity:
            lines.append(
                f"Validation perplexity after {training.steps:,} steps of {training.preset}: "
                f"{training.validation_perplexity:.1f} "
                f"(unigram model: {training.unigram_perplexity:.1f})"
            )
        if leaf.scores:
            lines.append(leaf.scores)
        elif training and leaf.data:
            command = f"  skipthought evaluate {shlex.quote(str(model.path.parent))} --retrieval"
            lines += [
                f"Trained for {training.steps:,} steps on {leaf.data.documents:,} documents. "
                "To measure how well it finds them, beside BM25:",
                f"{command} INPUT --pairs FILE   # known duplicates, as id,duplicate_of",
                f"{command} DIR                  # judged queries, in BEIR's layout",
            ]
    return "\n".join(lines)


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
