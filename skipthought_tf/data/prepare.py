"""Prepares a corpus from raw text.

Which documents are duplicates or held out, and so the order of the words, is known only when
all are read. So sentences first go to a spool on disk, and from there to their split. Memory
holds a few batches, the distinct words, and a length and a hash for each document.
"""

import hashlib
import itertools
import json
import logging
from array import array
from collections import Counter
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from skipthought_tf.data.corpus import (
    CORPUS_KIND,
    DTYPES,
    FORMAT_VERSION,
    SECRET_WORDS,
    SPLITS,
    Corpus,
)
from skipthought_tf.data.datasets import (
    SENTENCE_PER_LINE,
    is_dataset,
    read_dataset,
    require_sentences,
)
from skipthought_tf.data.holdout import Holdout, choose_holdout
from skipthought_tf.data.numbering import TokenNumbering
from skipthought_tf.data.report import LONG_SENTENCE, describe_skipped
from skipthought_tf.data.segmenting import segment_documents
from skipthought_tf.data.writer import SplitWriter, run_starts
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.progress import progress_bar
from skipthought_tf.storage import staged_folder, write_manifest
from skipthought_tf.text.limits import MAX_TOKENS
from skipthought_tf.text.readers.documents import Document, read_prose
from skipthought_tf.text.readers.inputs import (
    TFDS_PREFIX,
    Inputs,
    describe_inputs,
    is_path,
    resolve_inputs,
)
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import frame_records
from skipthought_tf.text.readers.sources import find_sources
from skipthought_tf.text.rules import DEFAULT_RULES, Rules
from skipthought_tf.text.vocabulary import words_to_bytes

logger = logging.getLogger(__name__)


def prepare_corpus(
    inputs: Inputs,
    out: Path | str,
    options: ReadingOptions = DEFAULT_OPTIONS,
    rules: Rules = DEFAULT_RULES,
) -> Corpus:
    """Read, split, tokenize and store text as the corpus `out`, which appears only when whole.

    The text may also be a `tf.data.Dataset` of sentences, as for `make_dataset`.

    Example:
        >>> corpus = st.prepare_corpus("books", "corpus")
        >>> corpus.words[0]
        'the'
    """
    inputs = resolve_text(inputs)
    signature = input_signature(inputs, options)
    tally: Counter[str] = Counter()
    numbering = TokenNumbering(rules)
    with staged_folder(Path(out), CORPUS_KIND) as folder:
        spool = folder / "spool.arrow"
        if is_dataset(inputs):
            documents, splitting = read_dataset(inputs, options, tally), SENTENCE_PER_LINE
        else:
            documents, splitting = read_prose(inputs, options, tally), options
        with closing(tokenized(documents, splitting, rules, numbering, tally)) as batches:
            lengths, digests = _write_spool(spool, batches)
        if len(lengths) == 0:
            skipped = "".join(f" Skipped {reason}." for reason in describe_skipped(tally))
            name = "the Dataset" if is_dataset(inputs) else describe_inputs(inputs)
            raise SkipThoughtError(f"No text was found in {name}.{skipped}")
        holdout = choose_holdout(lengths, digests)
        tally["duplicate_documents"] = int((~holdout.kept).sum())
        if holdout.is_tail:
            logger.warning("Only one document has pairs, so its end is held out for validation.")
        statistics = _write_splits(folder, spool, holdout, numbering)
        spool.unlink()
        manifest = {
            **statistics,
            "validation_is_tail": holdout.is_tail,
            "reading": dict(sorted((+tally).items())),
            "options": options.stored(),
            "language": options.language or "en",
            "rules": rules.to_json(),
            "input_signature": signature,
            "fingerprint": _fingerprint(folder),
        }
        write_manifest(folder, CORPUS_KIND, FORMAT_VERSION, manifest)
    return Corpus.open(out)


def resolve_text(inputs: Inputs) -> Any:
    """Return the inputs in a form that can be read again: a Dataset, locations or a table."""
    return require_sentences(inputs) if is_dataset(inputs) else resolve_inputs(inputs)


def tokenized(
    documents: Iterable[Document],
    options: ReadingOptions,
    rules: Rules,
    numbering: TokenNumbering,
    tally: Counter[str],
) -> Generator[pa.RecordBatch, None, None]:
    """Yield what `segment_documents` does, with `tokens` for `chunks` and no empty sentence."""
    with (
        closing(segment_documents(documents, options, rules)) as batches,
        progress_bar(desc="Preparing", unit=" sentences", unit_scale=True) as bar,
    ):
        for batch in batches:
            tokens = numbering.number(batch["chunks"])
            lengths = tokens.value_lengths().to_numpy()
            has_tokens = lengths > 0
            tally["broken_sentences"] += batch["broken"].true_count
            tally["cut_sentences"] += int((lengths >= MAX_TOKENS).sum())
            tally["empty_sentences"] += int((~has_tokens).sum())
            bar.update(len(batch))
            if has_tokens.any():
                yield (
                    batch.drop_columns("chunks").append_column("tokens", tokens).filter(has_tokens)
                )


def document_digests(batch: pa.RecordBatch) -> tuple[np.ndarray, list[bytes]]:
    """Return the sentence count and the content hash of each document in a tokenized batch."""
    bounds = np.append(run_starts(batch["document"].to_numpy()), len(batch))
    # Tokens are hashed, so that a copy in other case, quotes or wrapping is found.
    tokens = batch["tokens"].values.to_numpy()
    spans = itertools.pairwise(batch["tokens"].offsets.to_numpy()[bounds])
    return np.diff(bounds), [hashlib.blake2b(tokens[a:b], digest_size=8).digest() for a, b in spans]


def _write_spool(spool: Path, batches: Iterator[pa.RecordBatch]) -> tuple[np.ndarray, np.ndarray]:
    """Store the batches, and return each document's sentence count and content hash."""
    lengths, digests = array("q"), bytearray()
    if (first := next(batches, None)) is not None:
        with spool.open("wb") as file, pa.ipc.new_stream(file, first.schema) as writer:
            for batch in itertools.chain([first], batches):
                writer.write_batch(batch)
                sizes, hashes = document_digests(batch)
                lengths.extend(sizes)
                digests += b"".join(hashes)
    return np.array(lengths), np.frombuffer(digests, "<u8")


def _read_spool(spool: Path, holdout: Holdout) -> Iterator[tuple[str, pa.RecordBatch]]:
    """Yield the kept sentences of each batch, with the name of their split."""
    documents_read = 0
    with spool.open("rb") as file:
        for batch in pa.ipc.open_stream(file):
            starts = run_starts(batch["document"].to_numpy())
            local = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(batch)))
            position, document = np.arange(len(batch)) - starts[local], documents_read + local
            is_training = position < holdout.training_sentences[document]
            yield "train", batch.filter(holdout.kept[document] & is_training)
            yield "validation", batch.filter(holdout.kept[document] & ~is_training)
            documents_read += len(starts)


def _write_splits(
    folder: Path, spool: Path, holdout: Holdout, numbering: TokenNumbering
) -> dict[str, Any]:
    """Write the words and both splits, and return the manifest's counts."""
    words = numbering.words
    counts = {name: np.zeros(len(words), np.int64) for name in SPLITS}
    long_sentences = 0
    for name, batch in _read_spool(spool, holdout):
        np.add.at(counts[name], batch["tokens"].flatten().to_numpy(), 1)
        long_sentences += int((batch["tokens"].value_lengths().to_numpy() > LONG_SENTENCE).sum())

    # A word that came only after the token limit was numbered, but is in neither split.
    used = np.flatnonzero(counts["train"] + counts["validation"]).tolist()
    by_spelling = np.array(sorted(used, key=words.__getitem__))
    order = by_spelling[np.argsort(-counts["train"][by_spelling], kind="stable")]
    (folder / "words.txt").write_bytes(words_to_bytes(words[i] for i in order))
    (folder / "counts.i64").write_bytes(counts["train"][order].astype(DTYPES[".i64"]).tobytes())
    is_secret = np.isin(order, list(numbering.secret_numbers))
    (folder / SECRET_WORDS).write_bytes(np.flatnonzero(is_secret).astype(DTYPES[".i32"]).tobytes())
    word_of_number = np.zeros(len(words), np.int32)
    word_of_number[order] = np.arange(len(order))

    writers = {name: SplitWriter(folder / name) for name in SPLITS}
    for name, batch in _read_spool(spool, holdout):
        writers[name].append(batch, word_of_number)
    splits = {name: writer.finish() for name, writer in writers.items()}
    totals = {key: sum(split[key] for split in splits.values()) for key in splits["train"]}
    return {**totals, "words": len(order), "long_sentences": long_sentences, "splits": splits}


def _fingerprint(folder: Path) -> str:
    # Ids and original spelling are left out: renaming a file does not make another corpus.
    names = ("tokens.i32", "sentence_tokens.i64", "paragraph_tokens.i64", "document_sentences.i64")
    digest = hashlib.sha256()
    for path in (folder / "words.txt", *(folder / s / name for s in SPLITS for name in names)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def input_signature(inputs: Inputs, options: ReadingOptions = DEFAULT_OPTIONS) -> str | None:
    """Hash the options, and either the files' names, sizes and times or the data in memory.

    None means that the inputs cannot be recognised again, as with a pipe or a Dataset.
    """
    if is_dataset(inputs):
        return None
    digest = hashlib.sha256(json.dumps(options.stored()).encode())
    for source in find_sources(inputs, exclude=options.exclude):
        if source.problem:
            continue
        path = Path(source.location)
        identity: list[object] = [source.location]
        if source.frame is not None:
            for record in frame_records(source.frame):
                digest.update(json.dumps(record).encode())
        elif is_path(source.location) and path.is_file():
            identity = [str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns]
        elif not source.location.startswith(TFDS_PREFIX):
            return None
        digest.update(json.dumps(identity).encode())
    return digest.hexdigest()


def was_prepared_from(corpus: Corpus, inputs: Inputs, options: ReadingOptions) -> bool:
    """Return whether `corpus` can stand for these inputs, so that they need no preparing."""
    signature = input_signature(inputs, options)
    return signature is not None and signature == corpus.manifest["input_signature"]
