"""Every Python example in the manual runs, page by page."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.support import run
from tests.tasks.toy_data import write_benchmarks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, default_model, stories, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(default_model, "saved_models/books")
    shutil.copytree(stories, "books")
    write_benchmarks(tmp_path / "benchmarks")
    for block in blocks(page, "sh"):
        for line in re.findall(r"^skipthought (export saved_models/books .*)", block, re.MULTILINE):
            assert run(*shlex.split(line, comments=True)) == 0
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    assert len(namespace) > 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_parse(page):
    from skipthought_tf.cli.main import _parse

    for block in blocks(page, "sh"):
        for line in re.findall(
            r"^skipthought ([^|<>&\n]*)", block.replace("\\\n", ""), re.MULTILINE
        ):
            assert callable(_parse(shlex.split(line, comments=True)).run)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_setting_is_documented():
    from skipthought_tf import Config

    text = (ROOT / "docs" / "training.md").read_text()
    assert [key for key in vars(Config()) if f"`{key}`" not in text] == []
