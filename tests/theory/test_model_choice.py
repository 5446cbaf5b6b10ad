import math
from math import comb, log2

import numpy as np
import pytest
from sklearn import linear_model, svm, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from support import check_formulas, formula

import workings as wk


@pytest.fixture(scope="module")
def disc():
    X = np.random.default_rng(0).uniform(-1, 1, (600, 2))
    return X, np.where((X**2).sum(axis=1) < 0.6, "in", "out")


def test_the_smallest_bound_wins_and_more_rows_allow_more_capacity():
    candidates = {"line": (0.25, 3), "quadratic": (0.1, 6), "quintic": (0.05, 21)}
    assert wk.structural_risk(candidates, n_rows=100_000) == "quintic"
    choice = wk.structural_risk(candidates, n_rows=1000, eta=0.1)
    assert (choice, choice.position, choice.best) == ("quadratic", 1, None)
    expected = [
        error + math.sqrt((h * (math.log(2000 / h) + 1) - math.log(0.025)) / 1000)
        for error, h in candidates.values()
    ]
    assert choice.table["bound"].to_list() == pytest.approx(expected)
    errors, confidences, bounds = (bars.values for bars in choice.working.figures[0].marks)
    assert errors + confidences == pytest.approx(expected) == bounds
    check_formulas(choice.working)


def test_ties_and_long_lists():
    assert wk.structural_risk([(0, math.inf), (0, 50), (0, 50)], n_rows=10) == "model 2"
    choice = wk.structural_risk([(1 / h, h) for h in range(1, 200)], n_rows=10**6)
    assert choice.position == choice.table["bound"].arg_min()
    assert "Not shown: 187 of the 199" in str(choice.working)
    assert "← smallest" in str(choice.working)


def test_models_are_fitted_and_their_dimensions_read(disc):
    X, y = disc
    line = wk.LogisticRegression()
    candidates = {
        "line": line,
        "origin": linear_model.LogisticRegression(fit_intercept=False).fit(X, y),
        "quadratic": make_pipeline(wk.FeatureMap(), wk.LogisticRegression(C=1e3)),
        "cubic kernel": svm.SVC(kernel="poly", coef0=1),
        "pure cubic": wk.SVC(kernel="poly"),
        "radial": svm.SVC(),
        "nearest": wk.KNeighborsClassifier(1),
        "stump": (tree.DecisionTreeClassifier(max_depth=1), 3),
        "typed": (0.3, 1),
    }
    choice = wk.structural_risk(candidates, X, y)
    assert choice.table["vc_dimension"].to_list() == [3, 2, 6, 10, 5, math.inf, math.inf, 3, 1]
    assert choice == "quadratic"
    assert choice.bound == pytest.approx(wk.vc_bound(1 - choice.best.score(X, y), 6, 600))
    assert not hasattr(line, "classes_")
    check_formulas(choice.working)


def test_unlabelled_rows_do_not_count(penguins):
    X, _ = penguins
    choice = wk.structural_risk([linear_model.LogisticRegression()], X.drop("sex"), X["sex"])
    assert formula(choice.working, "training error").expression.denominator == 333


@pytest.mark.parametrize(("wrong", "rows", "classes"), [(0, 9, 2), (9, 9, 3), (700, 5000, 5)])
def test_typed_lengths(wrong, rows, classes):
    typed = {"model_bits": 14, "n_errors": wrong, "n_rows": rows, "n_classes": classes}
    labels = wrong * log2(classes - 1)
    subset, listed = (wk.description_length(**typed, exceptions=e) for e in ("subset", "list"))
    assert subset == pytest.approx(14 + log2(rows + 1) + log2(comb(rows, wrong)) + labels)
    assert listed == pytest.approx(14 + wrong * log2(rows) + labels)
    assert subset.model_bits + subset.exception_bits == subset
    check_formulas(subset.working)
    check_formulas(listed.working)


def test_the_bits_of_trees(weather, penguins):
    assert wk.description_length(wk.ID3Classifier(), *weather) == pytest.approx(19 + log2(15))
    X, y = penguins
    model = wk.DecisionTreeClassifier(max_depth=2).fit(X, y)
    length = wk.description_length(model, X[:, ::-1], y)
    cuts = log2(X["flipper_length_mm"].n_unique() - 1) + log2(X["bill_length_mm"].n_unique() - 1)
    assert length.model_bits == pytest.approx(7 + 3 * log2(7) + cuts + 2 + 2 + 4 * log2(3))
    assert length.exception_bits == pytest.approx(log2(345) + log2(comb(344, 13)) + 13)
    check_formulas(length.working)
    assert wk.description_length(tree.DecisionTreeClassifier(max_depth=2), X, y) < 344 * log2(3)


def test_the_same_tree_from_another_library_has_the_same_length(disc):
    X, y = disc
    ours = wk.description_length(wk.DecisionTreeClassifier(max_depth=2), X, y)
    theirs = tree.DecisionTreeClassifier(max_depth=2)
    assert wk.description_length(theirs, X, y) == pytest.approx(ours)
    assert wk.description_length(theirs.fit(X, y), X, y) == pytest.approx(ours)


def test_the_shortest_message_has_the_true_complexity():
    random = np.random.default_rng(0)
    X = random.uniform(-2, 2, (400, 2))
    labels = (X[:, 0] > 0) ^ (random.random(400) < 0.1)
    trees = [wk.DecisionTreeClassifier(max_depth=depth) for depth in (1, 3, 6, None)]
    assert np.argmin([wk.description_length(model, X, labels) for model in trees]) == 0
    x, amounts = X[:, :1], X[:, 0] ** 3 - X[:, 0] + random.normal(size=400)
    curves = [wk.description_length(wk.PolynomialRegression(d), x, amounts) for d in range(1, 8)]
    assert np.argmin(curves) + 1 == 3
    check_formulas(curves[2].working)
    theirs = make_pipeline(PolynomialFeatures(3, include_bias=False), linear_model.Ridge(1e-9))
    assert wk.description_length(theirs, x, 1e6 * amounts) == pytest.approx(curves[2])


def test_residuals_cost_about_their_entropy_and_never_less_than_nothing():
    x = np.arange(4000.0)[:, None]
    noise = np.random.default_rng(0).normal(0, 5, 4000).round()
    shares = np.unique(noise, return_counts=True)[1] / 4000
    length = wk.description_length(wk.LinearRegression(), x, x[:, 0] + noise)
    assert length.exception_bits / 4000 == pytest.approx(-shares @ np.log2(shares), rel=0.01)
    assert length.model_bits == pytest.approx(log2(4000) + log2(x.var() / 25), rel=0.01)
    assert 0 < wk.description_length(wk.LinearRegression(), x, x[:, 0]).exception_bits < 1100


def test_a_regressor_gains_nothing_by_storing_noise():
    random = np.random.default_rng(0)
    X, noise = random.normal(size=(30, 29)), random.normal(size=30)
    lines = [wk.description_length(wk.LinearRegression(), X[:, :k], noise) for k in (1, 20, 28, 29)]
    trees = [wk.DecisionTreeRegressor(max_depth=depth) for depth in (1, 5, None)]
    assert np.argmin(lines) == np.argmin([wk.description_length(t, X, noise) for t in trees]) == 0
    check_formulas(lines[-1].working)


def test_weights_of_zero_are_cheap_and_networks_pay_for_all():
    X = np.random.default_rng(0).normal(size=(256, 40))
    lasso = linear_model.Lasso(0.5).fit(X, y := 5 * X[:, 0] + 1)
    digits = 2 * 4 - log2(1 - lasso.score(X, y))
    length = wk.description_length(lasso, X, y)
    assert length.model_bits == pytest.approx(log2(42) + log2(comb(41, 2)) + digits)
    network = wk.MLPClassifier((3,), tol=1)
    assert wk.description_length(network, X, X[:, 0] > 0).model_bits == (41 * 3 + 4) * 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: wk.structural_risk({}), "candidates must be a dictionary or a list"),
        (lambda X, y: wk.structural_risk([0.1], n_rows=9), "'model 1' must be a classifier"),
        (lambda X, y: wk.structural_risk([(3, 0.1)], n_rows=9), "training error of 'model 1'"),
        (lambda X, y: wk.structural_risk([(0.1, 3)]), "n_rows must be"),
        (lambda X, y: wk.structural_risk([(0.1, 3)], 9), "give n_rows instead"),
        (lambda X, y: wk.structural_risk([wk.Perceptron()]), "Give X and y"),
        (lambda X, y: wk.structural_risk([wk.NaiveBayes()], X, y), "is not known"),
        (lambda X, y: wk.structural_risk([wk.Ridge()], X, y), "is a regressor"),
        (lambda X, y: wk.structural_risk([wk.NaiveBayes()], X, X["outlook"]), "two classes"),
        (lambda X, y: wk.description_length(wk.NaiveBayes(), X, y), "give model_bits"),
        (lambda X, y: wk.description_length(14, 7, 64), "as model_bits="),
        (lambda X, y: wk.description_length(wk.ID3Classifier(), X, y, n_rows=3), "Leave out"),
        (lambda X, y: wk.description_length(wk.ID3Classifier().fit(X, y), X, y[:3]), "y has 3"),
        (lambda X, y: wk.description_length(model_bits=1, n_errors=5, n_rows=4), "5 errors in 4"),
        (lambda X, y: wk.description_length(n_errors=1, n_rows=4), "model_bits must be"),
    ],
)
def test_bad_arguments_are_named(weather, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(*weather)
