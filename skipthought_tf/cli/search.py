"""`skipthought search`."""

import argparse
import itertools
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options
from skipthought_tf.errors import SkipThoughtError

if TYPE_CHECKING:
    from skipthought_tf.inference.search_index import Hit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("index", type=Path, metavar="INDEX", help="the index's folder")

    build = parser.add_argument_group("building the index")
    build.add_argument(
        "--build", nargs="+", metavar="INPUT", help="files or folders of text, or a prepared corpus"
    )
    build.add_argument("--limit", type=int, metavar="N", help="index only the first N sentences")
    build.add_argument(
        "--approximate", action="store_true", help="add a FAISS index (needs the 'ann' extra)"
    )

    query = parser.add_argument_group("searching it")
    query.add_argument("--query", action="append", default=[], metavar="TEXT", help="may repeat")
    query.add_argument(
        "--queries", metavar="FILE", help="one query per line or table row; - for standard input"
    )
    query.add_argument(
        "--top", type=int, default=10, metavar="K", help="hits for each query (default: 10)"
    )
    query.add_argument("--exact", action="store_true", help="ignore the FAISS index, if any")
    query.add_argument("--json", action="store_true", help="print a line of JSON for each query")
    add_reading_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    searching = arguments.query or arguments.queries
    if not (searching or arguments.build):
        raise SkipThoughtError("Give --build INPUT to index text, or --query TEXT to search.")
    if not arguments.build and (arguments.limit is not None or arguments.approximate):
        raise SkipThoughtError("--limit and --approximate need --build. For fewer hits, use --top.")

    from skipthought_tf.inference.encode_file import chunked
    from skipthought_tf.inference.search_index import SearchIndex
    from skipthought_tf.text.readers.documents import read_rows

    options = reading_options(arguments)
    if arguments.build:
        index = SearchIndex.build(
            arguments.model,
            arguments.build,
            arguments.index,
            limit=arguments.limit,
            approximate=arguments.approximate,
            options=options,
        )
        stream = sys.stderr if searching else sys.stdout
        print(f"Indexed {len(index):,} sentences in {arguments.index}", file=stream)
    else:
        index = SearchIndex(arguments.model, arguments.index)

    typed = ((None, text) for text in arguments.query)
    from_file = read_rows(arguments.queries, options) if arguments.queries else ()
    show = _as_json if arguments.json else _as_text
    for chunk in chunked(itertools.chain(typed, from_file)):
        found = index.search([text for _, text in chunk], arguments.top, exact=arguments.exact)
        for (query_id, text), hits in zip(chunk, found, strict=True):
            print(show(query_id, text, hits))


def _as_json(query_id: str | None, query: str, hits: Sequence["Hit"]) -> str:
    return json.dumps({"id": query_id, "query": query, "hits": [hit._asdict() for hit in hits]})


def _as_text(query_id: str | None, query: str, hits: Sequence["Hit"]) -> str:
    lines = [f"{query_id}: {query}" if query_id else query]
    lines += [f"  {hit.score:6.3f}  {hit.text}  [{hit.document_id}]" for hit in hits]
    # Indexed text may hold line breaks, or a terminal's control codes.
    return "\n".join("".join(c if c.isprintable() else " " for c in line) for line in lines)
