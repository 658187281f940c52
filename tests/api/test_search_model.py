"""One real search model: what it finds, what its exports reveal, and its run in NumPy."""

import functools
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import tensorflow as tf
from hypothesis import example, given
from hypothesis import strategies as some

import skipthought_tf as st
from skipthought_tf.export.bundle import Bundle
from skipthought_tf.export.verification import verify
from skipthought_tf.runtime import numpy_model, stem_bag
from tests.scoring.toy_data import Constant
from tests.text.hard_texts import TEXTS
from tests.tickets import write_tickets

SECRETS = ("hunter2zebra", "4539148803436467", "okonkwo")
ODD = {
    "secret": "Mr Okonkwo paid with 4539148803436467. Password: hunter2zebra, yes hunter2zebra.",
    "snake": "It ends with DISK_LIMIT_REACHED.",
    "camel": "Thrown from applyLoyaltyBonus.",
    "c": "Install the C toolchain.",
    "c#": "Install the C# toolchain.",
    "c++": "Install the C++ toolchain.",
    "3.8.1": "It began with release 3.8.1 today.",
    "1.8.3": "It began with release 1.8.3 today.",
    "accent": "The Málaga office is offline.",
    "no accent": "The Malaga office is offline.",
    "other accent": "Nobody answers in Genève.",
    "html": '<p style="font-family: Verdana">The cr&egrave;che door sticks.</p>',
    "emoji": "The rack is on 🔥",
    "signed": "A guest wrote in.\n--\nMy suitcase is missing.",
    "signed too": "A guest wrote in.\n--\nPlease cancel the booking.",
    "quoted": "The backup stops:\n\n> tape drive unreachable",
    "listed": "- [ ] Water the ferns\n- [ ] Oil the hinges",
}


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    usual = write_tickets(tmp_path_factory.mktemp("tickets"), 60)[["id", "body"]]
    return pd.concat([usual, pd.DataFrame(ODD.items(), columns=["id", "body"])])


@pytest.fixture(scope="module")
def encoder(tickets, tmp_path_factory):
    out = tmp_path_factory.mktemp("search") / "model"
    settings = {"embedding_dimension": 16, "batch_size": 32, "max_length": 64}
    return st.train(tickets, out, preset="search", steps=3, **settings)


@pytest.fixture(scope="module")
def small(encoder, tmp_path_factory):
    out = tmp_path_factory.mktemp("search") / "small"
    return st.load(st.export_model(encoder, out, dimension=64, int8=True))


@pytest.fixture(scope="module")
def index(encoder, tickets, tmp_path_factory):
    return st.DocumentIndex.build(encoder, tickets, tmp_path_factory.mktemp("search") / "index")


@pytest.mark.parametrize("mode", ["vectors", "keywords", "hybrid"])
def test_the_only_match_comes_first(index, mode):
    wanted = {
        **dict.fromkeys(SECRETS, "secret"),
        **dict.fromkeys(["limit reached", "DISK_LIMIT_REACHED", "disklimitreached"], "snake"),
        **{"loyalty bonus": "camel", "geneve": "other accent", "crèche": "html", "🔥": "emoji"},
        **{name: name for name in ("c", "c#", "c++", "3.8.1", "1.8.3")},
        **{"suitcase": "signed", "unreachable": "quoted", "ferns": "listed", "fern": "listed"},
    }
    found = index.search(list(wanted), mode=mode)
    assert dict(zip(wanted, (hits[0].document_id for hits in found), strict=True)) == wanted
    assert index.search(["verdana font"], mode="keywords") == [[]]


@pytest.mark.parametrize("mode", ["keywords", "hybrid"])
def test_the_exact_spelling_ranks_higher(index, mode):
    found = index.search(["Málaga", "Malaga"], 2, mode=mode)
    ranked = [[hit.document_id for hit in hits] for hits in found]
    assert ranked == [["accent", "no accent"], ["no accent", "accent"]]


def test_boilerplate_counts_for_less_and_never_for_nothing(encoder):
    def cosine(first, second):
        return encoder.similarity(*encoder.encode([first, second])).item()

    marked = ODD["signed"], ODD["signed too"]
    assert cosine(*(text.replace("--", "") for text in marked)) + 0.05 < cosine(*marked) < 0.9


def test_an_unlisted_form_of_a_word_reads_as_that_word(encoder):
    assert encoder.unknown_word_rate(["printers"]) == 0
    np.testing.assert_allclose(*encoder.encode(["the printers", "the printer"]))


def readable(folder):
    data = b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file()).lower()
    return {word for word in (*SECRETS, "printer") if word.encode() in data}


def test_no_export_holds_a_word_of_one_document(encoder, small, tickets, tmp_path):
    assert all(tickets.stack().astype(str).str.lower().str.contains(s).any() for s in SECRETS)
    assert readable(encoder.path.parent) == readable(small.path.parent) == {"printer"}
    pytest.importorskip("tf2onnx")
    assert readable(st.export_model(encoder, tmp_path / "onnx", format="onnx")) == {"printer"}


@pytest.mark.parametrize("preset", ["default", "bi-T-skip"])
def test_nor_does_expansion_by_the_corpus_s_own_vectors_add_one(preset, tickets, tmp_path):
    corpus = st.prepare_corpus(tickets, tmp_path / "corpus")
    config = st.preset(preset, vocabulary_size=30, embedding_dimension=8, encoder_units=2)

    def exported_words(config):
        model = st.build_model(config, st.make_vocabulary(corpus, config), corpus)
        return set(Bundle.served(model.backbone).model.vocabulary.words)

    words, rare = exported_words(config), {*SECRETS, "ferns", "suitcase", "hinges"}
    assert len(words) > 50
    assert not words & rare
    if preset == "default":
        assert rare & exported_words(config.updated({"min_documents": 1}))


@functools.cache
def served(path):
    return tf.saved_model.load(str(path))


KNOWN = some.sampled_from(
    [b"the paper ", b"of the printer ", b"fails after ", b"\n--\n", b"printers ", b"zebras "]
)


@given(batch=some.lists(some.lists(TEXTS | KNOWN, max_size=6).map(b"".join), min_size=1))
@example(batch=[b"the paper jam " * 400 + b"\n> fails", b"", b"\n- [x] toner"] * 30)
def test_numpy_gives_the_saved_models_vectors(encoder, small, batch):
    for model in (encoder, small):
        np.testing.assert_allclose(
            model.encode(batch), served(model.path)(tf.constant(batch)), atol=1e-5
        )


def test_shares_of_a_large_batch_keep_their_order(encoder, tickets, monkeypatch):
    expected = encoder.encode(tickets["body"])
    monkeypatch.setattr(numpy_model, "_SMALLEST_SHARE", 100)
    monkeypatch.setattr(numpy_model, "_LARGEST_SHARE", 100)
    np.testing.assert_allclose(encoder.encode(tickets["body"]), expected, atol=1e-6)
    assert encoder.encode([]).shape == (0, encoder.dimension)


def test_a_large_batch_gives_the_vectors_of_its_texts_alone(encoder, small, tickets, monkeypatch):
    monkeypatch.setattr(stem_bag, "_LARGE_PRODUCT", 100)  # No single text has so many terms.
    texts = [*tickets["body"], "", b"jam\xff"]
    for model in (encoder, small):
        alone = np.concatenate([model.encode(text) for text in texts])
        np.testing.assert_allclose(model.encode(texts * 8), np.tile(alone, [8, 1]), atol=1e-6)


def test_using_it_imports_no_tensorflow_nor_does_loading_another(
    encoder, small, tickets, trimmed_model, tmp_path
):
    tickets.to_csv(tmp_path / "tickets.csv", index=False)
    script = (
        "import sys, skipthought_tf as st\n"
        "from skipthought_tf.cli.main import main\n"
        "small, model, other = sys.argv[1:]\n"
        "assert st.load(small).encode(['paper jam']).any()\n"
        "assert st.load(other).unknown_word_rate(['the zebra']) == 0.5\n"
        "assert main(['encode', model, 'tickets.csv', '--out', 'vectors.npy']) == 0\n"
        "for action in ('--build tickets.csv --documents', '--remove snake', '--sync tickets.csv',"
        "'--reindex', '--duplicates', '--like camel', '--query ferns'):\n"
        "    assert main(['search', model, 'index', *action.split()]) == 0\n"
        "assert not {'tensorflow', 'keras'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, small.path, encoder.path, trimmed_model]
    assert b"Water the ferns" in subprocess.check_output(command, cwd=tmp_path)


def test_changed_weights_are_noticed(encoder, tmp_path):
    version = shutil.copytree(encoder.path, tmp_path / "1")
    with (version / numpy_model.VARIABLES_FILE).open("r+b") as file:
        file.seek(encoder.manifest["numpy"]["weights"]["parts.0.encoder.embeddings"]["offset"])
        file.write(b"rot!")
    with pytest.raises(st.SkipThoughtError, match="damaged"):
        st.load(version).encode("paper")


def test_export_refuses_a_model_whose_runtimes_disagree(encoder, tmp_path):
    version, bundle = shutil.copytree(encoder.path, tmp_path / "1"), Bundle.restore(encoder.path)
    manifest = json.loads((version / "manifest.json").read_text())
    manifest["numpy"]["parts"][0]["share"] += 0.01
    del manifest["checksum"]  # Or the change itself would be refused.
    (version / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(st.SkipThoughtError, match="disagrees with its NumPy runtime"):
        verify(version, bundle)


def test_tickets_that_differ_only_in_a_signature_are_no_duplicates(encoder, tickets, tmp_path):
    notes = [f"A guest wrote in.\n--\n{text}" for text in ODD.values() if "--" not in text]
    others = pd.DataFrame({"id": [f"signed {n}" for n in range(len(notes))], "body": notes})
    rows = pd.concat([tickets, others], ignore_index=True)
    rows["title"] = np.where(rows.id.str.startswith("signed"), "Contact form", "")
    index = st.DocumentIndex.build(encoder, rows, tmp_path / "index")
    listed = [
        any({"signed", "signed too"} <= {hit.document_id for hit in group} for group in groups)
        for groups in (index.duplicates(), index.duplicates(threshold=0.5))
    ]
    assert listed == [False, True]


def test_queries_as_people_type_them(index):
    typo, phrase, strange = index.search(["suitcse", '"tape drive"', "quinoa porridge recipe"])
    assert (typo.corrected, typo[0].matched) == ("suitcase", ("suitcase",))
    assert ([hit.document_id for hit in phrase], strange) == (["quoted"], [])


def test_known_duplicates_are_found_and_are_likelier_than_the_rest(encoder, tmp_path):
    tickets = write_tickets(tmp_path, 60)
    index = st.DocumentIndex.build(encoder, tickets, tmp_path / "index")
    best = {number: index.like(f"T-{number}", 1)[0] for number in range(5, 61, 5)}
    repeats = [best.pop(number) for number in range(10, 61, 10)]
    assert [hit.document_id for hit in repeats] == [f"T-{n}" for n in range(9, 60, 10)]
    assert min(hit.probability for hit in repeats) > np.median(
        [h.probability for h in best.values()]
    )

    options = st.ReadingOptions(["title", "body"])
    files = {"retrieval": tmp_path / "tickets.csv", "pairs": tmp_path / "duplicates.csv"}
    report = st.evaluate(encoder, **files, reading=options, baselines={"untrained": Constant()})
    scores = {name: each["retrieval"]["ndcg10"].value for name, each in report.estimates.items()}
    assert scores["index"] == 100 > scores["untrained"]
    leads = report.to_json()["index_minus"]
    assert {name: lead["scores"]["retrieval"]["ndcg10"] for name, lead in leads.items()} == {
        name: pytest.approx(100 - scores[name]) for name in ("model", "BM25", "index, untrained")
    }
    assert "ndcg10 is 100.0 [100.0, 100.0]" in " ".join(report.notes)
