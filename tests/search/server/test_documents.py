"""An opened document: rendered, inert, of bounded size, and at its match."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as some
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

import skipthought_tf as st
from skipthought_tf.search.server import limits
from skipthought_tf.search.server.highlighting import Highlighter, Match
from skipthought_tf.search.server.safe_html import RenderedMarkdown
from tests.search.letters import write
from tests.search.server.browsing import PHONE
from tests.search.server.serving import serving

GUIDE = """\
---
owner: Ann
---
# Ferry guide

| Route | Winter | Summer |
|---|---|--:|
| North | | 9 |

3. Board
4. ~~Pay~~ Sit, as [the rules](../rules.md#on-deck) and [the port](https://port.test/) say

```py
if late:
    run()
```

Write <script> or <name>. <b onclick="alert(1)">Bold</b> ![A map](https://port.test/map.png)
[One](javascript:alert(2)) <a href="jav&#x09;ascript:alert(3)" id="q">Two</a>

<div style="position:fixed" hidden><form action="//port.test"><input name="q">Three</form></div>
<img src=x onerror=alert(4)><svg onload=alert(5)></svg>
"""
REPEATED = "".join(f"## Deck {n}\n\nThe gangway closes early.\n\n" for n in range(25))
FILES = {
    "trips/guide.md": GUIDE,
    "rules.md": f"# Rules\n\n{REPEATED}## On deck\n\nThe gangway closes early. Mind the *puffins*.",
    "tickets.md": f"# Tickets\n\n{REPEATED}## Fares\n\nA `gangway`, or a **ramp**, is free.",
    "wide.txt": f"Wide\n{'So it goes on. ' * 400}\nA narwhal.\n{'And on. ' * 300}",
    "mixed.txt": "Mixed\nשלום עולם!\nHello, world!\niiii ok\nWWWW no",
    "huge.txt": "".join(f"Entry {n} {'quokka' if n == 700 else 'fine'}\n" for n in range(1000)),
}


@pytest.fixture(scope="module")
def client(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    pages, link = write(folder / "pages", FILES), "https://wiki.test/{path}"
    st.DocumentIndex.build(site / "tickets", pages, folder / "index", source="wiki", link=link)
    with serving(site / "tickets", folder / "index") as client:
        yield client


def test_markdown_is_rendered_and_its_html_is_inert(visit):
    page = visit({"doc": "wiki:trips/guide.md"}, viewport=PHONE)
    text = page.locator(".text")
    assert text.locator("td").all_inner_texts() == ["North", "", "9"]
    assert text.locator("pre").inner_text().rstrip() == "if late:\n    run()"
    assert text.locator("ol[start='3'] s").inner_text() == "Pay"
    for words in ("Write <script> or <name>. Bold [A map]", "Two", "Three"):
        assert words in text.inner_text()
    assert text.locator("h1, img, svg, form, input, script, [style], [onclick], [id]").count() == 0
    assert text.locator("[href]").all_inner_texts() == ["the rules", "the port"]
    original = page.get_by_role("link", name="Original")
    expect(original).to_have_attribute("href", "https://wiki.test/trips/guide.md")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    page.get_by_text("the rules").click()
    expect(page.get_by_role("heading", name="On deck")).to_be_in_viewport()


@pytest.mark.parametrize("scripts", [True, False], ids=["scripts", "no scripts"])
def test_a_hit_opens_with_its_match_in_view(scripts, visit):
    page = visit(java_script_enabled=scripts)
    for query, word in [
        ("gangway puffins", "puffins"),
        ("gangway ramp", "ramp"),
        ("narwhal", "narwhal"),
    ]:
        page.goto(f"/?q={query}")
        page.locator(".open").first.click()
        expect(page.locator("article mark", has_text=word)).to_be_in_viewport()


def test_each_line_has_its_own_direction_and_logs_line_up(visit):
    page = visit({"doc": "wiki:mixed.txt"})
    left_of = """word => {
        const text = document.querySelector(".text").firstChild, range = new Range();
        range.setStart(text, text.data.indexOf(word));
        range.setEnd(text, text.data.indexOf(word) + word.length);
        return range.getBoundingClientRect().left;
    }"""
    hebrew, english, ok, no = (page.evaluate(left_of, w) for w in ("שלום", "Hello", "ok", "no"))
    assert hebrew > english + 400
    assert ok == pytest.approx(no, abs=1)


def test_a_long_document_is_shown_in_parts_that_make_the_whole(client, monkeypatch):
    def shown(**asked):
        page = LexborHTMLParser(client.get("/", params={"doc": "wiki:huge.txt", **asked}).text)
        return page.css_first(".text")

    monkeypatch.setattr(limits, "MAX_PART_CHARACTERS", 4000)
    parts = [shown(part=number).text() for number in range(1, 5)]
    assert max(map(len, parts)) <= 4000
    assert "".join(parts).split() == FILES["huge.txt"].split()
    opened = shown(q="quokka")
    assert (opened.text(), opened.css_first("#match").text()) == (parts[2], "quokka")


def test_a_hit_can_have_its_whole_section(client):
    (hit,) = client.post("/search", json={"q": "puffins", "top": 1, "sections": True}).json()[
        "hits"
    ]
    assert hit["section_text"] == "On deck\n\nThe gangway closes early. Mind the puffins."
    assert client.get("/documents/wiki:trips/guide.md").json()["markdown"] == GUIDE


def test_a_repeated_excerpt_is_found_in_its_own_passage():
    match = Match(excerpt="Shut it.", passage="Two\n\nShut it.")
    assert match.span_in("One Shut it. Two Shut\nit.", "One\n\nShut it.\n\nTwo\n\nShut it.") == (
        17,
        25,
    )
    assert Match(excerpt="Look:\n\nShut it.").span_in("Go. Look: [A door] Shut it.", "") == (4, 9)


PIECES = ["<", ">", '"', "&", "&lt;", "a", " ", "\n", "`", "*", "<b>", "</b>", "<a href='", "'>"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(some.lists(some.sampled_from(PIECES)).map("".join), some.integers(1, 5))
def test_marks_change_neither_the_text_nor_the_elements(source, step):
    rendered = RenderedMarkdown(source, "", str)
    spans = [(n, n + step) for n in range(0, len(rendered.text) - step, step + 1)]
    plain, marked = (
        LexborHTMLParser(str(rendered.html(Highlighter(rendered.text, marks)))).body
        for marks in ([], spans)
    )
    assert marked.text().split() == plain.text().split()
    assert [each.tag for each in marked.css(":not(mark)")] == [each.tag for each in plain.css("*")]
