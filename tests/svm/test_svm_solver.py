"""The optimum, against scikit-learn's and against the conditions that define it."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.datasets import make_classification
from sklearn.metrics.pairwise import pairwise_kernels

import workings as wk

KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "linear"},
    {"kernel": "poly", "coef0": 1.0},
    {"kernel": "sigmoid", "gamma": 0.002},
]
MODELS = ["SVC", "SVR", "OneClassSVM"]


def table(n_rows, n_columns=6, n_classes=2):
    X, y = make_classification(
        n_rows, n_columns, n_informative=4, n_classes=n_classes, random_state=0
    )
    return X + 0.7, y


def gram(model, X, Z):
    settings = {"gamma": model.gamma_, "degree": model.degree, "coef0": model.coef0}
    return pairwise_kernels(X, Z, metric=model.kernel, filter_params=True, **settings)


def objective(name, fitted, K, y):
    betas, support = fitted.dual_coef_[0], fitted.support_
    gains = {"SVC": abs(betas), "SVR": betas * y[support] - 0.1 * abs(betas), "OneClassSVM": 0}
    return np.sum(gains[name]) - betas @ K[np.ix_(support, support)] @ betas / 2


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("n_rows", [90, 1500])
@pytest.mark.parametrize("settings", KERNELS, ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize("name", MODELS)
def test_the_objective_is_scikit_learns_or_better(name, settings, n_rows):
    X, y = table(n_rows)
    y = y + X[:, 0] / 3 if name == "SVR" else y
    ours, theirs = (getattr(module, name)(**settings).fit(X, y) for module in (wk, svm))
    K = gram(ours, X, X)
    mine, peer = (objective(name, fitted, K, y) for fitted in (ours, theirs))
    assert mine >= peer - 1e-7 * abs(peer)
    assert ours.dual_objective_ == pytest.approx([mine])
    expected = ours.dual_coef_[0] @ K[ours.support_] + ours.intercept_
    np.testing.assert_allclose(outputs(ours, X), expected, atol=1e-8)
    np.testing.assert_array_equal(ours.support_vectors_, X[ours.support_])
    np.testing.assert_allclose(outputs(ours, X), outputs(theirs, X), atol=0.02)


@pytest.mark.parametrize("shrinking", [True, False])
@pytest.mark.parametrize(("n_columns", "C"), [(6, 1), (6, 300), (90, 1), (301, 1), (301, 1e3)])
def test_the_optimality_conditions_hold_in_full_precision(n_columns, C, shrinking):
    X, y = table(1500, n_columns)
    model = wk.SVC(C=C, shrinking=shrinking).fit(X, y)
    K = np.exp(-model.gamma_ * cdist(X, X[model.support_], "sqeuclidean"))
    margins = (2 * y - 1) * (K @ model.dual_coef_[0] + model.intercept_)
    alphas = np.zeros(len(y))
    alphas[model.support_] = model.dual_coef_[0] * (2 * y - 1)[model.support_]
    assert 0 <= alphas.min() <= alphas.max() <= C
    assert model.dual_coef_.sum() == pytest.approx(0, abs=1e-9 * C)
    assert margins[alphas < C].min() > 1 - model.tol
    assert margins[alphas > 0].max() < 1 + model.tol
    shortfalls = np.maximum(1 - margins[model.support_], 0)
    np.testing.assert_allclose(model.slacks_[0], shortfalls, atol=model.tol)


def test_a_fine_tolerance_is_met_on_wide_rows():
    X, y = table(600, 200)
    model = wk.SVC(tol=1e-10).fit(X, y)
    on_margin = model.support_[np.abs(model.dual_coef_[0]) < 1]
    np.testing.assert_allclose(np.abs(model.decision_function(X[on_margin])), 1, atol=1e-9)


def test_predictions_next_to_the_boundary_are_those_of_full_precision():
    X, y = table(300, 101)
    model = wk.SVC().fit(X, y)
    below, above = (X[model.predict(X) == label][:100] for label in (0, 1))
    for _ in range(36):
        middle = (below + above) / 2
        is_above = model.decision_function(middle)[:, None] > 0
        below, above = np.where(is_above, below, middle), np.where(is_above, middle, above)
    assert not model.predict(below).any()
    assert model.predict(above).all()
    far = X[:9] * 1e45
    np.testing.assert_array_equal(model.predict(far), model.decision_function(far) > 0)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_neither_threads_nor_the_cache_change_anything(n_classes):
    X, y = table(2500, 70, n_classes)
    expected = wk.SVC(n_jobs=1).fit(X, y).decision_function(X)
    for settings in ({"n_jobs": 3}, {"cache_size": 1}, {"cache_size": 0.001}):
        np.testing.assert_array_equal(wk.SVC(**settings).fit(X, y).decision_function(X), expected)


@pytest.mark.parametrize("settings", KERNELS[:3], ids=lambda settings: settings["kernel"])
@pytest.mark.parametrize("name", MODELS)
def test_sparse_and_precomputed_input_give_the_same_model(name, settings):
    X, y = table(700, 30)
    X[np.random.default_rng(0).random(X.shape) < 0.7] = X[5] = 0
    dense, thin = (
        getattr(wk, name)(tol=1e-7, **settings).fit(x, y) for x in (X, sparse.coo_array(X))
    )
    expected, K = outputs(dense, X[:50]), gram(dense, X, X)
    given = getattr(wk, name)(tol=1e-7, kernel="precomputed").fit(K, y)
    rows = sparse.csc_matrix(X[:50])
    for model, queries in ((thin, rows), (thin, X[:50]), (dense, rows), (given, K[:50])):
        np.testing.assert_allclose(outputs(model, queries), expected, atol=1e-5)
    assert sparse.issparse(thin.support_vectors_)


def test_a_cell_stored_twice_counts_as_its_sum():
    twice = sparse.csr_array(([1.0, 1, 3, 1], [0, 0, 1, 0], [0, 2, 3, 4]), (3, 2))
    model, y = wk.SVR(gamma=0.5), [0, 1, 3]
    expected = model.fit(twice.toarray(), y).predict(twice.toarray())
    np.testing.assert_allclose(model.fit(twice, y).predict(twice), expected)
    assert twice.nnz == 4


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("name", MODELS)
def test_an_offset_does_not_change_a_radial_answer(name, form):
    X, y = table(200)
    X = np.round(X * 64) / 64
    moved, model = form(X + np.eye(6)[0] * 1.8e9), getattr(wk, name)(gamma=0.1, tol=1e-9)
    np.testing.assert_allclose(
        outputs(model.fit(moved, y), moved), outputs(model.fit(X, y), X), atol=1e-7
    )


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_timestamps_do_not_spoil_the_default_settings(kernel):
    X, y = table(200)
    X = np.round((X - X.mean(axis=0)) * 64) / 64
    moved, model = X + np.eye(6)[0] * 1.8e9, wk.SVC(kernel=kernel, tol=1e-9)
    np.testing.assert_allclose(
        outputs(model.fit(moved, y), moved), outputs(model.fit(X, y), X), atol=1e-5
    )


def test_near_rows_are_told_apart_in_a_column_of_vast_range():
    X, y = [[0], [1], [1.8e9], [1.8e9 + 1]], [0, 1, 0, 1]
    model = wk.SVC(gamma=1, C=np.inf, tol=1e-9).fit(X, y)
    assert np.abs(model.dual_coef_[0]) == pytest.approx([1 / (1 - np.exp(-1))] * 4)
    assert model.decision_function(X) == pytest.approx([-1, 1, -1, 1])


def test_an_offset_in_the_target_only_moves_the_intercept():
    X, y = table(200)
    model = wk.SVR(tol=1e-9)
    moved = model.fit(X, y + 1.8e9).predict(X) - 1.8e9
    np.testing.assert_allclose(moved, model.fit(X, y).predict(X), atol=1e-6)


def test_small_targets_are_fitted_as_closely_as_large_ones():
    X, y = table(200)
    small = wk.SVR(C=1e-9, epsilon=1e-10).fit(X, y * 1e-9).predict(X)
    np.testing.assert_allclose(small * 1e9, wk.SVR().fit(X, y).predict(X), atol=2e-3)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
def test_the_objective_is_as_good_on_rows_wide_enough_for_single_precision(name):
    X, y = table(900, 300)
    ours, theirs = (getattr(module, name)().fit(X, y) for module in (wk, svm))
    mine, peer = (objective(name, fitted, gram(ours, X, X), y) for fitted in (ours, theirs))
    assert mine >= peer - 1e-7 * abs(peer)
