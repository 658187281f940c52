"""Uncompressed Arrow files, which readers map into memory and so share between processes."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa


def read_table(path: Path) -> pa.Table:
    """Return a file's table. It stays readable after the file is deleted."""
    if os.name == "nt":  # It cannot delete a mapped file, so removed text could not be erased.
        contents = pa.py_buffer(path.read_bytes())
    else:
        with pa.memory_map(str(path)) as file:
            # Arrow has the system load whatever is read from a map, and a query needs little of it.
            first = file.read_buffer(1)
            contents = pa.foreign_buffer(first.address, file.size(), base=first)
    return pa.ipc.open_file(contents).read_all()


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
