import os
import shutil
from urllib.parse import urlencode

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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # The routes' tests run without it.

    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (program := next(filter(None, found), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium on the PATH")
    only_loopback = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture
def visit(browser, client):
    """Opens a page, which must not raise, break its content policy or ask another server."""
    pages, faults = [], []

    def visit(asked=(), server=client, **options):
        own = str(server.base_url)
        page = browser.new_page(base_url=own, **options)
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: faults.append(dialog.dismiss()))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent))
        page.goto(f"/?{urlencode(asked)}")
        pages.append(page)
        return page

    yield visit
    for page in pages:
        page.close()
    assert faults == []


@pytest.fixture(scope="module")
def index(site):
    return st.DocumentIndex(site / "tickets", site / "index")
