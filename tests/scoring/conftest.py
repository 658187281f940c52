import pytest

from tests.scoring.toy_data import write_benchmarks


@pytest.fixture
def benchmarks(tmp_path):
    return write_benchmarks(tmp_path / "eval")


@pytest.fixture(scope="module", autouse=True)
def few_resamples():
    """A thousand would take most of these tests' time."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("_RESAMPLES", "_QUICK_RESAMPLES"):
            patch.setattr(f"skipthought_tf.scoring.evaluation.{name}", 50)
        yield
