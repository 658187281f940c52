"""Several sources in one index, and the links to their documents."""

from pathlib import Path

import pytest

from skipthought_tf import DocumentIndex, ReadingOptions, SearchIndex, SkipThoughtError
from tests.search.letters import MODEL, ids, on_disk, write

FILES = {
    "app.csv": "id,title,body,source\n1,Crash,It stops at once.,phone\n2,Slow,It crawls.,mail\n",
    "shop.csv": "Key;Summary;Notes;id\n1;Refund;Ask ann@shop.example.;77\n3;Tax;Too high.;78\n",
    "book/hr/sick leave.md": "# Illness\n\nCall us.\n",
    "book/desk.md": "# Desk\n\nBook one.\n",
}
SHOP = ReadingOptions(text_column=["Summary", "Notes"], id_column="Key")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write(tmp_path, FILES))


@pytest.fixture
def index():
    index = DocumentIndex.build(MODEL, "shop.csv", "index", options=SHOP, source="shop")
    index.sync("app.csv", source="app", link="https://app.example/t/{id}")
    index.sync("book", source="2024")
    return index


def test_each_source_has_its_own_ids_and_options(index):
    pages = ["2024:desk.md", "2024:hr/sick leave.md"]
    assert index.ids() == [*pages, "app:1", "app:2", "shop:1", "shop:3"]
    assert index.get("2").columns == {"source": "app", "original_source": "mail"}
    assert index.sync("shop.csv", source="shop") == (0, 0, 0, 0, 2)
    assert ids(index.newest(where="source=2024")) == pages[::-1]
    assert (
        ids(index.newest(where="path=hr/")) == ids(index.newest(where="path=book/hr")) == pages[1:]
    )
    assert ids(index.newest(where="key=3")) == ids(index.search("3", 1)[0]) == ["shop:3"]
    assert index.get("book/desk.md").title == "Desk"
    with pytest.raises(SkipThoughtError, match="one of: shop:1, app:1"):
        index.get(1)


def test_an_update_changes_only_its_own_source(index):
    assert index.add([{"id": 1, "status": "done"}], source="app") == (0, 1)
    assert ids(index.newest(where="status=done")) == ["app:1"]
    with pytest.raises(SkipThoughtError, match="source='app'"):
        index.add([{"id": "app:1", "text": "Another."}])
    with pytest.raises(SkipThoughtError, match="no document"):
        index.remove(3, source="app")
    assert index.remove(1, source="shop") == index.remove("app:2") == 1
    Path("book/desk.md").rename("book/table.md")
    assert index.sync("book", source="2024") == (0, 0, 1, 0, 1)
    assert index.sync([{"id": 1, "text": "Of no source."}]) == (1, 0, 0, 0, 0)
    assert index.ids() == ["1", "2024:hr/sick leave.md", "2024:table.md", "app:1", "shop:3"]


def test_each_source_is_guarded_on_its_own(index):
    write(Path(), {"app.csv": "id,title,body\n9,New,All else is gone.\n", "none/.keep": ""})
    with pytest.raises(SkipThoughtError, match="2 of the 2 documents in the source app"):
        index.sync("app.csv", source="app")
    assert index.sync("none", source="app", force=True).deleted == 2
    with pytest.raises(SkipThoughtError, match=r"shop, 2024\.$"):
        index.set_link("https://app.example/{id}", source="app")


def test_masking_one_source_masks_all(index):
    index.sync("book", source="2024", options=ReadingOptions(mask=True))
    index.sync("shop.csv", source="later", options=SHOP)
    assert "ann@" not in on_disk(index.path)
    assert not index.document("desk.md").markdown


@pytest.mark.parametrize("name", ["", "a:b", "row"])
def test_a_name_that_would_confuse_ids_is_refused(name):
    index = DocumentIndex.build(MODEL, [{"id": "row:1", "text": "A cat."}], "index")
    with pytest.raises(SkipThoughtError, match="name"):
        index.sync("app.csv", source=name)


def test_an_index_of_sentences_has_sources_too():
    index = SearchIndex.build(MODEL, "app.csv", "index", source="app")
    index.sync("book", source="book")
    assert ids(index.search("Book one.", 1, where="source=book")[0]) == ["book:desk.md"]


def test_a_hit_links_by_its_sources_template(index):
    index.set_link("https://wiki.example/{stem}.html#L{line}", source="2024")
    index.set_link("https://shop.example/?k={Key}&t={summary}", source="shop")
    index.add([{"Key": "a&b#c", "Summary": "Odd", "Notes": "An odd key."}], source="shop")
    assert index.search("call", 1)[0][0].url == "https://wiki.example/hr/sick%20leave.html#L3"
    assert index.get("a&b#c").url == "https://shop.example/?k=a%26b%23c&t=Odd"
    index.sync("app.csv", source="app")
    assert index.get("app:2").url == "https://app.example/t/2"
    index.set_link("", source="app")
    assert index.get("app:2").url is None
    for template in ("javascript:go({id})", "https://app.example/", "https://app.example/{key}"):
        with pytest.raises(SkipThoughtError, match="link"):
            index.set_link(template, source="app")


@pytest.mark.parametrize(("column", "link"), [("URL", None), ("See", "{see}")])
def test_only_a_web_address_in_a_column_is_a_link(column, link):
    cells = [
        "HTTP://a.example/1?b=c",
        "javascript:go()",
        "//a.example",
        "https://a.example/\x1b",
        "",
    ]
    rows = [{"id": n, "text": "A cat.", column: cell} for n, cell in enumerate(cells)]
    index = DocumentIndex.build(MODEL, rows, "index", link=link)
    assert [index.get(n).url for n in range(5)] == [cells[0], None, None, None, None]


def test_a_pages_markdown_is_kept_for_showing_it(index):
    index.reindex()
    assert index.document("desk.md").markdown == FILES["book/desk.md"]
    assert not index.document("app:1").markdown


def test_a_url_that_masking_has_changed_is_no_link():
    rows = [{"id": 7654321, "text": "A cat.", "url": "https://a.example/7654321"}]
    index = DocumentIndex.build(MODEL, rows, "index", options=ReadingOptions(mask=True))
    assert index.get(7654321).url is None
    index.set_link("https://a.example/{id}")
    assert index.get(7654321).url == rows[0]["url"]
