"""The one tokenizer. It is made of core TensorFlow ops, so training and the export share it.

No rule looks across a space: a sentence's tokens are those of its space-separated chunks, in
order. `prepare` relies on this to tokenize each distinct chunk only once.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from skipthought_tf.text.accents import compose_accents
from skipthought_tf.text.limits import MAX_SENTENCE_BYTES, MAX_TOKENS

__all__ = ["MAX_TOKENS", "describe_tokenizer", "tokenize", "tokenize_texts"]

_ALPHANUMERIC = r"[\pL\pN\pM]"
_CLITIC = r"(?i:n't|'(?:s|m|d|re|ve|ll))\b"
_UNSPACED_SCRIPT = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_NUMBER = rf"\pL?\pN+(?:[.,:]\pN+)+{_ALPHANUMERIC}*"  # 3.14, 1,000, 10:30, v1.2.3
_WORD = rf"{_ALPHANUMERIC}+(?:(?:_+{_ALPHANUMERIC}|'\pL|-\pN){_ALPHANUMERIC}*)*"  # o'er, ERR_X-4

# (RE2 pattern, rewrite) pairs. These two come before lower-casing, which stops at a NUL.
_CLEANING_RULES = (
    # Terminal colour codes, odd spaces, control characters and what was not valid UTF-8.
    (r"\x1b\[[0-9;]*m|[^ \PZ]|[\p{Cc}\p{Co}\x{200B}\x{FFFD}]", " "),
    (r"[\p{Cf}\x{FE00}-\x{FE0F}]", ""),  # Soft hyphens, joiners, byte order marks.
)
_SPLITTING_RULES = (
    (r"[“”„‟«»]|``|''", '"'),
    (r"[‘’‚‛ʼ´`]", "'"),
    (r"[–—―]|-{2,}", " -- "),
    (r"…|\.{3,}", " ... "),
    (r"\b_+|_+\b", " "),  # Plain text marks _emphasis_ so.
    # The Penn Treebank's splits, which pre-tokenised corpora such as BookCorpus already have.
    (r"(?i)\b(?:(can)(not)|(gon|wan)(na)|(got)(ta))\b", r"\1\3\5 \2\4\6"),
    (rf"{_CLITIC}|{_UNSPACED_SCRIPT}\pM*", r" \0 "),
    (rf"{_CLITIC}|{_NUMBER}|{_WORD}|--|\.\.\.|\S", r"\0 "),
)
_TEXTS_PER_CALL = 50_000


def tokenize(sentences: tf.Tensor, *, lowercase: bool = True) -> tf.RaggedTensor:
    """Split `[batch]` strings of any bytes into `[batch, (tokens)]`. A blank gives no tokens."""
    text = tf.strings.substr(sentences, 0, MAX_SENTENCE_BYTES)
    text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")
    text = _rewrite(text, _CLEANING_RULES)
    if lowercase:
        text = tf.strings.lower(text, encoding="utf-8")
    text = _rewrite(compose_accents(text), _SPLITTING_RULES)

    # tf.strings.split and a ragged slice would do, but they add dozens of ops to every request.
    positions, tokens, _ = tf.raw_ops.StringSplitV2(input=text, sep="")
    kept = tf.where(positions[:, 1] < MAX_TOKENS)[:, 0]
    rows = tf.range(tf.size(text, out_type=tf.int64) + 1)
    row_splits = tf.searchsorted(tf.gather(positions[:, 0], kept), rows, out_type=tf.int64)
    return tf.RaggedTensor.from_row_splits(tf.gather(tokens, kept), row_splits, validate=False)


def tokenize_texts(texts: Sequence[str], *, lowercase: bool = True) -> list[list[str]]:
    """`tokenize` for Python strings.

    >>> tokenize_texts(["Don’t retry E4012!"])
    [['do', "n't", 'retry', 'e4012', '!']]
    """
    if isinstance(texts, str):
        raise TypeError(f"Expected a sequence of texts, received the single string {texts!r}.")
    result = []
    for start in range(0, len(texts), _TEXTS_PER_CALL):
        batch = [
            text[:MAX_SENTENCE_BYTES].encode(errors="surrogatepass")
            for text in texts[start : start + _TEXTS_PER_CALL]
        ]
        ragged = _traced_tokenize(lowercase)(tf.constant(batch, tf.string))
        tokens = [token.decode() for token in ragged.values.numpy()]
        result += [tokens[a:b] for a, b in itertools.pairwise(ragged.row_splits.numpy().tolist())]
    return result


def describe_tokenizer(lowercase: bool) -> dict[str, Any]:
    """The tokenizer as JSON-able steps, for a client that has to repeat it in another language."""

    def replacements(rules: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
        return [{"step": "replace_all", "pattern": old, "rewrite": new} for old, new in rules]

    return {
        "lowercase": lowercase,
        "regex_syntax": r"RE2: \b and \S are ASCII; in a rewrite, \0 is the whole match",
        "steps": [
            {"step": "keep_first_bytes", "count": MAX_SENTENCE_BYTES},
            {"step": "decode_utf8", "invalid": "\ufffd"},
            *replacements(_CLEANING_RULES),
            *([{"step": "lowercase"}] if lowercase else []),
            {"step": "compose_accents", "like": "NFC"},
            *replacements(_SPLITTING_RULES),
            {"step": "split_on_spaces"},
            {"step": "keep_first_tokens", "count": MAX_TOKENS},
        ],
    }


@functools.cache
def _traced_tokenize(lowercase: bool) -> Callable[[tf.Tensor], tf.RaggedTensor]:
    # Eager ops compile their patterns again on every call, which takes longer than the work.
    return tf.function(
        lambda sentences: tokenize(sentences, lowercase=lowercase),
        input_signature=[tf.TensorSpec([None], tf.string)],
        autograph=False,
    )


def _rewrite(text: tf.Tensor, rules: Sequence[tuple[str, str]]) -> tf.Tensor:
    for pattern, rewrite in rules:
        text = tf.strings.regex_replace(text, pattern, rewrite)
    return text
