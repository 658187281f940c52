"""What the index of sentences and the index of documents share."""

import json
import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from skipthought_tf import storage
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.runtime.sentence_encoder import SentenceEncoder, load

logger = logging.getLogger(__name__)

SENTENCE_INDEX = "search index"
DOCUMENT_INDEX = "document index"


def loaded(model: SentenceEncoder | Path | str) -> SentenceEncoder:
    """The model, or the one in that folder."""
    return load(model) if isinstance(model, Path | str) else model


def check_manifest(
    path: Path, manifest: Mapping[str, Any], encoder: SentenceEncoder, *fields: str
) -> None:
    """Refuse a manifest that lacks one of `fields`, or that another model wrote."""
    if missing := {*fields, "model_fingerprint"} - manifest.keys():
        raise SkipThoughtError(
            f"The {manifest['kind']} {path} is damaged: its manifest lacks "
            f"{', '.join(sorted(missing))}."
        )
    if encoder.fingerprint != manifest["model_fingerprint"]:
        raise SkipThoughtError(
            f"{path} was built with another model: its fingerprint starts with "
            f"{manifest['model_fingerprint'][:12]}, and that of {encoder.path} with "
            f"{encoder.fingerprint[:12]}. Name the version that built it, such as "
            "MODEL/1, or build the index again."
        )


def check_positive(**counts: int | None) -> None:
    """Refuse a count below 1. None stands for no limit."""
    for name, count in counts.items():
        if count is not None and count < 1:
            raise SkipThoughtError(f"{name} must be positive. Received: {count}.")


@contextmanager
def staged_index(out: Path, kind: str) -> Iterator[Path]:
    """`storage.staged_folder` for an index. It says so if it replaces one, of either kind."""
    if (stored := storage.stored_kind(out)) in (SENTENCE_INDEX, DOCUMENT_INDEX):
        storage.check_replaceable(out, stored)
        built = datetime.fromtimestamp((out / storage.MANIFEST).stat().st_mtime)
        logger.warning(
            f"Replacing {out}, which holds {_contents(out, stored)} and was built on "
            f"{built:%Y-%m-%d}. It stays as it is until the new index is whole."
        )
        kind = stored
    with storage.staged_folder(out, kind) as folder:
        yield folder


def _contents(index: Path, kind: str) -> str:
    try:
        manifest = json.loads((index / storage.MANIFEST).read_bytes())
        if kind == SENTENCE_INDEX:
            return f"{manifest['sentences']:,} sentences"
        # Imported here, so that an index of sentences does not wait for LanceDB to load.
        from skipthought_tf.search.table import PassageTable, connect

        return f"{PassageTable(connect(index), manifest['table']).count():,} documents"
    except (KeyError, RuntimeError, ValueError, OSError):
        return f"a damaged {kind}"
