import json

import numpy as np
import pytest

from skipthought_tf.tasks import judge_search
from tests.tasks.toy_data import BagOfWords, Constant


def documents(numbers, key, sentences=5):
    """Each sentence names its document by `key(document, sentence)`."""
    return [[f"{key(d, s)} a{d}x{s} b{d}x{s}" for s in range(sentences)] for d in numbers]


def shared_word(document, sentence):
    return f"k{document}"


def synonyms(document, sentence):
    return f"k{document}_{sentence}"


class KnowsSynonyms(BagOfWords):
    def encode(self, sentences):
        return super().encode([text.split()[0].partition("_")[0] for text in sentences])


class Blurred(KnowsSynonyms):
    def encode(self, sentences):
        return super().encode([text.split()[0][:-1] for text in sentences])


@pytest.mark.parametrize(
    ("model", "key", "conclusion"),
    [
        (KnowsSynonyms(), synonyms, "beats"),
        (KnowsSynonyms(), shared_word, "ties"),
        (Blurred(), shared_word, "loses"),
        (Constant(), shared_word, "chance"),
    ],
)
def test_the_conclusion_follows_the_lead_over_bm25(model, key, conclusion):
    held_out, others = documents(range(40), key), documents(range(40, 200), key)
    verdict = judge_search(held_out, others, model, {"untrained": Constant()})
    assert (verdict.conclusion, verdict.sought, verdict.queries) == (conclusion, 40, 80)
    assert verdict.chance == pytest.approx(100 * sum(1 / np.log2(np.arange(2, 12))) / 200)
    assert list(json.loads(json.dumps(verdict.to_json()))["leads"]) == ["BM25", "untrained"]
    assert "among 200" in verdict.to_text()


def test_a_query_is_in_no_document_and_is_never_a_template():
    template = "Steps to reproduce the fault:"
    held_out = [[template, *document] for document in documents(range(30), shared_word)]
    model = BagOfWords()
    judge_search(held_out, [], model, {})
    queries, texts = model.seen[:60], model.seen[60:]
    assert {document[1] for document in held_out} < set(queries)
    assert all(template in text for text in texts)
    assert not any(query in text for query in queries for text in texts)


def test_a_baseline_that_is_as_good_is_named():
    held_out = documents(range(30), synonyms, sentences=2)
    verdict = judge_search(held_out, [], KnowsSynonyms(), {"untrained": KnowsSynonyms()})
    assert verdict.queries == 30
    assert "not clearly ahead of: untrained" in verdict.to_json()["summary"]


@pytest.mark.parametrize(("count", "sentences"), [(0, 5), (29, 5), (500, 1)])
def test_too_few_documents_or_rows_of_one_sentence_get_no_score(count, sentences):
    model = BagOfWords()
    verdict = judge_search(documents(range(count), shared_word, sentences), [], model, {})
    assert (verdict.conclusion, verdict.scores, model.seen) == ("too little text", {}, [])
    assert "too little held-out text" in verdict.to_text()
    json.dumps(verdict.to_json(), allow_nan=False)
