"""Finds which columns of a table hold the text, and which one groups its rows into documents."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.text.printable import shortened
from skipthought_tf.text.readers.files import NotTextError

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
PROSE_WORDS = 3
_MOST_LISTED, _LONGEST_LISTED = 10, 30
# In scripts with no spaces, a few characters count as a word. A date or a number is no word.
_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff]{1,4}|[\u3040-\u9fff]{1,2}|[^\W\d]\S*")


@functools.lru_cache(4096)
def column_key(name: str) -> str:
    """Return a name without case and separators, so that "Ticket ID" matches `ticket_id`."""
    return re.sub(r"[\s_-]+", "", name).casefold()


def usual_column(columns: Iterable[str], names: Iterable[str]) -> str | None:
    """Return the column that has the first of these names."""
    by_key = {column_key(column): column for column in columns}
    return next((by_key[key] for key in map(column_key, names) if key in by_key), None)


def listed(names: Iterable[str]) -> str:
    """Return the first few of some columns' names for a message, which must stay one short line."""
    shown = [shortened(" ".join(name.split()), _LONGEST_LISTED) for name in names]
    rest = len(shown) - _MOST_LISTED
    return ", ".join(shown[:_MOST_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")


def holds_documents(words: Mapping[str, float], is_one_record: bool) -> bool:
    """Return whether a JSON file with these columns holds documents, and not settings."""
    has_prose = max(words.values()) >= PROSE_WORDS
    if "$schema" in words:
        return False
    if not is_one_record:
        return has_prose or bool(
            usual_column(words, ID_COLUMNS) and usual_column(words, TEXT_COLUMNS)
        )
    # Many a file of settings has a description or a comment.
    has_text = usual_column(words, set(TEXT_COLUMNS) - {"description", "comment"})
    return bool(has_text or (has_prose and usual_column(words, (*ID_COLUMNS, *TITLE_COLUMNS))))


def named_column(columns: Iterable[str], name: str, where: str, argument: str) -> str:
    """Return the column that an argument names. `outer.name` also finds a list's field `name`."""
    if (column := usual_column(columns, [name, name.rpartition(".")[2]])) is None:
        raise SkipThoughtError(
            f"{where}: there is no column {name!r}. {argument} takes one of: {listed(columns)}."
        )
    return column


def repeated_columns(columns: Iterable[str], named: Iterable[str]) -> dict[str, list[str]]:
    """Return each name that a header repeats, as Jira's does, with its copies such as `name.4`.

    A copy that is `named` by itself stays apart.
    """
    columns, apart = list(columns), set(map(column_key, named))
    repeats: dict[str, list[str]] = {}
    for column in columns:
        first, _, number = column.rpartition(".")
        if number.isdigit() and first in columns and column_key(column) not in apart:
            repeats.setdefault(first, []).append(column)
    return repeats


def mean_words(cells: Iterable[str]) -> float:
    """Return the mean number of words in the cells that are filled."""
    counts = [len(_WORD.findall(cell[:2000])) for cell in cells if cell]
    return sum(counts) / max(len(counts), 1)


def find_text_columns(
    words: Mapping[str, float], named: Sequence[str], where: str, usual: Sequence[str] = ()
) -> list[str]:
    """Return the named columns, or else the one that clearly holds the text, by its mean words."""
    prose = [column for column in words if words[column] >= PROSE_WORDS]
    known = [column for column in words if usual_column([column], (*TEXT_COLUMNS, *usual))]
    try:
        if named or "text" in words:
            argument = option("text_column")
            return [named_column(words, name, where, argument) for name in named or ["text"]]
        # A familiar name wins, unless it holds something like a number while another has prose.
        candidates = [column for column in known if column in prose] or prose or known or words
        best, *others = sorted(candidates, key=words.__getitem__, reverse=True)
        if others and (best not in prose or words[best] < 2 * words[others[0]]):
            raise SkipThoughtError(
                f"{where}: it is not clear which of these holds the text: "
                f"{listed(candidates)}. Name it with {option('text_column')}."
            )
    except SkipThoughtError as error:
        raise error if prose or known else NotTextError(str(error), "no column of text") from None
    return [best]
