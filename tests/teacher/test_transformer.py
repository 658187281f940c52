"""The real teacher against sentence-transformers itself. These download small models."""

import importlib.util
import json
import subprocess
import sys

import numpy as np
import pytest

import skipthought_tf as st
from skipthought_tf.teacher import transformer
from skipthought_tf.teacher.teacher import Teacher

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not importlib.util.find_spec("sentence_transformers"), reason="needs the extra 'teacher'"
    ),
]

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["owl", "The app crashes when the list is scrolled.", "Über 3 Brücken. " * 200, "Yes."]
# In a process of its own, as PyTorch and TensorFlow can crash in one.
REFERENCE = """
import json, sys
from sentence_transformers import SentenceTransformer
name, folder, texts = json.load(sys.stdin)
plain, changed = SentenceTransformer(name), SentenceTransformer(name)
changed[1] = type(changed[1])(384, pooling_mode="cls")
changed.prompts = {"query": "A question about music: ", "passage": "From a cookery book: "}
changed.default_prompt_name = "query"
changed.half().save(folder)
changed.float()
models = plain, changed
print(json.dumps([model.encode(texts, normalize_embeddings=True).tolist() for model in models]))
"""


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    """MiniLM's vectors, and those of a folder that gives it other pooling, and prompts."""
    folder = tmp_path_factory.mktemp("teachers") / "changed"
    request = json.dumps([MINILM, str(folder), TEXTS])
    printed = subprocess.check_output([sys.executable, "-c", REFERENCE], input=request, text=True)
    return folder, *json.loads(printed)


def cosines(first, second):
    return np.sum(np.array(first, float) * second, axis=1)


def test_its_int8_vectors_are_the_librarys(reference, caplog):
    with Teacher(MINILM) as teacher:
        assert cosines(teacher.encode(TEXTS), reference[1]).min() > 0.97
        assert {"owl", "printer"} < set(teacher.known_words()[0])
    assert (teacher.identity.name, len(teacher.identity.revision)) == (MINILM, 40)
    assert "float32" not in caplog.text


def test_a_folder_in_half_precision_keeps_its_pooling_and_prompts(reference, caplog):
    folder, plain, changed = reference
    with Teacher(str(folder)) as teacher:
        found = teacher.encode(TEXTS)
    assert cosines(found, changed).min() > 0.97 > cosines(found, plain).min()
    assert str(teacher.identity) == "changed"
    assert "float32" not in caplog.text


def test_e5_gets_the_prefix_that_it_does_not_save():
    def default_prompt(name):
        model = transformer._load(name)
        return model.prompts[model.default_prompt_name]

    with Teacher("intfloat/e5-small-v2") as teacher:
        assert teacher._ask(default_prompt) == "query: "


def test_a_sentencepiece_teacher_offers_no_endings_and_claims_no_words():
    with Teacher("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2") as teacher:
        words, pieces = teacher.known_words()
    assert words == [] and "printer" in pieces and "ization" not in pieces


def test_a_classifier_is_refused():
    classifier = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
    with (
        pytest.raises(st.SkipThoughtError, match="not a sentence-transformers"),
        Teacher(classifier),
    ):
        pass


def test_code_in_a_models_folder_is_not_run(tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModel": "own.Model"}
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": classes}))
    with pytest.raises(st.SkipThoughtError, match="never run"), Teacher(str(tmp_path)):
        pass
    assert not (tmp_path / "ran").exists()


def test_without_a_network_an_unknown_name_fails_before_the_text_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with pytest.raises(st.SkipThoughtError, match="Could not load the teacher no/such-model"):
        st.train(["Some text. And more."], tmp_path / "model", teacher="no/such-model")
    assert not (tmp_path / "model").exists()
