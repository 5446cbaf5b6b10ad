"""Bagging against members refitted by hand on the rows and columns that it says they drew."""

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from sklearn import linear_model, neighbors
from sklearn.base import clone
from sklearn.metrics import r2_score
from support import check_formulas, mixed_table, regression_table, three_classes

import workings as wk

NUMBERS, AMOUNTS = regression_table(90, 5)


@pytest.mark.parametrize(
    "member",
    [
        wk.Ridge(),
        linear_model.Ridge(),
        wk.VotingRegressor([("knn", neighbors.KNeighborsRegressor())]),
    ],
    ids=["ours", "theirs", "without weights"],
)
@pytest.mark.parametrize(
    "settings",
    [
        {"oob_score": True},
        {"bootstrap": False, "max_samples": 0.5, "max_features": 3},
        {"bootstrap_features": True, "max_samples": 200},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:Every member drew")
def test_it_is_the_mean_of_members_fitted_on_their_draws(member, settings):
    model = wk.BaggingRegressor(member, 4, random_state=0, **settings).fit(NUMBERS, AMOUNTS)
    draws = list(zip(model.estimators_samples_, model.estimators_features_, strict=True))
    own = np.array(
        [
            clone(member).fit(NUMBERS[rows][:, columns], AMOUNTS[rows]).predict(NUMBERS[:, columns])
            for rows, columns in draws
        ]
    )
    np.testing.assert_allclose(model.predict(NUMBERS), own.mean(axis=0))
    sizes = {None: 90, 0.5: 45, 200: 200}[model.max_samples], 5 if model.bootstrap else 3
    assert {(len(rows), len(columns)) for rows, columns in draws} == {sizes}
    assert all((len(set(rows)) < len(rows)) == model.bootstrap for rows, _ in draws)
    if model.oob_score:
        unseen = np.ma.array(own, mask=[np.isin(range(90), rows) for rows, _ in draws]).mean(axis=0)
        np.testing.assert_allclose(model.oob_prediction_, unseen.filled(np.nan))
        expected = r2_score(AMOUNTS[~unseen.mask], unseen.compressed())
        assert model.oob_score_ == pytest.approx(expected)


@pytest.mark.parametrize("n_rows", [3, 3000])
def test_joined_trees_say_what_they_say_apart(n_rows):
    y, new = np.append(-1, AMOUNTS[1:] > 3), regression_table(n_rows, 5)[0]
    new[::3, 1] = np.nan
    model = wk.BaggingClassifier(max_features=3, random_state=0).fit(NUMBERS, y)
    expected = np.zeros((n_rows, 3))
    for tree, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        expected[:, tree.classes_ + 1] += tree.predict_proba(new[:, columns]) / 10
    np.testing.assert_allclose(model.predict_proba(new), expected)


def test_out_of_bag_accuracy_is_chance_on_noise_that_the_members_memorise():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(400, 4)), random.integers(2, size=400)
    model = wk.BaggingClassifier(n_estimators=40, oob_score=True, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.98
    assert model.oob_score_ == pytest.approx(0.5, abs=0.08)


def test_rows_are_numbered_as_given_and_drawn_by_weight():
    y, weights = [None, *"ab" * 10], [1] + [9, 1] * 10
    model = wk.BaggingClassifier(n_estimators=60, max_samples=10, oob_score=True, random_state=0)
    drawn = np.concatenate(model.fit(np.arange(21)[:, None], y, weights).estimators_samples_)
    assert drawn.min() == 1
    assert np.mean(drawn % 2) == pytest.approx(0.9, abs=0.04)
    assert np.isnan(model.oob_decision_function_[:, 0]).tolist() == [True] + [False] * 20


def test_without_replacement_the_members_get_the_weights():
    model = wk.BaggingRegressor(bootstrap=False).fit([[0], [0]], [0.0, 4], sample_weight=[1, 3])
    assert model.predict([[0]]) == pytest.approx(3)


@pytest.mark.parametrize("member", [wk.LogisticRegression(), linear_model.LogisticRegression()])
@pytest.mark.parametrize("labels", [["a"] * 19 + ["b"], ["a"] + ["b"] * 10 + ["c"] * 9])
def test_a_bag_may_lack_a_class(member, labels):
    model = wk.BaggingClassifier(member, random_state=0).fit(NUMBERS[:20], labels)
    assert min(len(one.classes_) for one in model.estimators_) < len(model.classes_)
    expected = np.zeros((90, len(model.classes_)))
    for one in model.estimators_:
        expected[:, model.classes_.searchsorted(one.classes_)] += one.predict_proba(NUMBERS) / 10
    np.testing.assert_allclose(model.predict_proba(NUMBERS), expected)
    assert np.isfinite(model.decision_function(NUMBERS)).all()


def test_members_without_probabilities_vote():
    model = wk.BaggingClassifier(wk.LinearSVC(), 5, random_state=0).fit(NUMBERS, AMOUNTS > 3)
    for method, found in (
        ("predict", model.predict_proba(NUMBERS)[:, 1]),
        ("decision_function", model.decision_function(NUMBERS)),
    ):
        own = [getattr(member, method)(NUMBERS) for member in model.estimators_]
        np.testing.assert_allclose(found, np.mean(own, axis=0))
    assert not hasattr(wk.BaggingClassifier(), "decision_function")


def test_a_warm_start_adds_the_members_that_one_fit_would_have():
    model = wk.BaggingRegressor(n_estimators=2, warm_start=True, random_state=0)
    first = model.fit(NUMBERS, AMOUNTS).estimators_[0]
    model.set_params(n_estimators=5).fit(NUMBERS, AMOUNTS)
    assert model.estimators_[0] is first
    expected = clone(model).fit(NUMBERS, AMOUNTS).predict(NUMBERS)
    np.testing.assert_array_equal(model.predict(NUMBERS), expected)
    with pytest.raises(ValueError, match="columns and classes of the earlier fit"):
        model.fit(NUMBERS[:, :2], AMOUNTS)


def test_drawn_columns_of_a_raw_table_are_shown_saved_and_explained(tmp_path):
    X, amounts = mixed_table()
    model = wk.BaggingClassifier(bootstrap_features=True, oob_score=True, random_state=0)
    check_formulas(model.set_params(n_estimators=20).show_fit(X, three_classes(amounts)))
    wk.save(model, tmp_path / "model")
    loaded = wk.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert loaded.oob_score_ == model.oob_score_
    reasons = loaded.explain(X[:5])
    totals = reasons.base + reasons.effects.sum(axis=1)
    np.testing.assert_allclose(totals, model.predict_proba(X[:5]).max(axis=1))


def test_sparse_rows_are_taken_if_the_member_takes_them():
    model, X = (
        wk.BaggingRegressor(wk.Ridge(), max_features=3, random_state=0),
        sparse.csr_matrix(NUMBERS),
    )
    expected = model.fit(NUMBERS, AMOUNTS).predict(NUMBERS)
    np.testing.assert_allclose(model.fit(X, AMOUNTS).predict(X), expected, atol=1e-3)
    with pytest.raises(TypeError, match="BaggingRegressor does not take sparse"):
        wk.BaggingRegressor().fit(X, AMOUNTS)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bootstrap": False, "max_samples": 91}, "only 90"),
        ({"max_features": 6}, "there are 5 columns"),
        ({"bootstrap": False, "oob_score": True}, "needs bootstrap"),
        ({"estimator": wk.NaiveBayes()}, "a regressor"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        wk.BaggingRegressor(**settings).fit(NUMBERS, AMOUNTS)


@pytest.mark.parametrize("n_jobs", [None, 1, 2])
@pytest.mark.parametrize("library", [wk, linear_model])
def test_what_every_member_warns_of_is_said_once(library, n_jobs):
    X, amounts = regression_table(2000, 5)
    model = wk.BaggingClassifier(library.LogisticRegression(max_iter=1), 4, n_jobs=n_jobs)
    with pytest.warns(UserWarning, match="converge") as caught:
        model.fit(X, amounts > 3)
    assert [one.filename for one in caught] == [__file__]


@pytest.mark.parametrize("cls", [wk.AdaBoostClassifier, wk.BaggingClassifier, wk.BaggingRegressor])
def test_trees_are_not_given_an_identifier(cls):
    a, b = np.random.default_rng(0).normal(size=(2, 60))
    X = pl.DataFrame({"name": [f"c{row}" for row in range(60)], "a": a, "b": b})
    y, model = (a + b > 0) * 1, cls(n_estimators=5, random_state=0)
    model.show_fit(X, y)
    reasons = model.explain(X)
    assert not reasons.effects[:, 0].any()
    plain = X.drop("name")
    assert reasons.totals == pytest.approx(model.fit(plain, y).explain(plain).totals)
    assert model.fit(X, y, np.full(60, 9)).explain(X).effects[:, 0].any()  # Nine rows a label.
