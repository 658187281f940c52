"""Every use of another library's private API.

Such a hook may move in any release, so each has a test in `tests/test_compat.py`, and `setup.cfg`
caps the versions of these libraries. Add one only where there is no public way, and say why.

Each function imports its own library, so that this module can be imported without any of them.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import lance
    import pyarrow as pa


# Lance


def take_rows(
    dataset: "lance.LanceDataset", row_ids: Sequence[int], columns: Sequence[str]
) -> "pa.Table":
    """Return these columns of the rows with these ids, in the order of the ids.

    The public way, a filter on `_rowid`, takes half as long again.
    """
    return dataset._take_rows(list(row_ids), list(columns))


def row_allowlist(row_ids: Iterable[int]) -> bytes:
    """Return row ids in the form that a scanner's `row_addr_allowlist` takes.

    That argument is public, but the only function that makes its value is not exported.
    """
    from lance._dataset.scanner import serialize_row_addrs

    return serialize_row_addrs(row_ids)


# TensorFlow


def is_op_determinism_enabled() -> bool:
    """Return whether TensorFlow's ops are deterministic. The public API can only turn that on."""
    from tensorflow.python.framework import config

    return config.is_op_determinism_enabled()


def disable_op_determinism() -> None:
    """Undo `tf.config.experimental.enable_op_determinism`."""
    from tensorflow.python.framework import config

    config.disable_op_determinism()


# Keras
