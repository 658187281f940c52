"""`skipthought search`."""

import argparse
import json
import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skipthought_tf import storage
from skipthought_tf.cli import search_output
from skipthought_tf.cli.reading_options import (
    add_reading_arguments,
    given_reading_flags,
    reading_options,
)
from skipthought_tf.errors import SkipThoughtError

if TYPE_CHECKING:
    from skipthought_tf.search.hits import Hits
    from skipthought_tf.search.index import Index

logger = logging.getLogger(__name__)

_TOP = 10
_QUESTIONS = ("query", "queries", "like")
_READERS = ("build", "sync", "add")
_UPDATES = (*_READERS, "remove")
_ACTIONS = (
    *_UPDATES,
    "reindex",
    "column-type",
    "date-column",
    "link",
    "copy-to",
    *_QUESTIONS,
    "sort",
    "duplicates",
)
# Each flag, and those of which it needs one.
_NEEDS = {
    "limit": ("build",),
    "approximate": ("build",),
    "force": ("sync",),
    "source": (*_UPDATES, "link"),
    "where": (*_QUESTIONS, "sort", "duplicates"),
    "offset": (*_QUESTIONS, "sort"),
    "no-correct": ("query", "queries"),
    "report": ("query", "queries"),
    "sections": ("json",),
    "mode": _QUESTIONS,
    "threshold": ("duplicates",),
    "probability": ("duplicates",),
    "csv": ("duplicates",),
}
_HINTS = {
    "limit": " For fewer hits, use --top.",
    "source": " To search one, use --where source=NAME.",
}
_CONFLICTS = {
    "duplicates": (*_QUESTIONS, "exact", "sections"),
    "sort": ("like", "report", "duplicates", "mode"),
    **{flag: _UPDATES[place + 1 :] for place, flag in enumerate(_UPDATES)},
    "reindex": ("build",),
    "approximate": ("documents",),
    "csv": ("json",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL INDEX ACTION [OPTION ...]"
    parser.add_argument("model", type=Path, metavar="MODEL", help="the model's folder")
    parser.add_argument("index", type=Path, metavar="INDEX", help="the index's folder")
    several: dict[str, Any] = {"nargs": "+", "action": "extend"}

    add = parser.add_argument_group("to keep the index equal to a folder or an export").add_argument
    add(
        "--sync",
        **several,
        metavar="INPUT",
        help="add, change, rename and delete documents; the first time, build the index",
    )
    add(
        "--force",
        action="store_true",
        help="go on even if it would empty an input, or delete much of one",
    )

    add = parser.add_argument_group("to hold several sources, and link to them").add_argument
    add("--source", metavar="NAME", help="the one to sync or change; each has its own ids")
    add("--link", metavar="TEMPLATE", help="a hit's URL, such as https://host/browse/{id}")

    add = parser.add_argument_group("to back it up, or restore it").add_argument
    add("--copy-to", type=Path, metavar="FOLDER", help="make a consistent copy, during updates too")

    add = parser.add_argument_group("to change a part of it").add_argument
    add("--add", **several, metavar="INPUT", help="insert or update; what a row omits is kept")
    add("--remove", **several, metavar="ID", help="erase documents")
    add("--reindex", action="store_true", help="encode the stored text with MODEL's newest version")

    add = parser.add_argument_group("to build it anew").add_argument
    add("--build", **several, metavar="INPUT", help="files or folders, or a prepared corpus")
    add("--documents", action="store_true", help="index whole documents, and not sentences")
    add("--limit", type=int, metavar="N", help="index only the first N sentences or documents")
    add("--approximate", action="store_true", help="search sentences faster, and miss a few")

    add = parser.add_argument_group("to search it").add_argument
    add(
        "--query",
        action="append",
        metavar="TEXT",
        help='words, an id, a "phrase" or a report; may repeat',
    )
    add(
        "--queries",
        metavar="FILE",
        help="one query per line or table row; - answers standard input line by line",
    )
    add("--like", action="append", metavar="ID", help="a stored document as the query; may repeat")
    add(
        "--where",
        action="append",
        metavar="COLUMN=VALUE",
        help="a filter; also !=, and >=, <=, > or < for dates and numbers; may repeat",
    )
    add(
        "--top",
        type=int,
        metavar="K",
        help=f"hits for each query (default: {_TOP}), or groups of duplicates (default: all)",
    )
    add("--offset", type=int, metavar="N", help="skip the first N hits")
    add(
        "--sort",
        metavar="COLUMN",
        help="list the matches, or with no query all, by a column; -COLUMN is descending",
    )
    add("--no-correct", action="store_true", help="neither correct nor complete any word")
    add("--report", action="store_true", help="take even one short line as a report")
    add(
        "--mode",
        choices=("hybrid", "keywords", "vectors"),
        help="what ranks (default: hybrid for documents, vectors for sentences)",
    )
    add("--exact", action="store_true", help="score every vector")
    add("--json", action="store_true", help="print a line of JSON for each query, group or update")
    add("--sections", action="store_true", help="add each hit's whole section to the JSON")

    add = parser.add_argument_group("to list duplicates (with --where, --top, --json)").add_argument
    add("--duplicates", action="store_true", help="groups of duplicates, the likeliest first")
    add("--threshold", type=float, metavar="T", help="list all that are so alike, from 0 to 1")
    add("--probability", type=float, metavar="P", help="list all that are so likely, such as 0.05")
    add("--csv", action="store_true", help="print them as CSV")

    add = parser.add_argument_group("to say what a column holds (remembered)").add_argument
    add(
        "--column-type",
        action="append",
        metavar="NAME=TYPE",
        help="text, number, decimal-point, decimal-comma, date, day-first, month-first, boolean "
        "or a time zone",
    )
    add("--date-column", metavar="NAME", help="the one that dates a document (default: created)")
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    values = vars(arguments).items()
    given = {flag.replace("_", "-") for flag, v in values if v is not None and v is not False}
    _check_flags(given)
    if not given & {*_READERS, "queries"} and (unused := given_reading_flags(arguments)):
        logger.warning(
            f"No input is read, so this has no effect: {', '.join(unused)}. "
            "Give it with --sync, --add or --build."
        )
    is_asking = bool(given & {*_QUESTIONS, "sort", "duplicates"})
    report = _Report(arguments.json, is_asking)
    is_first = arguments.sync and storage.stored_kind(arguments.index) is None
    index = (
        _built(arguments, report) if arguments.build or is_first else _updated(arguments, report)
    )
    if arguments.copy_to:
        index.copy_to(arguments.copy_to)
        report(f"Copied {index.path} to {arguments.copy_to}", copied_to=str(arguments.copy_to))
    if is_asking:
        _ask(index, arguments)
    elif arguments.json:
        print(json.dumps({"index": str(index.path), f"{index.UNIT}s": len(index), **report.facts}))


class _Report:
    """Says what an update did. It goes to stdout only if it is the command's only result."""

    def __init__(self, as_json: bool, is_asking: bool) -> None:
        self._as_json, self._is_asking = as_json, is_asking
        self.facts: dict[str, Any] = {}

    def __call__(self, sentence: str, **facts: Any) -> None:
        self.facts |= facts
        if self._is_asking or not self._as_json:
            print(sentence, file=sys.stderr if self._is_asking else sys.stdout)


def _check_flags(given: set[str]) -> None:
    if not given & set(_ACTIONS):
        raise SkipThoughtError(
            "Give --sync INPUT to index documents, --build INPUT to index sentences, or "
            "--query TEXT to search."
        )
    for flag, others in _NEEDS.items():
        if flag in given and not given & set(others):
            hint = _HINTS.get(flag, "")
            raise SkipThoughtError(f"--{flag} needs --{' or --'.join(others)}.{hint}")
    if "mask" in given and given & {"reindex", "copy-to"} and not given & set(_READERS):
        raise SkipThoughtError(
            "--mask applies to what is read. To mask an index, use --sync INPUT --mask."
        )
    for flag, others in _CONFLICTS.items():
        if flag in given and (clash := sorted(given & set(others))):
            raise SkipThoughtError(f"--{flag} does not go with --{clash[0]}.")


def _built(arguments: argparse.Namespace, report: _Report) -> "Index[Any]":
    from skipthought_tf.search.index import DocumentIndex, SearchIndex
    from skipthought_tf.search.stored_index import Synced

    index = (DocumentIndex if arguments.documents or arguments.sync else SearchIndex).build(
        arguments.model,
        _paths(arguments.build or arguments.sync),
        arguments.index,
        limit=arguments.limit,
        approximate=arguments.approximate or None,
        options=reading_options(arguments),
        column_types=_column_types(arguments),
        date_column=arguments.date_column,
        source=arguments.source,
        link=arguments.link,
    )
    counts = Synced(len(index), 0, 0, 0, 0)._asdict() if arguments.sync else {}
    report(f"Indexed {_size(index)} in {index.path}", **counts)
    return index


def _updated(arguments: argparse.Namespace, report: _Report) -> "Index[Any]":
    from skipthought_tf.search.index import open_index
    from skipthought_tf.search.settings import SENTENCE_INDEX

    path, options, types = arguments.index, reading_options(arguments), _column_types(arguments)
    has_sentences = storage.stored_kind(path) == SENTENCE_INDEX
    if has_sentences and arguments.documents:
        raise SkipThoughtError(
            f"{path} is an index of sentences. To replace it, use --build INPUT --documents."
        )
    index = open_index(None if arguments.reindex else arguments.model, path)
    if arguments.reindex:
        index.reindex(arguments.model)
        report(f"Reindexed {_size(index)} in {path}")
    source = arguments.source
    if arguments.sync:
        done = index.sync(
            _paths(arguments.sync),
            options=options,
            force=arguments.force,
            source=source,
            link=arguments.link,
        )
        report(
            f"Added {done.new:,}, changed {done.changed:,}, renamed {done.renamed:,}, deleted "
            f"{done.deleted:,}, kept {done.unchanged:,}: {path} holds {_size(index)}",
            **done._asdict(),
        )
    if arguments.add:
        new, replaced = index.add(_paths(arguments.add), options=options, source=source)
        sentence = f"Added {new:,} and replaced {replaced:,}: {path} holds {_size(index)}"
        report(sentence, new=new, replaced=replaced)
    if arguments.remove:
        removed = index.remove(arguments.remove, source=source)
        report(f"Removed {removed:,}: {path} holds {_size(index)}", removed=removed)
    if arguments.link is not None and not arguments.sync:
        index.set_link(arguments.link, source=source)
    if types or arguments.date_column:
        index.set_columns(types, date_column=arguments.date_column)
    return index


def _ask(index: "Index[Any]", arguments: argparse.Namespace) -> None:
    from skipthought_tf.cli.queries import query_batches

    where, top = arguments.where or (), _TOP if arguments.top is None else arguments.top
    if arguments.duplicates:
        limits = {"threshold": arguments.threshold, "probability": arguments.probability}
        groups = index.duplicates(arguments.top, where=where, **limits)
        form = "csv" if arguments.csv else "json" if arguments.json else "table"
        search_output.print_groups(groups, form)
        return
    if top > _TOP and top > len(index):
        logger.warning(f"--top is {top:,}, and {index.path} holds only {_size(index)}.")
    if arguments.sections and index.UNIT != "document":
        raise SkipThoughtError("--sections needs an index of documents.")

    def show(query_id: str | None, text: str, hits: "Hits[Any]") -> None:
        sections = list(map(index.section, hits)) if arguments.sections else None
        search_output.print_answer(
            query_id, text, hits, as_json=arguments.json, analyser=analyser, sections=sections
        )

    analyser, offset = index.analyser, arguments.offset or 0
    ranking = {"where": where, "offset": offset, "mode": arguments.mode, "exact": arguments.exact}
    for document_id in arguments.like or ():
        show(document_id, index.get(document_id).text, index.like(document_id, top, **ranking))
    ranking |= {"sort": arguments.sort, "correct": not arguments.no_correct}
    typed = arguments.query or ([""] if arguments.sort and not arguments.queries else None)
    for batch in query_batches(typed, arguments.queries, reading_options(arguments)):
        found = index.search([text for _, text in batch], top, report=arguments.report, **ranking)
        for (query_id, text), hits in zip(batch, found, strict=True):
            show(query_id, text, hits)


def _size(index: "Index[Any]") -> str:
    return f"{len(index):,} {index.UNIT}s"


def _column_types(arguments: argparse.Namespace) -> dict[str, str]:
    pairs = [each.rpartition("=") for each in arguments.column_type or ()]
    if not all(name for name, _, _ in pairs):
        raise SkipThoughtError("--column-type takes NAME=TYPE, such as due=day-first.")
    return {name: type_.strip() for name, _, type_ in pairs}


def _paths(inputs: list[str]) -> list[Path | str]:
    """Return inputs as paths, so that a mistyped name with a space is not taken for a text."""
    return [name if name.startswith("tfds:") or name == "-" else Path(name) for name in inputs]
