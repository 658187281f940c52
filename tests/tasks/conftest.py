import pytest

from tests.tasks.toy_data import write_benchmarks


@pytest.fixture
def benchmarks(tmp_path):
    return write_benchmarks(tmp_path / "eval")
