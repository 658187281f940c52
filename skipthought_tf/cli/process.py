"""Process-wide settings that suit a command, and that a library has no right to make."""

import atexit
import ctypes
import gc
import importlib.util
import io
import os
import platform
import sys
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from typing import Any

from skipthought_tf.native_logs import quieten_tensorflow

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8
# TensorFlow and Keras import these if they can, for features of theirs that no command uses.
_OPTIONAL_FOR_TENSORFLOW = ("cv2", "IPython", "jax", "matplotlib", "pandas", "scipy", "sklearn")


def prepare_process() -> None:
    """Set the process up for a command. This must precede the import of TensorFlow."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    os.environ.setdefault("LANCE_LOG", "error")  # Its warnings are advice on tuning itself.
    os.environ.setdefault("KERAS_BACKEND", "tensorflow")
    quieten_tensorflow()
    if not {"tensorflow", "keras"} & sys.modules.keys() and _LEAN_IMPORT not in sys.meta_path:
        sys.meta_path.insert(0, _LEAN_IMPORT)
    atexit.register(gc.freeze)  # Or Python would search every module for cycles on its way out.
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


class _LeanImport(Loader):
    """An import hook that halves the time that TensorFlow and Keras take to import.

    It hides their optional libraries meanwhile, and keeps the garbage collector away from the
    million objects that they make, which live as long as the process.
    """

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in ("tensorflow", "keras"):
            return None
        sys.meta_path.remove(self)  # Whichever comes first imports the other.
        if (spec := importlib.util.find_spec(name)) is not None:
            self._loader: Any = spec.loader
            spec.loader = self
        return spec

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        hidden: Any = {name: None for name in _OPTIONAL_FOR_TENSORFLOW if name not in sys.modules}
        sys.modules.update(hidden)
        gc.disable()
        try:
            self._loader.exec_module(module)
        finally:
            gc.freeze()
            gc.enable()
            for name in hidden:
                del sys.modules[name]


_LEAN_IMPORT = _LeanImport()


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
