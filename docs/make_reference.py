"""Writes reference.md from the docstrings of the public names: `make reference`."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import griffe

PAGE = Path(__file__).with_name("reference.md")
GROUPS = {
    "Jobs": (
        "train export_model finetune evaluate compare generate log_probability SkipThoughtError"
    ),
    "Using a model": "load SentenceEncoder SentenceVectorizer DocumentIndex SearchIndex",
    "Layers": "Tokenizer GRUCell ConditionalGRUCell AverageMaxPooling Encoder Backbone",
    "Objectives": "SkipThought QuickThought Cloze Objective",
    "Your own `model.fit`": "Config preset ReadingOptions prepare_corpus Corpus make_vocabulary "
    "make_dataset read_word_vectors set_word_vectors ask_teacher build_model build_optimizer "
    "export_encoder load_backbone model_baselines",
}
HEAD = """# Reference

Every public name, as `st.NAME` after `import skipthought_tf as st`. `make reference` writes this
page from the docstrings, and the tests run each example. They assume `np`, `tf` and `keras`, the
`corpus`, `config`, `vocabulary` and `batches` that the [last section](#your-own-modelfit) makes,
and a folder with `books/`, a trained `model/`, `vectors.txt`, `tickets.csv` and `labelled.csv`."""
# What is shown here is promised to stay, so members are listed by name.
MEMBERS = {
    "SentenceEncoder": "encode encode_query encode_document similarity similarity_pairwise "
    "embed_documents embed_query predict predict_proba unknown_word_rate",
    "SentenceVectorizer": "fit transform",
    "DocumentIndex": (
        "build search like filter_counts section duplicates get ids sync add remove reindex "
        "set_columns set_link copy_to"
    ),
    "Encoder": "states",
    "Backbone": "export",
    "SkipThought": "generate",
    "Objective": "loss_sum",
    "Config": "updated offsets",
    "Corpus": "open fingerprint language words",
}
NO_SIGNATURE = {"Backbone", "Config", "Corpus", "SentenceEncoder", "SkipThoughtError"}


def render() -> str:
    """The whole page."""
    package = griffe.load(
        "skipthought_tf", search_paths=[PAGE.parents[1]], docstring_parser="google"
    )
    blocks = [HEAD]
    for title, names in GROUPS.items():
        blocks.append(f"## {title}")
        for name in names.split():
            blocks += _entry(name, package[name].final_target)
    return "\n\n".join(blocks) + "\n"


def _entry(name: str, item: Any, heading: str = "###") -> Iterator[str]:
    yield f"{heading} {name}"
    if name not in NO_SIGNATURE and not item.is_attribute:
        signature = textwrap.fill(_signature(name, item), 100, subsequent_indent=" " * 4)
        yield f"```text\n{signature}\n```"
    yield from _sections(item.docstring)
    for member in MEMBERS.get(name, "").split():
        yield from _entry(f"{name}.{member}", item.all_members[member], "####")


def _signature(name: str, item: Any) -> str:
    """The names and defaults. Types are left to the editor."""
    parameters = [_parameter(each) for each in item.parameters if each.name not in ("self", "cls")]
    return f"{name}{inspect.Signature(parameters)}"


class _Source(str):
    __repr__ = str.__str__


def _parameter(found: Any) -> inspect.Parameter:
    kind = getattr(inspect.Parameter, found.kind.name.upper())
    has_default = found.default is not None and not found.kind.name.startswith("var")
    default = _Source(found.default) if has_default else inspect.Parameter.empty
    return inspect.Parameter(found.name, kind, default=default)


def _sections(docstring: griffe.Docstring) -> Iterator[str]:
    for section in docstring.parse(warnings=False):
        match section.kind.value:
            case "text":
                yield section.value
            case "admonition" if section.title == "Example":
                yield f"```pycon\n{section.value.description}\n```"
            case "parameters" | "attributes":
                heading = "Argument" if section.kind.value == "parameters" else "Attribute"
                rows = [f"| `{each.name}` | {_line(each.description)} |" for each in section.value]
                yield "\n".join([f"| {heading} | |", "|---|---|", *rows])
            case "returns":
                yield f"Returns: {_line(' '.join(each.description for each in section.value))}"
            case "raises":
                yield from (
                    f"Raises `{e.annotation}`: {_line(e.description)}" for e in section.value
                )
            case other:
                raise ValueError(f"{docstring.parent} has a section of the unknown kind {other}.")


def _line(text: str) -> str:
    return re.sub(r"\s+", " ", text).replace("|", r"\|")


if __name__ == "__main__":
    PAGE.write_text(render())
