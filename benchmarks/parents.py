"""The two parents of a model with a base, for the benchmarks that compare them."""

import copy
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np

import skipthought_tf as st
from skipthought_tf.runtime.base import reusing
from skipthought_tf.search.base_vectors import Journal
from skipthought_tf.text.wordpiece import Role


@dataclasses.dataclass
class Vectors:
    """An encoder that is made of a function from texts and their role to vectors."""

    function: Callable[[Sequence[str], Role], np.ndarray]

    def encode(self, texts: Sequence[str], **options: object) -> np.ndarray:
        return self.function(texts, None)

    def encode_query(self, texts: Sequence[str], **options: object) -> np.ndarray:
        return self.function(texts, "query")

    def encode_document(self, texts: Sequence[str], **options: object) -> np.ndarray:
        return self.function(texts, "document")


def own_part(model: st.SentenceEncoder, texts: Sequence[str], role: Role) -> np.ndarray:
    """Return the vectors that the same training would have given without a base."""
    base = model.onnx_base
    assert base and base.columns
    vectors = getattr(model, f"encode_{role}" if role else "encode")(texts)
    return vectors[:, : base.columns.start] / (1 - base.share) ** 0.5


def without_base(model: st.SentenceEncoder) -> tuple[st.SentenceEncoder, Vectors]:
    """Return the export and the encoder with which `indexed` leaves a model's base out."""
    plain = copy.copy(model)
    plain.card = dataclasses.replace(model.card, base={})
    return plain, Vectors(lambda texts, role: own_part(model, texts, role))


@contextmanager
def cached(model: st.SentenceEncoder, file: Path | None) -> Iterator[None]:
    """Within the block the base encodes each text once. A file keeps the vectors for later runs."""
    base = model.onnx_base
    with reusing({}, *([Journal(file, base.dimension)] if file and base else [])):
        yield
