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
DERIVING_COMMAND = re.compile(
    r"^skipthought ((?:export|finetune) saved_models/books .*)", re.MULTILINE
)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_the_examples_run(page, default_model, stories, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(default_model, "saved_models/books")
    shutil.copytree(stories, "books")
    write_benchmarks(tmp_path / "benchmarks")
    rows = (f"Did you see room {n}?,question\nShe was in room {n}.,statement\n" for n in range(20))
    Path("labelled.csv").write_text("text,label\n" + "".join(rows))
    for block in blocks(page, "sh"):
        for line in DERIVING_COMMAND.findall(block):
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
