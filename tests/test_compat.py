"""Each private hook of another library does what we rely on. A test here fails if one moves."""

import subprocess
import sys

import lance
import pyarrow as pa
import pytest
import tensorflow as tf

from skipthought_tf import compat


def test_importing_the_module_loads_no_library():
    libraries = {"keras", "lance", "numpy", "tensorflow"}
    script = f"import sys, skipthought_tf.compat; assert not {libraries} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.fixture
def dataset_and_row_ids(tmp_path):
    """The rows lie in three files, so that a row's id is not its position."""
    rows = pa.table({"word": list("abcdef"), "other": range(6)})
    dataset = lance.write_dataset(rows, tmp_path / "table", max_rows_per_file=2)
    return dataset, dataset.to_table([], with_row_id=True)["_rowid"].to_pylist()


def test_lance_takes_rows_by_id_in_the_order_given(dataset_and_row_ids):
    dataset, ids = dataset_and_row_ids
    taken = compat.take_rows(dataset, [ids[5], ids[0], ids[3], ids[5]], ["word"])
    assert taken.to_pydict() == {"word": list("fadf")}


def test_lance_scans_only_the_rows_of_an_allowlist(dataset_and_row_ids):
    dataset, ids = dataset_and_row_ids
    scanner = dataset.scanner(["word"], row_addr_allowlist=compat.row_allowlist([ids[1], ids[4]]))
    assert scanner.to_table()["word"].to_pylist() == ["b", "e"]


def test_op_determinism_can_be_turned_off_again():
    tf.config.experimental.enable_op_determinism()
    try:
        assert compat.is_op_determinism_enabled()
    finally:
        compat.disable_op_determinism()
    assert not compat.is_op_determinism_enabled()
