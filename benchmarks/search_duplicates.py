"""Fit the probability of a duplicate on one tracker, and measure it and the groups on any.

python benchmarks/search_duplicates.py fit DATA/bugs-titanium MODEL --off-topic DATA/books/train
python benchmarks/search_duplicates.py bands TICKETS MODEL --pairs LINKS --off-topic INPUT...
python benchmarks/search_duplicates.py groups DATA/bugs-titanium MODEL

A collection in BEIR's layout gives the links of both splits. Off-topic texts are cut from any
inputs. `groups` also groups TF-IDF's vectors, by the same procedure.
"""

import argparse
import itertools
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from search_quality import dated
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import skipthought_tf
from skipthought_tf.cli.reading_options import add_reading_arguments, reading_options
from skipthought_tf.scoring.datasets.collection import Collection, read_duplicates
from skipthought_tf.scoring.protocols.index_ranking import IndexedCollection, indexed
from skipthought_tf.search.duplicate_probability import features
from skipthought_tf.search.duplicates import DuplicateFinder, Link, group_links
from skipthought_tf.search.folder import Snapshot
from skipthought_tf.search.hits import DocumentHit
from skipthought_tf.text.analyser import Analyser
from skipthought_tf.text.readers.documents import read_sentences

THRESHOLDS = (0.8, 0.7, 0.6, 0.5)
PROBABILITIES = (None, 0.3, 0.1, 0.05)
BLOCK = 1024
TEXTS_PER_INPUT, SENTENCES_READ, SENTENCES_PER_TEXT = 100, 20_000, (3, 9)
SAMPLED_REPORTS, FITTED_HITS, WHOLE_LIST = 600, 10, 1000
# bugs-titanium leaves out the links between near copies, so such pairs have no label.
NEAR_COPY_SHARED_TERMS = 0.6

Links = dict[int, set[int]]


def read_tracker(arguments: argparse.Namespace) -> tuple[Collection, Links]:
    """Return the reports, and each linked one's duplicates."""
    if arguments.pairs:
        splits = [read_duplicates(arguments.input, arguments.pairs, reading_options(arguments))]
    else:
        splits = [dated(arguments.input, split) for split in ("validation", "test")]
    links: Links = defaultdict(set)
    for query in (query for split in splits for query in split.queries):
        assert query.own_row is not None
        for one, other in itertools.permutations([query.own_row, *query.gains], 2):
            links[one].add(other)
    return splits[0], dict(links)


def off_topic_texts(inputs: list[Path]) -> list[str]:
    """Return runs of a few sentences from each input, laid out as a title and a body."""
    draw, texts = np.random.default_rng(0), []
    for path in inputs:
        sentences = [text for _, text in itertools.islice(read_sentences([path]), SENTENCES_READ)]
        for start in draw.integers(len(sentences) - SENTENCES_PER_TEXT[1], size=TEXTS_PER_INPUT):
            title, *body = sentences[start : start + draw.integers(*SENTENCES_PER_TEXT)]
            texts.append(f"{title}\n\n{' '.join(body)}")
    return texts


def ids_of(index: IndexedCollection) -> dict[int, str]:
    ids = index.index.ids()
    return dict(zip(index.rows(ids), ids, strict=True))


def features_of(
    index: IndexedCollection, text: str, name: str | None = None
) -> tuple[dict[str, float], pd.DataFrame] | None:
    """Return a text's or a stored report's features, and its first hits' by their rows."""
    own = index.index

    def answer(state: Snapshot) -> tuple[dict[str, float], pd.DataFrame] | None:
        query = own._report(state, name) if name else own._typed(state, [text], "hybrid")[0]
        ranker = own._ranker(state, "hybrid", (), exact=False)
        signals = ranker.retriever.candidates([query], None)[0].signals
        if not (ids := state.table.values("id", signals.rows)):
            return None
        subject, pairs = features(query, signals, state.table.word_counts)
        first = np.argsort(-signals.scores(ranker.weights(query)))[:FITTED_HITS]
        return subject, pd.DataFrame(pairs, index.rows(ids)).iloc[first]

    return own._folder.read(answer)


def fitted(inputs: pd.DataFrame, labels: list[bool], counts: list[float]) -> dict[str, float]:
    rest = inputs.drop(columns="bias")
    regression = LogisticRegression(C=2.5, solver="newton-cholesky").fit(rest, labels, counts)
    weights = np.append(regression.intercept_, regression.coef_).round(2).tolist()
    return dict(zip(["bias", *rest], weights, strict=True))


def fit(arguments: argparse.Namespace) -> None:
    """Fit on a sample of the tracker's later half, since few earlier reports were linked."""
    collection, links = read_tracker(arguments)
    middle = sorted(collection.dates)[len(collection.dates) // 2]
    later = [row for row, date in enumerate(collection.dates) if date >= middle]
    draw, counts = np.random.default_rng(0), dict[int, float]()
    for rows in ([n for n in later if n in links], [n for n in later if n not in links]):
        sample = draw.permutation(rows)[:SAMPLED_REPORTS].tolist()
        counts |= dict.fromkeys(sample, len(rows) / len(sample))
    with indexed(collection, skipthought_tf.load(arguments.model)) as index:
        ids = ids_of(index)
        reports = {row: found for row in counts if (found := features_of(index, "", ids[row]))}
        texts = off_topic_texts(arguments.off_topic)
        off_topic = [found[0] for text in texts if (found := features_of(index, text))]

    on_topic = [subject for row, (subject, _) in reports.items() if row in links]
    labels = [True] * len(on_topic) + [False] * len(off_topic)
    balanced = [1 if label else len(on_topic) / len(off_topic) for label in labels]
    print("SUBJECT_WEIGHTS =", fitted(pd.DataFrame(on_topic + off_topic), labels, balanced))

    pairs = pd.concat({row: hits for row, (_, hits) in reports.items()})
    rows = list({row for pair in pairs.index for row in pair})
    terms = Analyser().terms_of([collection.documents[row] for row in rows])
    sets = dict(zip(rows, map(set, terms), strict=True))
    shared = np.array([len(sets[a] & sets[b]) / len(sets[a] | sets[b]) for a, b in pairs.index])
    pairs = pairs[shared < NEAR_COPY_SHARED_TERMS]
    labels = [other in links.get(row, ()) for row, other in pairs.index]
    print("PAIR_WEIGHTS =", fitted(pairs, labels, [counts[row] for row, _ in pairs.index]))


def bands(arguments: argparse.Namespace) -> None:
    """Print how well known duplicates are told from off-topic texts, and each band's precision."""
    collection, links = read_tracker(arguments)
    with indexed(collection, skipthought_tf.load(arguments.model)) as index:

        def probabilities(hits: list[DocumentHit]) -> pd.DataFrame:
            rows = index.rows(hit.document_id for hit in hits)
            return pd.DataFrame(hits, rows, DocumentHit._fields)[["probability", "band"]]

        ids = ids_of(index)
        liked = {row: probabilities(index.index.like(ids[row], WHOLE_LIST)) for row in links}
        # One more word keeps it from being a copy, so that it counts as filed now.
        texts = [f"{collection.documents[row]} again" for row in links]
        found = index.index.search(texts, WHOLE_LIST, report=True)
        pasted = dict(zip(links, map(probabilities, found), strict=True))
        liked |= {row: probabilities(index.index.like(ids[row])) for row in ids.keys() - links}
        off_topic = index.index.search(off_topic_texts(arguments.off_topic), report=True)

    worst = [max((hit.probability or 0 for hit in hits), default=0) for hits in off_topic]
    print("Off-topic texts:", pd.Series([hits.band for hits in off_topic]).value_counts().to_dict())
    for name, lists in (("like", liked), ("pasted", pasted)):
        # A known duplicate that is not listed has a probability of 0.
        known = [max(lists[row].probability.get(n, 0) for n in links[row]) for row in links]
        auc = roc_auc_score([1] * len(known) + [0] * len(worst), known + worst)
        medians = f"medians {np.median(known):.2%} and {np.median(worst):.4%}"
        print(f"{name}: AUC {auc:.3f}, {medians}, {known.count(0)} of {len(known)} not listed")

    best = pd.DataFrame(
        {**hits.loc[other], "linked": other in links.get(row, ())}
        for row, hits in liked.items()
        for other in hits.probability[:FITTED_HITS].nlargest(1).index
    )
    by_band = best.groupby("band")
    print((100 * by_band.mean()).round(1).assign(reports=by_band.size()).to_string())


def tfidf_groups(texts: list[str]) -> dict[float, list[list[int]]]:
    """Return the groups at each threshold, with each document linked to its nearest earlier one."""
    began = time.process_time()
    words = TfidfVectorizer(analyzer=list, sublinear_tf=True, dtype=np.float32)
    vectors, links = words.fit_transform(Analyser().terms_of(texts)), []
    for start in range(0, len(texts), BLOCK):
        cosines = np.tril((vectors[start : start + BLOCK] @ vectors.T).toarray(), start - 1)
        links += [(row.max(), n, row.argmax()) for n, row in enumerate(cosines, start)]
    print(f"TF-IDF's nearest neighbours: {time.process_time() - began:.1f} s of CPU time")
    found = {}
    for least in THRESHOLDS:
        kept = (Link(c, c, a, b, least) for c, a, b in links if c >= least)
        groups = group_links(kept, lambda row: vectors[row].toarray()[0])
        found[least] = [[member.row for member in group] for group in groups]
    return found


def compare_groups(arguments: argparse.Namespace) -> None:
    collection, links = read_tracker(arguments)
    texts = list(collection.documents)
    with indexed(collection, skipthought_tf.load(arguments.model)) as index:
        start = time.process_time()
        finder = index.index._folder.read(lambda state: DuplicateFinder(state.table))
        pairs = finder.pairs()
        print(f"Finding and scoring the pairs: {time.process_time() - start:.1f} s of CPU time")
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


def main() -> None:
    jobs = {"fit": fit, "bands": bands, "groups": compare_groups}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("input", type=Path, metavar="INPUT")
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("--pairs", type=Path, metavar="LINKS")
    parser.add_argument("--off-topic", type=Path, nargs="+", default=[], metavar="INPUT")
    add_reading_arguments(parser)
    arguments = parser.parse_args()
    if arguments.job != "groups" and not arguments.off_topic:
        parser.error(f"{arguments.job} needs --off-topic")
    jobs[arguments.job](arguments)


if __name__ == "__main__":
    main()
