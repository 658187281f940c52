import shutil

import pytest

import skipthought_tf as st
from tests.search.server.serving import all_tickets, serving


@pytest.fixture(scope="session")
def ticket_table(tmp_path_factory):
    return all_tickets(tmp_path_factory.mktemp("tickets"))


@pytest.fixture(scope="session")
def site(ticket_table, tmp_path_factory):
    """A folder with a real search model, `tickets`, and its `index`. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("site")
    settings = {"embedding_dimension": 16, "batch_size": 32, "max_length": 64}
    texts = ticket_table[["id", "title", "body"]]
    model = st.train(texts, folder / "tickets", preset="search", steps=3, **settings)
    st.DocumentIndex.build(model, ticket_table, folder / "index")
    return folder


@pytest.fixture
def own_site(site, tmp_path):
    return shutil.copytree(site, tmp_path / "site")


@pytest.fixture(scope="module")
def client(site):
    with serving(site / "tickets", site / "index") as client:
        yield client
