"""The options that say how input is read, and how they merge with remembered ones."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self, get_args

from skipthought_tf.errors import SkipThoughtError

logger = logging.getLogger(__name__)

LineLayout = Literal["auto", "prose", "lines"]
Format = Literal[
    "auto",
    "text",
    "csv",
    "jsonl",
    "parquet",
    "xlsx",
    "html",
    "markdown",
    "mdx",
    "rst",
    "notebook",
    "email",
    "mbox",
    "pdf",
    "docx",
]
DocumentPer = Literal["file", "paragraph", "line"]

_CHOICES = {"layout": LineLayout, "format": Format, "document_per": DocumentPer}
_SAME_RULES = {"nb": "no", "nn": "no"}  # Both written forms of Norwegian share one stemmer.
# What an unset option means if nothing is remembered. Stored input signatures hash these keys in
# this order, so an option that is not listed here is stored only when it is set.
_DEFAULTS = {
    "text_column": None,
    "id_column": None,
    "encoding": None,
    "layout": "auto",
    "format": "auto",
    "document_per": "file",
    "mask": False,
}


@dataclass(frozen=True)
class ReadingOptions:
    """How to read input.

    None means that an option is not set. It then takes the value that the model or index
    remembers, and otherwise is detected or has the default named below.

    Attributes:
        text_column: The column or field that holds the text, or several to join as paragraphs.
        id_column: The column whose equal values make rows one document. "" asks for none.
        encoding: The name of a Python codec.
        layout: "prose" joins lines up to a blank one; in "lines", each line is one sentence.
            The default, "auto", decides for each document.
        format: The default, "auto", goes by the file's extension. "csv" covers every delimiter.
        document_per: What makes a document in a plain text file. The default is "file".
        mask: Whether to replace e-mail addresses and long numbers by placeholders. It is off by
            default, and stays on for whatever derives from a masked model or index.
        language: An ISO 639-1 code, for the sentence rules and the stemmer. The default is English.
        header: Whether a table's first row holds the names of its columns.
        exclude: Patterns, as in `.gitignore`, of what to leave out of folders, such as "drafts/".
            One that starts with "!" brings back what would be left out.

    Example:
        >>> options = st.ReadingOptions(text_column=["title", "body"], language="en")
        >>> st.prepare_corpus("tickets.csv", "tickets-corpus", options).language
        'en'
    """

    text_column: str | Sequence[str] | None = None
    id_column: str | None = None
    encoding: str | None = None
    layout: LineLayout | None = None
    format: Format | None = None
    document_per: DocumentPer | None = None
    mask: bool | None = None
    language: str | None = None
    header: bool | None = None
    exclude: Sequence[str] | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *get_args(choices)):
                raise SkipThoughtError(
                    f"{name} must be one of {', '.join(get_args(choices))}; "
                    f"received {getattr(self, name)!r}."
                )
        # One spelling for each meaning, so that equal options compare equal.
        names = self.text_columns
        object.__setattr__(self, "text_column", names[0] if len(names) == 1 else names or None)
        if self.exclude is not None:
            patterns = [self.exclude] if isinstance(self.exclude, str) else self.exclude
            object.__setattr__(self, "exclude", tuple(filter(None, map(str, patterns))))
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise SkipThoughtError(f"{self.encoding!r} is not a known text encoding.") from None
        if self.language is not None:
            object.__setattr__(self, "language", _checked_language(self.language))

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> Self:
        """Return the options in a manifest or card. A default value there counts as not set."""
        names = {field.name for field in fields(cls)}
        return cls(**{k: v for k, v in stored.items() if k in names and v != _DEFAULTS.get(k)})

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The names in `text_column`, as a tuple."""
        named = self.text_column
        return (named,) if isinstance(named, str) else () if named is None else tuple(named)

    def over(self, remembered: "ReadingOptions") -> Self:
        """Return these options, with each unset one taken from `remembered`.

        Masking is the exception: once it is on, it stays on.
        """
        merged = remembered.given() | self.given()
        if remembered.mask and not merged["mask"]:
            logger.warning("Masking stays on, since this derives from a masked model or index.")
            merged["mask"] = True
        return replace(self, **merged)

    def only(self, *names: str) -> Self:
        """Return a copy in which every option but the named ones is unset."""
        return type(self)(**{name: getattr(self, name) for name in names})

    def without(self, *names: str) -> Self:
        """Return a copy in which the named options are unset."""
        return replace(self, **dict.fromkeys(names))

    def conflicts_with(self, used: "ReadingOptions") -> list[str]:
        """Return the names of the set options that ask for another reading than `used` gave."""
        effective = used.stored()
        return [name for name, value in self.given().items() if value != effective.get(name)]

    def given(self) -> dict[str, Any]:
        """Return the options that are set."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def stored(self) -> dict[str, Any]:
        """Return the options for a corpus's manifest and signature, with defaults filled in."""
        return _DEFAULTS | self.given()


def _checked_language(code: str) -> str:
    import pycountry

    if pycountry.languages.get(alpha_2=code) is None:
        raise SkipThoughtError(
            "The language must be a two-letter ISO 639-1 code, such as en, de or ja. "
            f"Received: {code!r}."
        )
    return _SAME_RULES.get(code.lower(), code.lower())


DEFAULT_OPTIONS = ReadingOptions()
