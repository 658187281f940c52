"""Making a query for one state of an index, from a typed text or from a stored document."""

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.queries import (
    ParsedQuery,
    bare_text,
    parse_literally,
    parse_query,
    parse_report,
)
from skipthought_tf.search.query_syntax import possible_ids
from skipthought_tf.search.ranking import Mode
from skipthought_tf.search.settings import SENTENCE_INDEX
from skipthought_tf.search.table import ROW, all_of, matching, vectors_of
from skipthought_tf.text.masking import mask_private


def typed_query(index: Snapshot, text: str, mode: Mode, correct: bool, report: bool) -> ParsedQuery:
    """Return a text as a query, without its vector. The arguments are those of `Index.search`."""
    settings = index.settings
    searched = mask_private(text) if settings.is_masked else text
    if (settings.kind, mode) == (SENTENCE_INDEX, "vectors"):
        return ParsedQuery(searched)
    analyser, counts = index.analyser_for(searched), index.table.word_counts
    if report:
        return parse_report(searched, analyser, counts)
    if mode == "vectors":
        return parse_literally(searched, analyser, counts)

    query = parse_query(searched, analyser, counts, correct)
    if query.phrases and query.has_unquoted_words and not _has_phrases(index, query):
        query.phrases, query.quotes_ignored = (), True
    # Ids are never masked, and one may look like a long number.
    names = [] if query.is_report else possible_ids(text)
    if not any(layout.id for layout in settings.all_layouts):
        names = [name for name in names if not name.isdigit()]  # A row's position is no name.
    query.ids = [each for name in names for each in settings.stored_ids(name)]
    return query


def stored_query(index: Snapshot, stored_id: str) -> ParsedQuery:
    """Return a stored document as a report, with its own vector and date."""
    table, ids = index.table, [stored_id]
    rows = [row for batch in table.passages_of(ids, []) for row in batch[ROW].to_pylist()]
    own = table.take(rows, ["text", "vector"], dated=True)
    text, document = "\n\n".join(own["text"].to_pylist()), next(table.documents(ids))
    analyser = index.analyser if document.html_start(text) is None else index.html_analyser
    query = parse_literally(text, analyser, table.word_counts)
    query.is_report, query.own_rows, query.bare_text = True, frozenset(rows), bare_text(document)
    query.vector = unit_rows(vectors_of(own).sum(axis=0))[0]
    query.date = own["date"].to_numpy()[0] if table.dated_by else query.date
    return query


def _has_phrases(index: Snapshot, query: ParsedQuery) -> bool:
    """Return whether any passage has all of a query's phrases."""
    where = all_of(map(matching, query.phrases))
    return bool(index.table.keyword_search(list(query.keywords), (), where, 1))
