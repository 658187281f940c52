"""Worker processes that answer the API's searches, since Python runs one thread at a time.

They share the index's files, which each maps into memory. All other state stays in the server.
"""

import asyncio
import gc
import logging
import multiprocessing
import pickle
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from starlette.exceptions import HTTPException
from threadpoolctl import threadpool_limits

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.index import Index, open_index
from skipthought_tf.search.server.guard import as_http_error
from skipthought_tf.search.server.limits import WorkQueue

_SIZE_BYTES = 8
_BUFFER_BYTES = 1 << 20
_READY = b"!"


class Workers:
    """Processes that each have the index open. One that dies is replaced.

    An executor would do the same, with threads and queues that cost a third of a search.

    Args:
        model: The folder of the model's version.
        index: The index's folder.

    Attributes:
        queue: It gives as many turns as there are workers.
    """

    def __init__(self, count: int, model: Path, index: Path) -> None:
        self.queue = WorkQueue(count)
        self._paths = model.resolve(), index.resolve()
        self._idle = [_Worker(*self._paths) for _ in range(count)]

    def wait_until_ready(self) -> None:
        """Return when every worker has read its model, so that no search has to wait for that."""
        for worker in self._idle:
            worker.wait_until_ready()

    async def call(self, work: Callable[..., Any], *arguments: Any) -> Any:
        """Return `work(index, *arguments)`. The caller must have a turn in `queue`."""
        worker = self._idle.pop()
        try:
            if not worker.is_alive():
                worker = self._replacement(worker)
            failure, answer = await worker.call((work, arguments))
        except BaseException as error:
            worker = self._replacement(worker)
            if isinstance(error, OSError | EOFError):
                raise SkipThoughtError("A worker process ended during a search.") from error
            raise
        finally:
            self._idle.append(worker)
        if failure:
            raise HTTPException(*failure)
        return answer

    def _replacement(self, worker: "_Worker") -> "_Worker":
        worker.end()
        return _Worker(*self._paths)


class _Worker:
    def __init__(self, model: Path, index: Path) -> None:
        self._socket, theirs = socket.socketpair()
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=_work, args=(theirs, model, index), daemon=True)
        with theirs:
            self._process.start()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    def is_alive(self) -> bool:
        return not self._streams[0].at_eof() if self._streams else self._process.is_alive()

    def wait_until_ready(self) -> None:
        if not self._socket.recv(len(_READY), socket.MSG_PEEK):
            raise SkipThoughtError("A worker process ended as it started.")

    async def call(self, request: Any) -> Any:
        if self._streams is None:
            self._streams = await asyncio.open_connection(sock=self._socket, limit=_BUFFER_BYTES)
            await self._streams[0].readexactly(len(_READY))
        answers, requests = self._streams
        requests.write(_framed(request))
        size = int.from_bytes(await answers.readexactly(_SIZE_BYTES))
        return pickle.loads(await answers.readexactly(size))

    def end(self) -> None:
        (self._streams[1] if self._streams else self._socket).close()
        self._process.kill()
        self._process.join()


def _work(connection: socket.socket, model: Path, path: Path) -> None:
    """Answer until the server closes the connection, as it does even if it is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The server has given the warnings about opening, and a search's own go to its client.
    logging.basicConfig(handlers=[errors := logging.StreamHandler()], format="%(message)s")
    errors.setLevel(logging.ERROR)
    index: Index[Any] | None = None
    with suppress(SkipThoughtError):  # It may be readable again by the next search.
        index = warmed(open_index(model, path))
    threadpool_limits(1)  # The other cores have workers of their own.
    gc.freeze()  # A full collection would otherwise go through all that was just read.
    with connection, connection.makefile("rb") as requests, suppress(ConnectionError):
        connection.sendall(_READY)
        while size := requests.read(_SIZE_BYTES):
            work, arguments = pickle.loads(requests.read(int.from_bytes(size)))
            try:
                index = open_index(model, path) if index is None else index
                reply: tuple[Any, Any] = None, work(index, *arguments)
            except Exception as error:
                failure = as_http_error(error)
                reply = (failure.status_code, failure.detail), None
            connection.sendall(_framed(reply))


def warmed(index: Index[Any]) -> Index[Any]:
    """Return an index that has read all that a search needs, so that any fault shows at once."""
    index.search("Read the weights and the dictionnary now.", 1)
    return index


def _framed(message: Any) -> bytes:
    pickled = pickle.dumps(message)
    return len(pickled).to_bytes(_SIZE_BYTES) + pickled
