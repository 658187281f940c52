"""The project as a newcomer meets it: the help, the scripts and the wheel."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import skipthought_tf
from skipthought_tf.cli.main import COMMANDS
from tests.scoring.toy_data import write_benchmarks
from tests.support import tiny_arguments

ROOT = Path(__file__).parents[1]


def test_help_loads_nothing_heavy():
    script = (
        "import contextlib, sys\n"
        "from skipthought_tf.cli.main import main\n"
        f"for name in {list(COMMANDS)}:\n"
        "    with contextlib.suppress(SystemExit): main([name, '--help'])\n"
        "assert not {'tensorflow', 'numpy', 'keras'} & set(sys.modules)"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert shown.count("usage: skipthought") == len(COMMANDS)


def test_the_half_that_uses_a_model_imports_no_tensorflow():
    package = ROOT / "skipthought_tf"
    modules = {
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for folder in ("text", "runtime", "search", "scoring")
        for file in (package / folder).rglob("*.py")
    }
    # It trains a Keras model, and is imported only to rank images.
    modules.remove("skipthought_tf.scoring.protocols.joint_space")
    script = f"import sys, {', '.join(modules)}; assert 'tensorflow' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.slow
def test_a_command_hides_the_notice_that_tensorflow_prints_with_onednn():
    script = (
        "import sys; from skipthought_tf.cli.process import prepare_process\n"
        "prepare_process(); import tensorflow; print('heard', file=sys.stderr)"
    )
    environment = {**os.environ, "TF_ENABLE_ONEDNN_OPTS": "1"}
    run = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, check=True
    )
    assert run.stderr == "heard\n"


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="This is not a git checkout.")
def test_no_tracked_file_is_over_a_megabyte():
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=ROOT, text=True).split("\0")
    files = [ROOT / name for name in names if (ROOT / name).is_file()]
    assert files
    assert [file for file in files if file.stat().st_size > 1_000_000] == []


def test_every_public_name_resolves():
    assert all(callable(getattr(skipthought_tf, name)) for name in skipthought_tf.__all__)


@pytest.mark.parametrize(
    ("script", "version", "flags"),
    [("paper_table.py", "", ["--quick"]), ("stock_saved_model.py", "1", ["--tasks", "trec"])],
)
def test_an_evaluation_script_scores_a_real_export(
    script, version, flags, trimmed_model, tmp_path, monkeypatch, capsys
):
    data = write_benchmarks(tmp_path / "eval")
    monkeypatch.setattr(
        sys, "argv", [script, str(trimmed_model / version), f"--data={data}", *flags]
    )
    runpy.run_path(str(ROOT / "evaluation" / script), run_name="__main__")
    assert re.search(r"trec +accuracy +\d", capsys.readouterr().out)


def test_the_wheel_trains_outside_the_checkout(stories, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "saved_models", "build")
    shutil.copytree(ROOT, source, ignore=ignored)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source]
    subprocess.run(build, check=True, capture_output=True)
    shutil.unpack_archive(next((source / "dist").glob("*.whl")), site, "zip")
    assert [path.name for path in site.iterdir() if path.suffix != ".dist-info"] == [
        "skipthought_tf"
    ]

    script = (
        "import sys, skipthought_tf.cli.main as cli; "
        f"assert cli.__file__.startswith({str(site)!r}); sys.exit(cli.main())"
    )
    arguments = tiny_arguments(stories, "model", "--steps", 1, encoder="conv")
    environment = {**os.environ, "PYTHONPATH": str(site)}
    subprocess.run(
        [sys.executable, "-c", script, *arguments], check=True, cwd=tmp_path, env=environment
    )
    assert (tmp_path / "model" / "1" / "saved_model.pb").is_file()
