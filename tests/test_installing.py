"""The requirements can be installed without a compiler. These tests ask the package index."""

import configparser
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EXTRAS = ("documents", "onnx", "pretrained", "serve", "tensorboard", "tflite")
PLATFORMS = {
    "macos-14-arm64": "aarch64-apple-darwin",
    "windows-x86-64": "x86_64-pc-windows-msvc",
    "linux-aarch64": "aarch64-manylinux_2_28",
}
# TensorFlow Datasets needs it. It is published only as source, but is pure Python.
WITHOUT_A_WHEEL = "promise"


def requirements():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    extras = (setup["options.extras_require"][name] for name in EXTRAS)
    return "\n".join([setup["options"]["install_requires"], *extras])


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
