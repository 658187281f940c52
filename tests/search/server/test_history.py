"""The page keeps its state: Back undoes one step, and what is shown is what was searched."""

from playwright.sync_api import expect

import skipthought_tf as st
from tests.search.server.browsing import check_report, expect_hits, long_report, state
from tests.search.server.serving import serving


def test_back_undoes_one_step_and_forward_redoes_it(visit, index):
    page = visit()
    box = page.get_by_role("searchbox")
    closed, opened = (page.get_by_role("checkbox", name=name) for name in ("closed", "open"))
    box.press_sequentially("printer")
    expect_hits(page, index.search("printer")[0])
    box.press_sequentially(" toner")
    closed.check()  # Neither waits for the answer to the step before it.
    opened.check()
    both = ["status=closed", "status=open"]
    expect_hits(page, index.search("printer toner", where=both)[0])
    page.get_by_text("Skip to the results").press("Enter")
    expect(page.locator("main")).to_be_focused()

    page.go_back()
    expect(opened).not_to_be_checked()
    expect_hits(page, index.search("printer toner", where=both[0])[0])
    assert state(page) == [("q", "printer toner"), ("where", both[0])]
    page.go_back()
    expect(closed).not_to_be_checked()
    expect(box).to_have_value("printer toner")
    page.go_back()
    expect(box).to_have_value("")
    expect_hits(page, index.newest())
    page.go_forward()
    expect(box).to_have_value("printer toner")
    expect_hits(page, index.search("printer toner")[0])


def test_back_from_a_hit_returns_to_the_same_place_report_and_focus(visit, index):
    page, report = visit({"view": "report"}), long_report(index, "T-7")
    hits = index.search(report, 30)[0]
    check_report(page, report)
    page.get_by_text("Show more").click()
    expect_hits(page, hits)
    assert len(page.url) < 200
    hit = page.locator(".open").nth(24)
    hit.scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    assert position > 1000

    for go_back in (page.get_by_text("Back to the list").click, page.go_back, page.reload):
        if go_back != page.reload:
            hit.press("Enter")
            expect(page.locator("article h1")).to_have_text(hits[24].title)
            expect(page.get_by_label("The new report")).to_contain_text("#899")
        go_back()
        expect(hit).to_be_focused()
        expect_hits(page, hits)
        expect(page.locator("textarea")).to_have_value(report)
        assert page.evaluate("scrollY") == position


def test_a_filter_applies_to_the_report_in_the_box_and_a_draft_is_kept(visit, index):
    page = visit({"view": "report"})
    box = page.locator("textarea")
    first, second = index.text("T-7"), index.text("T-31")
    check_report(page, first)
    expect_hits(page, index.search(first)[0])
    box.fill(second)
    expect(page.get_by_text("The text has changed")).to_be_visible()
    page.get_by_role("checkbox", name="open").check()
    expect_hits(page, index.search(second, where="status=open")[0])
    expect(page.get_by_text("The text has changed")).to_be_hidden()
    page.go_back()
    expect(box).to_have_value(first)
    expect_hits(page, index.search(first)[0])

    box.fill("Not sent yet")
    page.get_by_role("searchbox").fill("refund")
    expect_hits(page, index.search("refund")[0])
    page.get_by_role("link", name="New report").click()
    expect(box).to_have_value("Not sent yet")
    page.evaluate("history.go(-2)")
    expect_hits(page, index.search(first)[0])
    expect(box).to_have_value("Not sent yet")


def test_a_date_that_is_shown_applies(visit, index):
    page = visit({"view": "duplicates"})
    page.get_by_label("From", exact=True).fill("2024-02-10")
    page.get_by_role("searchbox").fill("printer")
    expect_hits(page, index.search("printer", where="created>=2024-02-10")[0])
    expect(page.get_by_label("From", exact=True)).to_have_value("2024-02-10")


def test_an_open_page_shows_a_sync(visit, own_site):
    with serving(own_site / "tickets", own_site / "index") as server:
        page = visit(server=server)
        before = page.get_attribute("#updated", "datetime")
        writer = st.DocumentIndex(own_site / "tickets", own_site / "index")
        writer.add([{"id": "new", "title": "Quokka", "body": "A quokka.", "status": "late"}])
        page.evaluate("dispatchEvent(new Event('focus'))")
        expect(page.get_by_role("checkbox", name="late")).to_be_visible()
        expect(page.get_by_placeholder(f"Search {len(writer)} documents")).to_be_focused()
        assert before < page.get_attribute("#updated", "datetime") == writer.updated.isoformat()
