"""Recognises an input that has been prepared before."""

import hashlib
import itertools
import json
import re
from collections import Counter, defaultdict
from pathlib import Path

from skipthought_tf.data.corpus import Corpus
from skipthought_tf.text.readers.documents import read_documents
from skipthought_tf.text.readers.inputs import TFDS_PREFIX, Inputs, is_path
from skipthought_tf.text.readers.options import DEFAULT_OPTIONS, ReadingOptions
from skipthought_tf.text.readers.records import frame_records
from skipthought_tf.text.readers.sources import find_sources


def input_signature(inputs: Inputs, options: ReadingOptions = DEFAULT_OPTIONS) -> str | None:
    """A hash of the options, and of files' names, sizes and times or the content of data in memory.

    None means that the inputs cannot be recognised again, as with standard input or a pipe.
    """
    digest = hashlib.sha256(json.dumps(options.stored()).encode())
    for source in find_sources(inputs, Counter()):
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
    """Whether `corpus` can stand for these inputs, so that they need no preparing."""
    if (signature := input_signature(inputs, options)) is None:
        return False
    if signature == corpus.manifest["input_signature"]:
        return True
    # Format 1 cut sentences elsewhere, so its text, once moved or copied, gives another corpus.
    if corpus.manifest["format_version"] > 1 or corpus.manifest["options"] != options.stored():
        return False
    read = {_digest(document.text) for document in read_documents(inputs, options, Counter())}
    return read - {_digest("")} == _document_digests(corpus) - {_digest("")}


def _document_digests(corpus: Corpus) -> set[bytes]:
    digests, halves = set(), defaultdict[str, str](str)
    for split in (corpus.split("train"), corpus.split("validation")):
        for number, bounds in enumerate(itertools.pairwise(split.document_offsets)):
            text = " ".join(map(split.text, range(*bounds)))
            if corpus.manifest["validation_is_tail"]:
                halves[split.document_id(number)] += text
            else:
                digests.add(_digest(text))
    return digests | set(map(_digest, halves.values()))


def _digest(text: str) -> bytes:
    """Of letters and digits, since a corpus keeps one of the copies that differ in the rest."""
    return hashlib.sha256(re.sub(r"[\W_]+", "", text).casefold().encode()).digest()
