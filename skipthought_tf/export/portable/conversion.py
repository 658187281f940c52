"""Publishing a model for another runtime, once that runtime has reproduced its vectors."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from skipthought_tf import __version__, storage
from skipthought_tf.errors import SkipThoughtError, option
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.portable.client_files import client_source, write_client_files
from skipthought_tf.export.portable.runtimes import RUNTIMES, EncodeIds
from skipthought_tf.native_logs import silenced
from skipthought_tf.text.limits import MAX_TOKENS
from skipthought_tf.text.vocabulary import END, HASH_BUCKETS

logger = logging.getLogger(__name__)

CONVERSION_KIND = "conversion"
CONVERSION_FORMAT = 2
_LOWEST_COSINE = {"float": 0.9999, "int8": 0.99}
_NORM_TOLERANCE = 0.1
# Up and down, because a runtime plans its memory again whenever the length changes.
_CHECKED_LENGTHS = (0, 1, 2, 17, 3, 64, 5, MAX_TOKENS + 1, 8, 30, 1, 12)
# Both converters pass the weights through one protocol buffer, which must stay under 2 GiB.
_MOST_BYTES = 2_100_000_000


def publish_conversion(bundle: Bundle, runtime: str, out: Path) -> None:
    """Write a folder with the model's files for one of `RUNTIMES`, and what their client needs."""
    bundle.model.require_own_words(option("format", runtime))
    if (size := 4 * bundle.model.count_params()) > _MOST_BYTES:
        raise SkipThoughtError(
            f"The weights take {size / 1e9:.1f} GB, and the {runtime} converter holds "
            f"{_MOST_BYTES / 1e9:.1f} GB. Use a smaller vocabulary, or serve the SavedModel."
        )
    logger.info("Converting and verifying %s", out)
    with storage.staged_folder(out, CONVERSION_KIND) as folder:
        manifest = {
            "runtime": runtime,
            "models": _write_models(bundle, runtime, folder),
            "dimension": bundle.model.dimension,
            "fingerprint": bundle.model.fingerprint(),
            "written_by": {"skipthought_tf": __version__, "tensorflow": tf.__version__},
            "card": bundle.card.to_json(),
        }
        write_client_files(bundle, folder)
        if client := RUNTIMES[runtime].client:
            (folder / client).write_text(client_source(client), encoding="utf-8")
        manifest["checksums"] = storage.checksums(folder, folder.iterdir())
        # Git on Windows would otherwise change the vocabulary's line ends.
        (folder / storage.GIT_ATTRIBUTES).write_bytes(b"* -text\n")
        storage.write_manifest(folder, CONVERSION_KIND, CONVERSION_FORMAT, manifest)
    bundle.warn_of_rare_words(out)


def _write_models(bundle: Bundle, runtime: str, folder: Path) -> dict[str, Any]:
    ids = _checked_ids(len(bundle.model.vocabulary))
    expected = bundle.encode_exactly(ids)
    with silenced():
        contents = RUNTIMES[runtime].convert(bundle.model)
    models = {}
    for precision, content in contents.items():
        path = folder / f"model-{precision}.{runtime}"
        path.write_bytes(content)
        with silenced():
            cosine = _lowest_cosine(RUNTIMES[runtime].load(path), ids, expected)
        if cosine >= _LOWEST_COSINE[precision]:
            models[precision] = {"file": path.name, "lowest_cosine": round(cosine, 6)}
            continue
        fault = (
            f"{path.name} disagrees with the model "
            f"(cosine {cosine:.4f}, where {_LOWEST_COSINE[precision]} is required)"
        )
        if precision == "float":
            raise SkipThoughtError(f"{fault}, so nothing is published.")
        # Some weights do not survive rounding, and that is no reason to withhold the float file.
        logger.warning(f"Warning: {fault}, so it is left out.")
        path.unlink()
    return models


def _checked_ids(vocabulary_size: int) -> np.ndarray:
    """Return random sentences in which one word in eight is outside the vocabulary."""
    random, shape = np.random.default_rng(0), (len(_CHECKED_LENGTHS), max(_CHECKED_LENGTHS))
    ids = random.integers(END, vocabulary_size, shape)
    ids[:, 1::8] = vocabulary_size + random.integers(HASH_BUCKETS, size=ids[:, 1::8].shape)
    return np.where(np.arange(shape[1]) < np.c_[list(_CHECKED_LENGTHS)], ids, 0).astype(np.int32)


def _lowest_cosine(encode: EncodeIds, ids: np.ndarray, expected: np.ndarray) -> float:
    """Return the lowest cosine. A wrong length counts as 0, and two zero vectors count as 1."""
    cosines = []
    for row, length, wanted in zip(ids, _CHECKED_LENGTHS, expected, strict=True):
        found = encode(row[np.newaxis, : max(length, 1)])[0]
        norm, wanted_norm = np.linalg.norm([found, wanted], axis=1)
        if not np.isclose(norm, wanted_norm, rtol=_NORM_TOLERANCE):
            return 0.0
        cosines.append(found @ wanted / (norm * wanted_norm) if wanted_norm else 1)
    return float(np.min(cosines))
