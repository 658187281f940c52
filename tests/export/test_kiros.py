import pickle
import shutil
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

import skipthought_tf
from skipthought_tf import SkipThoughtError
from skipthought_tf.export.kiros.release import ImportOptions, read_kiros
from skipthought_tf.export.kiros.restricted_pickle import read_table
from tests.support import run

RELEASE = Path(__file__).parents[1] / "fixtures" / "kiros"
# Each sentence with the tokens that NLTK gives it.
SENTENCES = {
    "The cat saw the dog.": "The cat saw the dog .",
    "Don't? do n't": "Do n't ? do n't",
    '"paris, Paris café': "`` paris , Paris café",
    "cat": "cat",
}


def original_encode(folder, sentences, models=("uni", "bi"), use_eos=False, use_norm=True):
    """The released equations, in NumPy, on files that NumPy's own unpickler reads."""
    lines = (folder / "dictionary.txt").read_bytes().split(b"\n")[:-1]
    words = [line.decode(errors="replace").strip() for line in lines]

    def final_state(weights, prefix, inputs):
        W, U, b, Wx, Ux, bx = (weights[prefix + key] for key in ("W", "U", "b", "Wx", "Ux", "bx"))
        assert b.all() and bx.all()
        h = np.zeros(len(Ux))
        for x in inputs:
            r, u = np.split(1 / (1 + np.exp(-(x @ W + b + h @ U))), 2)
            h = u * h + (1 - u) * np.tanh(x @ Wx + bx + r * (h @ Ux))
        return h

    def encode(model, tokens):
        rows = np.load(folder / f"{model[0]}table.npy", allow_pickle=True, encoding="latin1")
        table = dict(zip(words, rows, strict=True))
        inputs = [table.get(token, table["UNK"]).ravel() for token in tokens + ["<eos>"] * use_eos]
        with np.load(folder / f"{model}_skip.npz") as weights:
            vector = final_state(weights, "encoder_", inputs)
            if model == "bi":
                vector = np.append(vector, final_state(weights, "encoder_r_", inputs[::-1]))
        return vector / np.linalg.norm(vector) if use_norm else vector

    return [np.concatenate([encode(each, text.split()) for each in models]) for text in sentences]


def write_table(path, entries, protocol=2):
    table = np.empty(len(entries), object)
    for row, entry in enumerate(entries):
        table[row] = entry
    with path.open("wb") as file:
        header = {"descr": "|O", "fortran_order": False, "shape": table.shape}
        np.lib.format.write_array_header_1_0(file, header)
        pickle.dump(table, file, protocol)
    return path


@pytest.fixture
def release(tmp_path):
    return shutil.copytree(RELEASE, tmp_path / "release")


def test_the_export_gives_the_original_vectors(tmp_path):
    assert run("import-kiros", RELEASE, "--out", tmp_path / "model") == 0
    model = skipthought_tf.load(tmp_path / "model")
    vectors = model.encode([*SENTENCES, ""])
    np.testing.assert_allclose(
        vectors[:-1], original_encode(RELEASE, SENTENCES.values()), atol=1e-5
    )
    assert not vectors[-1].any()
    assert model.manifest["published_row"] == "kiros-C-skip/random"


def test_one_model_with_the_end_mark_and_no_norm():
    bundle = read_kiros(RELEASE, ImportOptions("bi", use_eos=True, use_norm=False))
    expected = original_encode(RELEASE, [*SENTENCES.values(), ""], ["bi"], True, False)
    np.testing.assert_allclose(bundle.encode([*SENTENCES, ""]), expected, atol=1e-5)
    assert bundle.card.published_row == "kiros-bi-skip/random"


def test_words_past_the_cap_are_unknown():
    bundle = read_kiros(RELEASE, ImportOptions("uni", vocabulary_size=5))
    assert bundle.model.vocabulary.words[3:] == ["UNK", ".", "the", "The", "cat"]
    expected = original_encode(RELEASE, ["The cat UNK the UNK ."], ["uni"])
    np.testing.assert_allclose(bundle.encode(["The cat saw the dog."]), expected, atol=1e-5)


def test_odd_entries_shift_no_later_word(release, tmp_path):
    odd = ["", "a\u00a0b", "a\u0085b", "a\u2028b", "a\rb", "\0", "<pad>", "<unk>", "cat"]
    words = [*(word.encode() for word in odd), b"caf\xe9", b"UNK", b"saw\r", b" cat\xc2\xa0"]
    (release / "dictionary.txt").write_bytes(b"\n".join([*words, b"dog", b"<eos>", b"Paris", b""]))
    assert run("import-kiros", release, "--out", tmp_path / "model", "--only", "uni") == 0
    sentences = ["cat", "saw", "dog", "Paris", "absent"]
    np.testing.assert_allclose(
        skipthought_tf.load(tmp_path / "model").encode(sentences),
        original_encode(release, sentences, ["uni"]),
        atol=1e-5,
    )


@pytest.mark.slow
def test_an_imported_model_can_be_fine_tuned(tmp_path):
    words = ["The", "the", "cat", "dog", "saw", "Paris", "café"]
    rows = [f"{a} {b},{a == 'The'}\n" for a in words for b in words]
    (tmp_path / "labelled.csv").write_text("".join(["text,label\n", *rows]), encoding="utf-8")
    model, out = tmp_path / "model", tmp_path / "tuned"
    assert run("import-kiros", RELEASE, "--out", model, "--only", "uni", "--use-eos") == 0
    assert run("finetune", model, tmp_path / "labelled.csv", "--out", out, "--epochs", 1) == 0
    tuned = skipthought_tf.load(out)
    assert tuned.manifest["append_end"] and tuned.manifest["published_row"] is None
    capital, small = tuned.predict_proba(["The cat", "the cat"])[:, tuned.classes.index("True")]
    assert capital > small


@pytest.mark.parametrize(
    "name", ["dictionary.txt", "btable.npy", "uni_skip.npz", "bi_skip.npz.pkl"]
)
@pytest.mark.parametrize("kept", [0, 0.5, 0.98])
def test_a_cut_file_is_named_and_leaves_no_model(release, name, kept, tmp_path, capsys):
    data = (release / name).read_bytes()
    (release / name).write_bytes(data[: int(len(data) * kept)])
    assert run("import-kiros", release, "--out", tmp_path / "model", "--vocabulary-size", 2) == 1
    assert name in capsys.readouterr().err
    assert not (tmp_path / "model").exists()


def test_files_that_do_not_belong_together_are_refused(release):
    def refused(message, **options):
        with pytest.raises(SkipThoughtError, match=message):
            read_kiros(release, ImportOptions(**options))

    write_table(release / "utable.npy", [np.zeros(19, np.float32)] * 16)
    refused(r"Entry 1 of .*utable\.npy is not a vector of 20 floats")
    shutil.copy(release / "uni_skip.npz.pkl", release / "bi_skip.npz.pkl")
    refused("has dim=6, but the weights need 3")
    shutil.copy(release / "uni_skip.npz", release / "bi_skip.npz")
    refused("lacks an array: encoder_r_W")
    (release / "dictionary.txt").write_text("word\n" * 16)
    refused("has no entry 'UNK'", only="uni")
    (release / "btable.npy").unlink()
    refused(r"lacks btable\.npy")


@pytest.mark.parametrize("name", ["utable.npy", "uni_skip.npz.pkl"])
def test_a_pickle_of_anything_else_is_refused_and_not_run(release, name, tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    if name.endswith(".npy"):
        write_table(release / name, [Touch()] * 16)
    else:
        (release / name).write_bytes(pickle.dumps(Touch()))
    with pytest.raises(SkipThoughtError, match=f"{name} is refused: its pickle names"):
        read_kiros(release, ImportOptions())
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize("protocol", [2, 4])
def test_tables_may_repeat_an_array_and_mix_types(protocol, tmp_path):
    shared = np.full(30, 1, np.float32)
    entries = [shared, shared, np.full((1, 30), 2, ">f8"), np.full(30, 3, np.float32)]
    path = write_table(tmp_path / "table.npy", entries, protocol)
    assert read_table(path, [3, 1, 2], width=30)[:, 0].tolist() == [3, 1, 2]


def test_unwanted_entries_are_not_held_in_memory(tmp_path):
    entries = [np.full(5000, row, np.float32) for row in range(400)]
    path = write_table(tmp_path / "table.npy", entries)
    tracemalloc.start()
    try:
        assert read_table(path, [399], width=5000)[0, 0] == 399
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 10
