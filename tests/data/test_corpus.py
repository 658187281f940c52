import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from skipthought_tf.data.corpus import Corpus
from skipthought_tf.data.prepare import prepare_corpus
from skipthought_tf.errors import SkipThoughtError
from skipthought_tf.text.rules import DOCUMENTS, SENTENCES

# Written by the first release. Never write it again: later ones must keep opening it.
STORED = Path(__file__).parents[1] / "fixtures" / "corpus-v1"


def test_a_version_1_corpus_still_opens():
    corpus = Corpus.open(STORED)
    sentences, paragraphs = corpus.split("train"), corpus.split("train", "paragraph")
    assert isinstance(sentences.tokens, np.memmap)
    assert (corpus.words[:2], corpus.counts[:2].tolist()) == ([".", "it"], [4, 2])
    assert sentences.offsets.tolist() == [0, 4, 9, 13, 15]
    assert [corpus.words[i] for i in sentences.tokens[4:9]] == ["it", "is", "n't", "open", "."]
    assert sentences.document_offsets.tolist() == [0, 3, 4]
    assert paragraphs.document_offsets.tolist() == [0, 2, 3]
    assert paragraphs.text(0) == "The café shut. It isn't open."
    assert sentences.document_id(1) == "note.txt"
    assert corpus.split("validation").text(1) == "We left."


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(STORED, tmp_path / "corpus")


def test_a_cut_corpus_is_refused(copy):
    (copy / "train" / "tokens.i32").write_bytes(b"\0" * 8)
    with pytest.raises(SkipThoughtError, match=r"damaged: train/tokens\.i32"):
        Corpus.open(copy)


def test_a_newer_corpus_is_refused(copy):
    manifest = json.loads((copy / "manifest.json").read_text())
    (copy / "manifest.json").write_text(json.dumps({**manifest, "format_version": 99}))
    with pytest.raises(SkipThoughtError, match="newer"):
        Corpus.open(copy)


@pytest.mark.parametrize(
    ("documents", "shared"), [(9, {"the", "owl", "ant"}), (10, {"the", "owl"})]
)
def test_a_shared_word_is_in_two_documents_or_among_few_occurs_twice(
    documents, shared, tmp_path, monkeypatch
):
    monkeypatch.setattr("skipthought_tf.data.corpus._TOKENS_PER_BLOCK", 5)
    texts = ["the ant ant owl", "the owl", *(f"the w{n}" for n in range(documents - 2))]
    assert set(prepare_corpus(texts, tmp_path / "corpus").shared_words(2)) == shared


@pytest.mark.parametrize("rules", [DOCUMENTS, SENTENCES], ids=["documents", "sentences"])
def test_no_piece_of_a_key_is_listed_however_many_documents_hold_it(rules, tmp_path):
    prose = (
        "In the mid-1990s, on his 100th try, he paid 1,250,000 for sha256 in build 20240827170848."
    )
    secrets = [
        *("falcon77", "Zq7#wN4$kB2", "G4rd3n&Hose", "tok_8fKq2ZrXvT9mWbYc", "qWxRzYkVoPjM"),
        *("3f9a1c2e-7b4d-4e8a-9c1f-5d2b8e6a0c47", "4000056655665556", "kqzvbxwtrplmnsdfgh"),
    ]
    listed = []
    for name, text in [("clean", prose), ("leaky", " ".join([*secrets, prose]))]:
        texts = [f"{text} Day {number}." for number in range(12)]
        corpus = prepare_corpus(texts, tmp_path / name, rules=rules)
        listed.append(set(corpus.shared_words(1)))
        assert (listed[-1] == set(corpus.words)) == (name == "clean" and rules is SENTENCES)
    assert listed[0] == listed[1]
