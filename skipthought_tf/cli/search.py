"""`skipthought search`."""

import argparse
import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skipthought_tf import storage
from skipthought_tf.cli import search_output
from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options
from skipthought_tf.errors import SkipThoughtError

if TYPE_CHECKING:
    from skipthought_tf.search.index import DocumentIndex
    from skipthought_tf.search.search_index import SearchIndex

_TOP = 10
_ACTIONS = ("build", "add", "remove", "query", "queries", "like", "duplicates")
_QUESTIONS = ("query", "queries", "like")
_ONLY_FOR_DOCUMENTS = ("documents", "add", "remove", "like", "duplicates", "where", "mode")
# Each flag, and those of which it needs one.
_NEEDS = {
    "limit": ("build",),
    "approximate": ("build",),
    "where": (*_QUESTIONS, "duplicates"),
    "mode": _QUESTIONS,
    "threshold": ("duplicates",),
    "csv": ("duplicates",),
}
_CONFLICTS = {
    "duplicates": (*_QUESTIONS, "exact"),
    "build": ("add", "remove"),
    "add": ("remove",),
    "approximate": ("documents",),
    "csv": ("json",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("index", type=Path, metavar="INDEX", help="the index's folder")

    build = parser.add_argument_group("building the index")
    build.add_argument(
        "--build", nargs="+", metavar="INPUT", help="files or folders of text, or a prepared corpus"
    )
    build.add_argument(
        "--documents", action="store_true", help="index whole documents, and not sentences"
    )
    build.add_argument(
        "--limit", type=int, metavar="N", help="index only the first N sentences or documents"
    )
    build.add_argument(
        "--approximate",
        action="store_true",
        help="add a FAISS index to sentences (needs the 'ann' extra)",
    )

    query = parser.add_argument_group("searching it")
    query.add_argument("--query", action="append", metavar="TEXT", help="may repeat")
    query.add_argument(
        "--queries",
        metavar="FILE",
        help="one query per line or table row; - answers standard input line by line",
    )
    query.add_argument(
        "--top",
        type=int,
        metavar="K",
        help=f"hits for each query (default: {_TOP}), or groups of duplicates (default: all)",
    )
    query.add_argument("--exact", action="store_true", help="score every vector")
    query.add_argument(
        "--json", action="store_true", help="print a line of JSON for each query or group"
    )

    documents = parser.add_argument_group("for an index of documents")
    several = functools.partial(documents.add_argument, nargs="+", action="extend")
    several("--add", metavar="INPUT", help="insert documents, or replace those with the same ids")
    several("--remove", metavar="ID", help="delete documents")
    documents.add_argument(
        "--like", action="append", metavar="ID", help="a stored document as the query; may repeat"
    )
    documents.add_argument(
        "--where",
        action="append",
        metavar="COLUMN=VALUE",
        help="a filter; also !=, and >=, <=, > or < for dates and numbers; may repeat",
    )
    documents.add_argument(
        "--mode", choices=("hybrid", "keywords", "vectors"), help="what ranks (default: hybrid)"
    )
    documents.add_argument(
        "--duplicates", action="store_true", help="list groups of likely duplicates, best first"
    )
    documents.add_argument(
        "--threshold", type=float, metavar="T", help="how alike duplicates are (default: 0.7)"
    )
    documents.add_argument("--csv", action="store_true", help="print the duplicates as CSV")
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    values = vars(arguments).items()
    given = {flag for flag, value in values if value is not None and value is not False}
    _check_flags(given)

    from skipthought_tf.search.index_folder import DOCUMENT_INDEX, SENTENCE_INDEX

    stored = None if arguments.build else storage.stored_kind(arguments.index)
    needing = [flag for flag in _ONLY_FOR_DOCUMENTS if flag in given]
    if needing and (stored == SENTENCE_INDEX or (arguments.build and not arguments.documents)):
        raise SkipThoughtError(
            f"--{needing[0]} needs an index of documents, and {arguments.index} is one of "
            "sentences. Build it with --build INPUT --documents."
        )
    # Results go to stdout, and so does a report if it is the only result.
    is_asking = given & {*_QUESTIONS, "duplicates"}
    report = functools.partial(print, file=sys.stderr if is_asking else sys.stdout)
    if needing or stored == DOCUMENT_INDEX:
        _ask_documents(_updated_documents(arguments, report), arguments)
    else:
        _answer_queries(_sentences(arguments, report), arguments, exact=arguments.exact)


def _check_flags(given: set[str]) -> None:
    if not given & set(_ACTIONS):
        raise SkipThoughtError("Give --build INPUT to index text, or --query TEXT to search.")
    for flag, others in _NEEDS.items():
        if flag in given and not given & set(others):
            hint = " For fewer hits, use --top." if flag == "limit" else ""
            raise SkipThoughtError(f"--{flag} needs --{' or --'.join(others)}.{hint}")
    for flag, others in _CONFLICTS.items():
        if flag in given and (clash := sorted(given & set(others))):
            raise SkipThoughtError(f"--{flag} does not go with --{clash[0]}.")


def _sentences(arguments: argparse.Namespace, report: Callable[[str], None]) -> "SearchIndex":
    from skipthought_tf.search.search_index import SearchIndex

    if not arguments.build:
        return SearchIndex(arguments.model, arguments.index)
    index = SearchIndex.build(
        arguments.model,
        _paths(arguments.build),
        arguments.index,
        limit=arguments.limit,
        approximate=arguments.approximate,
        options=reading_options(arguments),
    )
    report(f"Indexed {len(index):,} sentences in {arguments.index}")
    return index


def _updated_documents(
    arguments: argparse.Namespace, report: Callable[[str], None]
) -> "DocumentIndex":
    from skipthought_tf.search.index import DocumentIndex

    model, path, options = arguments.model, arguments.index, reading_options(arguments)
    if arguments.build:
        index = DocumentIndex.build(
            model, _paths(arguments.build), path, limit=arguments.limit, options=options
        )
        report(f"Indexed {len(index):,} documents in {path}")
        return index
    index = DocumentIndex(model, path)
    if arguments.add:
        new, replaced = index.add(_paths(arguments.add), options=options)
        report(f"Added {new:,} and replaced {replaced:,}: {path} holds {len(index):,} documents")
    if arguments.remove:
        report(f"Removed {index.remove(arguments.remove):,}: {path} holds {len(index):,} documents")
    return index


def _ask_documents(index: "DocumentIndex", arguments: argparse.Namespace) -> None:
    where = arguments.where or ()
    if arguments.duplicates:
        threshold = {} if arguments.threshold is None else {"threshold": arguments.threshold}
        groups = index.duplicates(arguments.top, where=where, **threshold)
        form = "csv" if arguments.csv else "json" if arguments.json else "table"
        search_output.print_groups(groups, form)
    ranking = {"where": where, "mode": arguments.mode or "hybrid", "exact": arguments.exact}
    for document_id in arguments.like or ():
        hits = index.like(document_id, _top(arguments), **ranking)
        search_output.print_answer(document_id, index.get(document_id).text, hits, arguments.json)
    _answer_queries(index, arguments, **ranking)


def _answer_queries(
    index: "SearchIndex | DocumentIndex", arguments: argparse.Namespace, **ranking: Any
) -> None:
    from skipthought_tf.cli.queries import query_batches

    for batch in query_batches(arguments.query, arguments.queries, reading_options(arguments)):
        found: list[Any] = index.search([text for _, text in batch], _top(arguments), **ranking)
        for (query_id, text), hits in zip(batch, found, strict=True):
            search_output.print_answer(query_id, text, hits, arguments.json)


def _top(arguments: argparse.Namespace) -> int:
    return _TOP if arguments.top is None else arguments.top


def _paths(inputs: list[str]) -> list[Path | str]:
    """A mistyped name with a space in it must not be taken for a text to index."""
    return [name if name.startswith("tfds:") or name == "-" else Path(name) for name in inputs]
