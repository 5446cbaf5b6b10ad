"""AdaBoost against scikit-learn, a worked example, and the tree that its stumps stand for."""

import math

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets, ensemble, naive_bayes, neighbors, tree
from support import check_formulas, formula, mixed_table, three_classes

import workings as wk

# The same stump, but not the default one, so that the tree engine grows it in each round.
SLOW_STUMP = wk.DecisionTreeClassifier(max_depth=1, max_leaf_nodes=2)


def numbers(n_classes):
    X, y = datasets.make_classification(
        300, 6, n_informative=4, n_classes=n_classes, random_state=0
    )
    return X.astype(np.float32), y


def assert_same_model(ours, theirs, X):
    for name in ("estimator_weights_", "estimator_errors_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    for method in ("predict_proba", "decision_function"):
        np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-9)


@pytest.mark.parametrize(("n_classes", "rate"), [(2, 1.0), (5, 0.5)])
def test_it_is_scikit_learns_model(n_classes, rate):
    (X, y), weights = numbers(n_classes), np.random.default_rng(0).uniform(0.5, 2, 200)
    ours, theirs = (
        cls(n_estimators=25, learning_rate=rate).fit(X[:200], y[:200], weights)
        for cls in (wk.AdaBoostClassifier, ensemble.AdaBoostClassifier)
    )
    assert_same_model(ours, theirs, X)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    for method in ("staged_predict", "staged_predict_proba", "staged_decision_function"):
        stages = (list(getattr(model, method)(X)) for model in (ours, theirs))
        np.testing.assert_allclose(*stages, atol=1e-9)
    np.testing.assert_allclose(*(list(model.staged_score(X, y)) for model in (ours, theirs)))


@pytest.mark.parametrize(
    ("member", "their_member"),
    [
        (wk.DecisionTreeClassifier(max_depth=2), tree.DecisionTreeClassifier(max_depth=2)),
        (naive_bayes.GaussianNB(), naive_bayes.GaussianNB()),
    ],
)
def test_so_it_is_with_other_members(member, their_member):
    X, y = numbers(3)
    ours = wk.AdaBoostClassifier(member, n_estimators=6).fit(X, y)
    assert_same_model(ours, ensemble.AdaBoostClassifier(their_member, n_estimators=6).fit(X, y), X)
    assert {type(one) for one in ours.estimators_} == {type(member)}


@settings(max_examples=40)
@given(
    n_rows=st.sampled_from([12, 90, 900]),
    n_classes=st.sampled_from([2, 3, 6]),
    n_levels=st.sampled_from([3, 8, 14, 80]),
    gaps=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 99),
)
@pytest.mark.filterwarnings("ignore:AdaBoost stopped")
def test_the_default_stump_is_a_tree_of_depth_one(n_rows, n_classes, n_levels, gaps, seed):
    X, amounts = mixed_table(n_rows, seed, gaps)
    random = np.random.default_rng(seed)
    town = random.integers(n_levels, size=n_rows)
    X = X.with_columns(town=town.astype(str), hour=pl.Series(town // 2).scatter(0, None))
    X = X.with_columns(
        debt=pl.col("length").clip(7), rare=pl.Series(amounts).clip(8).scatter(1, None)
    )
    y = (amounts + town % 3 + 2 * X["length"].is_null().to_numpy()).astype(int) % n_classes
    weights = random.uniform(1, 2, n_rows)
    quick, slow = (
        wk.AdaBoostClassifier(member, n_estimators=8).fit(X, y, weights)
        for member in (None, SLOW_STUMP)
    )
    assert_same_model(quick, slow, X)
    assert [one.to_text() for one in quick.estimators_] == [t.to_text() for t in slow.estimators_]


def test_columns_searched_apart_give_the_first_of_the_best():
    X = np.random.default_rng(0).normal(size=(3000, 200))
    X[:, 190] = X[:, 100]
    model = wk.AdaBoostClassifier(n_estimators=1, n_jobs=2).fit(X, X[:, 100] > 0.3)
    assert model.estimators_[0].tree_.feature[0] == 100


def test_the_textbook_form_on_ten_points():
    """x ≤ 2.5 gets 6, 7 and 8 wrong. They then hold half the weight, and x ≤ 8.5 gets 3 to 5."""
    X, y = np.arange(10)[:, None], [1, 1, 1, -1, -1, -1, 1, 1, 1, -1]
    model = wk.AdaBoostClassifier(n_estimators=3)
    working = model.show_fit(X, y)
    check_formulas(working)
    shown = {
        label: [one.result.value for one in working.formulas if one.label == label]
        for label in ("ε", "α/2", "Z")
    }
    errors = [3 / 10, 3 / 14, 2 / 11]
    assert shown["ε"] == pytest.approx(errors)
    assert shown["α/2"] == pytest.approx([0.4236, 0.6496, 0.7520], abs=1e-4)
    assert shown["Z"] == pytest.approx([2 * math.sqrt(e * (1 - e)) for e in errors])
    assert "7    1   0.1000  wrong          0.1667" in str(working)
    assert model.score(X, y) == 1
    lead = formula(model.show_prediction([0]), "F").result.value
    assert lead == pytest.approx(0.4236 + 0.6496 - 0.7520, abs=1e-3)


def test_a_perfect_first_stump_ends_the_fit():
    model = wk.AdaBoostClassifier()
    working = model.show_fit([[0], [1], [2], [3]], list("aabb"))
    assert (len(model.estimators_), model.estimator_weights_[:2].tolist()) == (1, [1, 0])
    assert "every row right" in model.stop_reason_
    assert "taken as 1" in " ".join(str(working).split())
    assert model.predict([[0.2], [9]]).tolist() == ["a", "b"]


def test_xor_gives_stumps_no_start():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    with pytest.warns(wk.WorkingsWarning, match="no better than chance.*deeper tree"):
        model = wk.AdaBoostClassifier().fit(X, y)
    assert not model.estimator_weights_.any()
    np.testing.assert_array_equal(model.predict_proba(X), 0.5)
    check_formulas(model.show_prediction(X[0]))
    assert wk.AdaBoostClassifier(wk.DecisionTreeClassifier(max_depth=2)).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("rate", [4, 1e6])
def test_a_high_rate_stops_with_finite_weights(rate):
    X, y = numbers(2)
    model = wk.AdaBoostClassifier(n_estimators=200, learning_rate=rate)
    with pytest.warns(wk.WorkingsWarning, match="collapsed.*Lower learning_rate"):
        check_formulas(model.show_fit(X, y))
    assert len(model.estimators_) < 10
    assert np.isfinite(model.estimator_weights_).all()
    assert np.isfinite(model.predict_proba(X)).all()


def test_our_members_get_weights_that_count_as_rows(weather):
    """Weights that added up to 1 would be swamped by naive Bayes's smoothing."""
    X, y = weather
    model = wk.AdaBoostClassifier(wk.NaiveBayes(), n_estimators=2).fit(X, y)
    is_wrong = wk.NaiveBayes().fit(X, y).predict(X) != y.to_numpy()
    weights = np.where(is_wrong, 7 / is_wrong.sum(), 7 / (~is_wrong).sum())
    expected = wk.NaiveBayes().fit(X, y, weights).predict_proba(X)
    np.testing.assert_allclose(model.estimators_[1].predict_proba(X), expected)


def test_a_member_must_take_weights():
    with pytest.raises(ValueError, match="sample_weight, unlike KNeighborsClassifier"):
        wk.AdaBoostClassifier(neighbors.KNeighborsClassifier()).fit(*numbers(2))


@pytest.mark.parametrize("member", [SLOW_STUMP, wk.C45Classifier(), wk.NaiveBayes()])
def test_any_of_our_members_is_shown_saved_and_explained(member, tmp_path):
    X, amounts = mixed_table()
    model = wk.AdaBoostClassifier(member, n_estimators=4)
    check_formulas(model.show_fit(X, three_classes(amounts)))
    wk.save(model, tmp_path / "model")
    loaded, expected = wk.load(tmp_path / "model"), model.predict_proba(X)
    np.testing.assert_array_equal(loaded.predict_proba(X), expected)
    reasons = loaded.explain(X[:3])
    second, first = np.sort(expected[:3])[:, -2:].T
    totals = np.log(first / second) if member is SLOW_STUMP else first
    np.testing.assert_allclose(reasons.base + reasons.effects.sum(axis=1), totals)
