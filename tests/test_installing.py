"""The requirements can be installed without a compiler, or without TensorFlow.

The slow tests ask the package index.
"""

import configparser
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.text.office_files import pdf

ROOT = Path(__file__).parents[1]
EXTRAS = ("documents", "onnx", "pretrained", "serve", "tensorboard", "tflite")
PLATFORMS = {
    "macos-14-arm64": "aarch64-apple-darwin",
    "windows-x86-64": "x86_64-pc-windows-msvc",
    "linux-aarch64": "aarch64-manylinux_2_28",
}
# TensorFlow Datasets needs it. It is published only as source, but is pure Python.
WITHOUT_A_WHEEL = "promise"
ONLY_FOR_TRAINING_AND_SCORING = {
    *("bm25s", "gensim", "importlib-resources", "keras", "matplotlib", "pooch"),
    *("tensorflow", "tensorflow-datasets", "tensorflow-serving-api"),
}
# It asks the server for the page and for a search, on a port of its own.
SERVE = """
import socket, subprocess, sys, time, urllib.request
with socket.create_server(("127.0.0.1", 0)) as free:
    port = free.getsockname()[1]
server = subprocess.Popen([*sys.argv[1:], "--port", str(port)], stdout=sys.stderr)
try:
    while server.poll() is None and socket.socket().connect_ex(("127.0.0.1", port)):
        time.sleep(0.2)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for route in ("", "search?q=keys"):
        answer = direct.open(f"http://127.0.0.1:{port}/{route}").read()
    print(answer.decode())
finally:
    server.terminate()
"""


def requirements(extras=EXTRAS):
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    lists = (setup["options.extras_require"][name] for name in extras)
    return "\n".join([setup["options"]["install_requires"], *lists])


@pytest.mark.slow
@pytest.mark.parametrize("is_pinned", [False, True], ids=["newest", "pinned"])
@pytest.mark.parametrize("python", ["3.11", "3.12", "3.13"])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_the_requirements_resolve_with_wheels_only(platform, python, is_pinned):
    command = [
        *(sys.executable, "-m", "uv", "pip", "compile", "-", "--python", sys.executable),
        *("--python-platform", PLATFORMS[platform], "--python-version", python),
        *("--only-binary", ":all:", "--no-binary", WITHOUT_A_WHEEL),
        *(("--constraint", "constraints.txt") if is_pinned else ()),
    ]
    environment = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}
    resolved = subprocess.run(
        command, input=requirements(), capture_output=True, text=True, cwd=ROOT, env=environment
    )
    assert resolved.returncode == 0, resolved.stderr
    assert "\ntensorflow==" in resolved.stdout


def test_the_list_for_serving_follows_setup_cfg():
    listed = re.findall(r"(?m)^[^#\n].*", (ROOT / "requirements-serve.txt").read_text())
    wanted = requirements(["documents", "serve"]).split()
    assert set(listed) == {
        line for line in wanted if re.split("[<>=]", line)[0] not in ONLY_FOR_TRAINING_AND_SCORING
    }


@pytest.mark.slow
def test_the_install_without_tensorflow_syncs_and_serves_and_explains_train(tmp_path):
    def run(*command, check=True):
        environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        done = subprocess.run(
            command, capture_output=True, text=True, cwd=tmp_path, env=environment
        )
        assert not (check and done.returncode), done.stderr
        return done

    source, venv, uv = tmp_path / "source", tmp_path / "venv", (sys.executable, "-m", "uv")
    ignored = shutil.ignore_patterns(".*", "*.egg-info", "__pycache__", "saved_models", "build")
    shutil.copytree(ROOT, source, ignore=ignored)
    run(*uv, "venv", "--python", sys.executable, venv)
    install = (*uv, "pip", "install", "--python", venv)
    run(*install, "-r", source / "requirements-serve.txt", "-c", source / "constraints.txt")
    run(*install, "--no-deps", source)
    assert not re.search(
        "tensorflow|keras",
        run(*uv, "pip", "freeze", "--python", venv).stdout.replace(str(tmp_path), ""),
    )

    shutil.unpack_archive(ROOT / "tests" / "fixtures" / "model-v3.zip", tmp_path)
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    (tmp_path / "docs" / "lease.pdf").write_bytes(pdf("Return the keys."))
    command = shutil.which("skipthought", path=venv / ("Scripts" if os.name == "nt" else "bin"))
    run(command, "search", "search", "index", "--sync", "docs", "--copy-to", "copy", "--duplicates")
    run(command, "info", "search")
    run(command, "encode", "search", "docs/lease.pdf", "--out", "vectors.npy")
    answer = run(sys.executable, "-c", SERVE, command, "serve", "search", "copy").stdout
    assert "lease.pdf" in [hit["document_id"] for hit in json.loads(answer)["hits"]]
    refused = run(command, "train", "docs", "--out", "model", check=False)
    assert refused.returncode == 1 and re.fullmatch(
        r".*TensorFlow.*pip install.*\n", refused.stderr
    )
