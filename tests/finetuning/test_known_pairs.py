"""Fine-tuning on pairs that are all positive."""

import random
import re

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from scipy.special import logsumexp
from sklearn.preprocessing import normalize

import skipthought_tf as st
from skipthought_tf.finetuning.known_pairs import Known, read_training_data
from skipthought_tf.finetuning.rank_tuning import tune_ranking
from skipthought_tf.models.matching import Anchor, Matches, Matching
from skipthought_tf.scoring.datasets.collection import PAIR_COLUMNS, Collection, JudgedQuery
from tests.scoring.toy_data import repeats_of, write_collection
from tests.search.letters import LetterCounts, random_texts
from tests.support import NOUNS, run


def questions(count=200):
    """A question names its answer's three nouns by others, which only the pairs can teach."""
    draw, alias = random.Random(0), dict(zip(NOUNS[:15], NOUNS[15:], strict=False))
    triples = sorted({tuple(sorted(draw.sample(NOUNS[:15], 3))) for _ in range(count)})
    return pd.DataFrame(
        [(" ".join(map(alias.get, each)), " ".join(each)) for each in triples],
        columns=["question", "answer"],
    )


def test_the_loss_is_a_softmax_over_an_answer_and_the_wrong_documents(trimmed_model):
    documents = [f"The {noun} saw a cat." for noun in NOUNS[:6]]
    anchors = [
        Anchor("a dog", [0, 1], [2], 3),
        Anchor("an owl", [1], [3], None),
        Anchor("a", [4], [], 5),
    ]
    model = Matching(st.load_backbone(trimmed_model), temperature=0.1)
    for step in range(4):
        batch = Matches(anchors, documents, 2, seed=0).batch(step)
        offered = [documents.index(text.decode()) for text in batch["documents"]]
        expected = 0
        for query, answer in list(zip(batch["queries"], offered, strict=False))[: 2 - step % 2]:
            (anchor,) = (each for each in anchors if each.text == query.decode())
            rows = [answer, *(set(offered) - {*anchor.answers, anchor.own_row})]
            vectors = normalize(model.backbone([anchor.text, *(documents[row] for row in rows)]))
            logits = vectors[1:] @ vectors[0] / 0.1
            assert answer in anchor.answers
            expected += logsumexp(logits) - logits[0]
        loss = model.loss_sum({key: tf.constant(value) for key, value in batch.items()}, True)
        np.testing.assert_allclose(loss.total, expected, atol=1e-4)


@pytest.mark.slow
def test_the_served_cosine_learns_what_only_the_pairs_say(default_model, tmp_path, capsys):
    table = questions()
    table.to_csv(path := tmp_path / "faq.csv", index=False)
    flags = ("--out", tmp_path / "model", "--learning-rate", 0.1, "--batch-size", 16, "--epochs", 9)
    assert run("finetune", default_model, path, *flags) == 0
    assert "queries whose clusters were held out" in capsys.readouterr().out
    model = st.load(tmp_path / "model")
    record, known = (model.manifest["card"]["fine_tuning"], read_training_data(path))
    cosines = model.similarity(model.encode(table.question), model.encode(table.answer))
    places = np.array([(cosines[row] > cosines[row, row]).sum() for row in known.test])
    assert record["fine_tuned"] == pytest.approx(100 * np.mean((places < 10) / np.log2(places + 2)))
    assert record["gain_low"] > 0
    assert "predict" not in model.manifest["signatures"]


@pytest.mark.slow
def test_links_into_a_collection_keep_a_projection_and_say_when_nothing_is_gained(
    trimmed_model, tmp_path, capsys
):
    texts = [f"The {a} saw the {b}." for a in NOUNS[:8] for b in NOUNS[8:13] for _ in range(2)]
    tickets = pd.DataFrame({"key": [f"T-{n}" for n in range(80)], "body": texts})
    tickets.to_csv(tmp_path / "tickets.csv", index=False)
    links = pd.DataFrame({"id": tickets.key[1::2].values, "duplicate_of": tickets.key[::2].values})
    links.to_csv(tmp_path / "links.csv", index=False)
    small = st.export_model(trimmed_model, tmp_path / "small", dimension=8)
    command = ("finetune", small, tmp_path / "links.csv", "--out", tmp_path / "model")
    assert run(*command) == 1
    assert "--collection INPUT" in capsys.readouterr().err
    flags = ("--collection", tmp_path / "tickets.csv", "--id-column", "key", "--epochs", 2)
    assert run(*command, *flags) == 0
    assert "No step beat the frozen encoder" in capsys.readouterr().out
    assert st.load(tmp_path / "model").fingerprint == st.load(small).fingerprint


def test_no_document_of_a_test_cluster_is_trained_on():
    draw = random.Random(0)
    links = [(str(number), str(draw.randrange(300))) for number in draw.sample(range(300), 120)]
    collection, *parts = read_training_data(
        pd.DataFrame(links, columns=["id", "duplicate_of"]),
        collection=pd.Series([f"Report number {number} is here" for number in range(300)]),
        seed=1,
    )
    assert sorted(row for part in parts for row in part) == list(range(len(collection.queries)))
    train, validation, test = (
        {
            row
            for query in collection.with_queries(part).queries
            for row in [*query.gains, query.own_row]
        }
        for part in parts
    )
    assert test and not test & (train | validation)


def test_retyped_pairs_stay_in_one_part():
    pairs = questions().itertuples(index=False)
    rows = [row for pair in pairs for row in zip(*map(repeats_of, pair), strict=True)]
    _, *parts = read_training_data(pd.DataFrame(rows, columns=["question", "answer"]))
    originals = [{row // 6 for row in part} for part in parts]
    assert all(originals)
    assert sum(map(len, originals)) == len(questions())


@pytest.mark.parametrize(
    ("names", "options", "queries"),
    [
        (["answer", "question"], {}, 1),
        (["Passage text", "Search query"], {}, 1),
        (["positive", "anchor"], {}, 1),
        (["body", "faq_question"], {}, 1),
        (["reply", "message"], {}, 1),
        (["left", "right"], {}, 0),
        (["answer", "question"], {"options": st.ReadingOptions(["answer", "question"])}, 0),
    ],
)
def test_clear_names_say_which_column_holds_the_queries(names, options, queries):
    table = questions().set_axis(names, axis=1)
    collection = read_training_data(table, **options).collection
    assert [query.text for query in collection.queries] == list(table.iloc[:, queries])


def test_an_faq_may_have_many_questions_for_each_answer():
    table = questions()
    table["answer"] = table.answer[table.index % 35].values
    assert len(read_training_data(table).collection.documents) == 35


@pytest.mark.parametrize("kind", ["classes", "scores", "pairs", "links", "beir"])
def test_masking_covers_the_texts_and_spares_ids_and_labels(kind, tmp_path):
    table = questions() + " from ann@a.example"
    numbers = [str(10_000_000 + row) for row in range(len(table))]
    data, more = table, {}
    if kind == "classes":
        data = pd.DataFrame({"text": table.question, "label": 10_000_000 + table.index % 2})
    elif kind == "scores":
        data = table.set_axis(["text1", "text2"], axis=1).assign(score=numbers)
    elif kind == "links":
        data = pd.DataFrame(zip(numbers[::2], numbers[1::2], strict=False), columns=PAIR_COLUMNS)
        more = {"collection": pd.DataFrame({"id": numbers, "text": table.answer})}
    elif kind == "beir":
        texts = (dict(zip(numbers, table[name], strict=True)) for name in ("answer", "question"))
        data = write_collection(tmp_path, *texts, [(n, n, 1) for n in numbers], "dev")
    read = repr(read_training_data(data, st.ReadingOptions(mask=True), **more)[0])
    assert "EMAIL_ADDRESS" in read
    assert not re.search("@|LONG_NUMBER", read)


BOTH = {"options": st.ReadingOptions(["question", "answer"])}


@pytest.mark.parametrize(
    ("more", "options", "is_positive"),
    [
        ({}, {}, True),
        ({"label": 1}, BOTH, True),
        ({"url": "x"}, {**BOTH, "label_column": ""}, True),
        ({"label": lambda table: table.index % 2}, BOTH, False),
        ({"answer": lambda table: table.answer[table.index % 4].values}, {}, False),
    ],
)
def test_only_a_table_with_no_label_holds_positive_pairs(more, options, is_positive):
    parts = read_training_data(questions().assign(**more), **options)
    assert isinstance(parts, Known) == is_positive


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (questions()[:20], {}, "form 20 separate clusters"),
        (questions(), {"test": questions()}, "held out by cluster"),
        (questions(), {"options": st.ReadingOptions(id_column="key")}, "give both"),
        (questions().assign(label=0), BOTH, "two different values"),
        (questions().assign(a="x", b="y"), BOTH, "all pairs are positive"),
    ],
)
def test_what_cannot_work_is_refused(table, options, message):
    with pytest.raises(st.SkipThoughtError, match=message):
        read_training_data(table, **options)


@pytest.mark.parametrize("carries_over", [True, False])
def test_pairs_fit_the_rankings_weights_which_stay_only_if_held_out_pairs_gain(carries_over):
    """Here a duplicate is always the next report, or else always the one with the same text."""
    texts = random_texts(120)
    texts[1::2] = [f"{text} again" for text in (texts[1::2] if carries_over else texts[::2])]
    queries = [JudgedQuery(texts[row], {row - 1: 1.0}, row) for row in range(1, 120, 2)]
    collection = Collection(texts, queries, dates=[str(row + row // 2 * 9) for row in range(120)])
    known = Known(collection, list(range(40)), list(range(40, 50)), list(range(50, 60)))
    record, weights = tune_ranking(LetterCounts(reads="documents"), None, known)
    assert record["is_kept"] == (record["fitted"] > record["usual"] + 5) == carries_over
    assert weights["report"]["gap"] < -1 if carries_over else weights is None
