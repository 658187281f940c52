"""The page, in headless Chromium. SCREENSHOTS=FOLDER keeps a picture of each state."""

import os
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

import skipthought_tf as st
from skipthought_tf.search.index import Index
from tests.search.server.serving import MARKUP, ODD_ID, serving

PHONE = {"width": 340, "height": 700}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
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


def expect_hits(page, hits):
    assert hits
    expect(page.locator(".hit .id")).to_have_text([hit.document_id for hit in hits])


def state(page):
    return sorted(parse_qsl(urlsplit(page.url).query))


def test_typing_and_filters_end_in_a_link_that_shows_the_same(visit, index):
    page = visit()
    expect_hits(page, index.newest(10))
    page.keyboard.type("printer toner")
    expect_hits(page, index.search("printer toner")[0])
    assert {each.lower() for each in page.locator("mark").all_inner_texts()} == {"printer", "toner"}
    page.get_by_role("checkbox", name="open").check()
    expect_hits(page, index.search("printer toner", where="status=open")[0])
    page.get_by_label("From", exact=True).fill("2024-01-20")
    page.get_by_role("button", name="Apply").click()
    where = ["created>=2024-01-20", "status=open"]
    expect_hits(page, index.search("printer toner", where=where)[0])
    expect(page.locator(".note")).to_contain_text("leaves out 1 ")
    assert state(page) == [("q", "printer toner"), *(("where", each) for each in where)]

    shared = visit(parse_qsl(urlsplit(page.url).query))
    assert shared.inner_text("main") == page.inner_text("main")
    expect(shared.get_by_role("checkbox", name="open")).to_be_checked()
    expect(shared.get_by_label("From", exact=True)).to_have_value("2024-01-20")
    shared.get_by_label("Remove the filter status=open").click()
    expect_hits(shared, index.search("printer toner", where=where[0])[0])


def test_it_works_by_keyboard(visit, index):
    page, hits = visit({"q": "fails"}), index.search("fails", 30)[0]
    page.get_by_text("Show more").press("Enter")
    expect_hits(page, hits)
    expect(page.locator(".open").nth(10)).to_be_focused()
    for key in ("/", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("article h1")).to_have_text(hits[1].title)
    expect(page.locator("article mark").first).to_have_text("fails")
    page.get_by_text("Back to the list").press("Enter")
    expect_hits(page, hits)
    page.go_back()
    page.get_by_text("More like this").press("Enter")
    expect_hits(page, index.like(hits[1].document_id))


def test_it_works_on_a_phone_without_scripts(visit, index):
    page = visit({"where": "status!=gone"}, viewport=PHONE, java_script_enabled=False)
    page.get_by_role("searchbox").fill("refund")
    page.keyboard.press("Enter")
    expect_hits(page, index.search("refund")[0])
    expect(page.get_by_role("checkbox", name="closed")).to_be_hidden()
    page.get_by_text("Filters", exact=True).click()
    page.get_by_role("checkbox", name="closed").check()
    page.get_by_role("button", name="Apply").click()
    expect_hits(page, index.search("refund", where="status=closed")[0])
    assert state(page) == [("q", "refund"), ("where", "status!=gone"), ("where", "status=closed")]


def test_a_click_opens_a_long_document_whole_and_at_the_match(visit, index):
    page = visit({"q": "walrus"})
    page.locator(".hit").first.click()
    assert page.inner_text("article h1") + "\n\n" + page.inner_text(".text") == index.text("long")
    expect(page.locator("article mark")).to_be_in_viewport()


def test_duplicates_are_listed_and_a_new_report_finds_its_own(visit, index):
    page = visit()
    page.get_by_role("link", name="Duplicates").click()
    expect_hits(page, [hit for group in index.duplicates(10) for hit in group])
    page.get_by_role("link", name="New report").click()
    page.get_by_label("Has this been reported").fill(index.text("T-7"))
    page.get_by_role("button", name="Find similar").click()
    expect(page.locator(".hit .id").first).to_have_text("T-7")
    expect(page.locator(".hit .chance").first).to_have_text("100% chance of a duplicate")
    expect(visit(state(page)).locator("textarea")).to_have_value(index.text("T-7"))


def test_documents_columns_and_queries_stay_text(visit, index):
    page = visit({"q": "zebra"})
    page.get_by_role("checkbox", name="=1+1").check()
    page.get_by_role("checkbox", name=MARKUP[:70]).check()
    expect(page.locator(".chips li")).to_have_count(3)
    expect(page.locator(".hit h2")).to_have_text([f"Zebra {MARKUP}"])
    page.locator(".open").click()
    expect(page.locator(".text")).to_contain_text(MARKUP)
    page.get_by_text("More like this").click()
    expect(page.locator("h1")).to_be_visible()
    assert ("like", ODD_ID) in state(page)
    for asked in (
        {"doc": ODD_ID},
        {"like": ODD_ID},
        *({name: MARKUP} for name in ("q", "like", "doc", "where")),
        {"q": MARKUP, "view": "report"},
        {"q": "zebra", "where": f"created>={MARKUP}"},
    ):
        page.goto(f"/?{urlencode(asked)}")
        assert page.locator("body script, main img, aside img, b, i").count() == 0
        assert "{{7*7}}&amp;" in page.inner_text("main") + page.title() + page.input_value("#q")


@pytest.mark.parametrize("viewport", [PHONE, {"width": 1200, "height": 800}], ids=["phone", "desk"])
def test_each_state_says_what_it_is_and_fits_the_screen(viewport, visit, request):
    page = visit(viewport=viewport)
    for name, asked, status, heading in [
        ("start", "", 200, "newest"),
        ("hits", "q=zebra+printer", 200, "match"),
        ("corrected", "q=pasword", 200, "for password"),
        ("document", urlencode({"doc": ODD_ID}), 200, "Zebra"),
        ("duplicates", "view=duplicates", 200, "Likely duplicates"),
        ("no-duplicates", "view=duplicates&where=id=T-1", 200, "No likely duplicates"),
        ("no-hits", "q=banana+smoothie", 200, "Nothing was found"),
        ("filtered-out", "q=printer&where=status=gone", 200, "Nothing was found"),
        ("missing", "doc=T-999", 404, "no such document"),
        ("mistake", "q=printer&top=101", 400, "cannot be run"),
    ]:
        assert page.goto(f"/?{asked}").status == status
        expect(page.locator("h1")).to_contain_text(heading)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], name
        for scheme in ("light", "dark") if os.environ.get("SCREENSHOTS") else ():
            page.emulate_media(color_scheme=scheme)
            file = f"{name}-{request.node.callspec.id}-{scheme}.png"
            page.screenshot(path=Path(os.environ["SCREENSHOTS"], file))
    expect(page.get_by_role("searchbox")).to_have_value("printer")


def test_a_browser_signs_in_with_the_token_and_notices_that_the_server_left(visit, site, index):
    with serving(site / "tickets", site / "index", "sesame") as server:
        page = visit(server=server, http_credentials={"username": "me", "password": "sesame"})
        page.get_by_role("searchbox").fill("refund")
        expect_hits(page, index.search("refund")[0])
    page.get_by_role("searchbox").fill("tax")
    expect(page.get_by_role("status")).to_contain_text("does not answer")


@pytest.fixture
def other_site(tmp_path):
    """The address of `tmp_path`. Chromium lends a saved password only to a host in its domain."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://wiki.office.test:{server.server_port}/"
        server.shutdown()


def test_over_plain_http_another_site_can_link_to_a_search_but_not_run_one(
    browser, site, index, other_site, tmp_path, monkeypatch
):
    """To a host other than localhost, a browser sends no `Sec-Fetch-Site` over plain HTTP."""
    hits, searched, search = index.search("refund")[0], [], Index.search
    with (
        serving(site / "tickets", site / "index", "sesame") as server,
        browser.new_page(http_credentials={"username": "me", "password": "sesame"}) as page,
    ):
        url = f"http://tickets.office.test:{server.base_url.port}/"
        assert page.goto(url).status == 200
        page.get_by_role("searchbox").fill("refund")
        expect_hits(page, hits)
        monkeypatch.setattr(
            Index, "search", lambda *a, **options: searched.append(a[1]) or search(*a, **options)
        )
        for policy in ("origin", "no-referrer"):
            (tmp_path / f"{policy}.html").write_text(
                f'<meta name="referrer" content="{policy}"><img src="{url}search?q=image">'
                f'<iframe src="{url}?q=frame"></iframe><script src="{url}search?q=script"></script>'
                f'<a href="{url}?q=refund">Link</a>'
            )
            page.goto(f"{other_site}{policy}.html")
            page.get_by_role("link").click()
            expect_hits(page, hits)
    assert searched == ["refund", "refund"]
