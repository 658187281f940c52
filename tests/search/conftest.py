import logging
import shutil

import pytest

from skipthought_tf import DocumentIndex
from tests.search.letters import MODEL, TICKETS


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    return DocumentIndex.build(MODEL, TICKETS, tmp_path_factory.mktemp("documents") / "index")


@pytest.fixture
def index(built, tmp_path):
    return DocumentIndex(MODEL, shutil.copytree(built.path, tmp_path / "my [index] #1?"))


@pytest.fixture
def said(caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("skipthought_tf"), "propagate", True)
    return caplog
