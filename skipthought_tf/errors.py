"""The exception for a user's mistake, and the wording of advice that fits the caller."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

_FLAGS_NAMED_OTHERWISE = {"start_from": "from"}
_in_command = False  # Not a context variable, since a command's threads need it too.


class SkipThoughtError(ValueError):
    """A problem that the user can fix. The message names the cause and, if known, the remedy.

    Example:
        >>> st.preset(batch_size=0)
        Traceback (most recent call last):
        skipthought_tf.errors.SkipThoughtError: batch_size must be a whole number above 0...
    """


class NotInstalledError(SkipThoughtError, ModuleNotFoundError):
    """A library that the job needs is missing."""


@contextmanager
def naming_missing_modules() -> Iterator[None]:
    """Explain a failed import, which is to be expected of an install that only searches."""
    try:
        yield
    except NotInstalledError:
        raise
    except ModuleNotFoundError as error:
        missing = NotInstalledError(
            f"This needs {error.name}, which is not installed. An install without TensorFlow only "
            "searches and serves with a search model. For the rest, run pip install . in the "
            "checkout."
        )
        missing.name = error.name
        raise missing from error


@contextmanager
def advice_for_commands() -> Iterator[None]:
    """Make `option` and `setting` give flags, for the length of a command."""
    global _in_command
    before, _in_command = _in_command, True
    try:
        yield
    finally:
        _in_command = before


def option(name: str, value: object = None) -> str:
    """Spell an argument as the caller would: `--out x` in a command, and `out='x'` in Python.

    The value True stands for a flag that takes none, and None leaves the value out.
    """
    if _in_command:
        flag = f"--{_FLAGS_NAMED_OTHERWISE.get(name, name).replace('_', '-')}"
        if value is False:
            return flag.replace("--", "--no-", 1)
        return flag if value is None or value is True else f"{flag} {value}"
    if value is None:
        return f"{name}="
    return f"{name}={str(value) if isinstance(value, Path) else value!r}"


def action(name: str) -> str:
    """Spell an action on an index as the caller would: `--reindex`, or `reindex()` in Python."""
    return f"--{name}" if _in_command else f"{name}()"


def job(command: str, function: str | None = None) -> str:
    """Name a job as the caller would: `skipthought export`, or `export_model()` in Python."""
    return f"`skipthought {command}`" if _in_command else f"{function or command}()"


def setting(name: str, value: object) -> str:
    """Spell a field of `Config` as the caller would: `--set seed=1`, or `seed=1` in Python."""
    if not _in_command:
        return f"{name}={value!r}"
    return f"--set {name}={str(value).lower() if isinstance(value, bool) else value}"


def first_line(error: Exception) -> str:
    """Return an error's cause, without the stack of graph nodes that TensorFlow appends to it."""
    return str(getattr(error, "message", error)).strip().partition("\n")[0].rstrip(".")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only the optional dependency group `extra` installs."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise SkipThoughtError(
            f"{module} is not installed. It comes with the '{extra}' extra: "
            f"run pip install '.[{extra}]' in the checkout."
        ) from error
