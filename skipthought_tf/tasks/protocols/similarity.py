"""Similarity by cosine alone, as search and clustering would use the vectors."""

from dataclasses import dataclass

import numpy as np

from skipthought_tf.tasks import metrics
from skipthought_tf.tasks.datasets.labelled import Examples
from skipthought_tf.tasks.representations import Representation, unit_rows


@dataclass(frozen=True)
class CosineSimilarity:
    """Correlates the cosines of the `test` pairs with their scores.

    The `background` pairs are never encoded. They give TF-IDF its document frequencies.
    """

    examples: Examples
    test: np.ndarray
    background: np.ndarray

    @property
    def protocol(self) -> str:
        return f"Correlation of the cosine with the score, on {len(self.test):,} pairs."

    @property
    def sentences(self) -> list[str]:
        return self.examples.texts_of(self.test)

    def run(self, representation: Representation) -> metrics.Outcome:
        vectorize = representation.fit(self.examples.texts_of(self.background))
        vectors = unit_rows(vectorize(self.sentences).astype(np.float64))
        cosines = (vectors[0::2] * vectors[1::2]).sum(axis=1)
        return metrics.correlation(self.examples.targets[self.test], cosines)
