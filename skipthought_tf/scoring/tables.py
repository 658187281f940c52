"""Writes a table of scores for a terminal, a notebook, Markdown or LaTeX."""

import html
import math
import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

_TEXT_WIDTH = 100
_METRIC_TITLES = {"pearson": "r", "spearman": "ρ", "mse": "MSE", "accuracy": "", "f1": "F1"}
# An underscore inside a word starts no emphasis, so names such as next_sentence stay readable.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    # After the `\\` that ends a row, a bare bracket or star would be read as its argument.
    | {"[": "{[}", "*": "{*}", "±": r"$\pm$", "ρ": r"$\rho$"}
)


@dataclass(frozen=True)
class Table:
    """Cells and the notes below them. Every format escapes both, so a name stays text.

    Attributes:
        rows: The header, and then the body.
        notes: Paragraphs that a reader needs before quoting the table.
    """

    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def to_text(self) -> str:
        """Return aligned columns for a terminal."""
        widths = [max(map(len, column)) for column in zip(*self.rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in self.rows]
        lines.insert(1, "  ".join("-" * width for width in widths))
        wrapper = textwrap.TextWrapper(_TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
        return "\n".join([*lines, "", *map(wrapper.fill, self.notes)])

    def to_html(self) -> str:
        """Return an HTML fragment for a notebook."""
        header, *body = self.rows
        table = pd.DataFrame(body, columns=header).to_html(index=False, border=0)
        notes = "".join(f"<p>{html.escape(note)}</p>" for note in self.notes)
        # The classes keep Jupyter from typesetting a name that holds dollar signs.
        return f'<div class="tex2jax_ignore mathjax_ignore">{table}{notes}</div>'

    def to_markdown(self) -> str:
        """Return a table in GitHub's Markdown, with the notes as paragraphs."""
        header, *body = ([_markdown(cell) for cell in row] for row in self.rows)
        lines = (f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))
        return "\n\n".join(["\n".join(lines), *map(_markdown, self.notes)])

    def to_latex(self) -> str:
        """Return a `tabular` for the booktabs package, with the notes as comments."""
        header, *body = (" & ".join(map(_latex, row)) + r" \\" for row in self.rows)
        begin = rf"\begin{{tabular}}{{l{'c' * (len(self.rows[0]) - 1)}}}"
        lines = [begin, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join([*lines, *(f"% {_one_line(note)}" for note in self.notes)])


def format_score(value: float | None, metric: str, sign: str = "") -> str:
    """Return a score with the decimals that the papers print for its metric."""
    if value is None or math.isnan(value):
        return "undefined"
    decimals = 3 if metric in ("pearson", "spearman", "mse") else 1
    return f"{value:{sign}.{decimals}f}"


def column_title(task: str, metric: str) -> str:
    """Return a column's heading as the papers write it, such as "SICK r"."""
    return f"{task.upper()} {_METRIC_TITLES.get(metric, metric)}".strip()


def significance_mark(difference: float, metric: str) -> str:
    """Return " (+)" for a difference that is a gain in this metric, and " (-)" for a loss."""
    lower_is_better = metric == "mse" or metric.endswith("_rank")
    return " (+)" if (difference < 0) == lower_is_better else " (-)"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _markdown(text: str) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    return _one_line(text).translate(_LATEX_ESCAPES)
