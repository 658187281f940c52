"""How many groups of duplicates hold a pair that a tracker's triagers linked, beside TF-IDF's.

python benchmarks/search_duplicates.py DATA/bugs-titanium MODEL

The links are those of both splits. TF-IDF's vectors are grouped by the same procedure.
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import skipthought_tf
from skipthought_tf.search.duplicates import group_alike
from skipthought_tf.tasks.datasets.collection import read_beir
from skipthought_tf.text.analyser import Analyser

THRESHOLDS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4)


class SparseRows:
    """As much of an array as `group_alike` uses, for a matrix too wide to make dense."""

    def __init__(self, matrix: Any) -> None:
        self.matrix = matrix

    def __len__(self) -> int:
        return self.matrix.shape[0]

    def __getitem__(self, rows: int | slice) -> Any:
        chosen = self.matrix[rows]
        return SparseRows(chosen) if isinstance(rows, slice) else chosen.toarray()[0]

    def __matmul__(self, other: "SparseRows") -> np.ndarray:
        return (self.matrix @ other.matrix).toarray()

    @property
    def T(self) -> "SparseRows":
        return SparseRows(self.matrix.T)


def scores(groups: list[set[int]], links: dict[int, set[int]]) -> dict[str, str]:
    """`links` leads from each report that was marked as a duplicate to the rest of its cluster."""
    found = [sum(bool(links.get(row, set()) & group) for row in group) for group in groups]
    return {
        "groups": f"{len(groups):,}",
        "documents": f"{sum(map(len, groups)):,}",
        "precision": f"{np.mean(np.array(found) > 0):.1%}",
        "recall": f"{sum(found) / len(links):.1%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    parser.add_argument("model", type=Path, metavar="MODEL")
    arguments = parser.parse_args()
    splits = [read_beir(arguments.folder, split) for split in ("validation", "test")]
    queries, texts = [query for split in splits for query in split.queries], splits[0].documents
    links = {query.own_row: set(query.gains) for query in queries if query.own_row is not None}

    rows = {}
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch) / "index"
        index = skipthought_tf.DocumentIndex.build(arguments.model, pd.Series(texts), out)
        for threshold in THRESHOLDS:
            hits = index.duplicates(threshold=threshold)
            groups = [{int(hit.document_id) for hit in group} for group in hits]
            rows["model", threshold] = scores(groups, links)
    tfidf = TfidfVectorizer(analyzer=Analyser().terms, sublinear_tf=True, dtype=np.float32)
    vectors: Any = SparseRows(tfidf.fit_transform(texts))
    for threshold in THRESHOLDS:
        groups = [{row for row, _ in group} for group in group_alike(vectors, threshold)]
        rows["TF-IDF", threshold] = scores(groups, links)
    print(pd.DataFrame(rows).T.to_string())


if __name__ == "__main__":
    main()
