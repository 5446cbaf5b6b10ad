"""The working shows the engine's own numbers, and each formula gives its result."""

import math

import numpy as np
import pytest
from support import check_formulas, formula, mixed_table

import workings as wk

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def test_one_step_of_textbook_backpropagation():
    model = wk.MLPClassifier((2,), "sigmoid", loss="squared_error", solver="sgd", max_iter=1)
    model.set_params(batch_size=1, momentum=0, alpha=0, learning_rate_init=0.5, shuffle=False)
    model.set_params(coefs_init=[[[1, -1], [0.5, 2]], [[1], [-2]]], intercepts_init=[[0, 1], [0]])
    working = model.show_fit([[1, 0], [0, 1]], [1, 0])
    h1, h2 = 1 / (1 + math.exp(-1)), 0.5
    out = 1 / (1 + math.exp(-(h1 - 2 * h2)))
    delta = (out - 1) * out * (1 - out)
    by_hand = {
        "z(h2)": 0,
        "a(h1)": h1,
        "a(out)": out,
        "loss": (out - 1) ** 2 / 2,
        "δ(out)": delta,
        "δ(h1)": h1 * (1 - h1) * delta,
        "δ(h2)": 0.25 * -2 * delta,
        "w(h1 → out)": 1 - 0.5 * delta * h1,
        "b(out)": -0.5 * delta,
        "w(x0 → h2)": -1 - 0.5 * 0.25 * -2 * delta,
        "w(x1 → h2)": 2,
    }
    assert {name: formula(working, name).result.value for name in by_hand} == pytest.approx(by_hand)
    last = {shown.label: shown.result.value for shown in working.formulas}
    assert last["w(x1 → h2)"] == model.coefs_[0][1, 1] != 2
    assert last["b(out)"] == model.intercepts_[1][0]
    assert "Not shown" not in str(working)


@pytest.mark.parametrize(
    ("kind", "own", "n_classes"),
    [
        (wk.MLPClassifier, {}, 2),
        (wk.MLPClassifier, {}, 9),
        (wk.MLPClassifier, {"loss": "squared_error"}, 9),
        (wk.MLPRegressor, {}, 9),
        (wk.MLPRegressor, {"loss": "poisson"}, 3),
        (wk.MLPRegressor, {"output_activation": "tanh"}, 2),
    ],
)
@pytest.mark.parametrize(
    "parameters",
    [
        {"hidden_layer_sizes": 2, "batch_size": 3},
        {"hidden_layer_sizes": (), "solver": "sgd", "batch_size": 7},
        {"hidden_layer_sizes": 2, "solver": "sgd", "nesterovs_momentum": False, "batch_size": 1},
        {"hidden_layer_sizes": (8,) * 6, "activation": "tanh", "dropout": 0.3},
        {"activation": "sigmoid", "early_stopping": True},
        {"activation": "identity", "solver": "lbfgs"},
    ],
    ids=str,
)
def test_every_formula_gives_its_result(kind, own, n_classes, parameters):
    X, amounts = mixed_table(60, gaps=0)
    X, y = X.select("length", "flag"), np.arange(60) % n_classes
    model = kind(random_state=0, max_iter=15, **own, **parameters)
    for working in (model.show_fit(X, y, sample_weight=amounts), model.show_prediction(X[0])):
        check_formulas(working)
    expected = np.ravel(getattr(model, "predict_proba", model.predict)(X[0]))
    assert working.formulas[-1].result.value in expected


def test_the_first_step_shown_is_the_one_that_the_fit_took():
    X, amounts = mixed_table(60)
    model = wk.MLPRegressor(max_iter=1, dropout=0.5, random_state=0, warm_start=True)
    for _ in range(2):
        working = model.show_fit(X, amounts)
        assert formula(working, "w(colour = green → h2)").result.value == model.coefs_[0][1, 1]


def test_rows_are_numbered_as_given():
    model = wk.MLPClassifier((2,), batch_size=1, shuffle=False, max_iter=1)
    working = model.show_fit([[0], [1], [2]], [None, "a", "b"])
    assert "Step 1, row 2: forward" in str(working)


def test_a_large_network_says_what_it_leaves_out():
    X = np.random.default_rng(0).normal(size=(300, 40))
    model = wk.MLPClassifier((50,) * 9, max_iter=30, random_state=0)
    fit, row = str(model.show_fit(X, np.arange(300) % 26)), str(model.show_prediction(X[0]))
    for omitted in ("6 of the 10 layers", "45 of the 50 units", "21 of the 26 units"):
        assert omitted in fit
        assert omitted in row
    assert "199 of the 200 rows" in fit
    assert len(fit.splitlines()) < 600
