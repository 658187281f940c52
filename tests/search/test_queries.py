"""Queries as people type them, and hits that can be judged."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipthought_tf import DocumentIndex
from skipthought_tf.text.readers.formats import read_page
from tests.search.letters import MODEL, LetterCounts, ids, random_texts, write

FILLER = "Nothing happens on this day. " * 30
TICKETS = {
    "GATE-71": "Barrier is stuck\n\nIt will not rise.",
    "GATE-90": "Barrier again\n\nThis follows GATE-71, as GATE-71 said.",
    "404": "Kettle\n\nThe kettle leaks.",
    "lost": "Page lost\n\nIt gives 404 for the calendar.",
    "phrase": "Script\n\nIt says: Width IS  not\ndefined.",
    "scattered": "Not defined\n\nIt is defined, is not it? This not defined thing is not defining.",
    "compound": "Treiber\n\nDer Scannertreiber fehlt.",
    "long": f"Diary\n\n{FILLER}\n{FILLER}Then the readMeter call of Crème 2.5.1 jammed. {FILLER}",
    "html": '<div style="font: serif">Ask the <b>harbour</b> master &amp; wait.</div>',
    "1700123": "Lift\n\nUse two-factor login: the café’s ChatZilla and early_bird run on macOS.",
    "hr/pay.md": "Wages\n\nThe lift has been down. It is down. A drawn download of downloads.",
    "ja": "昨日は晴れ。東京都の天気は雨です。",
}


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    texts = TICKETS | {f"n{n}": f"The {text}" for n, text in enumerate(random_texts(80))}
    rows = [
        {"id": name, "title": text.split("\n")[0] * ("\n" in text), "body": text, "size": len(name)}
        for name, text in texts.items()
    ]
    model = LetterCounts(reads="documents")
    return DocumentIndex.build(model, rows, tmp_path_factory.mktemp("queries") / "index")


@pytest.mark.parametrize("mode", ["hybrid", "keywords"])
def test_an_id_comes_first_once_and_within_the_filter(index, mode):
    for query in ("GATE-71", " gate-71", "barrier again, see GATE-71."):
        found = ids(index.search(query, mode=mode)[0])
        assert (found[:2], found.count("GATE-71")) == (["GATE-71", "GATE-90"], 1)
    assert ids(index.search("#404", mode=mode)[0])[:2] == ["404", "lost"]
    assert ids(index.search("calendar gives 404", mode=mode)[0])[0] == "lost"
    assert ids(index.search("404", where="size=4", mode=mode)[0])[0] == "lost"


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("kettle 1700123", "1700123"),
        ("1700123,", "1700123"),
        ("(404)", "404"),
        ("calendar, as in bug 404", "404"),
        ("https://bugs.example/show_bug.cgi?id=1700123#c404", "1700123"),
        ("is https://example.org/a/issues/404 about the calendar?", "404"),
        (f"https://jira.example/browse/GATE-71?jql={'x' * 200}", "GATE-71"),
        ("https://wiki.example/blob/main/hr/pay.md", "hr/pay.md"),
    ],
)
def test_an_id_is_found_in_a_sentence_or_a_url(index, query, wanted):
    (hits,) = index.search(query)
    assert (hits[0].document_id, hits[0].only_similar) == (wanted, False)
    assert wanted in ids(index.search(query, sort="id")[0])


def test_the_last_word_is_completed_unless_it_is_whole(index):
    (hits,) = index.search("lift downl")
    assert (hits.completed, hits.corrected, hits.total) == ("lift download", None, 1)
    assert hits[0].matched == ("lift", "download", "downloads")
    assert index.search("calen")[0][0].document_id == "lost"
    for whole in ("lift down", "downl lift", "calen ", '"calen"'):
        assert index.search(whole)[0].completed is None


def test_correction_and_completion_can_be_turned_off(index):
    for hits in index.search(["calndar", "barri"], correct=False):
        assert (hits.corrected, hits.completed) == (None, None)
    assert index.search("calndar", correct=False) == [[]]


def test_a_typo_that_is_not_rare_beside_its_word_is_still_corrected(tmp_path):
    texts = [f"I receive {text}" for text in random_texts(15)] + ["To recieve.", "It recieved."]
    (hits,) = DocumentIndex.build(MODEL, texts, tmp_path / "index").search("recieve")
    assert (hits.corrected, hits.completed, hits.total) == ("receive", None, 17)


@pytest.mark.parametrize(
    "query", ['"two factor login"', '"LOGIN, the cafe\'s"', '"two-factor" kettle', '"東京都の天気"']
)
def test_a_phrase_is_its_words_whatever_their_punctuation_and_accents(index, query):
    (hits,) = index.search(query)
    assert (ids(hits), hits.quotes_ignored) == (["ja" if "東" in query else "1700123"], False)


@pytest.mark.parametrize(
    ("written", "is_found"),
    [
        ("Call listView now", True),
        ("Call listview now", True),
        ("Call my_listView now", True),
        ("これはlistViewです", True),
        ("A list, a view and listViews", False),
        ("A list, a view and élistView", False),
    ],
)
def test_a_quoted_identifier_is_found_wherever_it_is_a_word(written, is_found, tmp_path):
    index = DocumentIndex.build(MODEL, [written, "A list"], tmp_path / "index")
    assert [hit.text for hit in index.search('"ListView"')[0]] == [written] * is_found


def test_a_phrase_is_found_inside_text_without_spaces(tmp_path):
    texts = ["会議は4月に開く", "会議は14月に開く", "新しいサーバーAPIです"]
    index = DocumentIndex.build(MODEL, texts, tmp_path / "index")
    found = index.search(['"4月"', '"サーバー"'])
    assert [[hit.text for hit in hits] for hits in found] == [[texts[0]], [texts[2]]]


def test_ignored_quotes_are_reported(index):
    unheld, long = index.search(['kettle "factor two"', '"two factor" ' + "kettle " * 9])
    assert unheld.quotes_ignored and long.quotes_ignored
    assert "404" in ids(unheld)
    assert index.search('"factor two"') == [[]]


@pytest.mark.parametrize("written", ["macOS", "ChatZilla", "early_bird"])
def test_an_identifier_is_marked_when_it_is_typed_as_one_word(index, written):
    hit = index.search(written.lower().replace("_", ""))[0][0]
    text = f"{hit.excerpt} An early chat."
    assert [text[slice(*span)] for span in index.marks(text, hit.matched)] == [written]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("calndar", "calendar"),
        ("Ketlte leaks!", "kettle leaks!"),
        ("the scannertraibr", "the scannertreiber"),
        ("kettles", None),
        ("lift drain", None),
        ("lift drwan", "lift drawn"),
        ('"calndar"', None),
        ("calndar quinoa porridge", None),
        ("serife", None),
        ("My report\nThe calndar is lost.", None),
    ],
)
def test_a_typo_is_corrected_and_shown(index, typed, meant):
    (hits,) = index.search(typed)
    assert hits.corrected == meant
    assert not meant or hits == index.search(meant)[0]


def test_a_typo_that_a_document_has_too_finds_that_one_and_then_the_others(tmp_path):
    texts = [*(f"My calendar: {text}" for text in random_texts(60)), "A calndar.", "An owl."]
    index = DocumentIndex.build(MODEL, texts, tmp_path / "index")
    (hits,) = index.search("calndar", 2)
    assert (hits.corrected, [hit.matched for hit in hits]) == (
        "calendar",
        [("calndar",), ("calendar",)],
    )


@pytest.mark.parametrize("mode", ["hybrid", "keywords"])
def test_a_phrase_is_in_every_hit_unless_it_was_pasted(index, mode):
    for query in ('"is not defined"', "barrier “is not defined”"):
        (hit,) = index.search(query, mode=mode)[0]
        assert (hit.document_id, hit.line) == ("phrase", 3)
    assert index.search('"not" "kettle"', mode=mode) == [[]]
    for query in (
        'Kettle\nIt says "is not defined".',
        'the kettle in our room leaks and then it says "is not defined"',
        'a 27" kettle, a 30" barrier',
    ):
        found = ids(index.search(query, mode=mode)[0])
        assert set(found) - {"phrase"}
        assert "404" in found or mode == "hybrid"  # Letter counts would bury it among the filler.


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.text("\"“'\\()[]*?|^$#&~<>-.%_ \0\ud800aé7猫", max_size=8))
def test_any_other_character_is_text(index, text):
    assert ids(index.search(f"kettle {text.replace('“', '').replace(chr(34), '')}")[0])[0] == "404"
    assert index.search(f'"kettle {text}x"')[0] is not None


@pytest.mark.parametrize("mode", ["hybrid", "keywords"])
def test_a_part_finds_its_compound_after_the_word_itself(index, mode):
    (hits,) = index.search("Scanner", mode=mode)
    assert (hits[0].matched, hits.corrected) == (("Scannertreiber",), None)
    assert index.search("treiber", mode=mode)[0][0].matched == ("Treiber", "Scannertreiber")


def test_unknown_words_have_no_hits_unless_the_model_may_know_them(index):
    assert index.search(["quinoa porridge", "the quinoa"]) == [[], []]
    assert all(index.search(["the", "quinoa kettle"]))
    assert all(index.search("quinoa", mode="vectors"))
    assert all(DocumentIndex(MODEL, index.path).search("quinoa"))


@pytest.mark.parametrize(
    ("query", "opening", "matched", "line"),
    [
        ("jams meter", "Then the readMeter", ("Meter", "jammed"), 4),
        ("creme 2.5", "Then the readMeter", ("Crème", "2.5.1"), 4),
        ("diary", "Nothing happens", ("Diary",), 3),
        ("harbours", "Ask the harbour master & wait.", ("harbour",), 1),
        ("天気", "昨日は", ("天気",), 1),
    ],
)
def test_an_excerpt_is_short_and_holds_the_match(index, query, opening, matched, line):
    hit = index.search(query)[0][0]
    assert (hit.excerpt[: len(opening)], hit.matched, hit.line) == (opening, matched, line)
    assert len(hit.excerpt) <= 240


@pytest.mark.parametrize(
    "text",
    ["The gangway closes early. " * 60 + "See puffins.", "gangway\na\nb\nc\nd\npuffins\ngangway"],
)
def test_an_excerpt_holds_both_words_where_they_stand_together(text, tmp_path):
    index = DocumentIndex.build(LetterCounts(reads="documents"), [text], tmp_path / "index")
    excerpt = index.search("gangway puffins")[0][0].excerpt
    assert "gangway" in excerpt and "puffins" in excerpt


def test_the_longest_phrase_and_url_are_searched(index):
    assert index.search('"' + "a é " * 49 + '"') == [[]]
    assert index.search("kettle https://a.example/" + "ab/" * 2000)[0].total is None


MARKDOWN = f"""---
title: "Office & you"
---
# Welcome

{FILLER}



## Doors

- Use the *badge*
  at the turnstile.

```sh
open

unlatch --all
```
"""
HTML = f"""<html><head><title>Office &amp; you</title>
<script>
let a = "<p>";
</script></head><body><nav><a href="/">Sitemap</a></nav><aside>Sitemap</aside>
<main><h1>Welcome</h1><p
 class="x">{FILLER}</p>



<h2>Doors<a>¶</a></h2>
<ul>
<li>Use the <em>badge</em>
at the turnstile.</li></ul>
<p>
open
<br>

unlatch --all</p></main><footer>Sitemap</footer>
"""


@pytest.mark.parametrize(
    ("name", "source"), [("a.md", MARKDOWN), ("a.html", HTML)], ids=["md", "html"]
)
def test_a_page_gives_its_title_section_and_line(name, source, tmp_path):
    index = DocumentIndex.build(MODEL, write(tmp_path / "d", {name: source}), tmp_path / "index")

    def places():
        found = index.search(["welcome", "badge", "turnstile", "unlatch"], mode="keywords")
        assert {hit.title for (hit,) in found} == {"Office & you"}
        return [(hit.section, hit.line) for (hit,) in found]

    first = ("Welcome", 4 if name == "a.md" else 5)
    assert places() == [first, ("Doors", 12), ("Doors", 13), ("Doors", 18)]
    assert index.search("sitemap", mode="keywords") == [[]]
    assert index.sync(tmp_path / "d").unchanged == 1
    write(tmp_path / "d", {name: source.replace("\n\n\n", "\n\n\n\n", 1)})
    assert index.sync(tmp_path / "d").changed == 1
    index.reindex()
    assert places() == [first, ("Doors", 13), ("Doors", 14), ("Doors", 19)]


def test_a_heading_that_comes_late_still_opens_the_text():
    page = read_page("Draft\n\n# Rules\n", "markdown")
    assert page == (
        "Rules\n\nDraft\n\nRules",
        "Rules",
        [(0, 3, ""), (2, 1, ""), (4, 3, "Rules")],
    )


def test_a_model_of_sentences_is_given_no_markup(tmp_path):
    model = LetterCounts()
    DocumentIndex.build(model, [{"text": TICKETS["html"]}], tmp_path / "index").search("<b>x</b>")
    assert [text.strip() for text in model.encoded] == ["Ask the harbour master & wait.", "x"]


def test_an_index_and_its_hits_have_short_reprs(tmp_path):
    rows = [{"id": n, "title": "Printer", "body": "It jams. " * 50, "team": "a"} for n in "12"]
    index = DocumentIndex.build(LetterCounts(), rows, path := tmp_path / "index")
    assert repr(index) == f"DocumentIndex({str(path)!r}, documents=2, columns=['team'])"
    first, second = repr(index.search("pritner")[0]).split("\n")
    assert first.startswith("Hits([DocumentHit(document_id='1', score=")
    assert "title='Printer', excerpt='It jams." in first and len(first) < 160
    assert second.endswith("], total=2, corrected='printer')")
    assert "probability=1.000" in repr(index.like("1"))
    path.rename(tmp_path / "away")
    assert repr(index) == f"DocumentIndex({str(path)!r})"
