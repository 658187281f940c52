import json
import math
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import ndcg_score

from skipthought_tf import DocumentIndex, ReadingOptions, SkipThoughtError, evaluate
from skipthought_tf.runtime.card import Card, TrainingData
from skipthought_tf.scoring.baselines import bm25_scores
from skipthought_tf.scoring.datasets.collection import read_beir, read_duplicates
from skipthought_tf.scoring.protocols import document_retrieval
from tests.scoring.toy_data import BagOfWords, Constant, sentence, write_collection
from tests.search.letters import LetterCounts


def test_scores_are_those_of_one_full_sort_whatever_the_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(document_retrieval, "_TEXTS_PER_BLOCK", 7)
    generator = np.random.default_rng(0)
    texts = [f"{sentence(generator)} n{row}" for row in range(60)]
    gains = generator.choice(4, (20, 60), p=[0.8, 0.1, 0.05, 0.05])
    documents = {f"d{row}": text for row, text in enumerate(texts)}
    judgments = [(f"d{q}", f"d{d}", gain) for (q, d), gain in np.ndenumerate(gains)]
    encoder = BagOfWords()
    report = evaluate(
        encoder, retrieval=write_collection(tmp_path, documents, documents, judgments)
    )

    vectors = encoder.encode(texts)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    others = ~np.eye(20, 60, dtype=bool)
    cosines, gains = (m[others].reshape(20, 59) for m in (vectors[:20] @ vectors.T, gains))
    found = np.take_along_axis(gains, np.argsort(-cosines), axis=1)[:, :10] > 0
    assert report.scores["retrieval"] == pytest.approx(
        {
            "ndcg10": 100 * ndcg_score(gains, cosines, k=10),
            "recall10": 100 * np.mean(found.sum(axis=1) / (gains > 0).sum(axis=1)),
            "mrr10": 100 * (found / np.arange(1, 11)).max(axis=1).mean(),
        }
    )


def test_queries_and_documents_are_encoded_in_their_own_roles(tmp_path):
    class Prompted(Constant):
        def encode_query(self, texts):
            return np.eye(30)[[int(text.removeprefix("ask ")) for text in texts]]

        def encode_document(self, texts):
            return np.eye(30)[[int(text.removeprefix("tell ")) for text in texts]]

    documents, queries = ({f"{v}{n}": f"{v} {n}" for n in range(30)} for v in ("tell", "ask"))
    judgments = [(f"ask{n}", f"tell{n}", 1) for n in range(30)]
    folder = write_collection(tmp_path, documents, queries, judgments)
    assert evaluate(Prompted(), retrieval=folder).scores["retrieval"]["ndcg10"] == 100


def test_the_order_of_the_file_wins_no_tie(tmp_path):
    documents = {f"d{row}": f"text {row}" for row in range(400)}
    queries = {f"q{row}": "nothing alike" for row in range(10)}
    judgments = [(f"q{row}", f"d{row}", 1) for row in range(10)]
    folder = write_collection(tmp_path, documents, queries, judgments)
    report = evaluate(Constant(), retrieval=folder)
    assert report.scores["retrieval"]["recall10"] <= 20
    assert report.estimates["BM25"]["retrieval"]["recall10"].value == 0


def test_a_document_that_only_shares_a_querys_number_is_ranked_like_any_other(tmp_path):
    """Even queries are answered by their namesake. For odd ones it is a decoy that comes first."""
    documents = {row: f"k{row} filler" for row in range(20)}
    documents |= {100 + row: f"k{row} more and more filler" for row in range(1, 20, 2)}
    judgments = [(row, row + 100 * (row % 2), 1) for row in range(20)]
    queries = {row: f"k{row}" for row in range(20)}
    folder = write_collection(tmp_path, documents, queries, judgments)
    report = evaluate(BagOfWords(512), retrieval=folder)
    for name in ("model", "BM25"):
        assert report.estimates[name]["retrieval"]["mrr10"].value == (100 + 50) / 2


TITLE, BODY = "Lift stuck", "The lift has been stuck between the third and fourth floors all day."


@pytest.mark.parametrize(
    ("query", "is_relevant", "is_own"),
    [
        (f"{TITLE}. {BODY}".upper(), True, True),
        (TITLE, False, True),
        (BODY[:60], False, True),
        (TITLE, True, False),
        ("floors", False, False),
    ],
)
def test_a_query_is_barred_from_the_document_that_it_was_made_from(
    tmp_path, query, is_relevant, is_own
):
    judgments = [("a", "b", 1), ("a", "a", int(is_relevant))]
    write_collection(tmp_path, {"a": (TITLE, BODY), "b": "Other"}, {"a": query}, judgments)
    (found,) = read_beir(tmp_path, "test").queries
    assert found.own_row == (0 if is_own else None)
    assert (0 in found.gains) == (is_relevant and not is_own)


def test_bm25_is_lucenes():
    generator = np.random.default_rng(0)
    documents = [sentence(generator, n).split() + ["w0"] * (n % 3) for n in range(2, 20)]
    holding = Counter(word for document in documents for word in set(document))
    mean_length = np.mean([len(document) for document in documents])

    def weight(word, document):
        idf = math.log(1 + (len(documents) - holding[word] + 0.5) / (holding[word] + 0.5))
        count = document.count(word)
        return idf * count / (count + 1.5 * (0.25 + 0.75 * len(document) / mean_length))

    expected = [weight("w0", each) + weight("w7", each) or -np.inf for each in documents]
    scores, nothing = bm25_scores(["W0, w7 unseen", "?"], map(" ".join, documents), "en")
    np.testing.assert_allclose(scores, expected, rtol=1e-5)
    assert np.isneginf(nothing).all()
    assert np.isneginf(next(bm25_scores(["a"], ["?", ""], "en"))).all()


def test_the_language_is_the_callers_or_else_the_models(tmp_path):
    documents = {"a": ("Cantaron", ""), "b": "otra cosa"}
    folder = write_collection(tmp_path, documents, {"q": "cantar"}, [("q", "a", 1)])
    spanish = BagOfWords()
    spanish.language = "es"

    def bm25(encoder, **options):
        report = evaluate(encoder, retrieval=folder, **options)
        return report.estimates["BM25"]["retrieval"]["ndcg10"].value

    assert (bm25(BagOfWords()), bm25(BagOfWords(), language="es")) == (0, 100)
    assert (bm25(spanish), bm25(spanish, language="en")) == (100, 0)


def test_a_masked_model_is_scored_on_masked_documents_and_queries(tmp_path):
    documents = {"12345678": ("From ann@a.example", "Call 555 010 9999"), "b": "Other"}
    write_collection(tmp_path, documents, {"q": "bob@b.example"}, [("q", "12345678", 1)])
    encoder = BagOfWords()
    encoder.card = Card(masked=True)
    evaluate(encoder, retrieval=tmp_path, tf_idf=False)
    assert set(encoder.seen) == {"EMAIL_ADDRESS", "From EMAIL_ADDRESS\n\nCall LONG_NUMBER", "Other"}


def test_the_report_pairs_the_model_with_each_baseline_beside_other_tasks(benchmarks, tmp_path):
    documents = {f"d{row}": f"k{row} filler" for row in range(80)}
    queries = {f"q{row}": f"k{row}" for row in range(30)}
    judgments = [(f"q{row}", f"d{row}", 1) for row in range(30)]
    folder = write_collection(tmp_path / "beir", documents, queries, judgments, "dev")
    report = evaluate(
        BagOfWords(256),
        benchmarks,
        tasks=["stsb"],
        retrieval=folder,
        split="validation",
        baselines={"untrained": Constant()},
    )
    stored = json.loads(json.dumps(report.to_json()))
    assert stored["scores"]["retrieval"] == {"ndcg10": 100, "recall10": 100, "mrr10": 100}
    assert {name: list(each["scores"]) for name, each in stored["baselines"].items()} == {
        "TF-IDF": ["stsb"],
        "untrained": ["stsb", "retrieval"],
        "BM25": ["retrieval"],
    }
    assert report.leads["BM25"]["retrieval"]["ndcg10"].interval == (0, 0)
    assert report.leads["untrained"]["retrieval"]["ndcg10"].interval[0] > 50
    assert "80 documents" in report.to_text()
    assert "The retrieval scores" in report.to_html()


def test_absent_answers_are_misses_and_are_said(tmp_path):
    judgments = [("q", "a", 1), ("q", "gone", 1), ("r", "a", 0)]
    folder = write_collection(tmp_path, {"a": "x", "b": "y"}, {"q": "x", "r": "y"}, judgments)
    report = evaluate(BagOfWords(), retrieval=folder)
    assert report.scores["retrieval"]["recall10"] == 50
    assert "'gone'" in report.notes[0]
    assert "1 queries" in report.notes[1]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("qrels/test.tsv", None, "lacks qrels/test.tsv"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\nq\ta\thigh", "line 2: the score"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\nz\ta\t1", "query 'z'"),
        ("qrels/test.tsv", "query-id\tcorpus-id\tscore\nq\tq\t1", "calls no document"),
        ("corpus.jsonl", '{"_id": 1, "text": "x"}\n{"_id": "1", "text": "y"}', "line 2: the _id"),
        ("corpus.jsonl", '{"id": 1, "text": "x"}', "needs _id, text"),
    ],
)
def test_a_broken_collection_is_refused(tmp_path, file, content, message):
    folder = write_collection(tmp_path, {"a": "x"}, {"q": "x"}, [("q", "a", 1)])
    (folder / file).write_text(content) if content else (folder / file).unlink()
    with pytest.raises(SkipThoughtError, match=message):
        read_beir(folder, "test")


@pytest.fixture
def duplicates(tmp_path):
    rows = [f"{name},Report {name} is here" for name in ("007", "7", "NA", "D", "E")]
    (tmp_path / "bugs.csv").write_text("\n".join(["id,text", *rows]))

    def read(pairs):
        (tmp_path / "pairs.csv").write_text(pairs)
        return read_duplicates(tmp_path / "bugs.csv", tmp_path / "pairs.csv", ReadingOptions())

    return read


@pytest.mark.parametrize(
    ("header", "reading"),
    [
        ("Summary,Issue id,Description", {}),
        ("title,id,body", {}),
        ("ask,ref,fix", {"text_column": ["ask", "fix"], "id_column": "ref", "suffix": ".csv"}),
        ("title,id,body", {"text_column": "absent", "format": "jsonl", "suffix": ".txt"}),
    ],
)
def test_pairs_are_scored_on_the_documents_that_an_index_holds(header, reading, tmp_path):
    rows = [f"Lift {n} is stuck,{40 + n},It stopped at floor {n} again" for n in range(3)]
    (source := tmp_path / "bugs.csv").write_text("\n".join([header, *rows]))
    sizes = {"documents": 3, "sentences": 3, "pairs": 0}
    model = LetterCounts(card={"data": {"reading": reading}})
    model.card = Card(
        data=TrainingData(**sizes, corpus_fingerprint="", word_vectors="", reading=reading)
    )
    index = DocumentIndex.build(model, source, tmp_path / "index")
    indexed = {index.get(name).text for name in ("40", "41", "42")}
    assert all("floor" in text for text in indexed)

    model.encoded.clear()
    links = pd.DataFrame({"Issue id": [40], "Duplicate id": [42]})
    evaluate(model, retrieval=source, pairs=links, tf_idf=False)
    assert set(model.encoded) == indexed


def test_duplicates_of_one_document_find_each_other(duplicates):
    collection = duplicates("id,note,duplicate_of\n7,,007\nNA,,007\nD,,\nE,,lost\n7,again,007")
    assert [(query.own_row, query.gains) for query in collection.queries] == [
        (1, {0: 1, 2: 1}),
        (2, {0: 1, 1: 1}),
    ]
    assert "1 rows" in collection.problems[0]
    assert "'lost'" in collection.problems[1]


@pytest.mark.parametrize(
    "pairs",
    [
        "Duplicate of,Note,ID\nD,x,7",
        "Duplicate id,Issue id\nD,7",
        "original,duplicate\nD,7",
        "new,old\n7,D",
    ],
)
def test_the_names_of_the_link_columns_say_which_is_the_query(duplicates, pairs):
    assert [(query.own_row, query.gains) for query in duplicates(pairs).queries] == [(1, {3: 1})]


def test_a_cell_may_list_several_duplicates(duplicates):
    collection = duplicates('Issue id,Duplicate id\n007,"7, NA"')
    assert ([query.gains for query in collection.queries], collection.problems) == (
        [{1: 1, 2: 1}],
        [],
    )


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ("id,duplicate_of\nx,y", "ids look like '007'"),
        ("D,E\nNA,7", "no header"),
        ("a,b,c\n1,2,3", "needs the columns id and duplicate_of"),
    ],
)
def test_pairs_that_cannot_be_scored_are_refused(duplicates, pairs, message):
    with pytest.raises(SkipThoughtError, match=message):
        duplicates(pairs)


@pytest.mark.parametrize(
    ("name", "language", "expected"), [("codiesp-es", "es", 75.8), ("jsquad-ja", "ja", 93.4)]
)
def test_bm25_agrees_with_another_implementation(shared_data, name, language, expected):
    report = evaluate(Constant(), retrieval=shared_data / "retrieval" / name, language=language)
    found = report.estimates["BM25"]["retrieval"]["ndcg10"].value
    assert found == pytest.approx(expected, abs=1.5)  # It cuts words by other rules.
