from pathlib import Path

import pytest

from skipthought_tf import hub
from skipthought_tf.errors import SkipThoughtError


@pytest.mark.parametrize(
    ("model", "name"),
    [
        ("hf://me/encoder", "me/encoder"),
        (Path("hf://me/encoder@v2"), "me/encoder@v2"),
        ("me/encoder", None),
        (Path("hf/me"), None),
        (None, None),
    ],
)
def test_only_the_scheme_makes_a_name_on_the_hub(model, name):
    assert hub.hub_name(model) == name


@pytest.fixture
def offline_cache(tmp_path, monkeypatch):
    constants = pytest.importorskip("huggingface_hub.constants")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    return tmp_path


def test_a_cached_revision_is_used_without_a_network(offline_cache):
    repository, commit = offline_cache / "models--me--encoder", "a" * 40
    (repository / "snapshots" / commit).mkdir(parents=True)
    (repository / "refs").mkdir()
    (repository / "refs" / "v2").write_text(commit)
    assert hub.download("me/encoder@v2").name == commit


@pytest.mark.parametrize("name", ["me/encoder", "not a/valid/name"])
def test_a_failed_download_names_the_model(offline_cache, name):
    with pytest.raises(SkipThoughtError, match=f"Could not download {name} from"):
        hub.download(name)
