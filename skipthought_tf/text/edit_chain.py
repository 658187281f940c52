"""Applies the steps of the rules to one text, in order."""

import functools
from collections.abc import Iterable, Iterator

import re2

from skipthought_tf.text.characters import character_table
from skipthought_tf.text.edits import Edit, Replace, edits_of
from skipthought_tf.text.rules import Step


class EditChain(list[Edit]):
    """The edits of some steps. A call applies them all.

    Few patterns match a given text, and a call of RE2 costs more than reading a short one. So one
    search for all the patterns says which to skip, and is repeated only after a change.
    """

    def __init__(self, steps: Iterable[Step]) -> None:
        super().__init__(edit for step in steps for edit in edits_of(step, character_table))
        self._patterns = [edit.pattern for edit in self if isinstance(edit, Replace)]
        self._numbered = [
            (self._patterns.index(edit.pattern) if isinstance(edit, Replace) else None, edit)
            for edit in self
        ]

    def __call__(self, text: str) -> str:
        for _, edited in self.changes(text):
            text = edited
        return text

    def changes(self, text: str) -> Iterator[tuple[Edit, str]]:
        """Yield each edit that changes a text, with the result so far."""
        matching = None
        for number, edit in self._numbered:
            if number is not None:
                if matching is None:
                    matching = self._search.Match(text) or ()
                if number not in matching:
                    continue
            if (edited := edit(text)) != text:
                yield edit, edited
                text, matching = edited, None

    @functools.cached_property
    def _search(self) -> re2.Set:
        search = re2.Set.SearchSet()
        for pattern in self._patterns:
            search.Add(pattern)
        search.Compile()
        return search
