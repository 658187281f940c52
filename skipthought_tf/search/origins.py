"""Records which input each document came from, so that a sync can guard each input on its own.

The manifest lists the distinct origins. If there are several, a file maps the hash of each id to
one of them, so it holds nothing of a document that has been removed.
"""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from skipthought_tf.search.settings import TABLES, Origin, SourceSettings
from skipthought_tf.text.readers.reader import Reader


def origins_of_sources(reader: Reader) -> list[Origin]:
    """Return the origin of the documents of each source that a reader met."""
    return [
        Origin(
            source.input,
            source.name if number in reader.tables or number in reader.mailboxes else None,
        )
        for number, source in enumerate(reader.sources)
    ]


def store_origins(folder: Path, settings: SourceSettings, origins: Mapping[str, Origin]) -> None:
    """Record the origin of each id, in `settings` and in a file that the next commit lists."""
    numbers = {origin: number for number, origin in enumerate(dict.fromkeys(origins.values()))}
    settings.origins, settings.origins_file = list(numbers), None
    if len(numbers) > 1:
        rows = np.stack([_hashed(origins), np.array([*map(numbers.get, origins.values())], "<u8")])
        settings.origins_file = store_array(folder, "origins", rows)


def store_array(folder: Path, stem: str, array: np.ndarray) -> str:
    """Save an array under a name from its content, so that an idle sync writes no new file."""
    name = f"{TABLES}/{stem}-{hashlib.sha256(array.tobytes()).hexdigest()[:16]}.npy"
    if not (folder / name).exists():
        np.save(folder / name, array, allow_pickle=False)
    return name


def load_origins(folder: Path, settings: SourceSettings, ids: Collection[str]) -> dict[str, Origin]:
    """Return the origin of each id that has one. An id that was added since may have none."""
    if settings.origins_file is None:
        return dict.fromkeys(ids, settings.origins[0]) if settings.origins else {}
    hashes, numbers = np.load(folder / settings.origins_file, allow_pickle=False).tolist()
    number_of = dict(zip(hashes, numbers, strict=True))
    pairs = zip(ids, _hashed(ids).tolist(), strict=True)
    return {name: settings.origins[number_of[key]] for name, key in pairs if key in number_of}


def _hashed(ids: Collection[str]) -> np.ndarray:
    digests = (hashlib.blake2b(name.encode(errors="replace"), digest_size=8) for name in ids)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8")
