"""Users' text, made safe to print."""

import re

# Control codes, line and paragraph separators, and the marks that reorder a line.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """One line, with a space for each character that a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def printable_lines(text: str) -> str:
    """`printable`, but line feeds are kept."""
    return "\n".join(map(printable, text.split("\n")))
