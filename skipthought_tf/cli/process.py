"""Process-wide settings that suit a command, and that a library has no right to make."""

import ctypes
import io
import os
import platform
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from skipthought_tf.native_logs import silenced

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def prepare_process() -> None:
    """Call this before TensorFlow is imported."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("LANCE_LOG", "error")  # Its warnings are advice on tuning itself.
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    if _QuietTensorFlowImport not in sys.meta_path:
        sys.meta_path.insert(0, _QuietTensorFlowImport)
    _keep_freed_memory()


def ignore_closed_stderr() -> None:
    """Work goes on when nobody reads its progress any more, as after `2>&1 | head`."""
    if sys.stderr is sys.__stderr__ and sys.stderr is not None:
        raw = _Unread(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            raw, sys.stderr.encoding, "backslashreplace", None, True, True
        )


def one_core_per_op() -> None:
    """For a command that encodes a batch on each core, where sharing an op only adds waiting."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def prefer_onednn() -> None:
    """For a command that trains. TensorFlow leaves oneDNN off on CPUs without AVX-512, where its
    products train a fifth faster, though they encode more slowly."""
    if (
        platform.machine() == "x86_64"
        and sys.platform == "linux"
        and "tensorflow" not in sys.modules
    ):
        os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")


class _Unread(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return len(data)


class _QuietTensorFlowImport:
    """TensorFlow announces oneDNN while it is imported, before it has read its log level."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "tensorflow" else None
        if spec is not None:
            spec.loader.exec_module = silenced()(spec.loader.exec_module)
        return spec


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, so each step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        # Only the main arena can grow past 64 MB without mmap.
        mallopt(_M_ARENA_MAX, 1)
