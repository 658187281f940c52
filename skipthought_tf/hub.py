"""Downloading a model from the Hugging Face Hub, through its own client and cache."""

import logging
from collections.abc import Sequence
from pathlib import Path

from skipthought_tf.errors import SkipThoughtError, first_line, import_extra

_SCHEME = "hf://"


def hub_name(model: object) -> str | None:
    """Return "USER/NAME" for "hf://USER/NAME", and None for anything else.

    A `Path` has lost one of the two slashes, so that spelling counts too.
    """
    text = model.as_posix() if isinstance(model, Path) else model
    if not (isinstance(text, str) and text.startswith(_SCHEME[:-1])):
        return None
    return text.removeprefix(_SCHEME[:-1]).strip("/")


def download(name: str, files: Sequence[str] | None = None) -> Path:
    """Return the cached folder of "USER/NAME" or "USER/NAME@REVISION", fetching what it lacks.

    The folder is named after the commit. Without a network, a cached copy is used.

    Args:
        name: The repository, as `hub_name` gives it.
        files: Wildcard patterns of the files to fetch. By default, all are.
    """
    client = import_extra("huggingface_hub", "pretrained")
    repository, _, revision = name.partition("@")
    is_quiet = not logging.getLogger("skipthought_tf").isEnabledFor(logging.INFO)
    try:
        folder = client.snapshot_download(
            repository,
            revision=revision or None,
            allow_patterns=None if files is None else list(files),
            tqdm_class=_bar(is_quiet),
        )
    except (OSError, ValueError) as error:
        # The Hub answers alike for a repository that is missing and for one that is private.
        is_refused = isinstance(error, client.errors.RepositoryNotFoundError)
        cause = "it does not exist, or needs `hf auth login`" if is_refused else first_line(error)
        raise SkipThoughtError(
            f"Could not download {name} from the Hugging Face Hub: {cause}. Check the name, "
            "which has the form USER/NAME, and the network."
        ) from error
    return Path(folder)


def _bar(is_quiet: bool) -> type:
    """Return a class of progress bar that appears only if a download takes a while."""
    bar = import_extra("huggingface_hub.utils", "pretrained").tqdm

    def start(self: object, *args: object, **options: object) -> None:
        hidden = {"disable": True} if is_quiet else {}
        bar.__init__(self, *args, **{**options, **hidden, "delay": 2, "leave": False})

    return type("DelayedBar", (bar,), {"__init__": start})
