import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import skipthought_tf
from skipthought_tf import SentenceVectorizer, SkipThoughtError
from skipthought_tf.runtime import sentence_vectorizer
from tests.support import NOUNS

TEXTS = ["The cat saw a dog.", "", "An owl."]


def test_every_kind_of_column_gives_the_models_vectors(trimmed_model):
    expected = skipthought_tf.load(trimmed_model).encode(TEXTS)
    vectorizer, series = SentenceVectorizer(trimmed_model), pd.Series(TEXTS, index=[7, 3, 5])
    for column in (TEXTS, iter(TEXTS), series, series.to_frame(), np.array(TEXTS)[:, None]):
        np.testing.assert_allclose(vectorizer.transform(column), expected, atol=1e-6)
    np.testing.assert_allclose(vectorizer.transform(TEXTS[0]), expected[:1], atol=1e-6)


def test_a_grid_search_loads_the_model_once_and_pickles_small(default_model, monkeypatch):
    loaded = []
    monkeypatch.setattr(
        sentence_vectorizer, "load", lambda path: loaded.append(path) or skipthought_tf.load(path)
    )
    sentence_vectorizer._load_once.cache_clear()
    texts = [f"The {noun} {verb} it." for noun in NOUNS[:8] for verb in ("chased", "followed")]
    pipeline = make_pipeline(SentenceVectorizer(default_model), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__C": [1, 100]}, cv=2, error_score="raise")
    search.fit(texts, ["chase", "follow"] * 8)

    stored = pickle.dumps(search.best_estimator_)
    assert pickle.loads(stored).predict(["A wren followed."]).tolist() == ["follow"]
    assert len(loaded) == 1
    assert len(stored) < 20_000


def test_it_names_its_columns_in_a_column_transformer(trimmed_model):
    frame = pd.DataFrame({"text": TEXTS, "stars": [1, 2, 3]}, index=[7, 3, 5])
    columns = make_column_transformer((SentenceVectorizer(trimmed_model), "text"))
    result = columns.set_output(transform="pandas").fit_transform(frame)
    assert result.index.tolist() == [7, 3, 5]
    assert result.columns[-1] == "sentencevectorizer__sentencevectorizer23"


def test_a_fitted_transformer_keeps_to_its_version(trimmed_model, default_model, tmp_path):
    model = shutil.copytree(trimmed_model, tmp_path / "model")
    fitted = SentenceVectorizer(model).fit(TEXTS)
    shutil.copytree(default_model / "1", model / "2")
    assert fitted.transform(TEXTS).shape == (3, 24)
    shutil.rmtree(model / "1")
    with pytest.raises(SkipThoughtError, match="was fitted with"):
        fitted.transform(TEXTS)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.Series(["a", None]), "Row 1 must be a string"),
        (pd.DataFrame({"a": TEXTS, "b": TEXTS}), "one column of sentences"),
    ],
)
def test_bad_columns_are_refused(trimmed_model, data, message):
    with pytest.raises(SkipThoughtError, match=message):
        SentenceVectorizer(trimmed_model).transform(data)
