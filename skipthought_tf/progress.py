"""Progress bars that follow the package's logger, so that a library call is quiet by default."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

_SECONDS_BETWEEN_LOGGED_UPDATES = 30


def progress_bar(
    iterable: Iterable[Any] | None = None, quiet: bool = False, **options: Any
) -> tqdm:
    """A tqdm bar on stderr, shown when the `skipthought_tf` logger is at INFO or below."""
    shown = logging.getLogger("skipthought_tf").isEnabledFor(logging.INFO)
    if not sys.stderr.isatty():
        options.setdefault("mininterval", _SECONDS_BETWEEN_LOGGED_UPDATES)
        options.setdefault("maxinterval", _SECONDS_BETWEEN_LOGGED_UPDATES)
    options.setdefault("disable", quiet or not shown)
    return tqdm(iterable, dynamic_ncols=True, **options)
