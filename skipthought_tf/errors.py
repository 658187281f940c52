"""The one exception that means "the input is wrong", as opposed to "the program is wrong"."""

import importlib
from types import ModuleType


class SkipThoughtError(ValueError):
    """A problem that the user can fix. The message names the cause and, if known, the remedy.

    Example:
        >>> st.preset(batch_size=0)
        Traceback (most recent call last):
        skipthought_tf.errors.SkipThoughtError: batch_size must be a whole number above 0...
    """


def first_line(error: Exception) -> str:
    """The cause, without the stack of graph nodes that TensorFlow appends to it."""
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
