"""The page, in headless Chromium. SCREENSHOTS=FOLDER keeps a picture of each state."""

import os
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import Error, expect

from skipthought_tf.search.index import Index
from skipthought_tf.search.server import page as search_page
from tests.search.server.browsing import PHONE, check_report, expect_hits, state
from tests.search.server.serving import MARKUP, ODD_ID, serving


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
    page.go_forward()
    expect(page.locator("article")).to_be_visible()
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
    expect(page.locator("article mark")).to_be_in_viewport()
    assert page.inner_text("article h1") + "\n\n" + page.inner_text(".text") == index.text("long")


def test_duplicates_are_listed_and_a_new_report_finds_its_own(visit, index):
    page = visit()
    page.get_by_role("link", name="Duplicates").click()
    expect_hits(page, [hit for group in index.duplicates(10) for hit in group])
    page.get_by_role("link", name="New report").click()
    check_report(page, index.text("T-7"))
    expect(page.locator(".hit .id").first).to_have_text("T-7")
    expect(page.locator(".hit .badge").first).to_have_text("Likely duplicate")
    expect(page.locator("h1")).to_contain_text("Likely a duplicate")
    expect(visit(state(page)).locator("textarea")).to_have_value(index.text("T-7"))
    check_report(page, "Whisk two eggs with sugar")
    expect(page.locator("h1")).to_contain_text("Nothing similar")


def test_a_pair_is_shown_side_by_side(visit, index):
    page, pair = visit({"view": "duplicates"}), index.duplicates(1)[0][:2]
    for texts in (".excerpt", ".text"):
        sides = [page.locator(texts).nth(n) for n in (0, 1)]
        for side, hit in zip(sides, pair, strict=True):
            expect(side).to_contain_text(hit.text.removeprefix(hit.title))
        left, right = (side.bounding_box() for side in sides)
        assert left["y"] == right["y"]
        assert left["x"] + left["width"] < right["x"]
        if texts == ".excerpt":
            page.get_by_text("Compare").first.click()
    expect(page.locator("article .id")).to_have_text([hit.document_id for hit in pair])


def test_the_matches_are_counted_sorted_and_paged(visit, index, ticket_table, monkeypatch):
    monkeypatch.setattr(search_page, "MAX_TOP", 25)
    matches = ticket_table[ticket_table.body.str.contains("fails")]
    page = visit({"q": "fails"})
    expect(page.locator("h1")).to_contain_text(f"{len(matches)} matches")
    page.get_by_label("Sort by").select_option(label="created, newest first")
    hits = index.search("fails", 100, sort="-created")[0]
    assert [hit.columns["created"] for hit in hits] == sorted(map(str, matches.created))[::-1]
    expect_hits(page, hits[:10])
    for name, start in [("Show more", 0), ("Next", 25), ("Next", 50), ("Previous", 25)]:
        page.get_by_role("link", name=name).click()
        expect_hits(page, hits[start : start + 25])
        assert page.get_by_role("link", name="Next").count() == (start < 50)
    page.go_back()
    expect_hits(page, hits[50:])
    page.get_by_role("checkbox", name="open").check()
    expect_hits(page, index.search("fails", sort="-created", where="status=open")[0])


def test_the_page_says_how_it_read_the_query(visit, index, ticket_table):
    page = visit({"q": "printer toner", "top": 30, "where": "status=open"})
    has_both = ticket_table.body.str.contains("printer") & ticket_table.body.str.contains("toner")
    counts = ticket_table[has_both].status.value_counts()
    for status in ("open", "closed"):
        expect(page.locator(".choice", has_text=status).locator("small")).to_have_text(
            str(counts.get(status, 0))
        )
    assert page.locator(".hit:not(.similar)").count() == counts["open"]

    page.goto("/?q=printer+toner+password")
    assert (
        page.locator(".hit", has_text="Only similar").count()
        == page.locator(".similar").count()
        > 0
    )

    page.goto("/?q=pasword")
    page.get_by_role("link", name="Search instead for “pasword”").click()
    expect(page.get_by_role("link", name="Allow corrections")).to_be_visible()
    assert page.locator("mark").count() == 0
    page.get_by_role("searchbox").fill("refu")
    expect(page.locator("h1")).to_contain_text("for refund")
    page.get_by_role("searchbox").fill('"toner tray" ' + "and the printer " * 4)
    expect(page.locator(".note")).to_contain_text("quotes were ignored")


def test_documents_columns_and_queries_stay_text(visit, index):
    page = visit({"q": "zebra"})
    page.get_by_role("checkbox", name="=1+1").check()
    page.get_by_role("checkbox", name=MARKUP[:70]).check()
    expect(page.locator(".chips li")).to_have_count(3)
    expect(page.locator(".hit h2")).to_have_text([f"Zebra {MARKUP}"])
    page.locator(".open").click()
    expect(page.locator(".text")).to_contain_text(MARKUP)
    page.get_by_text("More like this").click()
    expect(page.locator("#results h1")).to_be_visible()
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
        ("duplicates", "view=duplicates", 200, "Duplicates"),
        ("pair", "doc=T-5&beside=T-5", 200, "broken"),
        ("no-duplicates", "view=duplicates&where=id=long", 200, "No likely duplicates"),
        ("no-hits", "q=banana+smoothie", 200, "Nothing was found"),
        ("filtered-out", "q=printer&where=status=gone", 200, "Nothing was found"),
        ("missing", "doc=T-999", 404, "no such document"),
        ("mistake", "q=printer&top=101", 400, "cannot be run"),
    ]:
        assert page.goto(f"/?{asked}").status == status
        expect(page.locator("h1").first).to_contain_text(heading)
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


@pytest.mark.parametrize("host", ["127.0.0.1", "tickets.test"])
def test_the_token_may_be_in_the_address(host, browser, site, index):
    with serving(site / "tickets", site / "index", "sesame") as server, browser.new_page() as page:
        page.goto(f"http://me:sesame@{host}:{server.base_url.port}/")
        page.get_by_role("searchbox").fill("refund")
        expect_hits(page, index.search("refund")[0])
        page.locator(".open").first.click()
        expect(page.locator("article")).to_be_visible()
        page.go_back()
        expect_hits(page, index.search("refund")[0])


@pytest.fixture
def other_site(tmp_path):
    """The address of `tmp_path`. Chromium lends a saved password only to a host in its domain."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://wiki.office.test:{server.server_port}/"
        server.shutdown()


def test_a_named_site_can_search_from_its_own_page(browser, site, other_site):
    call = """async url => {
        const headers = { Authorization: "Bearer sesame", "Content-Type": "application/json" };
        const answer = await fetch(url, { method: "POST", headers, body: '{"q": "walrus"}' });
        return (await answer.json()).hits[0].document_id;
    }"""
    with (
        serving(site / "tickets", site / "index", "sesame", [other_site.rstrip("/")]) as server,
        browser.new_page() as page,
    ):
        page.goto(other_site)
        assert page.evaluate(call, f"{server.base_url}search") == "long"
        page.goto(other_site.replace("wiki", "shop"))
        with pytest.raises(Error, match="Failed to fetch"):
            page.evaluate(call, f"{server.base_url}search")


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
    assert searched == [["refund"], ["refund"]]
