from types import SimpleNamespace

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from skipthought_tf import Config, make_dataset, make_vocabulary
from skipthought_tf.data.examples import shuffle_indices
from skipthought_tf.models.assembly import batches_class
from skipthought_tf.text.vocabulary import END, Vocabulary, words_from_bytes

FIRST_WORD = 3
DOCUMENTS = st.lists(st.lists(st.integers(1, 7), min_size=1, max_size=6), min_size=1, max_size=6)


def examples_of(documents, **settings):
    """`documents` holds sentence lengths. Sentence i repeats the word `FIRST_WORD + i`."""
    lengths = [length for document in documents for length in document]
    split = SimpleNamespace(
        tokens=np.repeat(np.arange(len(lengths)), lengths),
        offsets=np.cumsum([0, *lengths]),
        document_offsets=np.cumsum([0, *map(len, documents)]),
    )
    config = Config(**{"batch_size": 4, "max_length": 5, "run_length": 4, **settings})
    examples = batches_class(config)
    return examples(split, FIRST_WORD + np.arange(len(lengths)), config), config, lengths


def epoch(examples, number=0):
    steps = range(number * examples.steps_per_epoch, (number + 1) * examples.steps_per_epoch)
    batches = [examples.batch(step) for step in steps]
    return {key: np.concatenate([batch[key] for batch in batches]) for key in batches[0]}


def test_documents_of_three_two_and_one_sentences_give_three_pairs():
    rows = epoch(examples_of([[1, 1, 1], [1, 1], [1]])[0])
    pairs = np.stack([rows["ids"][:, 0], rows["targets"][:, 0, 0]], axis=1) - FIRST_WORD
    assert sorted(pairs[pairs[:, 0] >= 0].tolist()) == [[0, 1], [1, 2], [3, 4]]


@given(
    DOCUMENTS, st.sampled_from(["trimmed", "skip-thought"]), st.integers(1, 3), st.integers(0, 2)
)
def test_an_epoch_has_each_pair_once_padded_or_clipped(documents, objective, context, number):
    assume(max(map(len, documents)) > 1)
    examples, config, lengths = examples_of(documents, objective=objective, context=context)
    owner = [d for d, document in enumerate(documents) for _ in document]

    def padded(i, end):
        return ([FIRST_WORD + i] * lengths[i] + end + [0] * 5)[:5]

    expected = [
        (padded(i, []), offset, padded(i + offset, [END]))
        for i in range(len(owner))
        for offset in config.offsets
        if 0 <= i + offset < len(owner) and owner[i + offset] == owner[i]
    ]
    rows = epoch(examples, number)
    found = [
        (ids.tolist(), offset, target.tolist())
        for ids, targets in zip(rows["ids"], rows["targets"], strict=True)
        for offset, target in zip(config.offsets, targets, strict=True)
        if target.any()
    ]
    assert sorted(found) == sorted(expected)


@given(DOCUMENTS, st.integers(0, 2))
def test_contrastive_rows_name_their_document_and_position(documents, number):
    assume(max(map(len, documents)) > 1)
    rows = epoch(examples_of(documents, objective="quick-thought")[0], number)
    owner = [d for d, document in enumerate(documents) for _ in document]
    real = rows["document"] >= 0
    assert sorted(rows["position"][real]) == [
        i for i, d in enumerate(owner) if len(documents[d]) > 1
    ]
    assert [owner[i] for i in rows["position"][real]] == rows["document"][real].tolist()
    np.testing.assert_array_equal(
        rows["ids"][:, 0], np.where(real, rows["position"] + FIRST_WORD, 0)
    )


@given(st.integers(1, 3000), st.integers(0, 99))
def test_the_shuffle_is_a_permutation(size, seed):
    shuffled = shuffle_indices(np.arange(size), size, np.random.default_rng(seed))
    assert sorted(shuffled) == list(range(size))


def test_one_batch_draws_on_the_whole_of_a_huge_corpus():
    size = 74_000_000
    first = shuffle_indices(np.arange(1000), size, np.random.default_rng(0))
    assert np.bincount(first * 10 // size, minlength=10).min() > 60


def test_workers_rows_make_up_the_batch():
    examples = examples_of([[2] * 20])[0]
    halves = [examples.batch(3, rows)["ids"] for rows in (slice(0, 2), slice(2, 4))]
    np.testing.assert_array_equal(np.concatenate(halves), examples.batch(3)["ids"])


def test_the_dataset_has_fixed_shapes_and_a_new_order_each_pass(corpus):
    config = Config(objective="skip-thought", batch_size=64, max_length=9)
    dataset = make_dataset(corpus, make_vocabulary(corpus, config), config)
    assert dataset.element_spec["ids"].shape == (64, 9)
    assert dataset.element_spec["targets"].shape == (64, 2, 9)
    first, second = ([r for b in dataset for r in b["ids"].numpy().tolist()] for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second)


def test_the_vocabulary_is_the_most_frequent_words(corpus):
    assert set(make_vocabulary(corpus, Config(vocabulary_size=3)).words[3:]) == {"the", ".", "old"}


def test_odd_line_separators_do_not_shift_a_saved_vocabulary(tmp_path):
    vocabulary = Vocabulary(["a\u00a0b", "c\u0085d", "e\u2028f", "last", "last"])
    vocabulary.save(tmp_path / "words.txt")
    assert words_from_bytes((tmp_path / "words.txt").read_bytes()).index("last") == 6
