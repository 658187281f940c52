"""How text becomes tokens, as data that is stored with each corpus, run and export.

Never edit `RELEASED`: folders of format 1 store no rules, and mean these.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from skipthought_tf.text.limits import MAX_SENTENCE_BYTES, MAX_TOKENS
from skipthought_tf.text.markup import MARKUP

Rewrites = tuple[tuple[str, str], ...]  # (RE2 pattern, rewrite) pairs, applied in order.


@dataclass(frozen=True)
class Rules:
    """Only `markup` may look across a space, so `prepare` tokenizes each distinct chunk once.

    Attributes:
        cleaning: Applied before lower-casing, which stops at a NUL.
        splitting: Puts a space after each token.
        lowercase: Whether to lower-case.
        fold_forms: Whether ligatures, full-width letters and the like become plain letters.
        markup: Applied first, to the whole text.
        max_tokens: The tokens of a text that are read.
        max_bytes: Its bytes that are read.
    """

    cleaning: Rewrites
    splitting: Rewrites
    lowercase: bool = True
    fold_forms: bool = False
    markup: Rewrites = ()
    max_tokens: int = MAX_TOKENS
    max_bytes: int = MAX_SENTENCE_BYTES

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Undo `dataclasses.asdict`."""
        rewrites: dict[str, Any] = {
            name: tuple((old, new) for old, new in stored[name])
            for name in ("cleaning", "splitting", "markup")
        }
        return cls(**{**stored, **rewrites})

    @property
    def reads_documents(self) -> bool:
        """Whether a text may be a whole document, and not only a sentence."""
        return self.max_tokens > MAX_TOKENS

    def with_words_of(self, other: Self) -> Self:
        """These rules, but spelling and splitting words as `other` does."""
        return dataclasses.replace(
            other, markup=self.markup, max_tokens=self.max_tokens, max_bytes=self.max_bytes
        )

    def describe(self) -> dict[str, Any]:
        """The rules as JSON-able steps, for a client that repeats them in another language."""

        def replacements(rules: Rewrites) -> list[dict[str, Any]]:
            return [{"step": "replace_all", "pattern": old, "rewrite": new} for old, new in rules]

        forms = {"step": "fold_forms", "like": "NFKC, on each letter, digit, wide or narrow form"}
        return {
            "lowercase": self.lowercase,
            "regex_syntax": r"RE2: \b and \S are ASCII; in a rewrite, \0 is the whole match",
            "steps": [
                {"step": "keep_first_bytes", "count": self.max_bytes},
                {"step": "decode_utf8", "invalid": "\ufffd"},
                *replacements(self.markup + self.cleaning),
                *([forms] if self.fold_forms else []),
                *([{"step": "lowercase"}] if self.lowercase else []),
                {"step": "compose_accents", "like": "NFC"},
                *replacements(self.splitting),
                {"step": "split_on_spaces"},
                {"step": "keep_first_tokens", "count": self.max_tokens},
            ],
        }


_ALPHANUMERIC = r"[\pL\pN\pM]"
_CLITIC = r"(?i:n't|'(?:s|m|d|re|ve|ll))\b"
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_NUMBER = rf"\pL?\pN+(?:[.,:]\pN+)+{_ALPHANUMERIC}*"  # 3.14, 1,000, 10:30, v1.2.3
_WORD = rf"{_ALPHANUMERIC}+(?:(?:_+{_ALPHANUMERIC}|'\pL|-\pN){_ALPHANUMERIC}*)*"  # o'er, ERR_X-4

RELEASED = Rules(
    cleaning=(
        # Terminal colour codes, odd spaces, control characters and what was not valid UTF-8.
        (r"\x1b\[[0-9;]*m|[^ \PZ]|[\p{Cc}\p{Co}\x{200B}\x{FFFD}]", " "),
        (r"[\p{Cf}\x{FE00}-\x{FE0F}]", ""),  # Soft hyphens, joiners, byte order marks.
    ),
    splitting=(
        (r"[“”„‟«»]|``|''", '"'),
        (r"[‘’‚‛ʼ´`]", "'"),
        (r"[–—―]|-{2,}", " -- "),
        (r"…|\.{3,}", " ... "),
        (r"\b_+|_+\b", " "),  # Plain text marks _emphasis_ so.
        # The Penn Treebank's splits, which pre-tokenised corpora such as BookCorpus already have.
        (r"(?i)\b(?:(can)(not)|(gon|wan)(na)|(got)(ta))\b", r"\1\3\5 \2\4\6"),
        (rf"{_CLITIC}|{_UNSPACED_SCRIPT}\pM*", r" \0 "),
        (rf"{_CLITIC}|{_NUMBER}|{_WORD}|--|\.\.\.|\S", r"\0 "),
    ),
)

# By the value of the setting `tokenizer`.
TOKENIZERS = {
    "sentences": dataclasses.replace(RELEASED, fold_forms=True),
    "documents": Rules(
        cleaning=RELEASED.cleaning,
        splitting=(
            (r"[^\pL\pN\pM ]+", " "),
            (rf"(?:{_UNSPACED_SCRIPT}|\p{{Hangul}})\pM*", r" \0 "),
        ),
        fold_forms=True,
        markup=MARKUP,
        max_tokens=32_768,
        max_bytes=524_288,
    ),
}
DEFAULT_RULES = TOKENIZERS["sentences"]
