"""Runs the conversion of PDF and Word files in a process that can be stopped."""

import importlib.util
import os
import time
from concurrent import futures
from typing import Any

from skipthought_tf.text import limits
from skipthought_tf.text.readers import conversion
from skipthought_tf.text.readers.files import UnreadableError, open_bytes
from skipthought_tf.text.readers.inputs import display_name
from skipthought_tf.workers import worker_pool

_LIBRARIES = {"pdf": "pypdfium2", "docx": "mammoth"}
_SECONDS_BETWEEN_CHECKS = 0.05


class Converter:
    """One worker process, which starts with the first file and is replaced if a file stops it."""

    def __init__(self) -> None:
        self._pool: Any = None
        self._process: Any = None

    def to_html(self, location: str, file_format: str) -> str:
        """Return a "pdf" or "docx" file as HTML, or refuse it if it takes too long or too much."""
        try:
            if not all(map(importlib.util.find_spec, ("psutil", _LIBRARIES[file_format]))):
                raise conversion.ConversionError("it needs pip install '.[documents]'")
            with open_bytes(location) as (_head, stream):
                data = stream.read(limits.MAX_CONVERTED_BYTES + 1)
            if len(data) > limits.MAX_CONVERTED_BYTES:
                raise conversion.ConversionError(f"over {limits.MAX_CONVERTED_BYTES // 10**6} MB")
            return self._converted(data, file_format)
        except conversion.ConversionError as error:
            message = f"Cannot read {display_name(location)}: {error}."
            raise UnreadableError(message, str(error)) from None

    def close(self) -> None:
        """End the worker, if there is one."""
        if self._pool is not None:
            self._pool.shutdown(kill_workers=True)
            self._pool = None

    def _converted(self, data: bytes, file_format: str) -> str:
        import psutil

        if self._pool is None:
            self._pool = worker_pool(1)
            self._process = psutil.Process(self._pool.submit(os.getpid).result())
        seconds, memory = limits.MAX_CONVERSION_SECONDS, limits.MAX_CONVERSION_MEMORY
        deadline = time.monotonic() + seconds
        try:
            job = self._pool.submit(conversion.to_html, data, file_format)
            while True:
                if time.monotonic() > deadline:
                    reason = f"it takes over {seconds} s to read"
                    break
                if self._process.memory_info().rss > memory:
                    reason = f"it takes over {memory // 10**6:,} MB of memory to read"
                    break
                if futures.wait([job], _SECONDS_BETWEEN_CHECKS).done:
                    return job.result()
        except (futures.BrokenExecutor, psutil.NoSuchProcess):
            reason = "it crashed the reader"
        self.close()
        raise conversion.ConversionError(reason)
