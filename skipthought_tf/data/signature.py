"""Recognises an input that has been prepared before."""

import hashlib
import json
from collections import Counter
from pathlib import Path

from skipthought_tf.data.corpus import Corpus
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
    signature = input_signature(inputs, options)
    return signature is not None and signature == corpus.manifest["input_signature"]
