"""Fetches benchmarks from their public homes, into a cache in SentEval's layout."""

import logging
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.storage import staged_file
from skipthought_tf.tasks.datasets.benchmarks import BenchmarkFile

_logger = logging.getLogger(__name__)

_REMEDY = "Get the benchmarks another way, and name their folder with --data."


def fetch(files: Sequence[BenchmarkFile]) -> Path:
    """Download whichever of `files` the cache lacks, and return the cache's folder."""
    data_dir = os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
    cache = Path(data_dir).expanduser() / "skipthought"
    missing = [file for file in files if not (cache / file.path).is_file()]
    for url in dict.fromkeys(file.url for file in missing):
        wanted = [file for file in missing if file.url == url]
        # Only checked files are kept, so one bad download cannot spoil the next attempt.
        with tempfile.TemporaryDirectory() as scratch:
            downloaded = _download(url, Path(scratch), extract=wanted[0].member is not None)
            for file in wanted:
                source = downloaded / file.member if file.member else downloaded
                _check(file, source)
                with staged_file(cache / file.path) as staging:
                    shutil.copyfile(source, staging)
    return cache


def _download(url: str, folder: Path, *, extract: bool) -> Path:
    import tensorflow_datasets as tfds

    _logger.info("Downloading %s", url)
    tfds.display_progress_bar(_logger.isEnabledFor(logging.INFO))
    # Unlike a dataset builder, a download manager contacts no address but the one it is given.
    manager = tfds.download.DownloadManager(download_dir=folder)
    try:
        path = manager.download(url)
        return Path(manager.extract(path) if extract else path)
    except Exception as error:  # Its network, checksum and archive errors share no base class.
        raise SkipThoughtError(f"Could not download {url}: {error}\n{_REMEDY}") from error


def _check(file: BenchmarkFile, source: Path) -> None:
    problem = f"{file.url} did not give a whole {file.path}"
    try:
        rows = len(file.format.read(source))
    except SkipThoughtError as error:
        raise SkipThoughtError(f"{problem}: {error} {_REMEDY}") from error
    if rows != file.rows:
        raise SkipThoughtError(f"{problem}: {rows:,} examples instead of {file.rows:,}. {_REMEDY}")
