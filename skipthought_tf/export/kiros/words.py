"""From the released dictionary to a vocabulary, and each word's place in the released tables."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.analyser import tokenize_texts
from skipthought_tf.text.rules import RELEASED
from skipthought_tf.text.vocabulary import END, PADDING, SPECIAL_WORDS, UNKNOWN, Vocabulary

_WORDS_PER_CHECK = 50_000
_RULES = dataclasses.replace(RELEASED, lowercase=False)


def read_dictionary(path: Path) -> list[str]:
    """Read an entry from each line, whatever it holds, so that entry i is row i of the tables."""
    with path.open("rb") as lines:
        return [line.decode("utf-8-sig", errors="replace").strip() for line in lines]


def choose_words(
    entries: Sequence[str], path: Path, limit: int | None, use_eos: bool
) -> tuple[Vocabulary, list[int]]:
    """Return the first `limit` words that can be tokens, and the table row for each id."""
    rows = {word: row for row, word in enumerate(entries)}  # A later repeat wins.
    for needed in ("UNK", "<eos>") if use_eos else ("UNK",):
        if needed not in rows:
            raise SkipThoughtError(f"{path} has no entry {needed!r}. Is it the released file?")
    # NLTK rewrites a double quotation mark, so the models never saw the token that ours makes.
    if "``" in rows:
        rows['"'] = rows["``"]
    words = ('"' if word == "``" else word for word in rows)
    kept = itertools.islice(_whole_tokens(list(dict.fromkeys(words))), limit)
    vocabulary = Vocabulary(kept, _RULES, language=None)

    rows[SPECIAL_WORDS[PADDING]] = rows[SPECIAL_WORDS[UNKNOWN]] = rows["UNK"]
    rows.setdefault(SPECIAL_WORDS[END], rows["UNK"])
    return vocabulary, [rows[word] for word in vocabulary.words]


def _whole_tokens(words: Sequence[str]) -> Iterator[str]:
    """Tell the entries that a text can reach, which the tokenizer neither splits nor rewrites.

    That also keeps blanks and control characters out of the export's vocabulary file.
    """
    for start in range(0, len(words), _WORDS_PER_CHECK):
        chunk = words[start : start + _WORDS_PER_CHECK]
        for word, tokens in zip(chunk, tokenize_texts(chunk, _RULES), strict=True):
            if tokens == [word]:
                yield word
