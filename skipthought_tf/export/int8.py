"""Word tables stored as int8 codes and a scale for each row, a quarter of their size."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
import tensorflow as tf

from skipthought_tf.layers.weights import named_weights
from skipthought_tf.models.backbone import Backbone
from skipthought_tf.models.part import Part

_LARGEST_CODE = 127


class Int8Table:
    """Stands in for a float variable under `tf.gather`, and decodes only the rows asked for."""

    def __init__(self, table: np.ndarray) -> None:
        scales = np.abs(table).max(axis=1, keepdims=True) / np.float32(_LARGEST_CODE)
        # With 16 bits of a scale, each product is exact, so that rounding again changes nothing.
        scales = (scales.view(np.uint32) & ~np.uint32(0xFF)).view(np.float32)
        codes = np.rint(table / np.where(scales > 0, scales, 1)).astype(np.int8)
        self.codes, self.scales = (tf.Variable(each, trainable=False) for each in (codes, scales))

    @property
    def value(self) -> "Int8Table":
        """As a Keras variable gives its TensorFlow one."""
        return self

    def sparse_read(self, indices: tf.Tensor, name: str | None = None) -> tf.Tensor:
        """Return the decoded rows. `tf.gather` calls this."""
        return tf.cast(tf.gather(self.codes, indices), tf.float32) * tf.gather(self.scales, indices)

    def numpy(self) -> np.ndarray:
        """Return the whole table, decoded."""
        return self.codes.numpy() * self.scales.numpy()


def int8_tables(model: Backbone) -> dict[str, Int8Table]:
    """Return the parts' `embeddings` in int8, by their names among the model's weights."""
    return {name: Int8Table(part.embeddings.numpy()) for name, part in _owners(model).items()}


@contextmanager
def reading(model: Backbone, tables: Mapping[str, Int8Table]) -> Iterator[None]:
    """Make what is traced inside the block read `tables` in place of the float ones."""
    owners = _owners(model)
    originals = {name: owners[name].embeddings for name in tables}
    try:
        for name, table in tables.items():
            object.__setattr__(owners[name], "embeddings", table)  # Past Keras's tracking.
        yield
    finally:
        for name, weight in originals.items():
            object.__setattr__(owners[name], "embeddings", weight)


def _owners(model: Backbone) -> dict[str, Part]:
    names = {id(weight): name for name, weight in named_weights(model).items()}
    parts = [part.encoder for part in model.parts if hasattr(part.encoder, "embeddings")]
    return {names[id(part.embeddings)]: part for part in parts}
