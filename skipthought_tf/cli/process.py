"""Process-wide settings that suit a command, and that a library has no right to make."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def prepare_process() -> None:
    """Call this before TensorFlow is imported."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    _keep_freed_memory()


def one_core_per_op() -> None:
    """For a command that encodes a batch on each core, where sharing an op only adds waiting."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")


def _keep_freed_memory() -> None:
    """glibc hands large blocks back to the kernel, so each step would fault them in again."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**30)
        # Only the main arena can grow past 64 MB without mmap.
        mallopt(_M_ARENA_MAX, 1)
