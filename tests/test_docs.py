"""Every Python example in the manual runs, page by page."""

import json
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import cosine_similarity

from tests.deployment.postgres import postgres_server
from tests.scoring.toy_data import write_benchmarks
from tests.support import NOUNS, run
from tests.tickets import write_tickets

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FOLLOWED_IN_FULL = ("README.md", "pgvector.md", "tickets.md")
DERIVING_COMMAND = re.compile(
    r"^skipthought ((?:export|finetune) saved_models/books .*)", re.MULTILINE
)
NOTHING = r"None|nan|[][, ]*"
OPTIONAL_IMPORT = re.compile(r"^(?:from|import) (bertopic|mteb)\b", re.MULTILINE)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def follow(page):
    """Run all of a page's commands and then its Python, and return the names that it defines."""
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line, comments=True)
            if program == "make" or arguments[0] == "serve":  # It would not return.
                continue
            assert (program, run(*arguments)) == ("skipthought", 0), line
    namespace = {}
    for block in blocks(page, "python"):
        exec(compile(block, str(page), "exec"), namespace)
    return namespace


def recipe(library):
    """Run the example for a library that may not be installed."""
    pytest.importorskip(library)
    examples = blocks(DOCS / "libraries.md", "python")
    (block,) = (each for each in examples if library in OPTIONAL_IMPORT.findall(each))
    namespace = {}
    exec(block, namespace)
    return namespace


@pytest.fixture
def tickets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_tickets(tmp_path)


@pytest.fixture
def readers_files(default_model, stories, tickets, tmp_path):
    for name in ("books", "tickets"):
        shutil.copytree(default_model, f"saved_models/{name}")
    shutil.copytree(stories, "books")
    write_benchmarks(tmp_path / "benchmarks")
    rows = (f"Did you see room {n}?,question\nShe was in room {n}.,statement\n" for n in range(20))
    Path("labelled.csv").write_text("text,label\n" + "".join(rows))


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name not in FOLLOWED_IN_FULL],
    ids=lambda page: page.name,
)
@pytest.mark.slow
def test_the_examples_run(page, readers_files):
    for block in blocks(page, "sh"):
        for line in DERIVING_COMMAND.findall(block):
            assert run(*shlex.split(line, comments=True)) == 0
    shown = {}
    namespace = {"print": lambda value, *_: shown.setdefault(sys._getframe(1).f_lineno, value)}
    source = "".join(each for each in blocks(page, "python") if not OPTIONAL_IMPORT.search(each))
    exec(compile(source, str(page), "exec"), namespace)
    # A search that finds nothing, or a vector of zeros, raises no error.
    assert len(shown) == source.count("print(")
    assert [value for value in shown.values() if re.fullmatch(NOTHING, str(value))] == []
    arrays = [each for each in [*namespace.values(), *shown.values()] if type(each) is np.ndarray]
    assert all(np.isfinite(each).all() and each.any() for each in arrays if each.dtype.kind == "f")


def test_the_readme_runs_as_it_stands(tmp_path, monkeypatch, capsys):
    shutil.copytree(DOCS, tmp_path / "docs")
    monkeypatch.chdir(tmp_path)
    follow(ROOT / "README.md")
    shown = capsys.readouterr().out
    assert len([line for line in blocks(ROOT / "README.md", "python")[0].split("\n") if line]) < 10
    assert "training.md" in shown and shown.endswith("(2, 1200)\n")


def test_a_ticket_export_goes_all_the_way(tickets):
    page = follow(DOCS / "tickets.md")
    assert json.loads(Path("scores.json").read_text())["scores"]["retrieval"]["ndcg10"] > 70
    assert len(page["index"]) == len(tickets) + 10 - 1
    assert [hit.document_id for hit in page["index"].like("T-210", 1)] == ["T-209"]
    pages = type(page["index"])("saved_models/handbook", "pages")
    assert pages.search("password", 1)[0][0].document_id.startswith("login/")
    areas = tickets.title.str.split().str[0]
    assert adjusted_rand_score(areas, page["tickets"].topic) > 0.9


@pytest.fixture
def postgres(monkeypatch):
    psycopg = pytest.importorskip("psycopg")
    if not (initdb := shutil.which("initdb")):
        pytest.skip("needs PostgreSQL's initdb on the PATH")
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    with postgres_server(initdb) as environment:
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        with psycopg.connect() as database:
            if ("vector",) not in database.execute("SELECT name FROM pg_available_extensions"):
                pytest.skip("needs the pgvector extension")
        yield


@pytest.mark.slow
def test_pgvector_finds_what_numpy_does(postgres, readers_files, tickets):
    page = follow(DOCS / "pgvector.md")
    with page["database"] as database:
        assert database.execute("SELECT count(*) FROM tickets").fetchone() == (len(tickets) + 1,)
        database.execute("DELETE FROM tickets WHERE id = 'T-9000'")
        database.execute("SET enable_seqscan = off")  # A table this small would not use HNSW.
        texts = (tickets.title + "\n\n" + tickets.body).set_axis(tickets.id)
        cosines = cosine_similarity(page["model"].encode(texts))
        for row in (0, 1, 150):
            names, scores = zip(*page["search"](texts.iloc[row], 5), strict=True)
            np.testing.assert_allclose(scores, np.sort(cosines[row])[:-6:-1], atol=1e-3)
            np.testing.assert_allclose(
                scores, cosines[row, texts.index.get_indexer(names)], 0, 1e-3
            )
        page["store"]("T-1", "An owl fed the old wolf.")
        assert page["search"]("An owl fed the old wolf.", 1) == [("T-1", pytest.approx(1, 1e-3))]


@pytest.mark.slow
def test_bertopic_uses_the_model(readers_files):
    page = recipe("bertopic")
    topics, documents = page["topics"], page["documents"]
    assert len(topics.topics_) == len(documents)
    np.testing.assert_array_equal(
        topics.embedding_model.embed(documents[:2]), page["vectorizer"].transform(documents[:2])
    )


@pytest.mark.slow
def test_mteb_scores_the_model(readers_files):
    pytest.importorskip("sentence_transformers")
    page = recipe("mteb")
    from mteb.mocks import mock_tasks

    pairs = mock_tasks.MockSTSTask()
    pairs.load_data()
    first, second = ([f"The {noun} {verb} us." for noun in NOUNS] for verb in ("saw", "chased"))
    scores = [number % 2 for number in range(len(NOUNS))]
    table = {"sentence1": first, "sentence2": [*second[:9], *second[:8:-1]], "score": scores}
    pairs.dataset["test"] = pairs.dataset["test"].from_dict(table)
    tasks = [pairs, mock_tasks.MockRetrievalTask()]
    result = page["mteb"].evaluate(page["model"], tasks, cache=None, co2_tracker=False)
    assert result.model_revision == page["model"].encoder.fingerprint
    vectors = (page["model"].encoder.encode(table[f"sentence{n}"]) for n in (1, 2))
    expected = spearmanr(cosine_similarity(*vectors).diagonal(), scores).statistic
    assert result.task_results[0].get_score() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_parse(page):
    from skipthought_tf.cli.main import _parse

    for block in blocks(page, "sh"):
        for line in re.findall(
            r'^skipthought ((?:"[^"]*"|[^|<>&\n])*)', block.replace("\\\n", ""), re.MULTILINE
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


def test_every_source_path_that_the_manual_names_exists():
    package, missing = ROOT / "skipthought_tf", []
    for page in PAGES:
        for name in re.findall(r"`(\w[\w/]*/\w+\.py)`", page.read_text()):
            if not any((base / name).exists() for base in (ROOT, package, package / "models")):
                missing.append((page.name, name))
    assert missing == []
