"""Finds the version of a model that an index answers from, and the one that it moves on to."""

import logging
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError, action
from skipthought_tf.runtime.model_folder import MODEL_KIND, intact_exports, open_export, versions
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load
from skipthought_tf.search.folder import IndexFolder
from skipthought_tf.search.settings import Settings

logger = logging.getLogger(__name__)

Model: TypeAlias = SentenceEncoder | Path | str


class Versions:
    """Finds an index's model by its fingerprint, and loads it when a text first needs encoding."""

    def __init__(self, model: Model | None, index: IndexFolder) -> None:
        self._index = index
        self._given = None if isinstance(model, Path | str) else model
        self._named = Path(model) if isinstance(model, Path | str) else None
        self._is_pinned = self._named is not None and storage.stored_kind(self._named) != MODEL_KIND
        self._named = self._given.path if self._given else self._named
        self._path = self._named.resolve() if self._named else None
        self._loaded = self._given
        self._loading = threading.Lock()

    def check(self, settings: Settings) -> None:
        """Refuse a model that has nothing to do with the index, and mention a newer version."""
        if self._named is None or self._path is None:
            return
        # A half-copied newer version must not hide the index's own. With no whole one, say why.
        offered = self._given or next(intact_exports(self._named), None) or open_export(self._named)
        if offered.fingerprint == settings.model_fingerprint:
            return
        family, remembered = _family(self._path), self._remembered(settings)
        if own := _with_fingerprint(reversed(versions(family)), settings):
            logger.warning(
                f"{self._index.shown} answers from version {own.name} of its model. To move it to "
                f"{self._named if self._is_pinned else 'the newest'}, run {action('reindex')}."
            )
        elif not (remembered and remembered.parent == family and family.is_dir()):
            raise SkipThoughtError(
                f"{self._index.shown} was built with another model, and not with {self._named}. "
                f"Name that one, or move the index to this one with {action('reindex')}."
            )

    def current(self, settings: Settings) -> SentenceEncoder:
        """Return the version whose vectors the index holds."""
        with self._loading:
            if self._loaded is None or self._loaded.fingerprint != settings.model_fingerprint:
                if not (found := _with_fingerprint(self._places(settings), settings)):
                    raise SkipThoughtError(
                        f"The version of the model that {self._index.shown} was built with is "
                        f"gone. Move the index to the present one with {action('reindex')}."
                    )
                self._loaded = load(found)
            return self._loaded

    def newest(self, settings: Settings) -> SentenceEncoder:
        """Return the model folder's newest version, unless one version was named."""
        if (path := self._path or self._remembered(settings)) is None:
            raise SkipThoughtError(f"{self._index.shown} does not say where its model is. Name it.")
        if self._given and not versions(_family(path)):
            return self._given
        return load(path if self._is_pinned else _family(path))

    def use(self, encoder: SentenceEncoder) -> None:
        """Follow this model from now on."""
        with self._loading:
            self._loaded = encoder
            if self._path is None or _family(self._path) != _family(encoder.path.resolve()):
                self._given, self._path, self._is_pinned = encoder, encoder.path.resolve(), False

    def _places(self, settings: Settings) -> Iterator[Path]:
        if self._path:
            yield from (self._path, *reversed(versions(_family(self._path))))
        if remembered := self._remembered(settings):
            yield remembered

    def _remembered(self, settings: Settings) -> Path | None:
        return (self._index.path / settings.model_path).resolve() if settings.model_path else None


def loaded(model: Model) -> SentenceEncoder:
    """Return the model, or the one in that folder."""
    return load(model) if isinstance(model, Path | str) else model


def _family(path: Path) -> Path:
    """Return the model folder that holds a version, or else the path itself."""
    return path.parent if path.name.isdigit() and not versions(path) else path


def _with_fingerprint(paths: Iterator[Path], settings: Settings) -> Path | None:
    for path in paths:
        for export in intact_exports(path):
            if export.fingerprint == settings.model_fingerprint:
                return export.path
    return None
