"""Removes Project Gutenberg's notices, which a model should not learn."""

import re

# Each pattern starts with a literal, which lets `re` skip through a book quickly.
_GUTENBERG_START = re.compile(
    r"\*(?:\*\* ?START OF (?:THE|THIS) PROJECT GUTENBERG(?:[^*]{0,300}\*\*\*|.*)"
    r"|END\*? ?THE SMALL PRINT.*)",
    re.IGNORECASE,
)
# A line with no stars must name the book, and lead to the licence or the end of the file.
_GUTENBERG_END = re.compile(
    r"\n(?:\*\*\* ?END OF (?:THE|THIS) PROJECT GUTENBERG|End of (?:the |this )?Project Gutenberg"
    r"(?:['’]s|,? E-?(?:Book|text))(?:.+\n?){,3}+\s*(?:\*\*\*|\Z|.*(?:eBook|licen[cs]e)))",
    re.IGNORECASE,
)
_HEADER_CHARACTERS = 30_000


def strip_gutenberg(text: str) -> str:
    """Drop the header and the licence of each Project Gutenberg book in `text`."""
    first, *books = _GUTENBERG_START.split(text)
    # What precedes the first marker is a header, unless it is too long to be one.
    if not books or len(first) > _HEADER_CHARACTERS:
        books.insert(0, first)
    return "\n\n".join(_GUTENBERG_END.split(book, maxsplit=1)[0] for book in books)
