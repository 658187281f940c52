"""How many groups of duplicates hold a pair that triagers linked, and how true `probability` is.

python benchmarks/search_duplicates.py groups DATA/bugs-titanium MODEL
python benchmarks/search_duplicates.py fit DATA/bugs-titanium MODEL
python benchmarks/search_duplicates.py calibration TICKETS MODEL --pairs LINKS [reading flags]

`groups` uses the links of both splits, and groups TF-IDF's vectors by the same procedure.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from search_quality import dated
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import skipthought_tf
from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options
from skipthought_tf.scoring.datasets.collection import read_duplicates
from skipthought_tf.scoring.protocols.index_ranking import IndexedCollection, indexed
from skipthought_tf.search.duplicates import DuplicateFinder, Link, group_links
from skipthought_tf.search.signal_weights import weights_of
from skipthought_tf.text.analyser import Analyser

THRESHOLDS = (0.8, 0.7, 0.6, 0.5)
PROBABILITIES = (None, 0.09, 0.08, 0.07, 0.06, 0.05, 0.03)
BLOCK = 1024


def tfidf_groups(texts: list[str]) -> dict[float, list[list[int]]]:
    """Return the groups at each threshold, with each document linked to its nearest earlier one."""
    words = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32)
    vectors, links = words.fit_transform(Analyser().terms_of(texts)), []
    for start in range(0, len(texts), BLOCK):
        cosines = np.tril((vectors[start : start + BLOCK] @ vectors.T).toarray(), start - 1)
        links += [(row.max(), n, row.argmax()) for n, row in enumerate(cosines, start)]
    found = {}
    for least in THRESHOLDS:
        kept = (Link(c, c, a, b, least) for c, a, b in links if c >= least)
        groups = group_links(kept, lambda row: vectors[row].toarray()[0])
        found[least] = [[member.row for member in group] for group in groups]
    return found


def compare_groups(arguments: argparse.Namespace) -> None:
    collection, test = (dated(arguments.input, split) for split in ("validation", "test"))
    links = {query.own_row: set(query.gains) for query in [*collection.queries, *test.queries]}
    texts = list(collection.documents)
    with indexed(collection, model := skipthought_tf.load(arguments.model)) as index:
        finder = finder_of(index, model)
        pairs = finder.pairs(np.arange(len(index.order)))
        found = {
            f"probability {least or 'unset'}": [
                [index.order[member.row] for member in group]
                for group in finder.groups(pairs, None, least)
            ]
            for least in PROBABILITIES
        }
    found |= {f"TF-IDF at {least}": groups for least, groups in tfidf_groups(texts).items()}

    def scores(groups: list[list[int]]) -> dict[str, str]:
        met = np.array([sum(bool(links.get(n, set()) & {*rows}) for n in rows) for rows in groups])
        differ = [len({texts[row] for row in rows}) > 1 for rows in groups]
        return {
            "groups": f"{len(groups):,}",
            "documents": f"{sum(map(len, groups)):,}",
            "precision": f"{np.mean(met > 0):.1%}",
            "recall": f"{met.sum() / len(links):.1%}",
            "precision without exact copies": f"{np.mean(met[differ] > 0):.1%}",
        }

    print(pd.DataFrame({name: scores(groups) for name, groups in found.items()}).T.to_string())


def finder_of(index: IndexedCollection, model: skipthought_tf.SentenceEncoder) -> DuplicateFinder:
    weights = weights_of(model, is_report=True)
    return index.index._folder.read(lambda state: DuplicateFinder(state.table, weights))


def fit(arguments: argparse.Namespace) -> None:
    """Fit the calibration on the tracker's later half, since few earlier reports were linked."""
    collection, test = (dated(arguments.input, split) for split in ("validation", "test"))
    model = skipthought_tf.load(arguments.model)
    with indexed(collection, model) as index:
        finder, weights = finder_of(index, model), weights_of(model, is_report=True)
        best, rows = [], []
        for document, top in enumerate(finder.neighbours(np.arange(len(index.order)))[0]):
            signals = finder.signals(document, top)
            position, inputs = signals.calibration_features(signals.scores(weights))
            best.append(top[position])
            rows.append(inputs)
    features = pd.DataFrame(rows)
    linked = {(q.own_row, row) for q in collection.queries for row in q.gains}
    hidden = {row for query in test.queries for row in (query.own_row, *query.gains)}
    middle, texts = sorted(collection.dates)[len(best) // 2], collection.documents
    pairs = list(zip(index.order, index.order[best], strict=True))
    kept = [
        a not in hidden and collection.dates[a] >= middle and texts[a] != texts[b] for a, b in pairs
    ]
    labels = np.array([(a, b) in linked or (b, a) in linked for a, b in pairs])[kept]
    # The validation split has only its share of the links.
    counts = np.where(labels, 1 + len(test.queries) / len(collection.queries), 1)
    regression = LogisticRegression(C=1e3, solver="newton-cholesky", fit_intercept=False)
    regression.fit(features[kept], labels, counts)
    print(dict(zip(features, regression.coef_[0].round(2).tolist(), strict=True)))


def calibration(arguments: argparse.Namespace) -> None:
    collection = read_duplicates(arguments.input, arguments.pairs, reading_options(arguments))
    linked = {frozenset((q.own_row, row)) for q in collection.queries for row in q.gains}
    with indexed(collection, skipthought_tf.load(arguments.model)) as index:
        best = {name: index.index.like(name, 1)[0] for name in index.index.ids()}
    pairs = [frozenset(index.rows([name, hit.document_id])) for name, hit in best.items()]
    table = pd.DataFrame({"probability": [hit.probability for hit in best.values()]})
    table["linked"] = [pair in linked for pair in pairs]
    bins = table.groupby(pd.cut(table.probability, [0, 0.02, 0.05, 0.1, 1]))
    print((100 * bins.mean()).round(1).assign(reports=bins.size()).to_string())
    print(f"AUC: {roc_auc_score(table.linked, table.probability):.2f}")


def main() -> None:
    jobs = {"groups": compare_groups, "fit": fit, "calibration": calibration}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("input", type=Path, metavar="INPUT")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--pairs", type=Path, metavar="LINKS")
    add_reading_arguments(parser)
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()
