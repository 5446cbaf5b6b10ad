import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, regression_table

import workings as wk
from workings.engines.linear import wide_lasso
from workings.linear.paths import held_out_rows


def cost(model, X, y, masses=None):
    squares = np.average((model.predict(X) - y) ** 2, weights=masses)
    return squares / 2 + model.alpha * np.abs(model.coef_).sum()


@given(
    shape=st.sampled_from([(40, 1), (200, 12), (50, 100), (80, 400), (900, 300)]),
    alpha=st.sampled_from([0.05, 0.7, 100]),
    flags=st.fixed_dictionaries({"fit_intercept": st.booleans(), "positive": st.booleans()}),
    is_weighted=st.booleans(),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_cost_is_scikit_learns_or_lower(shape, alpha, flags, is_weighted, form):
    X, y = regression_table(*shape)
    masses = np.random.default_rng(1).uniform(0.1, 3, len(y)) if is_weighted else None
    peer = linear_model.Lasso(alpha, **flags).fit(X, y, masses)
    model = wk.Lasso(alpha, **flags).fit(form(X), y, masses)
    assert cost(model, X, y, masses) <= cost(peer, X, y, masses) * (1 + 1e-5)
    assert model.coef_.min() >= 0 or not flags["positive"]


def test_more_weights_in_use_than_one_gram_matrix_holds(monkeypatch):
    monkeypatch.setattr(wide_lasso, "MOST_COLUMNS", 40)
    X, y = regression_table(600, 150)
    peer = linear_model.Lasso(0.01, tol=1e-10).fit(X, y)
    assert_allclose(wk.Lasso(0.01, tol=1e-9, max_iter=9000).fit(X, y).coef_, peer.coef_, atol=1e-5)


@pytest.mark.parametrize("shape", [(103, 6), (60, 200)])
def test_the_path_equals_a_fit_for_each_fold_and_penalty(shape):
    (X, y), alphas = regression_table(*shape), [2, 0.5, 0.1]
    model = wk.Lasso(alphas, folds=4, tol=1e-10, max_iter=20_000).fit(X, y)
    folds, errors = held_out_rows(len(y), 4, None), np.zeros(3)
    assert np.sort(np.concatenate(folds)).tolist() == list(range(len(y)))
    for test in folds:
        for at, alpha in enumerate(alphas):
            peer = linear_model.Lasso(alpha, tol=1e-10, max_iter=20_000).fit(
                np.delete(X, test, 0), np.delete(y, test)
            )
            errors[at] += ((peer.predict(X[test]) - y[test]) ** 2).sum() / len(y)
    assert_allclose(model.mse_path_, errors, rtol=1e-5)
    assert_allclose(
        model.coef_, wk.Lasso(model.alpha_, tol=1e-10, max_iter=20_000).fit(X, y).coef_, atol=1e-6
    )


def test_an_automatic_penalty_finds_the_columns_that_matter():
    X, _ = regression_table(300, 30)
    y = 3 * X[:, 4] - 2 * X[:, 9] + np.random.default_rng(5).normal(size=300)
    working = (model := wk.Lasso("auto")).show_fit(X, y)
    check_formulas(working)
    assert np.flatnonzero(np.abs(model.coef_) > 0.3).tolist() == [4, 9]
    assert "← best" in str(working)


def test_not_converging_is_reported():
    with pytest.warns(ConvergenceWarning, match="after 1 sweep"):
        wk.Lasso(1e-3, max_iter=1).fit(*regression_table(50, 100))


def test_a_column_in_huge_units_does_not_cut_the_path_short():
    X, y = regression_table(300, 3)
    X = np.column_stack([X, np.random.default_rng(3).uniform(0, 1e9, 300)])
    assert (
        wk.Lasso("auto").fit(X, y).score(X, y) > wk.LinearRegression().fit(X, y).score(X, y) - 0.01
    )
