import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from skipthought_tf.scoring.protocols.preconditioner import LowRankRoot, TriangularRoot, root_finder
from skipthought_tf.scoring.protocols.probe import (
    Features,
    Penalty,
    Preconditioner,
    SoftmaxRegression,
)
from skipthought_tf.scoring.protocols.probing import pair_features, soft_labels


def correlated_problem(classes, rows=300):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(rows, 12)) @ generator.normal(size=(12, 12))
    logits = x @ generator.normal(size=(12, classes)) + 3 * generator.gumbel(size=(rows, classes))
    return x * np.geomspace(0.1, 10, 12) + 5, logits.argmax(axis=1)


def tuned_log_loss(x, y):
    """Train on the first third, tune on the second and score on the last."""
    train, dev, test = np.array_split(np.arange(len(y)), 3)

    def loss(probe, rows):
        return -probe.log_probabilities(Features.join(x[rows]))[range(len(rows)), y[rows]].mean()

    regression = SoftmaxRegression(Features.join(x[train]), np.eye(y.max() + 1)[y[train]])
    probe = regression.tune(lambda probe: loss(probe, dev))
    return probe, loss(probe, test)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("standardise", [True, False])
def test_solution_is_scikit_learns(classes, standardise):
    x, y = correlated_problem(classes)
    extra = sparse.random_array((len(y), 6), density=0.3, rng=0, format="csr")
    features = Features.join(x, extra)
    probe = SoftmaxRegression(features, np.eye(classes)[y]).fit(Penalty(0.5, standardise))

    scaled = (x - x.mean(axis=0)) / (x.std(axis=0) if standardise else 1)
    scaled = np.hstack([scaled / np.sqrt(scaled.var(axis=0).sum()), extra.toarray()])
    # With two classes scikit-learn penalises the difference of the two weight vectors.
    c = 10**0.5 * (2 if classes == 2 else 1)
    expected = (
        LogisticRegression(C=c, tol=1e-10, max_iter=5000).fit(scaled, y).predict_proba(scaled)
    )
    np.testing.assert_allclose(np.exp(probe.log_probabilities(features)), expected, atol=0.01)


@pytest.mark.parametrize(("rows", "kind"), [(5, LowRankRoot), (30, TriangularRoot)])
def test_the_preconditioner_is_a_root_of_the_hessian(rows, kind):
    generator = np.random.default_rng(0)
    x, diagonal = generator.normal(size=(rows, 24)), generator.uniform(0.01, 5, 24)
    x[1] = x[0]
    root = root_finder(x, 0.3)(diagonal)
    matrix = root.multiply(np.eye(24))
    assert isinstance(root, kind)
    np.testing.assert_allclose(matrix.T @ matrix, 0.3 * x.T @ x + np.diag(diagonal), atol=1e-9)
    np.testing.assert_allclose(root.divide(matrix, False), np.eye(24), atol=1e-9)
    np.testing.assert_allclose(root.divide(matrix.T, True), np.eye(24), atol=1e-9)


@pytest.mark.parametrize("standardise", [True, False])
def test_a_preconditioner_from_more_rows_leaves_the_solution_as_it_is(standardise):
    x, y = correlated_problem(3)
    # Three columns are loud only in the rows that are left out, and one is silent in the rest.
    x[:200, :3] *= [1e-4, 1e-4, 0]
    features, targets, penalty = Features.join(x[:200]), np.eye(3)[y[:200]], Penalty(1, standardise)
    own, shared = (
        SoftmaxRegression(features, targets, each).fit(penalty).log_probabilities(features)
        for each in (None, Preconditioner(Features.join(x).dense))
    )
    np.testing.assert_allclose(np.exp(shared), np.exp(own), atol=0.01)


def test_a_few_rows_of_wide_vectors_get_scikit_learns_solution_too():
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(40, 300)), np.arange(40) % 3
    probe = SoftmaxRegression(Features.join(x[:30]), np.eye(3)[y[:30]]).fit(Penalty(1.0))
    scaled = (x - x[:30].mean(axis=0)) / x[:30].std(axis=0) / np.sqrt(300)
    expected = LogisticRegression(C=10, tol=1e-10).fit(scaled[:30], y[:30]).predict_proba(scaled)
    found = np.exp(probe.log_probabilities(Features.join(x)))
    np.testing.assert_allclose(found, expected, atol=0.01)


def test_soft_labels_are_recovered_when_the_penalty_is_weak():
    x, _ = correlated_problem(3)
    odds = np.exp((x - x.mean(axis=0))[:, [5, 6, 7]] / 5)
    targets = odds / odds.sum(axis=1, keepdims=True)
    probe = SoftmaxRegression(Features.join(x), targets).fit(Penalty(5))
    np.testing.assert_allclose(
        np.exp(probe.log_probabilities(Features.join(x))), targets, atol=0.01
    )


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_the_scale_of_the_vectors_does_not_matter(scale):
    x, y = correlated_problem(3)
    assert tuned_log_loss(x * scale, y)[1] == pytest.approx(tuned_log_loss(x, y)[1], abs=0.005)


@pytest.mark.parametrize(("noise_scale", "standardise"), [(1e-3, False), (1e3, True)])
def test_tuning_finds_the_signal_whichever_block_is_louder(noise_scale, standardise):
    generator = np.random.default_rng(0)
    signal, noise = generator.normal(size=(600, 2)), generator.normal(size=(600, 60))
    probe, loss = tuned_log_loss(np.hstack([signal, noise_scale * noise]), 1 * (signal[:, 0] > 0))
    assert probe.penalty.standardise == standardise
    assert loss < 0.4


def test_constant_features_give_the_class_frequencies():
    features = Features.join(np.full((40, 3), 0.1))
    probe = SoftmaxRegression(features, np.eye(2)[[0] * 30 + [1] * 10]).fit(Penalty())
    np.testing.assert_allclose(np.exp(probe.log_probabilities(features))[:, 0], 0.75, atol=0.005)


def test_soft_labels_share_a_score_between_its_two_grades():
    labels = soft_labels(np.array([1.0, 3.6, 5.0]), np.arange(1, 6))
    np.testing.assert_allclose(labels, [[1, 0, 0, 0, 0], [0, 0, 0.4, 0.6, 0], [0, 0, 0, 0, 1]])


@pytest.mark.parametrize("kind", [np.array, sparse.csr_array])
def test_pair_features(kind):
    product, distance = pair_features(kind(np.array([[1.0, -2.0], [3.0, 4.0]])))
    assert sparse.hstack([sparse.csr_array(product), distance]).toarray().tolist() == [
        [3, -8, 2, 6]
    ]
