"""Logistic regression, the linear SVM, and their losses."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import linear_model, metrics, svm
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, formula, regression_table

import workings as wk

problems = given(
    shape=st.sampled_from([(60, 1), (300, 8), (40, 200), (2500, 60)]),
    n_classes=st.sampled_from([2, 3, 6]),
    settings=st.fixed_dictionaries(
        {
            "C": st.sampled_from([0.01, 1.0]),
            "fit_intercept": st.booleans(),
            "class_weight": st.sampled_from([None, "balanced", {0: 3}]),
        }
    ),
    form=st.sampled_from([np.asarray, sparse.csr_array]),
    variant=st.integers(0, 2),
)


def classes_table(n_rows, n_columns, n_classes):
    X, y = regression_table(n_rows, n_columns)
    noisy = y + y.std() * np.random.default_rng(2).normal(size=n_rows)
    return X, np.digitize(noisy, np.quantile(noisy, np.linspace(0.2, 1, n_classes)[:-1]))


def masses_of(y, class_weight):
    if class_weight == "balanced":
        return len(y) / (y.max() + 1) / np.bincount(y)[y]
    return np.where(y == 0, 3.0 if class_weight else 1.0, 1.0)


@problems
@pytest.mark.filterwarnings("ignore:lbfgs failed")
def test_the_logistic_cost_is_scikit_learns_or_lower(shape, n_classes, settings, form, variant):
    X, y = classes_table(*shape, n_classes)
    masses = masses_of(y, settings["class_weight"])

    def cost(model):
        losses = -model.predict_log_proba(X)[np.arange(len(y)), y]
        return (masses @ losses + (model.coef_**2).sum() / 2 / settings["C"]) / masses.sum()

    solver = "newton-cholesky" if variant == 0 and shape[1] < 100 else "lbfgs"
    model = wk.LogisticRegression(solver=solver, **settings).fit(form(X), y)
    assert cost(model) <= cost(linear_model.LogisticRegression(**settings).fit(X, y)) + 1e-7
    assert model.cost_history_[-1] == pytest.approx(cost(model), abs=1e-7)


@pytest.mark.parametrize("offset", [0, 1.8e9])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_unpenalised_slope_does_not_depend_on_an_offset(offset, form):
    X, y = form(np.repeat([[0.0], [1]], 4, axis=0) + offset), [1, 0, 0, 0, 1, 1, 1, 0]
    model = wk.LogisticRegression(C=np.inf).fit(X, y)
    assert_allclose(
        [model.coef_[0, 0], model.predict_proba(X)[-1, 1]], [2 * np.log(3), 0.75], rtol=1e-6
    )


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0], [1], [2], [3]], [0, 0, 1, 1]),
        ([[0], [1], [1], [2]], [0, 0, 1, 1]),
        ([["a"], ["a"], ["b"], ["b"], ["c"]], [0, 1, 0, 1, 1]),
        ([[0], [1], [2], [3], [8], [9]], [0, 1, 0, 1, 2, 2]),
        ([[0, 0], [0, 0], [1, 1], [1, 1], [2, 1]], [0, 1, 0, 1, 1]),
    ],
)
@pytest.mark.parametrize("tol", [1e-4, 1e-9])
def test_separated_classes_have_no_finite_optimum(X, y, tol):
    with pytest.warns(ConvergenceWarning, match="No finite optimum"):
        model = wk.LogisticRegression(C=np.inf, tol=tol).fit(X, y)
    assert model.summary().table["std_error"].count() == 0
    assert np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("scale", [False, True])
def test_odds_ratios_and_standard_errors_are_statsmodels(n_classes, scale):
    X, y = classes_table(400, 3, n_classes)
    X *= [1, 50, 0.01]
    peer = sm.MNLogit(y, sm.add_constant(X)).fit(disp=False)
    table = wk.LogisticRegression(C=np.inf, scale=scale).fit(X, y).summary().table
    assert_allclose(table["odds_ratio"], np.exp(peer.params.T.ravel()), rtol=1e-5)
    assert_allclose(table["std_error"], peer.bse.T.ravel(), rtol=1e-6)
    assert_allclose(
        table.select("low", "high"), peer.conf_int().reshape(-1, 2), rtol=1e-5, atol=1e-7
    )


def test_collinear_columns_get_no_standard_error_and_the_others_keep_theirs():
    X, y = classes_table(300, 3, 2)
    table = (
        wk.LogisticRegression(C=np.inf).fit(np.column_stack([X, 2 * X[:, 0]]), y).summary().table
    )
    errors = sm.Logit(y, sm.add_constant(X)).fit(disp=False).bse
    assert_allclose(
        table["std_error"].to_numpy(), [errors[0], np.nan, *errors[2:], np.nan], rtol=1e-5
    )


def test_the_threshold_moves_the_decision_and_not_the_probabilities():
    X, y = classes_table(200, 2, 2)
    model = wk.LogisticRegression(threshold=0.9).fit(X, y)
    shares = wk.LogisticRegression().fit(X, y).predict_proba(X)
    assert_allclose(model.predict_proba(X), shares)
    assert (
        model.predict(X).tolist() == (shares[:, 1] > 0.9).tolist() != (shares[:, 1] > 0.5).tolist()
    )
    with pytest.raises(ValueError, match="threshold is for two classes"):
        model.fit(X, np.arange(200) % 3)


def test_a_warm_start_has_nothing_left_to_do():
    model = wk.LogisticRegression(warm_start=True, scale=True).fit(
        *(data := classes_table(200, 4, 3))
    )
    assert len(model.cost_history_) > 2
    assert len(model.fit(*data).cost_history_) == 1


@pytest.mark.parametrize(
    "model", [wk.LogisticRegression(max_iter=1), wk.LinearSVC(max_iter=1, loss="hinge")]
)
def test_not_converging_is_reported(model):
    with pytest.warns(ConvergenceWarning, match="had not converged after 1 "):
        model.fit(*classes_table(200, 4, 2))


@problems
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_svm_cost_is_scikit_learns_or_lower(shape, n_classes, settings, form, variant):
    X, y = classes_table(min(shape[0], 400), shape[1], n_classes)
    masses = masses_of(y, settings["class_weight"])
    signs = np.where(y[:, None] == np.unique(y), 1, -1)
    settings = {name: value for name, value in settings.items() if name != "class_weight"}
    settings |= [{"dual": False}, {"dual": True}, {"loss": "hinge"}][variant] | {
        "intercept_scaling": 2,
        "random_state": 0,
    }

    def cost(model):
        scores = model.fit(form(X), y, masses).decision_function(X).reshape(len(y), -1)
        slacks = np.maximum(1 - signs[:, -scores.shape[1] :] * scores, 0) ** (1 + (variant < 2))
        return (
            settings["C"] * (masses @ slacks).sum()
            + ((model.coef_**2).sum() + np.sum(model.intercept_**2) / 4) / 2
        )

    assert cost(wk.LinearSVC(**settings)) <= cost(svm.LinearSVC(**settings)) * (
        1 + (1e-3 if variant else 1e-6)
    )


def test_the_svms_working_gives_the_margin_and_slacks():
    model = wk.LinearSVC(loss="hinge", C=100, fit_intercept=False, random_state=0)
    working = model.show_fit([[-2], [2], [-1]], [0, 1, 1], [1, 1, 1e-6])
    check_formulas(working)
    assert formula(working, "margin").result.value == pytest.approx(4, rel=1e-3)
    assert formula(working, "ξ(row 3)").result.value == pytest.approx(1.5, rel=1e-3)


@pytest.mark.parametrize(
    "model", [wk.LogisticRegression(), linear_model.LogisticRegression()], ids=["ours", "theirs"]
)
def test_the_four_losses_are_their_definitions(model):
    X, y = classes_table(100, 3, 2)
    scores = model.fit(X, y).decision_function(X)
    assert wk.classification_losses(model, X, y) == pytest.approx(
        {
            "zero_one": 1 - model.score(X, y),
            "squared": np.mean((scores - (2 * y - 1)) ** 2) / 2,
            "cross_entropy": metrics.log_loss(y, model.predict_proba(X)),
            "hinge": metrics.hinge_loss(y, scores),
        }
    )
    X, y = classes_table(100, 3, 3)
    found, signs = wk.classification_losses(model.fit(X, y), X, y), 2 * np.eye(3)[y] - 1
    assert found["cross_entropy"] == pytest.approx(metrics.log_loss(y, model.predict_proba(X)))
    assert found["hinge"] == pytest.approx(
        np.maximum(1 - signs * model.decision_function(X), 0).sum() / 100
    )
    with pytest.raises(ValueError, match="y has 7"):
        wk.classification_losses(model, X[:1], [7])


@pytest.mark.parametrize("extreme", [1e4, 99_999_999, 1e13])
@pytest.mark.parametrize("n_rows", [500, 60_000])
@pytest.mark.parametrize("C", [1, np.inf])
def test_one_extreme_cell_neither_stops_the_fit_nor_looks_like_separation(extreme, n_rows, C):
    X, y = classes_table(n_rows, 2, 2)
    expected = wk.LogisticRegression(C=C).fit(X[1:], y[1:]).coef_
    X[0], y[0] = [extreme, 0], expected[0, 0] > 0
    assert_allclose(wk.LogisticRegression(C=C).fit(X, y).coef_, expected, atol=2e-3)


def test_rare_classes_with_heavy_tails_converge():
    random = np.random.default_rng(0)
    X = random.standard_t(1.5, (30_000, 8))
    y = (
        X @ random.normal(size=(8, 7)) - 4 * np.arange(7) + random.gumbel(size=(30_000, 7))
    ).argmax(axis=1)
    newton = wk.LogisticRegression(solver="newton-cholesky").fit(X, y)
    assert wk.LogisticRegression().fit(X, y).cost_history_[-1] < newton.cost_history_[-1] + 1e-7


def test_a_threshold_set_after_the_fit_is_saved(tmp_path):
    X, y = classes_table(200, 2, 2)
    wk.save(model := wk.LogisticRegression().fit(X, y).set_params(threshold=0.9), tmp_path / "m")
    assert wk.load(tmp_path / "m").predict(X).tolist() == model.predict(X).tolist()
