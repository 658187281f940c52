"""Making a query for one state of an index, from a typed text or from a stored document."""

import numpy as np

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.queries import (
    ParsedQuery,
    bare_text,
    parse_literally,
    parse_query,
    parse_report,
)
from skipthought_tf.search.query_syntax import phrase_pattern, possible_ids
from skipthought_tf.search.ranking import Mode
from skipthought_tf.search.settings import SENTENCE_INDEX
from skipthought_tf.search.table.passage_table import PassageTable, all_of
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
    if query.phrases:
        query.with_phrases = _rows_with_phrases(index.table, query)
        if query.has_unquoted_words and not query.with_phrases.any():
            query.phrases, query.with_phrases, query.quotes_ignored = (), None, True
    # Ids are never masked, and one may look like a long number.
    if names := [] if query.is_report else possible_ids(text):
        if not any(layout.id for layout in settings.all_layouts):
            names = [name for name in names if not name.isdigit()]  # A row's position is no name.
        ids = (each for name in names for each in settings.stored_ids(name))
        query.named = list(index.table.find(ids).values())
    return query


def stored_query(index: Snapshot, document_number: int) -> ParsedQuery:
    """Return a stored document as a report, with its own vector and date."""
    table = index.table
    document, rows = table.document(document_number), table.rows_of([document_number])
    text = "\n\n".join(table.values("text", rows))
    analyser = index.analyser if document.html_start(text) is None else index.html_analyser
    query = parse_literally(text, analyser, table.word_counts)
    query.is_report, query.bare_text = True, bare_text(document)
    query.own_rows = frozenset(rows.tolist())
    query.vector = unit_rows(table.vectors.take(rows).sum(axis=0))[0]
    query.date = table.dates[rows[0]] if table.dated_by else query.date
    return query


def _rows_with_phrases(table: PassageTable, query: ParsedQuery) -> np.ndarray:
    """Return whether each row has all of a query's phrases. Only rows with their words are read."""
    holding, rows = table.inverted.holding_any, np.ones(table.count_passages(), bool)
    for terms, parts in query.in_phrases:
        rows &= holding(terms) | (all_of(holding([part]) for part in parts) if parts else False)
    return table.with_patterns(map(phrase_pattern, query.phrases), rows.nonzero()[0])
