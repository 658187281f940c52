"""What the tests in Chromium share."""

from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

PHONE = {"width": 340, "height": 700}
expect.set_options(timeout=30_000)


def expect_hits(page, hits):
    """Wait until the page is at rest and lists these hits."""
    assert hits
    expect(page.locator("body:not([aria-busy]) .hit .id")).to_have_text(
        [hit.document_id for hit in hits]
    )


def state(page):
    return sorted(parse_qsl(urlsplit(page.evaluate("location.href")).query))


def long_report(index, document_id):
    """A stored ticket with a log, which together are far more than a proxy allows in a URL."""
    return index.text(document_id) + "\n" + "\n".join(f"#{n} 0x{n:08x} ?? ()" for n in range(900))


def check_report(page, text):
    page.get_by_label("Has this been reported").fill(text)
    page.get_by_role("button", name="Find similar").click()
