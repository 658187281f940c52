"""The settings of every reader."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, get_args, get_origin, get_type_hints

from skipthought_tf.errors import SkipThoughtError

_FIELDS_ALWAYS_STORED = 7


@dataclass(frozen=True)
class ReadingOptions:
    """How to read input. Whatever is left at its default is detected.

    Attributes:
        text_column: The column or field that holds the text, or several to join as paragraphs.
        id_column: The one whose equal values make rows one document. "" asks for none.
        encoding: The name of a Python codec.
        layout: "prose" joins lines up to a blank one; in "lines", each line is one sentence.
        format: Overrides the file's extension. "csv" covers every delimiter.
        document_per: What makes a document in a plain text file.
        mask: Whether to replace e-mail addresses and long numbers by placeholders.
        language: An ISO 639-1 code, for the sentence rules. Without one, they are English.
        header: Whether a table's first row holds the names of its columns.

    Example:
        >>> options = st.ReadingOptions(text_column=["title", "body"], language="en")
        >>> st.prepare_corpus("tickets.csv", "tickets-corpus", options).language
        'en'
    """

    text_column: str | Sequence[str] | None = None
    id_column: str | None = None
    encoding: str | None = None
    layout: Literal["auto", "prose", "lines"] = "auto"
    format: Literal["auto", "text", "csv", "jsonl", "parquet", "xlsx", "html", "markdown"] = "auto"
    document_per: Literal["file", "paragraph", "line"] = "file"
    mask: bool = False
    language: str | None = None
    header: bool | None = None

    def __post_init__(self) -> None:
        for name, hint in get_type_hints(type(self)).items():
            if get_origin(hint) is Literal and getattr(self, name) not in get_args(hint):
                raise SkipThoughtError(
                    f"{name} must be one of {', '.join(get_args(hint))}; "
                    f"received {getattr(self, name)!r}."
                )
        # One spelling for each meaning, so that equal options compare equal.
        names = self.text_columns
        object.__setattr__(self, "text_column", names[0] if len(names) == 1 else names or None)
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise SkipThoughtError(f"{self.encoding!r} is not a known text encoding.") from None
        if self.language is not None:
            object.__setattr__(self, "language", _checked_language(self.language))

    @property
    def text_columns(self) -> tuple[str, ...]:
        """`text_column` as any number of names."""
        named = self.text_column
        return (named,) if isinstance(named, str) else () if named is None else tuple(named)

    def given(self) -> dict[str, Any]:
        """The options that are not left to be detected."""
        return {
            f.name: value for f in fields(self) if (value := getattr(self, f.name)) != f.default
        }

    def stored(self) -> dict[str, Any]:
        """The options for a manifest. Newer ones appear only if set, so old signatures hold."""
        return {
            field.name: getattr(self, field.name)
            for number, field in enumerate(fields(self))
            if number < _FIELDS_ALWAYS_STORED or getattr(self, field.name) != field.default
        }


def _checked_language(code: str) -> str:
    import pycountry

    if pycountry.languages.get(alpha_2=code) is None:
        raise SkipThoughtError(
            f"--language takes a two-letter ISO 639-1 code, such as en, de or ja. "
            f"Received: {code!r}."
        )
    return code.lower()


DEFAULT_OPTIONS = ReadingOptions()
