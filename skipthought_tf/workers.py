"""Worker processes, which never import TensorFlow."""

import os
import signal
import threading
import time

import loky

_SECONDS_BETWEEN_PARENT_CHECKS = 0.5
# By default loky takes a model that a worker has loaded for a memory leak, and replaces the worker.
_ENVIRONMENT = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e18"}


def worker_pool(workers: int) -> loky.ProcessPoolExecutor:
    """Return a pool of worker processes.

    Unlike multiprocessing, loky neither forks a process in which TensorFlow has threads running,
    nor runs the user's script again in each worker.
    """
    return loky.ProcessPoolExecutor(
        workers, initializer=_set_up_worker, initargs=(os.getpid(),), env=_ENVIRONMENT
    )


def _set_up_worker(parent: int) -> None:
    """Leave Ctrl-C to the parent, and do not outlive it, even if it is killed outright."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(_SECONDS_BETWEEN_PARENT_CHECKS)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # On Windows a launcher can stand between the two, and a dead parent's id stays in place.
    if os.name == "posix":
        threading.Thread(target=exit_when_orphaned, daemon=True).start()
