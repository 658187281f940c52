"""How text becomes tokens, as data that is stored with each corpus, run and export.

`analyser.py` runs them in Python, and `layers/tokenizer.py` in a graph.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from skipthought_tf.text.limits import MAX_SENTENCE_BYTES, MAX_TOKENS
from skipthought_tf.text.markup import BOILERPLATE, ENTITY, FAINT, MARKUP

Rewrites = tuple[tuple[str, str], ...]  # (RE2 pattern, rewrite) pairs, applied in order.
Step = dict[str, Any]

# Ends a sentence for a decoder. In a document's tokens it starts and ends possible boilerplate.
END_MARK = "<eos>"


@dataclass(frozen=True)
class Rules:
    """A tokenizer's rules.

    Only `text_steps` may look across a space, so each distinct chunk of a batch is read once.

    Attributes:
        cleaning: Applied before lower-casing, which stops at a NUL.
        splitting: Puts a space after each token.
        lowercase: Whether to lower-case.
        fold_forms: Whether ligatures, full-width letters and the like become plain letters.
        markup: Applied first, to the whole text.
        max_tokens: The tokens of a text that are read.
        max_bytes: Its bytes that are read.
        entities: Whether HTML's entities are decoded, after `markup`.
        boilerplate: Applied next, to mark what should count for less.
        fold_accents: Whether letters lose their accents, last of all.
        compose_hangul: Whether Korean that is spelt letter by letter is joined into syllables.
    """

    cleaning: Rewrites
    splitting: Rewrites
    lowercase: bool = True
    fold_forms: bool = False
    markup: Rewrites = ()
    max_tokens: int = MAX_TOKENS
    max_bytes: int = MAX_SENTENCE_BYTES
    entities: bool = False
    boilerplate: Rewrites = ()
    fold_accents: bool = False
    compose_hangul: bool = False

    def to_json(self) -> dict[str, Any]:
        """Return the rules as JSON values. Unused steps are omitted, so old fingerprints hold."""
        optional = ("entities", "boilerplate", "fold_accents", "compose_hangul")
        fields = dataclasses.asdict(self)
        return {name: value for name, value in fields.items() if value or name not in optional}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Undo `to_json`."""
        rewrites: dict[str, Any] = {
            name: tuple((old, new) for old, new in stored.get(name, ()))
            for name in ("cleaning", "splitting", "markup", "boilerplate")
        }
        return cls(**{**stored, **rewrites})

    @property
    def reads_documents(self) -> bool:
        """Whether a text may be a whole document, and not only a sentence."""
        return self.max_tokens > MAX_TOKENS

    def with_words_of(self, other: Self) -> Self:
        """Return these rules with the spelling and splitting of words taken from `other`."""
        names = ("markup", "entities", "boilerplate", "max_tokens", "max_bytes")
        return dataclasses.replace(other, **{name: getattr(self, name) for name in names})

    def text_steps(self) -> list[Step]:
        """Return the steps that need the whole text."""
        entities = [{"step": "decode_entities", "pattern": ENTITY}] * self.entities
        return [*_replacements(self.markup), *entities, *_replacements(self.boilerplate)]

    def word_steps(self) -> list[Step]:
        """Return the steps that follow `text_steps`, which leave spaces between the tokens."""
        forms = {"step": "fold_forms", "like": "NFKC, on each letter, digit, wide or narrow form"}
        return [
            *_replacements(self.cleaning),
            *[{"step": "compose_hangul", "like": "NFC, on Hangul jamo"}] * self.compose_hangul,
            *[forms] * self.fold_forms,
            *[{"step": "lowercase"}] * self.lowercase,
            {"step": "compose_accents", "like": "NFC"},
            *_replacements(self.splitting),
            *[{"step": "fold_accents"}] * self.fold_accents,
        ]

    def describe(self) -> dict[str, Any]:
        """Return every step, for a client that repeats them in another language."""
        return {
            "lowercase": self.lowercase,
            "regex_syntax": r"RE2: \b and \S are ASCII; in a rewrite, \0 is the whole match",
            "steps": [
                {"step": "keep_first_bytes", "count": self.max_bytes},
                {"step": "decode_utf8", "invalid": "\ufffd"},
                *self.text_steps(),
                *self.word_steps(),
                {"step": "split_on_spaces"},
                {"step": "keep_first_tokens", "count": self.max_tokens},
            ],
        }


def _replacements(rewrites: Rewrites) -> list[Step]:
    return [{"step": "replace_all", "pattern": old, "rewrite": new} for old, new in rewrites]


_ALPHANUMERIC = r"[\pL\pN\pM]"
_CLITIC = r"(?i:n't|'(?:s|m|d|re|ve|ll))\b"
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_NUMBER = rf"\pL?\pN+(?:[.,:]\pN+)+{_ALPHANUMERIC}*"  # 3.14, 1,000, 10:30, v1.2.3
_WORD = rf"{_ALPHANUMERIC}+(?:(?:_+{_ALPHANUMERIC}|'\pL|-\pN){_ALPHANUMERIC}*)*"  # o'er, ERR_X-4

# Never edit these: folders of format 1 store no rules, and mean them.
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

_DOTTED_I = (r"i\x{307}", "i")  # What lower-casing makes of İ.
_EMOJI = (
    r"\x{203C}\x{2049}\x{2194}-\x{2199}\x{21A9}\x{21AA}\x{231A}-\x{23FF}\x{25B6}\x{25C0}"
    r"\x{25FB}-\x{2775}\x{2794}-\x{27BF}\x{2934}\x{2935}\x{2B05}-\x{2B55}\x{3030}\x{303D}\x{3297}"
    r"\x{3299}\x{1F000}-\x{1F3FA}\x{1F400}-\x{1FAFF}"
)
_FLAG_HALF = r"\x{1F1E6}-\x{1F1FF}"
# Accents that fit no letter, and the vowel signs that Hebrew and Arabic mostly leave out.
_LOOSE_MARKS = r"[\x{300}-\x{36F}\x{591}-\x{5BD}\x{5C1}\x{5C2}\x{640}\x{64B}-\x{652}]+"
_PART = r"([a-z0-9\x{C0}-\x{52F}]+)"  # Latin, Greek and Cyrillic.

SENTENCES = dataclasses.replace(
    RELEASED, fold_forms=True, compose_hangul=True, splitting=(_DOTTED_I, *RELEASED.splitting)
)
DOCUMENTS = Rules(
    markup=MARKUP,
    entities=True,
    boilerplate=BOILERPLATE,
    cleaning=(
        (r"\x1b\[[0-9;]*m|[\x00\x{200B}]", " "),
        (r"[\p{Cf}\x{FE00}-\x{FE0F}]", ""),
        # camelCase, HTTPServer and S3Bucket become snake_case. iPhone, mRNA and URLs stay.
        (r"(\B[a-z][0-9]*)([A-Z])", r"\1_\2"),
        (r"([A-Z](?:[A-Z]|[0-9]+))([A-Z][a-z]{2})", r"\1_\2"),
    ),
    compose_hangul=True,
    fold_forms=True,
    splitting=(
        (_LOOSE_MARKS, ""),
        # Punctuation goes. Most of it goes first, since a pattern with no groups is far faster.
        (rf"\.*[^\pL\pN\pM _\-.+#{_EMOJI}{FAINT}]+|\.+ ", " "),
        # A version gives its first two numbers too, so that 2.53 finds 2.53.2.
        (
            r"(([0-9]+\.[0-9]+)(?:\.[0-9]+)+)|"
            rf"([0-9]+\.[0-9]+|\b[a-z](?:\+\+|#)|[{_FLAG_HALF}]{{1,2}}|[{_EMOJI}])|[.+#]+",
            r" \2 \1\3 ",
        ),
        (r"([a-z])-([0-9])", r"\1_\2"),
        # An identifier gives its parts, then all of them joined. RE2 can name nine.
        (
            rf"{_PART}_+{_PART}" + rf"(?:_+{_PART})?" * 7,
            r" \1 \2 \3 \4 \5 \6 \7 \8 \9 \1\2\3\4\5\6\7\8\9",
        ),
        (r"[_\-]+", " "),
        (rf"(?:{_UNSPACED_SCRIPT}|\p{{Hangul}})\pM*", r" \0 "),
        (FAINT, f" {END_MARK} "),
    ),
    fold_accents=True,
    max_tokens=32_768,
    max_bytes=524_288,
)

# By the value of the setting `tokenizer`.
TOKENIZERS = {"sentences": SENTENCES, "documents": DOCUMENTS}
DEFAULT_RULES = SENTENCES
