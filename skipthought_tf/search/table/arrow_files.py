"""Uncompressed Arrow files, which readers map into memory and so share between processes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

# Windows cannot delete a mapped file, so a reader there would keep removed text from being erased.
_open = pa.OSFile if os.name == "nt" else pa.memory_map


def read_table(path: Path) -> pa.Table:
    """Return a file's table. It stays readable after the file is deleted."""
    with _open(str(path)) as file:
        return pa.ipc.open_file(file).read_all()


def write_table(path: Path, table: pa.Table) -> None:
    """Store a table as one record batch, so that each of its columns is contiguous."""
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, table.schema) as writer:
        writer.write_table(table.combine_chunks())


def read_arrays(path: Path) -> dict[str, Any]:
    """Return what `write_arrays` stored: numbers as NumPy arrays, and texts as Arrow's."""
    table = read_table(path)
    found = {name: table[name].chunk(0).values for name in table.column_names}
    return {
        name: values if pa.types.is_large_string(values.type) else values.to_numpy()
        for name, values in found.items()
    }


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray | pa.Array]) -> None:
    """Store flat arrays of any lengths by name, as a table with one row of lists."""
    lists = {
        name: pa.LargeListArray.from_arrays([0, len(each)], each) for name, each in arrays.items()
    }
    write_table(path, pa.table(lists))
