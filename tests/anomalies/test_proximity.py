import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import neighbors
from support import check_formulas, formula, mixed_table

import workings as wk

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(300, 3)), RANDOM.normal(size=(50, 3)) * 2


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"n_neighbors": 3, "contamination": 0.1},
        {"metric": "cosine"},
        {"p": 1, "algorithm": "brute"},
    ],
    ids=str,
)
def test_lof_equals_scikit_learns(settings):
    ours = wk.LocalOutlierFactor(novelty=True, **settings).fit(X)
    theirs = neighbors.LocalOutlierFactor(novelty=True, **settings).fit(X)
    np.testing.assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_)
    np.testing.assert_allclose(
        ours.decision_function(NEW), theirs.decision_function(NEW), atol=1e-6
    )
    np.testing.assert_array_equal(
        wk.LocalOutlierFactor(**settings).fit_predict(X),
        neighbors.LocalOutlierFactor(**settings).fit_predict(X),
    )


def test_lof_equals_scikit_learns_with_a_few_copies_or_given_distances():
    rows = np.repeat(X, np.arange(300) % 4 + 1, axis=0)
    for table, metric in ((rows, "euclidean"), (cdist(X, X), "precomputed")):
        ours, theirs = (lib.LocalOutlierFactor(metric=metric).fit(table) for lib in (wk, neighbors))
        np.testing.assert_allclose(ours.negative_outlier_factor_, theirs.negative_outlier_factor_)


def test_lof_by_hand():
    """With k = 2 the k-distances of 1, 2, 4 and 20 are 3, 2, 3 and 18."""
    working = wk.LocalOutlierFactor(2).show_fit([[1], [2], [4], [20]])
    check_formulas(working)
    assert formula(working, "lrd(row 1)").result.value == pytest.approx(2 / (2 + 3))
    assert formula(working, "lrd(row 4)").result.value == pytest.approx(2 / (16 + 18))
    assert formula(working, "LOF(row 4)").result.value == pytest.approx((2 / 5 + 1 / 3) / 2 * 17)


def test_rows_tied_for_the_last_place_share_it():
    """The k-distances are 1 at 0, and 3 at 4 and at 7. So from 2, the reaches are 2 and 3."""
    for rows in ([[-1], [0], [4], [7]], [[7], [4], [0], [-1]]):
        model = wk.LocalOutlierFactor(1, novelty=True).fit(rows)
        assert model.score_samples([[2]])[0] == pytest.approx(-(1 + 1 / 3) / 2 * 2.5)


def test_novelty_decides_which_methods_there_are():
    model = wk.LocalOutlierFactor().fit(X)
    assert not any(hasattr(model, name) for name in ("predict", "score_samples"))
    assert not hasattr(wk.LocalOutlierFactor(novelty=True), "fit_predict")
    is_far = (X**2).sum(axis=1) > 8
    assert model.evaluate(X, is_far).roc_auc > 0.95
    with pytest.raises(ValueError, match="only the training rows"):
        model.evaluate(NEW, is_far[:50] | (np.arange(50) == 0))


def test_a_row_of_no_weight_is_scored_as_a_new_one():
    model = wk.LocalOutlierFactor().fit(X, sample_weight=np.arange(300) > 0)
    expected = neighbors.LocalOutlierFactor(novelty=True).fit(X[1:]).score_samples(X[:1])
    assert model.negative_outlier_factor_[0] == pytest.approx(expected[0])


@pytest.mark.parametrize("method", ["largest", "mean"])
def test_distances_leave_out_the_row_itself(method):
    rows = np.vstack([X, X[:40]])
    model = wk.DistanceOutliers(4, method=method).fit(rows)
    for table, first in ((rows, 1), (NEW, 0)):
        nearest = np.sort(cdist(table, rows))[:, first : first + 4]
        expected = nearest[:, -1] if method == "largest" else nearest.mean(axis=1)
        np.testing.assert_allclose(-model.score_samples(table), expected)
    check_formulas(model.show_fit(mixed_table()[0]))


@pytest.mark.parametrize("cls", [wk.DistanceOutliers, wk.LocalOutlierFactor])
def test_gaps_hide_no_outlier_and_make_none(cls):
    rows = X.copy()
    rows[100:200, 0], rows[0, 0], rows[1] = np.nan, 30, np.nan
    flagged = cls(metric="euclidean", contamination=0.02).fit_predict(rows) < 0
    assert flagged[0]
    assert not flagged[1]


def test_a_small_cluster_is_not_a_home_for_its_rows():
    large = X[:100] + 20, X[100:200] - 20
    rows = np.vstack([*large, X[200:208] + np.array([90, 0, 0])])
    model = wk.ClusterOutliers(3, contamination="tail", random_state=0).fit(rows)
    expected = cdist(rows, [part.mean(axis=0) for part in large]).min(axis=1)
    np.testing.assert_allclose(-model.score_samples(rows), expected)
    assert np.flatnonzero(model.predict(rows) < 0).tolist() == list(range(200, 208))
    assert (model.set_params(small_share=0).fit_predict(rows) == 1).all()
