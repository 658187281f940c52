"""Process-wide settings that suit a command, and that a library has no right to make."""

import ctypes
import io
import os
import platform
import sys
from typing import Any

from skipthought_tf.native_logs import quieten_tensorflow

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def prepare_process() -> None:
    """Set the process up for a command. This must precede the import of TensorFlow."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("LANCE_LOG", "error")  # Its warnings are advice on tuning itself.
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    quieten_tensorflow()
    _keep_freed_memory()


def ignore_closed_stderr() -> None:
    """Let work go on when nobody reads its progress any more, as after `2>&1 | head`."""
    if sys.stderr is sys.__stderr__ and sys.stderr is not None:
        raw = _Unread(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(
            raw, sys.stderr.encoding, "backslashreplace", None, True, True
        )


def one_core_per_op() -> None:
    """Give each op one core, for a command that already encodes a batch on each core."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def prefer_onednn() -> None:
    """Turn oneDNN on, for a command that trains.

    TensorFlow leaves it off on CPUs without AVX-512, where its products train a fifth faster,
    though they encode more slowly.
    """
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


def _keep_freed_memory() -> None:
    """Stop glibc from returning large blocks to the kernel, as each step would fault them in."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        # Only the main arena can grow past 64 MB without mmap.
        mallopt(_M_ARENA_MAX, 1)
