import numpy as np
import pytest
import tensorflow as tf

import skipthought_tf as st
from skipthought_tf.export import session_check
from tests.models.small_models import VOCABULARY, small
from tests.support import TINY, first_is_quick

TEXTS = ["a b griffin", "", "c"]


@pytest.mark.parametrize("name", first_is_quick("default", "bi-T-skip", "kiros-bi-skip", "search"))
def test_keras_export_takes_strings(name, corpus, mirrored, tmp_path):
    config = st.preset(name, **TINY, layout="padded", embeddings="random")
    with mirrored.scope():
        model = st.build_model(config, st.make_vocabulary(corpus, config), corpus)
    model.export(tmp_path, verbose=False)
    texts = ["The owl saw a griffin.", "", "hen"]
    expected, loaded = model.backbone(texts), tf.saved_model.load(str(tmp_path))
    assert np.abs(expected[0]).max() > 0
    np.testing.assert_allclose(loaded.serve(texts), expected, atol=1e-5)
    # A session, as in TF Serving, finds "sentences" and "vectors" and must fill the table itself.
    np.testing.assert_allclose(session_check.serve(str(tmp_path), texts), expected, atol=1e-5)


def test_what_cannot_take_strings_is_refused(tmp_path):
    with pytest.raises(st.SkipThoughtError, match="export_model"):
        small("bi-T-skip").backbone.export(tmp_path, format="onnx")
    with pytest.raises(st.SkipThoughtError, match="export_encoder"):
        st.QuickThought(st.Encoder(len(VOCABULARY), 4, units=4)).export(tmp_path)


@pytest.mark.parametrize("name", ["default", "bi-T-skip"])
def test_a_model_takes_the_ids_of_any_tokenizer_of_its_words(name):
    model = small(name)
    hashed, plain = model.backbone.tokenizer(TEXTS), st.Tokenizer(VOCABULARY, 5)(TEXTS)
    assert hashed[0, 2] >= len(VOCABULARY) and plain[0, 2] == 1
    np.testing.assert_allclose(model(hashed), model(TEXTS))
    np.testing.assert_allclose(model.encoder(hashed), model.encoder(plain), atol=1e-6)
    with pytest.raises(st.SkipThoughtError, match="hash_unknown=True"):
        st.Backbone(st.Tokenizer(VOCABULARY), model.backbone.parts)
