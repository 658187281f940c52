"""Chooses which columns of a table hold its documents' ids, titles and texts."""

import logging
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.text.readers import columns
from skipthought_tf.text.readers.columns import named_column, usual_column
from skipthought_tf.text.readers.inputs import display_name
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import Table
from skipthought_tf.text.readers.sources import Source

logger = logging.getLogger(__name__)

# In order of preference, among the columns in which every row has a value of its own.
_UNIQUE_IDS = (
    *("document_id", "doc_id", "ticket_id", "ticket_number", "ticket", "id"),
    *("issue_key", "issue_id", "bug_id", *columns.ID_COLUMNS),
)
_PLAIN_TEXT = ("body", "description", "content")
_ISSUE_KEY = re.compile(r"[A-Z][A-Z0-9]+-\d+")


class ColumnRoles(NamedTuple):
    """The columns that hold a table's id, its title and the rest of its text, where known."""

    id: str | None
    title: str | None
    texts: Sequence[str]


@dataclass(frozen=True)
class RoleChooser:
    """Gives a table the roles that an index already has, and guesses only what is new.

    Attributes:
        preferred: Remembered text columns and an id column, used for a table that has them.
        known: The roles in the tables that the index has read.
        ordinary: The index's other columns, which are never taken for an id or for text.
        is_whole: Whether a table must hold all of the text, as a full export does.
        in_reading_order: Whether the text is wanted as a sequence of sentences. Named text
            columns are then read exactly as listed, and a shared id such as `ticket_id` joins
            messages even if each has an id of its own.
    """

    preferred: ReadingOptions = DEFAULT_OPTIONS
    known: Sequence[ColumnRoles] = ()
    ordinary: Collection[str] = ()
    is_whole: bool = True
    in_reading_order: bool = False

    def choose(self, source: Source, table: Table, options: ReadingOptions) -> ColumnRoles:
        """Return the roles of a table's columns. Those that `options` name come first."""
        where, words = display_name(source.location), table.mean_words
        known = max(self.known, key=lambda each: _fit(each, words), default=None)
        if known and source.found_in_folder and _is_another_table(known, words, self.is_whole):
            known = None
        key = self._id_column(source, table, options.id_column, known)
        wanted = options.text_columns or self._preferred_texts(words)
        named = [named_column(words, name, where, option("text_column")) for name in wanted]
        if known and (not options.text_columns or self._is_part_of(named, known)):
            return self._known_roles(key, known, words, where)
        if named and self.in_reading_order:
            return ColumnRoles(key, None, named)
        unkeyed = {column: count for column, count in words.items() if column != key} or words
        texts = named or columns.find_text_columns(unkeyed, (), where)
        title = usual_column(words, [*columns.TITLE_COLUMNS, *texts[: len(texts) > 1]])
        return ColumnRoles(key, title, [column for column in texts if column != title])

    def _preferred_texts(self, present: Collection[str]) -> Sequence[str]:
        names = self.preferred.text_columns
        fits = all(usual_column(present, [name, name.rpartition(".")[2]]) for name in names)
        return names if fits else ()

    def _is_part_of(self, named: list[str], known: ColumnRoles) -> bool:
        """Return whether an update names only columns that already hold the index's text."""
        own = [column for column in (known.title, *known.texts) if column]
        return not self.is_whole and all(usual_column(own, [column]) for column in named)

    def _known_roles(
        self, key: str | None, known: ColumnRoles, words: dict[str, float], where: str
    ) -> ColumnRoles:
        title = usual_column(words, [known.title] if known.title else columns.TITLE_COLUMNS)
        texts = [usual_column(words, [column]) or column for column in known.texts]
        new = {c: n for c, n in words.items() if c not in (key, title, *texts, *self.ordinary)}
        prose = {
            column: count
            for column, count in new.items()
            if count >= columns.PROSE_WORDS or usual_column([column], columns.TEXT_COLUMNS)
        }
        if not any(column in words for column in texts):
            # Where the index's text column is unknown, a full row or a plain name shows it.
            is_full = self.is_whole or ({*self.ordinary} <= words.keys() and "comment" not in prose)
            is_plain = is_full or usual_column(prose, _PLAIN_TEXT)
            if "text" in new or (prose and is_plain and not texts and not known.title):
                texts = columns.find_text_columns(prose, (), where)
            elif prose and not self.is_whole:
                logger.warning(
                    f"{where}: {next(iter(prose))!r} is stored as a new column, and is not "
                    f"searched. If it holds the text, name it with {option('text_column')}."
                )
        title = title or known.title
        if self.is_whole and (absent := [c for c in (title, *texts) if c and c not in words]):
            raise SkipThoughtError(
                f"{where} has no column {absent[0]!r}, so a sync would erase that text. To change "
                "only the columns that it has, add it instead. If the text is now in other "
                f"columns, name them with {option('text_column')}."
            )
        return ColumnRoles(key, title, texts)

    def _id_column(
        self, source: Source, table: Table, asked: str | None, known: ColumnRoles | None
    ) -> str | None:
        where, names = display_name(source.location), table.mean_words
        if asked is not None:
            return named_column(names, asked, where, option("id_column")) if asked else None
        free = [column for column in names if column not in self.ordinary]
        if known and known.id:
            found = usual_column(names, [known.id]) or usual_column(free, ["id"])
            if found or row_labels(source.frame)[1]:
                return found
            if source.frame is None or len(names) > 1:
                raise SkipThoughtError(
                    f"{where} has no column {known.id!r}, which holds the index's ids. Name the "
                    f"one that does with {option('id_column')}: {columns.listed(names)}."
                )
        preferred = self.preferred.id_column
        if preferred == "" or (preferred and usual_column(names, [preferred])):
            return usual_column(names, [preferred]) if preferred else None
        return self._guessed_id_column(source, table, free)

    def _guessed_id_column(self, source: Source, table: Table, free: list[str]) -> str | None:
        rows = [values for _, values in table.head]
        unique = [c for c in free if len({row.get(c) for row in rows} - {"", None}) == len(rows)]
        shared, own = usual_column(free, columns.ID_COLUMNS), usual_column(unique, _UNIQUE_IDS)
        if shared and self.in_reading_order:
            return shared
        if own and shared and shared not in unique:
            logger.warning(
                f"{display_name(source.location)}: each row is a document, known by its {own!r}. "
                f"To join the rows that share a {shared!r}, pass {option('id_column', shared)}."
            )
        if source.frame is not None:
            index = source.frame.index.name
            return (
                own or shared or (usual_column(table.mean_words, [str(index)]) if index else None)
            )
        # Jira translates the names of its columns, so its keys are recognised by their form.
        keys = (c for c in unique if all(_ISSUE_KEY.fullmatch(row[c]) for row in rows))
        return own or shared or next(keys, None)


def row_labels(frame: pd.DataFrame | None) -> tuple[Sequence[Any] | None, bool]:
    """Return a frame's row labels, and whether they are ids. Unnamed numbers are only positions."""
    if frame is None:
        return None, False
    if pd.api.types.is_numeric_dtype(frame.index) and not frame.index.name:
        return (frame.index if frame.index.is_unique else range(len(frame))), False
    return frame.index, True


def _fit(roles: ColumnRoles, present: Collection[str]) -> tuple[int, int]:
    """Return minus the number of the roles' columns that are absent, and the number present."""
    found = [bool(usual_column(present, [c])) for c in (roles.id, roles.title, *roles.texts) if c]
    return sum(found) - len(found), sum(found)


def _is_another_table(roles: ColumnRoles, present: Collection[str], is_whole: bool) -> bool:
    """Return whether a table in a folder is of another kind than the one that had these roles."""
    lacks_id = roles.id is not None and not usual_column(present, [roles.id])
    return lacks_id or (is_whole and _fit(roles, present)[0] < 0)
