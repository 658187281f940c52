"""Worker processes that answer the API's searches, since Python runs one thread at a time.

They share the index's files, which each maps into memory. All other state stays in the server.
"""

import asyncio
import gc
import logging
import math
import multiprocessing
import pickle
import signal
import socket
import threading
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.search.index import Index, open_index
from skipthought_tf.search.server.answers import Answer, Call, answers, failure
from skipthought_tf.search.server.limits import WorkQueue

_BATCH = 8
_ATTEMPTS = 2  # A search changes nothing, so a new worker may repeat it.
_SIZE_BYTES = 8
_BUFFER_BYTES = 1 << 20
_READY = b"!"
_SECONDS_BETWEEN_CHECKS = 2


class Workers:
    """Processes that each have the index open. One that dies is replaced.

    A free worker takes its share of the waiting calls, so batches grow with the load and no call
    waits for one to fill. An executor cannot do that.

    Args:
        model: The model's folder, or one version's.
        index: The index's folder.

    Attributes:
        queue: It gives as many turns as the workers can take calls.
    """

    def __init__(self, count: int, model: Path, index: Path) -> None:
        self.queue = WorkQueue(count * _BATCH)
        self._paths = model.resolve(), index.resolve()
        self._idle = [_Worker(*self._paths) for _ in range(count)]
        self._waiting: list[tuple[Call, asyncio.Future[Answer]]] = []
        self._count, self._unanswered = count, 0
        self._tasks: set[asyncio.Task[None]] = set()

    def wait_until_ready(self) -> None:
        """Return when every worker has read its model, so that no search has to wait for that."""
        for worker in self._idle:
            worker.wait_until_ready()

    def answer(self, call: Call) -> asyncio.Future[Answer]:
        """Return the future answer to a call."""
        self._waiting.append((call, future := asyncio.get_running_loop().create_future()))
        self._unanswered += 1
        if self._idle:
            self._tasks.add(task := asyncio.create_task(self._keep_busy(self._idle.pop())))
            task.add_done_callback(self._tasks.discard)
        return future

    async def _keep_busy(self, worker: "_Worker") -> None:
        while batch := self._next_batch():
            for _ in range(_ATTEMPTS):
                with suppress(OSError, EOFError):
                    if not worker.is_alive():
                        worker.end()
                        worker = _Worker(*self._paths)
                    found = await worker.answers([call for call, _ in batch])
                    break
            else:
                ended = SkipThoughtError("A worker process ended during a search.")
                found = [failure(ended)] * len(batch)
            for (_, future), answer in zip(batch, found, strict=True):
                if not future.cancelled():
                    future.set_result(answer)
            self._unanswered -= len(batch)
        self._idle.append(worker)

    def _next_batch(self) -> list[tuple[Call, asyncio.Future[Answer]]]:
        """Take an even share of the load. A larger batch would leave the others single calls."""
        size = min(math.ceil(self._unanswered / self._count), _BATCH)
        batch, self._waiting = self._waiting[:size], self._waiting[size:]
        return batch


class _Worker:
    def __init__(self, model: Path, index: Path) -> None:
        self._socket, theirs = socket.socketpair()
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=_work, args=(theirs, model, index), daemon=True)
        with theirs:
            self._process.start()
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    def is_alive(self) -> bool:
        if self._streams is None:
            return self._process.is_alive()
        return not (self._streams[0].at_eof() or self._streams[1].is_closing())

    def wait_until_ready(self) -> None:
        if not self._socket.recv(len(_READY), socket.MSG_PEEK):
            raise SkipThoughtError("A worker process ended as it started.")

    async def answers(self, calls: list[Call]) -> list[Answer]:
        if self._streams is None:
            self._streams = await asyncio.open_connection(sock=self._socket, limit=_BUFFER_BYTES)
            await self._streams[0].readexactly(len(_READY))
        reader, writer = self._streams
        writer.write(_framed(calls))
        size = int.from_bytes(await reader.readexactly(_SIZE_BYTES))
        return pickle.loads(await reader.readexactly(size))

    def end(self) -> None:
        (self._streams[1] if self._streams else self._socket).close()
        self._process.kill()
        self._process.join()


def _work(connection: socket.socket, model: Path, path: Path) -> None:
    """Answer until the connection closes, as it does even if the server is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The server has given the warnings about opening, and a search's own go to its client.
    logging.basicConfig(handlers=[errors := logging.StreamHandler()], format="%(message)s")
    errors.setLevel(logging.ERROR)
    index: Index[Any] | None = None
    with suppress(SkipThoughtError):  # It may be readable again by the next search.
        index = for_serving(open_index(model, path))
    threadpool_limits(1)  # The other cores have workers of their own.
    gc.freeze()  # A full collection would otherwise go through all that was just read.
    with connection, connection.makefile("rb") as requests, suppress(ConnectionError):
        connection.sendall(_READY)
        while size := requests.read(_SIZE_BYTES):
            calls = pickle.loads(requests.read(int.from_bytes(size)))
            try:
                index = for_serving(open_index(model, path)) if index is None else index
                found = answers(index, calls)
            except SkipThoughtError as error:
                found = [failure(error)] * len(calls)
            connection.sendall(_framed(found))


def for_serving(index: Index[Any]) -> Index[Any]:
    """Return an index that has read all that a search needs, and follows updates even when idle."""
    index.search("Read the weights and the dictionnary now.", 1)
    threading.Thread(target=_follow, args=(weakref.ref(index),), daemon=True).start()
    return index


def _follow(served: weakref.ref[Index[Any]]) -> None:
    """Open each new state, since a deleted file stays on the disk for as long as it is mapped."""
    while (index := served()) is not None:
        with suppress(SkipThoughtError):
            _ = index.state
        del index
        time.sleep(_SECONDS_BETWEEN_CHECKS)


def _framed(message: Any) -> bytes:
    pickled = pickle.dumps(message)
    return len(pickled).to_bytes(_SIZE_BYTES) + pickled
