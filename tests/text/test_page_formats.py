"""Each format's title, text, columns, and the places that a hit shows."""

import gzip
import importlib.util
import json
import re
from email.message import EmailMessage
from pathlib import Path

import pytest

from skipthought_tf import SkipThoughtError
from skipthought_tf.search.passages import located
from skipthought_tf.text import limits
from skipthought_tf.text.readers.documents import read_prose, read_rows
from skipthought_tf.text.readers.reader import Reader
from tests.text.office_files import docx, locked_pdf, paragraph, pdf

SHARED_DOCS = Path(__file__).parents[3] / "shared" / "data" / "docs"
MARKDOWN = """# Boiler

| Part | Use | Note |
|---|---|---|
| valve | opens | m1 |
| pump | m2 | loud |

## Care

- First m3
  ```
  m4
  ```
  then m5
"""
MDX = """---
title: Boiler
---
import {Tabs} from '@theme/Tabs';
export const year = 1999;

{/* unfinished */}
<Steps cols={2}
  style={{a: x > 1}}>
  <Step title="Drain m1">
    ## Care {#care}

    Open the **tap** m2, as in `<Tap />`.
  </Step>
</Steps>

<details>
Then m3.

</details>
"""
RST = """.. _boiler:

======
Boiler
======

See :ref:`the guide <guide>` and :meth:`~a.b.drain`,
then m1.

.. toctree::
   :hidden:

   guide

Care
----

.. code-block:: python
   :caption: Example

   python
   m2 = 1

.. py:function:: heat(m3)
   :noindex:

   Warms *it* m4.

   .. versionadded:: 2
      Quietly m5.

===== =====
Part  Use
===== =====
valve m6
m7    loud
===== =====

.. class:: m0

.. note:: Mind m8::

      m9
"""


@pytest.fixture
def read(tmp_path):
    def entries(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(Reader().read(tmp_path / name))

    return entries


def row_of(word, text):
    return text[: text.index(word)].count("\n")


@pytest.mark.parametrize(
    ("name", "source", "markup"),
    [
        ("a.md", MARKDOWN, "[|`#]"),
        ("a.mdx", MDX, r"import|year|unfinished|Step|cols|[{*#]|details"),
        ("a.rst", RST, r"[`*=]{2}|:\w+:|\.\. |<|a\.b|toctree|_boiler"),
    ],
    ids=["md", "mdx", "rst"],
)
def test_a_page_has_a_title_sections_and_true_lines(read, name, source, markup):
    (page,) = read(name, source)
    assert page.title == "Boiler" and not re.search(markup, page.text)
    for word in re.findall(r"m\d", source):
        section = "Care" if source.index(word) > source.index("Care") else "Boiler"
        line, found, _ = located(page.outline, row_of(word, page.text))
        assert (word, line, found or "Boiler") == (word, row_of(word, source) + 1, section)


@pytest.mark.slow
@pytest.mark.skipif(not SHARED_DOCS.exists(), reason="needs ../shared/data/docs")
def test_real_pages_have_true_lines():
    reader, right = Reader(), []
    for page in reader.read(SHARED_DOCS):
        source = Path(reader.sources[page.source].location).read_text().split("\n")
        for row, text in enumerate(page.text.split("\n")):
            if row and (words := re.findall("[a-z]{5,}", text)):
                right.append(words[0] in source[located(page.outline, row)[0] - 1])
    assert len(right) > 10_000 and sum(right) / len(right) > 0.995


def test_restructured_text_reads_no_other_file(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("other.txt").write_text("private")
    Path("docutils.conf").write_text("[general]\nfile_insertion_enabled: 1\nraw_enabled: 1\n")
    directives = ["include:: other.txt", "literalinclude:: other.txt"]
    directives += [f"{each}\n   :file: other.txt" for each in ("raw:: html", "csv-table::")]
    directives += [f"sphinx-only::\n\n   .. {directives[0]}"]
    (page,) = read("a.rst", "".join(f".. {each}\n\n" for each in directives) + "Public.")
    assert page.text == "a\n\nPublic."


@pytest.mark.parametrize(
    "matter",
    [
        "---\n# Who owns it\ntitle: 'Boiler: care'\n\nDescription: >\n  Cold\n  rooms\n"
        "tags:\n  - heat\n  - gas\nid: b\nversion: 1.10\nowner: {team: no}\n---",
        '+++\ntitle = "Boiler: care"\ndescription = "Cold rooms"\ntags = ["heat", "gas"]\n'
        'id = "b"\nversion = "1.10"\n[owner]\nteam = "no"\n+++',
    ],
    ids=["yaml", "toml"],
)
def test_front_matter_gives_text_and_columns(read, matter):
    (page,) = read("a.md", f"{matter}\n## Use\n")
    assert (page.title, page.text) == (
        "Boiler: care",
        "Boiler: care\n\nCold rooms\n\nheat, gas\n\nUse",
    )
    assert page.columns.pop("tags").items == ["heat", "gas"]
    assert page.columns == {"front_matter.id": "b", "version": "1.10", "owner.team": "no"}
    assert located(page.outline, 4)[0] == row_of("tags", matter) + 1


@pytest.mark.parametrize(
    "matter", ["title: a: kept", "a: &a [kept]\nb: [*a, *a]", "Just kept.", "# kept"]
)
def test_what_only_looks_like_front_matter_stays_text(read, matter):
    (page,) = read("a.md", f"---\n{matter}\n---\n\nThe end.")
    assert "kept" in page.text and page.text.endswith("The end.") and not page.columns


def test_a_file_without_a_title_has_its_name(read):
    (note,) = read("Fire drill.txt.gz", gzip.compress(b"Leave.\nWait."))
    assert (note.title, note.text) == ("Fire drill", "Fire drill\n\nLeave.\nWait.")
    assert located(note.outline, 3) == (2, "", None)
    (properties,) = read("Lamp.md", "---\nwatts: 40\n---")
    assert (properties.text, properties.columns) == ("Lamp", {"watts": "40"})
    assert read("Empty.md", "\n") == []


def test_readings_do_not_split_a_word(read):
    (page,) = read(
        "a.html", "<h1><ruby>図<rp>(</rp><rt>と</rt><rp>)</rp>書<rt>しょ</rt></ruby>館</h1>"
    )
    assert page.text == "図書館"


def test_a_notebook_gives_its_cells_without_outputs(read):
    code = {"cell_type": "code", "source": "# Not a title\nx = '```'", "outputs": [{"text": "42"}]}
    cells = [{"cell_type": "markdown", "source": ["# Sales\n", "By *month*."]}, code]
    (page,) = read("a.ipynb", json.dumps({"cells": cells}))
    assert (page.title, page.text) == ("Sales", "Sales\n\nBy month.\n\n# Not a title\nx = '```'")


def message(subject, body, subtype="plain"):
    mail = EmailMessage()
    mail["Subject"], mail["From"], mail["To"] = (
        subject,
        "Zoë <z@a.example>",
        "a@a.example, b@a.example",
    )
    mail["Date"], mail["Message-ID"] = "Tue, 05 Mar 2024 09:00:00 +0100", f"<{len(body)}@a.example>"
    mail.set_content(body, subtype, charset="latin-1", cte="quoted-printable")
    mail.add_attachment(b"\0\1", "application", "zip", filename="logs.zip")
    return mail.as_bytes()


def test_an_e_mail_is_decoded(read):
    (mail,) = read("a.eml", message("Café", "<p>It is <b>fermé</b>.</p>", "html"))
    assert (mail.id, mail.title, mail.parts) == ("a.eml", "Café", ["It is fermé."])
    assert mail.columns["to"].items == ["a@a.example", "b@a.example"]
    assert mail.columns["created"] == "2024-03-05T09:00:00+01:00"
    assert mail.columns["attachments"] == "logs.zip"


def test_a_mailboxs_messages_keep_their_ids_when_others_go(read, tmp_path):
    first, second = (b"From z Tue Mar  5 09:00:00 2024\n" + message(t, t) for t in ("Up", "Down"))
    both = read("a.mbox", first + second)
    assert [each.title for each in both] == ["Up", "Down"] and "@" not in both[0].id
    assert [each.id for each in read("a.mbox", gzip.compress(second))] == [both[1].id]
    assert [text for _, text in read_rows(tmp_path / "a.mbox")] == ["Down"]
    with pytest.raises(SkipThoughtError, match="not in the mbox format"):
        read("a.mbox", "Hello.")


def test_pdf_and_word_have_pages_and_a_faulty_one_is_skipped(tmp_path):
    turn, entity = (
        "<w:lastRenderedPageBreak/>",
        f'<!DOCTYPE d [<!ENTITY e SYSTEM "{tmp_path}/.x">]>',
    )
    words = paragraph("Lease", "Heading1") + paragraph("Rent", before=turn)
    files = {
        ".x": b"private",
        "a.pdf": pdf("Rent &lt; tax", "", "Keys"),
        "b.docx": docx(words + paragraph("Doors", "Heading2", turn) + paragraph("Keys&e;"), entity),
        "c.docx": docx(paragraph("Rent") + paragraph("Keys", before='<w:br w:type="page"/>')),
        "cut.docx": docx(words)[:-30],
        "cut.pdf": b"%PDF-1.4\n",
        "locked.pdf": locked_pdf(),
        "scan.pdf": pdf(""),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    reader = Reader()
    found = list(reader.read(tmp_path))
    assert [each.text.split("\n\n") for each in found] == [
        ["a", "Rent &lt; tax", "Keys"],
        ["Lease", "Rent", "Doors", "Keys"],
        ["c", "Rent", "Keys"],
    ]
    assert [located(each.outline, row_of("Keys", each.text))[2] for each in found] == [3, 3, 2]
    assert [*reader.skipped.values()] == [
        "damaged",
        "damaged",
        "encrypted",
        "scanned, or without text",
    ]
    assert [each.text for each in read_prose(tmp_path / "a.pdf")] == ["Rent &lt; tax\n\nKeys"]


@pytest.mark.parametrize("limit", ["MAX_CONVERSION_SECONDS", "MAX_CONVERSION_MEMORY"])
def test_a_conversion_is_stopped_at_its_limit_and_the_next_one_works(limit, tmp_path, monkeypatch):
    for name in ("a.pdf", "b.pdf"):
        (tmp_path / name).write_bytes(pdf("Rent"))
    usual = getattr(limits, limit)
    # This is asked before each file is read.
    reader = Reader(
        is_unchanged=lambda file: monkeypatch.setattr(
            limits, limit, usual if file.name == "b.pdf" else -1
        )
    )
    assert [each.id for each in reader.read(tmp_path)] == ["b.pdf"]
    assert reader.skipped[0].startswith("it takes over")


def test_without_the_extra_a_pdf_says_what_to_install(read, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(SkipThoughtError, match=r"\[documents\]"):
        read("a.pdf", pdf("Rent"))
