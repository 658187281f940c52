"""Splits documents into sentences on all cores. The workers never import TensorFlow."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from itertools import chain, islice

import loky
import pyarrow as pa
import pyarrow.compute as pc

from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.readers.documents import Document
from skipthought_tf.text.readers.options import ReadingOptions
from skipthought_tf.text.rules import SENTENCES, Rules
from skipthought_tf.text.sentences import break_if_too_long, split_document
from skipthought_tf.workers import worker_pool

_BATCH_CHARACTERS = 1_000_000
# Up to this many batches are done sooner than workers could start.
_BATCHES_WITHOUT_WORKERS = 4
# One process reads and writes for all the workers, and it cannot keep more than these busy.
_MOST_WORKERS = 8


def segment_documents(
    documents: Iterable[Document], options: ReadingOptions, rules: Rules = SENTENCES
) -> Generator[pa.RecordBatch, None, None]:
    """Stream batches of whole documents, in order, with a row for each sentence.

    The columns are `document` and `paragraph` (numbered within the batch), the document's `id`,
    the sentence's `text`, its space-separated `chunks`, dictionary-encoded, and `broken`, which
    marks the first piece of a sentence that was too long.
    """
    batches = _batched(documents)
    head = list(islice(batches, _BATCHES_WITHOUT_WORKERS + 1))
    workers = min(loky.cpu_count(), _MOST_WORKERS)
    if len(head) <= _BATCHES_WITHOUT_WORKERS or workers == 1:
        yield from (_segment(batch, options, rules) for batch in chain(head, batches))
        return
    with worker_pool(workers) as pool:
        pending: deque[Future[pa.RecordBatch]] = deque()
        for batch in chain(head, batches):
            pending.append(pool.submit(_segment, batch, options, rules))
            if len(pending) > 2 * workers:  # Reading further ahead would only fill memory.
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _batched(documents: Iterable[Document]) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += len(document.text)
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _segment(documents: list[Document], options: ReadingOptions, rules: Rules) -> pa.RecordBatch:
    wholes = [Analyser(rules).visible(document.text) for document in documents]
    texts: list[str] = []
    broken: list[bool] = []
    document_numbers: list[int] = []
    paragraph_numbers: list[int] = []
    for number, whole in enumerate(wholes):
        for sentences in split_document(whole, options.layout, options.language):
            start = len(texts)
            for pieces in map(break_if_too_long, sentences):
                texts += pieces
                broken += [len(pieces) > 1] + [False] * (len(pieces) - 1)
            document_numbers += [number] * (len(texts) - start)
            paragraph_numbers += [start] * (len(texts) - start)
    text = pa.array(texts, pa.string())
    chunks = pc.split_pattern(text, " ")
    numbers = pa.array(document_numbers, pa.int32())
    return pa.record_batch(
        {
            "document": numbers,
            "paragraph": pa.array(paragraph_numbers, pa.int32()),
            "id": pa.DictionaryArray.from_arrays(numbers, [document.id for document in documents]),
            "text": text,
            "broken": pa.array(broken, pa.bool_()),
            "chunks": pa.ListArray.from_arrays(chunks.offsets, chunks.values.dictionary_encode()),
        }
    )
