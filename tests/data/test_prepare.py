import itertools
import json
import os
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skipthought_tf.data import numbering, segmenting
from skipthought_tf.data.corpus import SPLITS, UNITS
from skipthought_tf.data.holdout import require_pairs
from skipthought_tf.data.prepare import input_signature, prepare_corpus
from skipthought_tf.data.report import format_report
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.analyser import tokenize_texts
from skipthought_tf.text.limits import MAX_TOKENS
from skipthought_tf.text.readers.options import ReadingOptions


def prepare(folder, documents, **options):
    folder.mkdir(exist_ok=True)
    rows = (json.dumps({"id": key, "text": text}) for key, text in enumerate(documents))
    (folder / "input.jsonl").write_text("\n".join(rows))
    return prepare_corpus([folder / "input.jsonl"], folder / "corpus", ReadingOptions(**options))


def story(name, sentences):
    return " ".join(f"Line {number} of {name} ends." for number in range(sentences))


def unit_tokens(corpus, split):
    return [
        [corpus.words[i] for i in split.tokens[a:b]] for a, b in itertools.pairwise(split.offsets)
    ]


def stored_documents(corpus, name, unit="sentence"):
    split = corpus.split(name, unit)
    return {
        split.document_id(document): [split.text(index) for index in range(start, end)]
        for document, (start, end) in enumerate(itertools.pairwise(split.document_offsets))
    }


def test_documents_of_three_two_and_one_sentences_give_three_pairs(tmp_path):
    corpus = prepare(tmp_path, [story("a", 3), story("b", 2), story("c", 1)])
    assert [corpus.manifest[key] for key in ("documents", "sentences", "pairs")] == [3, 6, 3]
    assert list(stored_documents(corpus, "train")) == ["0", "2"]
    assert list(stored_documents(corpus, "validation")) == ["1"]


lines = st.lists(st.sampled_from([*"aB9 .'_\0\u00a0\u0301你", "n't"]), max_size=12).map("".join)


@settings(max_examples=20)
@given(st.lists(st.lists(lines, max_size=4), min_size=2, max_size=6))
def test_the_corpus_holds_each_document_as_the_tokenizer_sees_it(tmp_path_factory, documents):
    documents = [[f"d{key}", *document, "end"] for key, document in enumerate(documents)]
    folder = tmp_path_factory.getbasetemp() / "any-documents"
    corpus = prepare(folder, map("\n".join, documents), layout="lines")
    stored = []
    for split in map(corpus.split, SPLITS):
        units = unit_tokens(corpus, split)
        assert units == tokenize_texts([split.text(index) for index in range(len(split))])
        for number, (start, end) in enumerate(itertools.pairwise(split.document_offsets)):
            stored.append((int(split.document_id(number)), units[start:end]))
    expected = [list(filter(None, tokenize_texts(document))) for document in documents]
    assert sorted(stored) == list(enumerate(expected))
    assert corpus.manifest["pairs"] == sum(len(document) - 1 for document in expected)


def test_paragraphs_are_a_second_view_of_the_same_tokens(tmp_path):
    corpus = prepare(
        tmp_path, ["It is café. It is\n\nOne. Two.\n\nEnd.", "Hi there. Bye.", "Alone."]
    )
    assert stored_documents(corpus, "train", "paragraph") == {
        "0": ["It is café. It is", "One. Two.", "End."],
        "2": ["Alone."],
    }
    assert unit_tokens(corpus, corpus.split("train", "paragraph"))[1] == ["one", ".", "two", "."]


def test_words_are_ordered_by_training_count_with_validation_words_last(tmp_path):
    corpus = prepare(tmp_path, ["z y\nz x\nZ y w", "a a a a\na z"], layout="lines")
    assert corpus.words == ["z", "y", "w", "x", "a"]
    assert corpus.counts.tolist() == [3, 2, 1, 1, 0]


@pytest.mark.parametrize("long", ["w, " * MAX_TOKENS, "语" * 2000, "é" * 9000, "ab " * 3000])
def test_a_sentence_past_the_limit_is_broken_up_and_loses_nothing(tmp_path, long):
    corpus = prepare(tmp_path, [f"{long} last\nshort", "a\nb"], layout="lines")
    words = itertools.chain(*unit_tokens(corpus, corpus.split("train")))
    assert "".join(words) == f"{long}lastshort".replace(" ", "")
    assert "Broken up   1 sentence of over 512 tokens" in format_report(corpus)


def test_rows_of_one_sentence_are_prepared_but_have_no_pairs(tmp_path):
    corpus = prepare_corpus((f"Row {n} ends." for n in range(40)), tmp_path / "corpus")
    assert [len(corpus.split(name)) for name in SPLITS] == [36, 4]
    assert "Row " in format_report(corpus)
    with pytest.raises(SkipThoughtError, match=r"no sentence pairs.*id_column="):
        require_pairs(corpus)
    require_pairs(prepare(tmp_path, [story("a", 2), story("b", 2)]))


def test_the_language_picks_the_rules_and_is_recorded(tmp_path):
    texts = ["Er kam am 3. Oktober an. Es regnete.", "Eins. Zwei."]
    corpus = prepare(tmp_path, texts, language="DE")
    assert (corpus.manifest["language"], corpus.manifest["sentences"]) == ("de", 4)
    with pytest.raises(SkipThoughtError, match="ISO 639-1"):
        ReadingOptions(language="jp")


def test_a_copy_in_other_case_and_quotes_is_dropped(tmp_path):
    corpus = prepare(tmp_path, ["It's late. Go home.", story("a", 3), "IT’S  LATE.\nGO HOME."])
    assert Counter(key for name in SPLITS for key in stored_documents(corpus, name)) == Counter(
        "01"
    )
    assert corpus.manifest["reading"]["duplicate_documents"] == 1


def test_a_single_document_holds_out_its_end(tmp_path):
    corpus = prepare(tmp_path, [story("a", 40)])
    train, validation = (stored_documents(corpus, name, "paragraph")["0"] for name in SPLITS)
    assert " ".join(train + validation) == story("a", 40)
    assert [len(corpus.split(name)) for name in SPLITS] == [36, 4]
    assert corpus.manifest["validation_is_tail"]


@pytest.mark.parametrize(
    ("documents", "message"),
    [
        ([], "No text was found"),
        (["", None], "No text was found.*2 rows with no text"),
        (["\0"], "No text was found.*1 sentence with no tokens"),
        (["One."], "too little text"),
        ([story("a", 3)], "too little text"),
    ],
)
def test_too_little_text_is_explained_and_leaves_nothing(tmp_path, documents, message):
    with pytest.raises(SkipThoughtError, match=message):
        prepare(tmp_path, documents)
    assert [path.name for path in tmp_path.iterdir()] == ["input.jsonl"]


def test_workers_batches_and_a_full_cache_do_not_change_the_corpus(tmp_path, monkeypatch):
    documents = [f"{story(key % 25, 2 + key % 5)}\n\nThe end." for key in range(30)]
    plain = prepare(tmp_path / "plain", documents)
    monkeypatch.setattr(segmenting, "_BATCH_CHARACTERS", 150)
    monkeypatch.setattr(segmenting.loky, "cpu_count", lambda: 2)
    monkeypatch.setattr(numbering, "_MOST_CACHED_CHUNKS", 5)
    parallel = prepare(tmp_path / "parallel", documents)
    assert parallel.fingerprint == plain.fingerprint
    for name, unit in itertools.product(SPLITS, UNITS):
        assert stored_documents(parallel, name, unit) == stored_documents(plain, name, unit)
        assert np.diff(parallel.split(name, unit).offsets).min() > 0
    assert prepare(tmp_path / "other", documents[:24]).fingerprint != plain.fingerprint


def test_the_signature_notices_changes_but_not_a_corpus_saved_among_the_inputs(tmp_path):
    book = tmp_path / "book.txt"
    book.write_text(story("a", 9))
    signature = prepare_corpus([tmp_path], tmp_path / "corpus").manifest["input_signature"]
    assert input_signature([tmp_path]) == signature
    assert input_signature([tmp_path], ReadingOptions(mask=True)) != signature
    os.utime(book, (0, 0))
    assert input_signature([tmp_path]) != signature
    assert input_signature([tmp_path, "-"]) is None
