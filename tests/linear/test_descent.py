"""Gradient descent, and the gradients and Hessians that every solver uses."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, regression_table

import workings as wk
from workings.engines import losses
from workings.linear.training import Training
from workings.table.design import Design
from workings.table.encoding import learn_table

LINE = [[1], [2], [3], [4]], [2, 3, 5, 6]


def test_the_textbook_step():
    model = wk.LinearRegression(solver="gd", learning_rate=0.1, max_iter=1, tol=None)
    working = model.show_fit(*LINE)
    check_formulas(working)
    assert_allclose([model.cost_history_[0], model.coef_[0], model.intercept_], [9.25, 1.175, 0.4])
    assert "w(x0) = 0 − 0.100·(−11.750) = 1.175" in str(working)


@pytest.mark.parametrize(("solver", "size"), [("sgd", 1), ("minibatch", 7), ("gd", 30)])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_every_step_is_the_naive_one(solver, size, form):
    X, y = regression_table(30, 3)
    w, b = np.array([1.0, -1, 2]), 0.5
    batches = {"batch_size": size} if solver == "minibatch" else {}
    model = wk.Ridge(
        3,
        solver=solver,
        learning_rate=0.01,
        coef_init=w,
        intercept_init=b,
        max_iter=4,
        tol=None,
        shuffle=False,
        **batches,
    )
    check_formulas(model.show_fit(form(X), y))
    for _ in range(4):
        for first in range(0, 30, size):
            rows = X[first : first + size]
            errors = rows @ w + b - y[first : first + size]
            w = w - 0.01 * (errors @ rows / len(rows) + 3 * w / 30)
            b = b - 0.01 * errors.mean()
    assert_allclose([*model.coef_, model.intercept_], [*w, b])
    assert model.cost_history_[-1] == pytest.approx((((X @ w + b - y) ** 2).sum() + 3 * w @ w) / 60)


@pytest.mark.parametrize("solver", ["gd", "minibatch", "sgd"])
@pytest.mark.parametrize(
    "model",
    [
        wk.LinearRegression(),
        wk.Ridge(50),
        wk.Lasso(0.3),
        wk.LogisticRegression(C=0.05, max_iter=1000),
    ],
    ids=str,
)
def test_an_automatic_rate_reaches_the_direct_solution(model, solver):
    X, y = regression_table(400, 4)
    y = np.digitize(y, np.quantile(y, [0.3, 0.6])) if hasattr(model, "C") else y
    masses = 1 + np.arange(400) % 3
    model = clone(model).set_params(scale=True, random_state=0)
    expected = model.fit(X, y, masses).coef_
    check_formulas(model.set_params(solver=solver).show_fit(X, y, masses))
    assert_allclose(model.coef_, expected, atol=0.05)


def test_diverging_is_an_error_that_names_a_rate_that_works():
    with pytest.raises(ValueError, match=r"diverged.*rose from 9\.25.*about 0\.12"):
        wk.LinearRegression(solver="gd", learning_rate=1).fit(*LINE)
    with pytest.raises(ValueError, match="diverged"):
        wk.LinearRegression(solver="sgd", learning_rate=1e200).fit(*LINE)
    assert wk.LinearRegression(solver="gd", learning_rate=0.12).fit(*LINE).coef_ == pytest.approx(
        1.4, abs=1e-3
    )


def test_a_plateau_from_bad_scaling_is_not_taken_for_the_minimum():
    X, y = regression_table(100, 2)
    with pytest.warns(ConvergenceWarning, match="set scale=True"):
        wk.LinearRegression(solver="gd").fit(X * [1e6, 1], y)


@pytest.mark.parametrize(
    "setting",
    [
        {"learning_rate": 0.1},
        {"coef_init": [1]},
        {"batch_size": 2},
        {"solver": "gd", "coef_init": [1, 2]},
    ],
)
def test_a_setting_that_cannot_be_used_is_refused(setting):
    with pytest.raises(ValueError, match=list(setting)[-1]):
        wk.LinearRegression(**setting).fit(*LINE)


@pytest.mark.parametrize(
    ("loss", "n_outputs"),
    [
        (losses.SQUARED, 1),
        (losses.LOGISTIC, 1),
        (losses.SOFTMAX, 5),
        (losses.SQUARED_HINGE, 1),
        (losses.SQUARED_HINGE, 3),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_gradients_and_hessians_equal_finite_differences(loss, n_outputs, form):
    random = np.random.default_rng(0)
    table = learn_table(form(regression_table(300, 5)[0]))
    labels, masses = random.integers(max(n_outputs, 2), size=300), random.random(300)
    cost = Training.of(Design.learn(table, masses), table, labels, masses, True, True).cost(
        loss, n_outputs, 2.0, None
    )
    weights = cost.zero_weights()
    weights[:6, :n_outputs] = random.normal(size=(6, n_outputs)) / 3
    slopes, curvatures = [], []
    for output, column in np.ndindex(n_outputs, 6):
        (nudge := np.zeros(weights.shape))[column, output] = 1e-6
        above, below = cost.at(weights + nudge), cost.at(weights - nudge)
        slopes.append((above[0] - below[0]) / 2e-6)
        curvatures.append((above[1] - below[1])[:6, :n_outputs].T / 2e-6)
    assert_allclose(cost.at(weights)[1][:6, :n_outputs].T.ravel(), slopes, atol=1e-8)
    whole = np.reshape(curvatures, (n_outputs, 6, n_outputs, 6))
    assert_allclose(cost.hessians(weights), np.einsum("kikj->kij", whole), atol=1e-7)
    if loss == losses.SOFTMAX:
        assert_allclose(cost.whole_hessian(weights), whole.reshape(30, 30), atol=1e-7)


def test_an_offset_in_the_target_does_not_end_descent_early():
    X, y = regression_table(300, 2)
    assert_allclose(
        wk.Ridge(solver="gd").fit(X, y + 1e6).coef_, wk.Ridge().fit(X, y).coef_, atol=0.03
    )
