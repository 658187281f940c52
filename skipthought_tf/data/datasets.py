"""Checks and reads a user's `tf.data.Dataset` of text.

Such a Dataset holds one sentence in each element, in reading order, and an empty string ends a
document. TensorFlow is imported only once there is one, since preparing files needs none.
"""

import contextlib
import itertools
import logging
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from skipthought_tf.errors import SkipThoughtError, first_line, option
from skipthought_tf.text.masking import mask_private
from skipthought_tf.text.readers.documents import Document
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.readers.reader import in_parts

if TYPE_CHECKING:
    import tensorflow as tf

logger = logging.getLogger(__name__)

STRINGS_PER_READ = 1024
SENTENCE_PER_LINE = ReadingOptions(layout="lines")  # How the documents here are to be split.
_EXPECTED = (
    "Expected a tf.data.Dataset of scalar strings: one sentence each, in reading order, with an "
    "empty string after each document."
)
_USABLE_OPTIONS = ("encoding", "language", "mask")
_LONG_STRING = 600  # Bytes. It is far more than a sentence has, in any script.


def is_dataset(text: object) -> bool:
    """Return whether this is a Dataset, or a TFDS builder or dict of splits that leads to one."""
    values = text.values() if isinstance(text, Mapping) else [text]
    kinds = [type(value) for value in values]  # A DataFrame's own attributes are its columns.
    return any(hasattr(kind, name) for kind in kinds for name in ("element_spec", "as_dataset"))


def require_sentences(text: Any) -> "tf.data.Dataset":
    """Return a Dataset of scalar strings, or raise an error that shows how to make one."""
    import tensorflow as tf

    if not isinstance(text, tf.data.Dataset):
        raise SkipThoughtError(f"{_EXPECTED} Received a {type(text).__name__}. {_to_dataset(text)}")
    spec = text.element_spec
    if not (isinstance(spec, tf.TensorSpec) and spec.dtype == tf.string and not spec.shape.rank):
        raise SkipThoughtError(f"{_EXPECTED} Received elements {describe(spec)}. {_to_text(spec)}")
    # The elements of `tf.py_function`, for one, have no static shape.
    return text if spec.shape.rank == 0 else text.map(lambda each: tf.ensure_shape(each, []))


def read_dataset(text: Any, options: ReadingOptions, tally: Counter[str]) -> Iterator[Document]:
    """Stream a Dataset's documents, each with a sentence on every line."""
    given = options.given()
    if given.get("layout") in ("auto", "lines"):
        del given["layout"]
    if unusable := [name for name in given if name not in _USABLE_OPTIONS]:
        raise SkipThoughtError(
            f"{option(unusable[0])} does not apply to a Dataset, whose strings are its sentences."
        )
    runs = itertools.groupby(_strings(require_sentences(text), options.encoding or "utf-8"), bool)
    for number, sentences in enumerate((run for has_text, run in runs if has_text), start=1):
        lines = (" ".join(sentence.split()) + "\n" for sentence in sentences)
        name = f"document:{number}"
        for part_name, part in in_parts(name, map(mask_private, lines) if options.mask else lines):
            tally["continued_documents"] += part_name != name
            yield Document(part_name, part)


def describe(value: Any) -> str:
    """Return the structure, types and shapes of some tensors or specs: `(string[8], int64[])`."""
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {describe(each)}" for key, each in value.items()) + "}"
    if isinstance(value, tuple | list):
        return f"({', '.join(map(describe, value))})"
    if not hasattr(value, "dtype"):
        return type(value).__name__
    sizes = ["..."] if getattr(value.shape, "rank", 0) is None else map(str, value.shape)
    ragged = "ragged " if hasattr(value, "ragged_rank") else ""
    return f"{ragged}{getattr(value.dtype, 'name', value.dtype)}[{', '.join(sizes)}]"


def untuned(dataset: "tf.data.Dataset") -> "tf.data.Dataset":
    """Turn autotuning off, since deleting an iterator can wait a minute for the tuner's thread."""
    import tensorflow as tf

    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


def _strings(text: "tf.data.Dataset", encoding: str) -> Iterator[str]:
    """Yield each string, decoded and stripped, and then warn of what looks like a mistake."""
    import tensorflow as tf

    if text.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise SkipThoughtError(
            "This Dataset never ends, so it cannot be read to its end. Pass it without repeat(), "
            "or pass text.take(N)."
        )
    count = undecodable = long = 0
    batches = untuned(text.batch(STRINGS_PER_READ))
    try:
        for raw in itertools.chain.from_iterable(batches.as_numpy_iterator()):
            if not count:
                _refuse_serialized_example(raw)
            raw = raw.strip()
            count += bool(raw)
            long += len(raw) > _LONG_STRING
            try:
                yield raw.decode(encoding)
            except UnicodeDecodeError:
                undecodable += 1
                yield raw.decode(encoding, "replace")
    except tf.errors.OpError as error:
        cause = first_line(error).rpartition("}} ")[2]  # TensorFlow starts it with its node's name.
        raise SkipThoughtError(f"The Dataset could not be read: {cause}.") from error
    if undecodable:
        logger.warning(
            f"Warning: {undecodable:,} of the Dataset's {count:,} strings are not valid "
            f"{encoding}, and lose some letters. For cp1252, say, convert them with "
            "text.map(lambda s: tf.strings.unicode_transcode(s, 'cp1252', 'UTF-8'))."
        )
    if long > count / 2:
        logger.warning(
            "Warning: most of the Dataset's strings are as long as documents, yet each is taken "
            "for a sentence, and for a neighbour of the next. Split them into sentences, with an "
            "empty string after each document."
        )


def _refuse_serialized_example(raw: bytes) -> None:
    """Refuse an unparsed TFRecord, which is a scalar string too."""
    import tensorflow as tf
    from google.protobuf.message import DecodeError

    with contextlib.suppress(DecodeError):
        if names := sorted(tf.train.Example.FromString(raw).features.feature):
            name = "text" if "text" in names else names[0]
            raise SkipThoughtError(
                f"{_EXPECTED} Received serialized tf.train.Examples, with the features {names}. "
                f"Parse them: text.map(lambda record: tf.io.parse_single_example(record, "
                f"{{{name!r}: tf.io.FixedLenFeature([], tf.string)}})[{name!r}])."
            )


def _to_dataset(text: Any) -> str:
    """Say how to get a Dataset from something that is not one."""
    if hasattr(type(text), "as_dataset"):
        return "Call builder.download_and_prepare(), and then builder.as_dataset(split='train')."
    if is_dataset(text) and isinstance(text, Mapping):
        return f"Choose one of its splits, such as text[{str(next(iter(text)))!r}]."
    return (
        "For strings in memory, use tf.data.Dataset.from_tensor_slices(sentences). For files, use "
        "tf.data.TextLineDataset(paths), or pass the corpus that prepare_corpus makes of them."
    )


def _to_text(spec: Any) -> str:
    """Say how to turn a Dataset's elements into sentences."""
    import tensorflow as tf

    if isinstance(spec, Mapping):
        names = [name for name, each in spec.items() if getattr(each, "dtype", None) == tf.string]
        name = "text" if "text" in names or not names else names[0]
        return (
            f"Choose the field with text.map(lambda row: row[{name!r}]). If it holds whole "
            "documents, split them into sentences too."
        )
    if isinstance(spec, tuple):
        return "Choose the sentences with text.map(lambda *row: row[0])."
    if getattr(spec, "dtype", None) != tf.string:
        return "Pass the text itself, since it is tokenized here."
    return (
        "If they are batches, use text.unbatch(). If each holds one document's sentences, use "
        "text.map(lambda sentences: tf.concat([sentences, ['']], 0)).unbatch()."
    )
