"""Links stay short, and the page small, whatever is searched for."""

import pytest
from selectolax.lexbor import LexborHTMLParser

import skipthought_tf as st
from skipthought_tf.search.hits import QueryError
from skipthought_tf.search.server import limits
from skipthought_tf.search.server.links import Links
from skipthought_tf.search.table.passage_table import PassageTable
from tests.search.server.serving import serving


def test_the_least_recently_used_report_is_forgotten(monkeypatch):
    monkeypatch.setattr(limits, "MAX_HELD_CHARACTERS", 7000)
    links = Links()
    keys = {letter: links.to([("q", letter * 3000)]).removeprefix("./?held=") for letter in "abac"}
    for letter in "ac":
        assert list(links.expanded([("held", keys[letter])])) == [("q", letter * 3000)]
    with pytest.raises(QueryError, match="Send it again"):
        list(links.expanded([("held", keys["b"])]))


def test_a_hundred_long_filters_make_a_small_page(client):
    where = [f"status!={n:03}{'x' * 980}" for n in range(100)]
    asked = {"q": "printer", "top": 100, "where": where}
    answer = client.post("/", data=asked, follow_redirects=True)
    assert answer.status_code == 200
    assert len(answer.content) < 300_000
    page = LexborHTMLParser(answer.text)
    assert len(page.css(".chips span")) == 100
    assert max(len(link.attributes["href"]) for link in page.css("a")) < 200
    assert client.get(page.css_first(".open").attributes["href"][1:]).status_code == 200


def test_only_the_first_of_many_columns_are_counted(site, tmp_path, monkeypatch):
    rows = [{"id": n, "text": "A jam.", **{f"c{k}": "ab"[n] for k in range(50)}} for n in (0, 1)]
    st.DocumentIndex.build(site / "tickets", rows, tmp_path / "wide")
    counted, count = set(), PassageTable.common_values
    monkeypatch.setattr(
        PassageTable, "common_values", lambda *a: counted.add(a[1].name) or count(*a)
    )
    with serving(site / "tickets", tmp_path / "wide") as client:
        page = LexborHTMLParser(client.get("/?where=c49=b").text)
    assert len(counted) == limits.MAX_COUNTED_COLUMNS
    assert [each.text() for each in page.css(".hit .id")] == ["1"]
    assert page.css("option[value='c49=']")
