import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score, roc_auc_score
from support import check_formulas, formula, mixed_table

import workings as wk
from workings.anomalies.quantiles import group_quantiles

RANDOM = np.random.default_rng(0)
COVARIANCE = np.array([[4, 1.8, 0], [1.8, 1, 0], [0, 0, 9]])
X = RANDOM.multivariate_normal([5, 0, -5], COVARIANCE, 4000)
DETECTORS = [
    wk.GaussianOutliers(),
    wk.GaussianOutliers("zscore"),
    wk.GaussianOutliers("iqr"),
    wk.DistanceOutliers(),
    wk.LocalOutlierFactor(),
    wk.ClusterOutliers(random_state=0),
    wk.IsolationForest(random_state=0),
    wk.ContextualOutliers(),
]


def test_quantiles_equal_numpys_on_repeated_values():
    values, copies, groups = X[:90, 0], RANDOM.integers(1, 5, 90), np.arange(90) % 3
    found = group_quantiles(values, copies * 1.0, groups, 4, [0, 0.3, 1])
    for group in range(3):
        repeated = np.repeat(values, copies * (groups == group))
        np.testing.assert_allclose(found[:, group], np.quantile(repeated, [0, 0.3, 1]))
    assert np.isnan(found[:, 3]).all()


def test_z_scores_and_fences_are_the_textbooks():
    z = np.abs(stats.zscore(X)).max(axis=1)
    np.testing.assert_allclose(wk.GaussianOutliers("zscore").fit(X).decision_function(X), 3 - z)
    low, high = np.quantile(X, [0.25, 0.75], axis=0)
    is_outside = ((low - 1.2 * (high - low) > X) | (high + 1.2 * (high - low) < X)).any(axis=1)
    flagged = wk.GaussianOutliers("iqr", threshold=1.2).fit_predict(X) < 0
    np.testing.assert_array_equal(flagged, is_outside)


@pytest.mark.parametrize("method", ["zscore", "iqr"])
def test_the_working_holds_on_a_mixed_table(method):
    table, model = mixed_table()[0], wk.GaussianOutliers(method)
    check_formulas(model.show_fit(table))
    for row in mixed_table(10, seed=1, gaps=0.3)[0].to_dicts():
        check_formulas(working := model.show_prediction(row))
        assert formula(working, "score").result.value == -model.score_samples([row])[0]


def test_a_level_is_as_odd_as_it_is_rare():
    rows = [["a"]] * 90 + [["b"]] * 8 + [["c"], ["d"]]
    scores = wk.GaussianOutliers("zscore").fit(rows).score_samples([["a"], ["b"], ["c"]])
    np.testing.assert_allclose(-scores, stats.norm.isf([0.5, 0.05, 0.01]), atol=1e-12)


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_the_robust_fit_ignores_a_far_clump(gaps):
    rows = np.vstack([X, X[:400] / 10 + [30, -30, 30]])
    rows[np.random.default_rng(1).random(rows.shape) < gaps] = np.nan
    model = wk.GaussianOutliers().fit(rows)
    np.testing.assert_allclose(model.location_, [5, 0, -5], atol=0.2)
    np.testing.assert_allclose(model.covariance_, COVARIANCE, rtol=0.12, atol=0.2)


def test_a_gap_adds_one_to_the_distance_over_the_other_columns():
    model = wk.GaussianOutliers().fit(X)
    for known in ([0, 1, 2], [0, 2], [1]):
        rows, inverse = np.full((20, 3), np.nan), np.linalg.inv(model.covariance_[known][:, known])
        rows[:, known] = X[:20, known]
        apart = cdist(rows[:, known], [model.location_[known]], "mahalanobis", VI=inverse)[:, 0]
        np.testing.assert_allclose(model.score_samples(rows) ** 2, apart**2 + 3 - len(known))


def test_repeated_columns_and_few_rows_give_moderate_distances():
    rows = np.random.default_rng(2).normal(size=(12, 15))
    rows = np.hstack([rows, rows])
    assert (-wk.GaussianOutliers().fit(rows).score_samples(rows)).max() < 30


def test_only_one_cutoff_may_be_given():
    with pytest.raises(ValueError, match="threshold and contamination"):
        wk.GaussianOutliers(threshold=3, contamination=0.1).fit(X)


@pytest.mark.parametrize("model", DETECTORS, ids=repr)
@pytest.mark.parametrize("n_scattered", [0, 40])
def test_with_many_duplicates_the_far_row_ranks_first(model, n_scattered):
    scattered = np.random.default_rng(3).normal(size=(n_scattered, 2))
    rows = np.vstack([[[12, 12]], np.zeros((60, 2)), np.ones((60, 2)), scattered])
    model.fit(rows)
    scores = -(
        model.score_samples(rows) if hasattr(model, "predict") else model.negative_outlier_factor_
    )
    assert scores[1:].max() < scores[0] < 100


@pytest.mark.parametrize("model", DETECTORS[:2] + DETECTORS[3:4] + DETECTORS[5:], ids=repr)
def test_the_cutoff_can_be_a_share_or_beyond_the_tail(model):
    model, rows = type(model)(**model.get_params()), X[:1000]
    assert (model.set_params(contamination=0.05).fit_predict(rows) < 0).sum() == 50
    check_formulas(model.set_params(contamination="tail").show_fit(rows))
    assert (model.predict(rows) < 0).sum() < 5


def test_a_ranking_is_scored_against_labels():
    model, rows = wk.GaussianOutliers("zscore").fit([[-1], [1]]), [[9], [5], [5], [1], [0], [7]]
    labels = pl.Series(["bad", "ok", "bad", "ok", "ok", None])
    found, truth, scores = model.evaluate(rows, labels), [1, 0, 1, 0, 0], [9, 5, 5, 1, 0]
    expected = (
        roc_auc_score(truth, scores),
        average_precision_score(truth, scores),
        1.5 / 2,
        2,
        "bad",
    )
    assert tuple(found) == pytest.approx(expected)
    assert model.evaluate(rows, labels, positive="ok").roc_auc == pytest.approx(1 - found.roc_auc)
    assert model.evaluate(rows, [1, 1, 1, 1, 0, 1]).positive == 1
    for labels, message in (
        ([1] * 6, "both outliers and normal"),
        ([1, 2, 3] * 2, "positive label"),
    ):
        with pytest.raises(ValueError, match=message):
            model.evaluate(rows, labels)
