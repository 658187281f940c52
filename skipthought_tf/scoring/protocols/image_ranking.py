"""Scores image annotation and image search, through a learned joint space."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from skipthought_tf.runtime.cosine import unit_rows
from skipthought_tf.scoring.datasets.captions import CaptionedImages
from skipthought_tf.scoring.datasets.labelled import Examples
from skipthought_tf.scoring.metrics import ROUNDING_ERROR, Outcome
from skipthought_tf.scoring.protocols.added_features import RowFeatures
from skipthought_tf.scoring.protocols.probing import pair_features
from skipthought_tf.scoring.representations import Matrix, Representation

_RECALL_AT = (1, 5, 10)
_MOST_SPARSE_COLUMNS = 2400


@dataclass(frozen=True)
class JointSpace:
    """Maps sentences, and image features, to unit vectors that can be compared."""

    embed_sentences: Callable[[Sequence[str]], np.ndarray]
    embed_images: Callable[[np.ndarray], np.ndarray]


class ImageRanking:
    """Learns a joint space on `train`, stops on `dev`, and ranks within `test`."""

    def __init__(
        self, train: CaptionedImages, dev: CaptionedImages, test: CaptionedImages, seed: int
    ) -> None:
        self._train, self._dev, self._test, self._seed = train, dev, test, seed
        self._latest: tuple[Representation, JointSpace] | None = None

    @property
    def protocol(self) -> str:
        return (
            f"Linear maps into a joint space under a pairwise ranking loss; trained on "
            f"{len(self._train):,} images, stopped on {len(self._dev):,}, ranked among "
            f"{len(self._test):,}."
        )

    @property
    def sentences(self) -> list[str]:
        return self._train.sentences + self._dev.sentences + self._test.sentences

    def run(self, representation: Representation) -> Outcome:
        space = self.joint_space(representation)
        sentences = space.embed_sentences(self._test.sentences)
        cosines = sentences @ space.embed_images(self._test.features).T
        return ranking_outcome(cosines, self._test.image_of_sentence)

    def joint_space(self, representation: Representation) -> JointSpace:
        """Return the space for `representation`. The latest is kept, as SICK may use it too."""
        if self._latest is None or self._latest[0] is not representation:
            self._latest = representation, self._learn(representation)
        return self._latest[1]

    def _learn(self, representation: Representation) -> JointSpace:
        # Imported here because Keras is slow to load, and no other task needs it.
        from skipthought_tf.scoring.protocols.joint_space import fit_maps

        vectorize = representation.fit(self._train.sentences)
        vectors = vectorize(self._train.sentences)
        sentence_input, image_input = _fit_input(vectors), _fit_input(self._train.features)
        dev_sentences = sentence_input(vectorize(self._dev.sentences))
        dev_images = image_input(self._dev.features)

        def dev_recall(sentence_map: np.ndarray, image_map: np.ndarray) -> float:
            cosines = unit_rows(dev_sentences @ sentence_map) @ unit_rows(dev_images @ image_map).T
            both_ways = ranks(cosines, self._dev.image_of_sentence)
            return sum(float(np.mean(way <= k)) for way in both_ways for k in _RECALL_AT)

        sentence_map, image_map = fit_maps(
            sentence_input(vectors),
            image_input(self._train.features),
            self._train.image_of_sentence,
            dev_recall,
            self._seed,
        )
        return JointSpace(
            lambda sentences: unit_rows(sentence_input(vectorize(sentences)) @ sentence_map),
            lambda features: unit_rows(image_input(features) @ image_map),
        )


@dataclass
class JointSpaceFeatures:
    """Gives a pair's `u * v` and `|u - v|` in the space that an image task learned."""

    examples: Examples
    images: ImageRanking
    description: str = "the same in the image-sentence space"

    def fit(self, representation: Representation, train: np.ndarray) -> RowFeatures:
        embed = self.images.joint_space(representation).embed_sentences
        return lambda rows: np.hstack(pair_features(embed(self.examples.texts_of(rows))))


def ranks(cosines: np.ndarray, image_of_sentence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each image's rank for its best caption, and each caption's rank for its image.

    `cosines` is `[sentences, images]`. Ranks start at 1, and a tie counts against the match.
    """
    matches = image_of_sentence[:, None] == np.arange(cosines.shape[1])
    matching = np.where(matches, cosines - ROUNDING_ERROR, -np.inf)
    annotation, search = (
        1 + ((cosines >= matching.max(axis, keepdims=True)) & ~matches).sum(axis) for axis in (0, 1)
    )
    return annotation, search


def ranking_outcome(cosines: np.ndarray, image_of_sentence: np.ndarray) -> Outcome:
    """Return an outcome of recalls and median ranks. An image is resampled with its captions."""
    annotation, search = ranks(cosines, image_of_sentence)

    def measure(images: np.ndarray) -> dict[str, float]:
        draws = np.bincount(images, minlength=len(annotation))[image_of_sentence]
        scores: dict[str, float] = {}
        for way, found in (("annotation", annotation[images]), ("search", search.repeat(draws))):
            scores |= {f"{way}_r{k}": 100 * float(np.mean(found <= k)) for k in _RECALL_AT}
            scores[f"{way}_median_rank"] = float(np.median(found))
        return scores

    return Outcome(len(annotation), measure)


def _fit_input(training: Matrix) -> Callable[[Matrix], np.ndarray]:
    """Return a function that makes rows dense, centred and of unit length."""
    columns: slice | np.ndarray = slice(None)
    if isinstance(training, sparse.csr_array):
        frequencies = (training != 0).sum(axis=0)
        columns = np.argsort(-frequencies, kind="stable")[:_MOST_SPARSE_COLUMNS]
    centre = training[:, columns].mean(axis=0)
    return lambda rows: unit_rows(rows[:, columns] - centre)
