import gc
import itertools
import random
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.models import streaming
from skipthought_tf.text.vocabulary import UNKNOWN, Vocabulary
from tests.models.small_models import VOCABULARY
from tests.streams import as_dataset, documents_in
from tests.support import NOUNS, TINY, first_is_quick

PIECES = [*NOUNS, "Don’t", "CAFÉ", "cafe\u0301", "3.14,", "東京", "\u200b", "a\nb", "ﬁn", "—"]
SETTINGS = {
    "two sides": ("bi-skip", {"context": 2}),
    "trimmed": ("bi-T-skip", {"context": 3}),
    "fast": ("bi-T-skip-fast", {}),
    "quick-thought": ("default", {}),
}


def random_documents(draw):
    """Some have one sentence. Some sentences have no tokens, and some are clipped."""

    def sentence():
        return " ".join(draw.choices(PIECES, k=draw.choice([1, 1, 3, 5, 6, 9])))

    return [[sentence() for _ in range(draw.choice([1, 2, 3, 12]))] for _ in range(25)]


def examples(batches):
    """Count the rows, each with its targets and with the ids of the next row of its document."""
    batches = list(batches.as_numpy_iterator())
    columns = {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}
    real = columns["ids"][:, 0] != 0
    ids = [row.tobytes() for row in columns["ids"][real]]
    found = [ids]
    if "targets" in columns:
        assert not columns["targets"][~real].any()
        found.append([row.tobytes() for row in columns["targets"][real]])
    if "document" in columns:
        assert (columns["document"] >= 0).tolist() == real.tolist()
        places = list(zip(columns["document"][real], columns["position"][real], strict=True))
        at = dict(zip(places, ids, strict=True))
        found.append([at.get((document, position + 1)) for document, position in places])
    return Counter(zip(*found, strict=True))


@pytest.mark.parametrize("kind", SETTINGS)
@pytest.mark.parametrize("seed", first_is_quick(*range(4)))
def test_a_dataset_gives_the_rows_of_its_prepared_corpus(kind, seed, tmp_path, monkeypatch):
    draw = random.Random(f"{kind}{seed}")
    # Small reads put their seams everywhere, also inside a sentence's context.
    monkeypatch.setattr(streaming, "STRINGS_PER_READ", draw.choice([1, 2, 7]))
    name, settings = SETTINGS[kind]
    config = st.preset(name, **{**TINY, "max_length": 6, "vocabulary_size": 20, **settings})
    distinct = {tuple(document) for document in random_documents(draw)}
    text = as_dataset(sorted(distinct))
    corpus = st.prepare_corpus(text, tmp_path / "corpus")
    vocabulary = st.make_vocabulary(corpus, config)
    splits = [st.make_dataset(corpus, vocabulary, config, s) for s in ("train", "validation")]
    streamed = st.make_dataset(text, vocabulary, config)
    gc.collect()  # The dataset must keep its lookup table alive.
    assert streamed.element_spec == splits[0].element_spec
    assert examples(streamed) == examples(splits[0]) + examples(splits[1])
    assert any(UNKNOWN in batch["ids"] for batch in streamed.as_numpy_iterator())


def test_pairs_stop_at_a_blank_string_and_are_padded_or_clipped():
    strings = ["a b", "c z d e", "\u200b", "f", " \t", "", "g", "", "a", "b c d"]
    config = st.preset("bi-T-skip", batch_size=4, max_length=3)
    (batch,) = st.make_dataset(tf.data.Dataset.from_tensor_slices(strings), VOCABULARY, config)
    rows = np.concatenate([batch["ids"], batch["targets"][:, 0]], axis=1).tolist()
    assert sorted(rows) == [
        [0, 0, 0, 0, 0, 0],
        [3, 0, 0, 4, 5, 6],
        [3, 4, 0, 5, 1, 6],
        [5, 1, 6, 8, 2, 0],
    ]


def test_each_pass_has_another_order_and_other_cuts_and_the_seed_fixes_them():
    words = [f"w{number}" for number in range(100)]
    config = st.preset("default", batch_size=16, run_length=8)

    def passes():
        batches = st.make_dataset(as_dataset([words]), Vocabulary(words), config)
        return [np.concatenate([b["position"] for b in batches]).tolist() for _ in range(6)]

    orders = passes()
    assert orders == passes()
    assert all(sorted(order) == [-1] * 12 + [*range(100)] for order in orders)
    assert len(set(map(tuple, orders))) == len(orders)
    together = [{a for a, b in itertools.pairwise(order) if b == a + 1} for order in orders]
    assert all(len(each) >= 99 - 13 for each in together)
    assert set().union(*together) >= set(range(99))


def test_an_endless_dataset_streams_in_stock_ops_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "SHUFFLED_ROWS", 64)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    text, config = as_dataset([["a b", "b c", "c a"]]), st.preset("bi-T-skip", batch_size=4)
    batches = st.make_dataset(text.repeat(), st.make_vocabulary(text, config), config)
    assert all(batch["ids"][:, 0].all() for batch in batches.take(50).as_numpy_iterator())
    graph = tf.raw_ops.DatasetToGraphV2(
        input_dataset=tf.data.experimental.to_variant(batches), external_state_policy=1
    ).numpy()
    assert b"ShuffleDataset" in graph and b"PyFunc" not in graph


@pytest.mark.slow
@pytest.mark.parametrize("name", ["default", "bi-T-skip-fast"])
def test_two_replicas_take_the_update_of_one(name, corpus, mirrored):
    text = as_dataset(documents_in(corpus, ["validation"])[:1]).take(27)  # The last batch is short.
    config = st.preset(name, **{**TINY, "embeddings": "random", "precision": "float32"})
    config = config.updated({"softmax": "full", "optimizer": "sgd"})
    vocabulary, updates = st.make_vocabulary(text, config), []
    for strategy in (tf.distribute.get_strategy(), mirrored):
        with strategy.scope():
            model = st.build_model(config, vocabulary, text)
            model.compile(st.build_optimizer(config))
        before = [each.numpy() for each in model.trainable_weights]
        model.fit(st.make_dataset(text, vocabulary, config), verbose=0)
        changes = zip(model.trainable_weights, before, strict=True)
        updates.append(np.concatenate([(new.numpy() - old).ravel() for new, old in changes]))
    assert np.abs(updates[0]).max() > 1e-5
    np.testing.assert_allclose(*updates, rtol=1e-4, atol=1e-6)


def test_what_only_a_corpus_has_is_refused():
    text = as_dataset([["a", "b"]])
    with pytest.raises(st.SkipThoughtError, match="another Dataset"):
        st.make_dataset(text, VOCABULARY, st.preset(), "validation")
    search = st.preset("search")
    for call in (
        lambda: st.make_vocabulary(text, search),
        lambda: st.make_dataset(text, VOCABULARY, search),
        lambda: st.build_model(search, VOCABULARY, text),
    ):
        with pytest.raises(st.SkipThoughtError, match="prepare_corpus"):
            call()
