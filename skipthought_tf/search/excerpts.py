"""Showing why a passage was found."""

from collections.abc import Iterable

from skipthought_tf.text.analyser import Analyser


def marks(analyser: Analyser, text: str, matched: Iterable[str]) -> list[tuple[int, int]]:
    """Where words stand in a text, in any of their forms. Marks that touch are joined."""
    wanted, found = set(analyser.terms(" ".join(matched))), list[tuple[int, int]]()
    for start, end in sorted(span[1:] for span in analyser.spans(text) if span.term in wanted):
        if found and start <= found[-1][1]:
            found[-1] = found[-1][0], max(end, found[-1][1])
        else:
            found.append((start, end))
    return found
