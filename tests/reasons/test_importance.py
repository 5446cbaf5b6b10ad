"""Permutation importance against scikit-learn's scorers, and its intervals in simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from support import mixed_table, regression_table, three_classes

import workings as wk
from workings.evaluation.importance import _orders, encoded_importance
from workings.evaluation.influences import influences, r2_judge
from workings.evaluation.scoring import Scoring
from workings.table.encoding import learn_table
from workings.table.training import supervised

TABLE, AMOUNTS = mixed_table(90)
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 90)
OF_AMOUNTS = "r2", "neg_root_mean_squared_error", "neg_mean_absolute_error"
OF_CLASSES = "accuracy", "balanced_accuracy", "neg_log_loss", "roc_auc", "average_precision", "f1"


def shuffled_scores(model, X, y, metric, **weights):
    def score(table):
        return get_scorer(metric)(model, table, y, **weights)

    orders = _orders(len(X), 2, 0)
    return [[score(X) - score(X.with_columns(column[own])) for own in orders] for column in X]


@pytest.mark.parametrize("metric", [*OF_AMOUNTS, *OF_CLASSES, "jaccard"])
def test_it_is_the_fall_in_scikit_learns_score(metric):
    is_amount = metric in OF_AMOUNTS
    model, y = (wk.Ridge(), AMOUNTS) if is_amount else (wk.KNeighborsClassifier(), AMOUNTS > 6.5)
    options = {"scoring": metric, "n_repeats": 2, "sample_weight": WEIGHTS}
    found = wk.permutation_importance(model.fit(TABLE, y), TABLE, y, **options)
    expected = shuffled_scores(model, TABLE, y, metric, sample_weight=WEIGHTS)
    assert found.importances == pytest.approx(np.array(expected), abs=1e-9)
    assert found.covers_rows == (metric != "jaccard") == ("shuffles only" not in repr(found))


@pytest.mark.parametrize("metric", ["f1_macro", "neg_log_loss"])
def test_a_pipeline_gets_the_users_own_kind_of_table(metric):
    X, y = mixed_table(90, gaps=0)[0], three_classes(AMOUNTS)
    encoder = make_column_transformer((OneHotEncoder(), ["colour", "flag"]), ("passthrough", [2]))
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(X, y)
    frame = pd.DataFrame(X.to_dict(as_series=False), index=[7] * 90).astype({"colour": "category"})
    expected, before = np.array(shuffled_scores(model, X, y, metric)), frame.copy()
    for table in (X, frame):
        found = wk.permutation_importance(model, table, y, scoring=metric, n_repeats=2)
        assert found.importances == pytest.approx(expected, abs=1e-9)
    assert frame.equals(before)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_an_influence_is_the_slope_along_a_rows_weight(n_classes):
    random, weights = np.random.default_rng(0), WEIGHTS[:30] / WEIGHTS[:30].sum()
    truth, called = random.integers(n_classes or 50, size=(2, 30))
    chances = None
    if n_classes:
        chances = random.integers(1, 4, (30, n_classes))
        chances = chances / chances.sum(axis=1, keepdims=True)
    task = "classification" if n_classes else "regression"
    metrics = wk.measure(truth, called, chances, task=task, sample_weight=weights)
    nudged = [replace(metrics, weights=weights * (1 + own * 1e-6)) for own in np.eye(30)[:8]]
    for name in metrics.names:
        slopes = [(other[name] - metrics[name]) / 1e-6 for other in nudged]
        assert influences(metrics, name)[:8] == pytest.approx(slopes, abs=1e-6, rel=1e-4), name
    if not n_classes:
        assert r2_judge(metrics)(called)[1] == pytest.approx(influences(metrics, "r2"))


@pytest.mark.parametrize("model", [wk.LinearSVC(), LinearSVC()])
def test_scores_can_be_ranked_without_probabilities(model):
    X, amounts = regression_table(60, 3)
    X, y = pl.DataFrame(X), amounts > 3
    found = wk.permutation_importance(model.fit(X, y), X, y, scoring="roc_auc", n_repeats=2)
    assert found.importances == pytest.approx(np.array(shuffled_scores(model, X, y, "roc_auc")))
    with pytest.raises(ValueError, match="no 'log_loss'"):
        wk.permutation_importance(model, X, y, scoring="log_loss")


@pytest.mark.parametrize("metric", ["r2", "accuracy", "roc_auc"])
def test_intervals_cover_the_importance_in_the_population(metric):
    random = np.random.default_rng(0)

    def sample(n_rows):
        X = random.normal(size=(n_rows, 3))
        amounts = X @ [1.5, 0.7, 0.4] + random.normal(size=n_rows)
        return X, amounts if metric == "r2" else amounts > 0

    model = (wk.Ridge() if metric == "r2" else wk.LogisticRegression()).fit(*sample(200))
    truth = wk.permutation_importance(model, *sample(60_000), scoring=metric, n_repeats=2)
    trials = [
        wk.permutation_importance(model, *sample(200), scoring=metric, random_state=seed)
        for seed in range(100)
    ]
    covers = [abs(t.importances_mean - truth.importances_mean) <= t.margins for t in trials]
    assert 0.92 <= np.mean(covers) <= 0.99


def test_threads_and_batches_change_nothing_and_the_table_is_left_alone():
    X, y = regression_table(30_000, 10)
    model, before = wk.Ridge().fit(X, y), X.copy()
    one, two = (wk.permutation_importance(model, X, y, n_repeats=3, n_jobs=n) for n in (1, 2))
    assert one.to_frame().equals(two.to_frame())
    assert np.array_equal(X, before)
    by_hand = 2 * model.coef_**2 * X.var(axis=0) / y.var()
    assert one.importances_mean == pytest.approx(by_hand, rel=0.06, abs=1e-3)
    some = wk.permutation_importance(model, X, y, max_samples=0.1)
    assert some.n_rows == 3000
    assert some.margins.sum() > 2 * one.margins.sum()


def test_encoded_rows_may_have_other_levels_and_classes_than_the_model():
    y, is_known = three_classes(AMOUNTS), (TABLE["colour"] != "blue").fill_null(True).to_numpy()
    is_known = is_known & (y != "low")
    model = wk.NaiveBayes().fit(TABLE.filter(is_known), y[is_known])
    found = encoded_importance(
        model, supervised(learn_table(TABLE), y, None, None), Scoring("accuracy"), n_repeats=2
    )
    with pytest.warns(wk.WorkingsWarning, match="blue"):
        expected = shuffled_scores(model, TABLE, y, "accuracy")
    assert found.importances == pytest.approx(np.array(expected))


def test_it_reads_well_and_leaves_out_rows_with_no_target():
    y = pl.Series("price", AMOUNTS).scatter([0, 1], None)
    model = wk.Ridge().fit(TABLE, y)
    found = wk.permutation_importance(model, TABLE, y, scoring="neg_mean_absolute_error")
    assert "rise in MAE" in repr(found)
    assert found.n_rows == 88
    assert found.to_frame()["column"][0] == found.figure().y.names[0] == "length"
    assert found.to_frame()["column"][-1] == "count"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"n_repeats": 0}, "n_repeats must be"),
        ({"scoring": ["r2"]}, "scoring must be"),
        ({"scoring": "r3"}, "r3"),
        ({"y": [1, 2]}, "inconsistent numbers"),
        ({"y": [1, 1, 1]}, "only one value"),
        ({"X": sparse.eye_array(3)}, "sparse"),
        ({"estimator": wk.Ridge()}, "not fitted"),
        ({"estimator": wk.KMeans()}, "neither a classifier"),
    ],
)
def test_bad_input_is_named(changes, message):
    usual = {"estimator": wk.Ridge().fit(np.eye(3), [1, 2, 3]), "X": np.eye(3), "y": [1, 2, 3]}
    with pytest.raises((ValueError, TypeError), match=message):
        wk.permutation_importance(**usual | changes)
