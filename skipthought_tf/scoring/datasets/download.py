"""Fetches benchmarks from their public homes, into a cache in SentEval's layout."""

import logging
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.scoring.datasets.benchmarks import BenchmarkFile
from skipthought_tf.storage import staged_file

_logger = logging.getLogger(__name__)

_SILENT_SECONDS = 20  # After which a server counts as down.


def cache_folder() -> Path:
    """Return the cache's folder, which is beside the downloads of TensorFlow Datasets."""
    data_dir = os.environ.get("TFDS_DATA_DIR") or "~/tensorflow_datasets"
    return Path(data_dir).expanduser() / "skipthought"


def fetch(files: Sequence[BenchmarkFile]) -> dict[str, str]:
    """Download whichever of `files` the cache lacks. Returns, by path, why any is still missing."""
    cache, problems = cache_folder(), dict[str, str]()
    missing = [file for file in files if not (cache / file.path).is_file()]
    for url in dict.fromkeys(file.url for file in missing):
        wanted = [file for file in missing if file.url == url]
        # Only checked files are kept, so one bad download cannot spoil the next attempt.
        with tempfile.TemporaryDirectory() as scratch:
            try:
                downloaded = _download(wanted[0], Path(scratch))
                for file in wanted:
                    source = downloaded / file.member if file.member else downloaded
                    _check(file, source)
                    with staged_file(cache / file.path) as staging:
                        shutil.copyfile(source, staging)
            except SkipThoughtError as error:
                problems |= dict.fromkeys((file.path for file in wanted), str(error))
    return problems


def _download(file: BenchmarkFile, folder: Path) -> Path:
    """Download a file, and return its path or, for an archive, the folder that it unpacks to."""
    import pooch

    _logger.info("Downloading %s", file.url)
    pooch.get_logger().setLevel(logging.WARNING)
    unpack = pooch.Unzip if file.url.endswith(".zip") else pooch.Untar
    try:
        pooch.retrieve(
            file.url,
            file.sha256,
            "download",
            folder,
            processor=unpack(extract_dir="unpacked") if file.member else None,
            downloader=pooch.HTTPDownloader(timeout=_SILENT_SECONDS),
        )
    except Exception as error:  # Its network, checksum and archive errors share no base class.
        raise SkipThoughtError(f"Could not download {file.url}: {error}\n{_remedy()}") from error
    return folder / ("unpacked" if file.member else "download")


def _remedy() -> str:
    return f"Get the benchmarks another way, and name their folder with {option('data')}."


def _check(file: BenchmarkFile, source: Path) -> None:
    problem = f"{file.url} did not give a whole {file.path}"
    try:
        rows = len(file.format.read(source))
    except SkipThoughtError as error:
        raise SkipThoughtError(f"{problem}: {error} {_remedy()}") from error
    if rows != file.rows:
        raise SkipThoughtError(
            f"{problem}: {rows:,} examples instead of {file.rows:,}. {_remedy()}"
        )
