"""Finds which column of a table holds the text, and which one groups its rows into documents."""

import logging
import re
from collections.abc import Mapping, Sequence

from skipthought_tf.errors import SkipThoughtError

logger = logging.getLogger(__name__)

TEXT_COLUMNS = (
    *("text", "body", "message", "content", "sentence", "comment", "description", "review"),
    *("article", "document", "paragraph", "utterance"),
)
# In order of preference: beside a ticket's id, a plain "id" numbers the messages.
ID_COLUMNS = (
    *("document_id", "doc_id", "ticket_id", "conversation_id", "thread_id", "case_id"),
    *("ticket_number", "ticket", "id"),
)
TITLE_COLUMNS = ("title", "subject", "headline")
_WORDS_IN_PROSE = 3
_CLEAR_LEAD = 2
_WORD = r"[\u3040-\u9fff]|[^\W\d]\S*"  # In Chinese and Japanese, each character counts.


def column_key(name: str) -> str:
    """What is left of a name when case and separators are ignored: "Ticket ID" is ticket_id."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def find_text_columns(
    sample: Sequence[Mapping[str, str]], named: Sequence[str], where: str
) -> list[str]:
    """The named columns, or else the one that is obviously the text."""
    found = [_named_column(_columns(sample), name, where, "--text-column") for name in named]
    return found or [_obvious_text_column(sample, where)]


def find_title_column(sample: Sequence[Mapping[str, str]], texts: Sequence[str]) -> str | None:
    """A column with a title's usual name, or else the first of several text columns."""
    columns = _columns(sample)
    usual = (columns[key] for key in TITLE_COLUMNS if key in columns)
    return next(usual, texts[0] if len(texts) > 1 else None)


def _obvious_text_column(sample: Sequence[Mapping[str, str]], where: str) -> str:
    columns = _columns(sample)
    if "text" in columns:
        return columns["text"]
    words = {name: _mean_words(sample, name) for name in columns.values()}
    prose = [name for name in words if words[name] >= _WORDS_IN_PROSE]
    known = [columns[key] for key in TEXT_COLUMNS if key in columns]
    # A familiar name wins, unless it holds something like a number while another has prose.
    candidates = [name for name in known if name in prose] or prose or known or list(words)
    candidates.sort(key=words.__getitem__, reverse=True)
    best, *others = candidates
    if others and (best not in prose or words[best] < _CLEAR_LEAD * words[others[0]]):
        raise SkipThoughtError(
            f"{where}: it is not clear which of these holds the text: {', '.join(candidates)}. "
            "Name it with --text-column."
        )
    if len(prose) > 1 or (best not in known and len(columns) > 1):
        logger.info("%s: reading the column %r; --text-column names another.", where, best)
    return best


def find_id_column(
    sample: Sequence[Mapping[str, str]], named: str | None, where: str
) -> str | None:
    """The named column, or else one with a usual name. An empty name asks for none."""
    columns = _columns(sample)
    if named is not None:
        return _named_column(columns, named, where, "--id-column") if named else None
    return next((columns[key] for key in map(column_key, ID_COLUMNS) if key in columns), None)


def _columns(sample: Sequence[Mapping[str, str]]) -> dict[str, str]:
    return {column_key(name): name for record in sample for name in record}


def _named_column(columns: Mapping[str, str], named: str, where: str, option: str) -> str:
    if column_key(named) not in columns:
        raise SkipThoughtError(
            f"{where}: there is no column {named!r}. "
            f"{option} takes one of: {', '.join(columns.values())}."
        )
    return columns[column_key(named)]


def _mean_words(sample: Sequence[Mapping[str, str]], name: str) -> float:
    """Mean words in a filled cell. Only words with a letter count, so that dates score low."""
    cells = [cell[:2000] for record in sample if (cell := record.get(name))]
    return sum(len(re.findall(_WORD, cell)) for cell in cells) / max(len(cells), 1)
