"""Decides what is left out of a folder: by `exclude`, `.gitignore` and a built-in list."""

import functools
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from pathspec import GitIgnoreSpec

from skipthought_tf.errors import SkipThoughtError, option

GITIGNORE = ".gitignore"

_DEPENDENCIES_AND_BACKUPS = (
    *("node_modules/", "bower_components/", "site-packages/", "__pycache__/", "*.egg-info/"),
    *("*.lock", "package-lock.json", "*.js.map", "*.css.map"),
    *("*~", r"\#*#", "*.bak", "*.orig", "*.rej", "*.swp", "*.tmp"),
)
_ANY_FILE = "\x01"  # Only a pattern that matches every name matches this one.


class _Patterns(NamedTuple):
    """Patterns, and the path to the current folder from the one that they are relative to."""

    spec: GitIgnoreSpec
    path: str


class IgnoreRules(NamedTuple):
    """The patterns that hold in one folder. The first list with a match decides, as in Git."""

    given: Sequence[_Patterns]
    found: Sequence[_Patterns]

    @classmethod
    def of_input(cls, folder: Path, exclude: Sequence[str]) -> Self:
        """Return the rules for a folder that the user named, without its own `.gitignore`.

        A pattern in `exclude` may start from the folder, or include the folder as it was typed.
        """
        try:
            specs = [GitIgnoreSpec.from_lines(exclude)] if exclude else []
        except ValueError as error:
            raise SkipThoughtError(f"{option('exclude')} has a faulty pattern: {error}") from error
        typed = [_Patterns(spec, f"{folder.as_posix()}/") for spec in specs]
        real = folder.resolve()
        places = [real, *real.parents]
        depth = next((n for n, each in enumerate(places) if (each / ".git").exists()), 0)
        above = [
            _Patterns(_gitignore(each), f"{real.relative_to(each).as_posix()}/")
            for each in places[1 : depth + 1]
            if (each / GITIGNORE).is_file()
        ]
        given = [*(_Patterns(spec, "") for spec in specs), *_unless_total(typed)]
        return cls(given, [*_unless_total(above), _Patterns(_built_in(), "")])

    def with_gitignore(self, folder: Path) -> Self:
        """Return these rules with those of the current folder's `.gitignore`."""
        return self._replace(found=[_Patterns(_gitignore(folder), ""), *self.found])

    def below(self, name: str) -> Self:
        """Return the rules as they hold in a subfolder."""
        given, found = ([_Patterns(s, f"{path}{name}/") for s, path in each] for each in self)
        return type(self)(given, found)

    def ignores(self, name: str) -> bool:
        """Return whether a file, or a folder with a slash after its name, is left out."""
        return _matches([*self.given, *self.found], name)


def _matches(lists: Sequence[_Patterns], name: str) -> bool:
    for spec, path in lists:
        if (decision := spec.check_file(path + name).include) is not None:
            return decision
    return False


def _unless_total(lists: Sequence[_Patterns]) -> Sequence[_Patterns]:
    """Drop patterns from outside a folder if they leave out all of it, since the user named it."""
    return () if _matches(lists, _ANY_FILE) else lists


@functools.cache
def _built_in() -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(_DEPENDENCIES_AND_BACKUPS)


def _gitignore(folder: Path) -> GitIgnoreSpec:
    valid = []
    for line in (folder / GITIGNORE).read_text("utf-8-sig", "replace").splitlines():
        with suppress(ValueError):  # Git passes over a faulty pattern too.
            GitIgnoreSpec.from_lines([line], backend="simple")
            valid.append(line)
    return GitIgnoreSpec.from_lines(valid)
