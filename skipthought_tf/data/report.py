"""Tells the user what went into a corpus, so that a misread input is seen before training."""

from collections.abc import Mapping

import numpy as np

from skipthought_tf.data.corpus import Corpus, Split
from skipthought_tf.errors import option
from skipthought_tf.text.limits import MAX_DOCUMENT_CHARACTERS, MAX_TOKENS

# The papers' training settings. The corpus itself is cut to neither.
VOCABULARY_SIZE = 20_000
LONG_SENTENCE = 30

_SAMPLE_PAIRS = 3
_SAMPLE_WIDTH = 96
_SKIPPED = {
    "hidden_files": "hidden file{s}",
    "ignored_files": "ignored file{s} or folder{s}",
    "binary_files": "binary file{s}",
    "rows_without_text": "row{s} with no text",
    "empty_documents": "empty document{s}",
    "duplicate_documents": "duplicate document{s}",
    "empty_sentences": "sentence{s} with no tokens",
    "gutenberg_notices": "set{s} of Project Gutenberg notices",
    "cut_sentences": f"sentence end{{s}} past {MAX_TOKENS} tokens",
}


def format_report(corpus: Corpus) -> str:
    """Describe what was read and dropped, how well the defaults fit it, and a few pairs."""
    manifest = corpus.manifest
    reading = manifest["reading"]
    coverage = corpus.counts[:VOCABULARY_SIZE].sum() / corpus.counts.sum()
    files = f"{_count(reading['files'], 'file{s}')}: " if "files" in reading else ""
    rows = {
        "Corpus": str(corpus.path),
        "Read": files + _sizes(manifest),
        "Dropped": ", ".join(describe_skipped(reading)) or "nothing",
        "Training": _sizes(manifest["splits"]["train"]),
        "Validation": _sizes(manifest["splits"]["validation"]),
        "Vocabulary": f"{len(corpus.words):,} distinct words; the most frequent "
        f"{min(VOCABULARY_SIZE, len(corpus.words)):,} cover {coverage:.1%} of the training tokens",
        "Long": f"{manifest['long_sentences'] / manifest['sentences']:.1%} of sentences "
        f"are over {LONG_SENTENCE} tokens",
    }
    if manifest["validation_is_tail"]:
        rows["Validation"] += " (the end of the only document with pairs)"
    if cuts := reading.get("continued_documents"):
        rows["Cut"] = (
            f"{_count(cuts, 'time{s}')}, where a document passed "
            f"{MAX_DOCUMENT_CHARACTERS:,} characters and went on as a new one"
        )
    if unread := _with_prefix(reading, "unread:"):
        rows["Not read"] = (
            f"the text in {', '.join(map(repr, unread))}; to read several columns, name each with "
            f"{option('text_column')}"
        )
    if broken := reading.get("broken_sentences"):
        rows["Broken up"] = (
            f"{_count(broken, 'sentence{s}')} of over {MAX_TOKENS} tokens, "
            "into short ones that keep all the text"
        )
    lines = [f"{label:<11} {value}" for label, value in rows.items()]
    return "\n".join([*lines, "", *_sample_pairs(corpus.split("train"))])


def describe_skipped(tally: Mapping[str, int]) -> list[str]:
    """Return a phrase such as "2 hidden files" for each kind of thing that was dropped."""
    counted = [_count(tally[key], phrase) for key, phrase in _SKIPPED.items() if tally.get(key)]
    files = _with_prefix(tally, "skipped:")
    return counted + [f"{_count(number, 'file{s}')} ({why})" for why, number in files.items()]


def _with_prefix(tally: Mapping[str, int], prefix: str) -> dict[str, int]:
    return {key.removeprefix(prefix): tally[key] for key in tally if key.startswith(prefix)}


def _count(number: int, phrase: str) -> str:
    return f"{number:,} {phrase.format(s='' if number == 1 else 's')}"


def _sizes(counts: Mapping[str, int]) -> str:
    nouns = ("document", "sentence", "pair", "token")
    return ", ".join(_count(counts[f"{noun}s"], noun + "{s}") for noun in nouns)


def _sample_pairs(split: Split) -> list[str]:
    lengths = np.diff(split.document_offsets)
    with_pairs = np.flatnonzero(lengths > 1)
    if len(with_pairs) == 0:
        return ["Sample", *(f"    {_shown(split.text(i))}" for i in range(len(split))[:3])]
    spread = np.unique(np.linspace(0, len(with_pairs) - 1, _SAMPLE_PAIRS).astype(int))
    lines = ["Sample pairs"]
    for document in with_pairs[spread]:
        first = split.document_offsets[document] + lengths[document] // 2 - 1
        lines.append(f"  {_shown(split.document_id(document))}")
        lines += [f"    {_shown(split.text(index))}" for index in (first, first + 1)]
    return lines


def _shown(text: str) -> str:
    # A terminal would obey the control characters in a file.
    text = "".join(c if c.isprintable() else " " for c in text[: _SAMPLE_WIDTH + 1])
    return text if len(text) <= _SAMPLE_WIDTH else f"{text[: _SAMPLE_WIDTH - 3]}..."
