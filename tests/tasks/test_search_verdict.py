import json

import numpy as np
import pytest

from skipthought_tf.tasks import judge_search
from tests.tasks.toy_data import BagOfWords, Constant


def documents(numbers, sentences=4, topic=lambda number: number):
    """A sentence is a code that BM25 cannot match, and three words of its document's topic."""
    return [
        [f"d{d}_{s} a{topic(d)} b{topic(d)} c{topic(d)}" for s in range(sentences)] for d in numbers
    ]


def shared_topic(number):
    return number % 20


class ReadsCodes(BagOfWords):
    def encode(self, sentences):
        return super().encode([text.partition("_")[0] for text in sentences])


class Blurred(BagOfWords):
    def encode(self, sentences):
        return super().encode([text.partition("_")[0][:-1] for text in sentences])


@pytest.mark.parametrize(
    ("model", "topic", "conclusion"),
    [
        (ReadsCodes(), shared_topic, "beats"),
        (ReadsCodes(), int, "ties"),
        (Blurred(), int, "loses"),
        (Constant(), int, "chance"),
    ],
)
def test_the_conclusion_follows_the_lead_over_bm25(model, topic, conclusion):
    held_out, others = documents(range(40), topic=topic), documents(range(40, 200), topic=topic)
    verdict = judge_search(held_out, others, model, {"untrained": Constant()})
    assert (verdict.conclusion, verdict.queries) == (conclusion, 40)
    assert verdict.chance == pytest.approx(100 * sum(1 / np.log2(np.arange(2, 12))) / 200)
    assert list(json.loads(json.dumps(verdict.to_json()))["leads"]) == ["BM25", "untrained"]
    assert "among 200" in verdict.to_text()


def test_a_query_is_echoed_by_its_document_but_is_not_in_it_or_in_any_other():
    held_out = [
        [*document, f"aside x{d} y{d} z{d}", f"a{d} b{d}", *[f"c{d} b{d} a{d} twice"] * 2]
        for d, document in enumerate(documents(range(30), sentences=2))
    ]
    model = BagOfWords()
    judge_search(held_out, [], model, {})
    queries, texts = model.seen[:30], model.seen[30:]
    assert set(queries) < {sentence for document in held_out for sentence in document[:2]}
    assert all("aside" in text for text in texts)
    assert not any(query in text for query in queries for text in texts)


def test_a_baseline_that_is_as_good_is_named():
    verdict = judge_search(documents(range(30)), [], ReadsCodes(), {"untrained": ReadsCodes()})
    assert "not clearly ahead of: untrained" in verdict.to_json()["summary"]


@pytest.mark.parametrize(("count", "sentences"), [(0, 5), (1, 5), (29, 5), (500, 1)])
def test_too_few_documents_or_rows_of_one_sentence_get_no_score(count, sentences):
    model = BagOfWords()
    verdict = judge_search(documents(range(count), sentences), [], model, {})
    assert (verdict.conclusion, verdict.scores, model.seen) == ("too little text", {}, [])
    assert "too little held-out text" in verdict.to_text()
    json.dumps(verdict.to_json(), allow_nan=False)
