"""Reads Flickr8k and MS COCO as captions with precomputed image features."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.scoring.datasets.benchmarks import read_lines

FLICKR8K_CAPTIONS = "Flickr8k.token.txt"
FLICKR8K_IMAGES = {"train": 6000, "dev": 1000, "test": 1000}
CAPTIONS_PER_IMAGE = 5

_COCO_HELD_OUT_IMAGES = 1000
_FEWEST_IMAGES = 10


@dataclass(frozen=True)
class CaptionedImages:
    """`features[i]` describes an image, and `captions[i]` are its captions."""

    features: np.ndarray
    captions: list[list[str]]

    def __len__(self) -> int:
        return len(self.captions)

    @property
    def sentences(self) -> list[str]:
        """Return all captions, image by image."""
        return [caption for captions in self.captions for caption in captions]

    @property
    def image_of_sentence(self) -> np.ndarray:
        """Return the row of `features` that each of `sentences` describes."""
        return np.repeat(np.arange(len(self)), list(map(len, self.captions)))


def flickr8k_files(folder: Path, parts: Sequence[str]) -> dict[str, Path]:
    """Return the paths of the captions, the features and each part's list of images."""
    features = sorted(folder.glob("*.npz"))
    if len(features) != 1:
        raise SkipThoughtError(
            f"{folder} must hold exactly one .npz file of image features, but has {len(features)}."
        )
    lists = {part: folder / f"Flickr_8k.{part}Images.txt" for part in parts}
    return {"captions": folder / FLICKR8K_CAPTIONS, "features": features[0], **lists}


def read_flickr8k(folder: Path, parts: Sequence[str]) -> dict[str, CaptionedImages]:
    """Read some of the parts "train", "dev" and "test"."""
    files = flickr8k_files(folder, parts)
    captions = defaultdict(list)
    for number, line in enumerate(read_lines(files["captions"]), 1):
        key, tab, caption = line.partition("\t")
        if tab and "#" in key:
            captions[key.rpartition("#")[0]].append(caption)
        elif line.strip():
            raise SkipThoughtError(
                f"{files['captions']}, line {number}: expected IMAGE#N, a tab and a caption, "
                f"but found {line[:80]!r}."
            )
    names = {part: " ".join(read_lines(files[part])).split() for part in parts}
    for part, listed in names.items():
        if len(listed) < _FEWEST_IMAGES:
            raise SkipThoughtError(f"{files[part]} is empty or cut: it has {len(listed)} images.")
        if lacking := [name for name in listed if name not in captions]:
            raise SkipThoughtError(
                f"{files['captions']} has no caption for {len(lacking):,} images, "
                f"such as {lacking[0]}. It may be cut."
            )
    return _join(names, captions, files["features"])


def read_coco(captions_file: Path, features_file: Path) -> dict[str, CaptionedImages]:
    """Read COCO's caption JSON, and hold out 1,000 images (at most a tenth) each for dev and test.

    The split depends only on the file names, so that every run sees the same one.
    """
    captions = defaultdict(list)
    try:
        document = json.loads(captions_file.read_bytes())
        file_names = {image["id"]: str(image["file_name"]) for image in document["images"]}
        for annotation in document["annotations"]:
            captions[file_names[annotation["image_id"]]].append(annotation["caption"].strip())
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise SkipThoughtError(
            f"{captions_file} is not COCO caption JSON, with images (id, file_name) and "
            f"annotations (image_id, caption): {error!r}"
        ) from error
    if len(captions) < 2 * _FEWEST_IMAGES:
        raise SkipThoughtError(f"{captions_file} has only {len(captions)} captioned images.")
    names = np.random.default_rng(0).permutation(sorted(captions)).tolist()
    size = min(_COCO_HELD_OUT_IMAGES, len(names) // 10)
    parts = {"train": names[2 * size :], "dev": names[size : 2 * size], "test": names[:size]}
    return _join(parts, captions, features_file)


def _join(
    parts: Mapping[str, list[str]], captions: Mapping[str, list[str]], features_file: Path
) -> dict[str, CaptionedImages]:
    rows, features = _read_features(features_file)
    if lacking := [name for names in parts.values() for name in names if name not in rows]:
        raise SkipThoughtError(
            f"{features_file} has no features for {len(lacking):,} images, such as {lacking[0]}."
        )
    return {
        part: CaptionedImages(
            features[[rows[name] for name in names]],
            [captions[name][:CAPTIONS_PER_IMAGE] for name in names],
        )
        for part, names in parts.items()
    }


def _read_features(path: Path) -> tuple[dict[str, int], np.ndarray]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
            names, features = arrays["names"].astype(str), arrays["features"].astype(np.float32)
    except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
        raise SkipThoughtError(
            f"{path} is not a whole .npz file with the arrays 'names' (strings) and 'features'."
        ) from error
    if features.ndim != 2 or names.shape != features.shape[:1] or not np.isfinite(features).all():
        raise SkipThoughtError(
            f"{path} must hold one finite row of features per name, but has names of shape "
            f"{names.shape} and features of shape {features.shape}."
        )
    return {name: row for row, name in enumerate(names.tolist())}, features
