from itertools import combinations, product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from support import check_formulas, formula, weka_table

import workings as wk


def test_pam_on_iris():
    working = (model := wk.KMedoids(3)).show_fit(weka_table("iris").drop("class"))
    check_formulas(working)
    assert (model.medoid_indices_ + 1).tolist() == [8, 79, 113]
    assert formula(working, "cost").result.value == pytest.approx(98.21368, abs=5e-6)
    assert "The medoids are rows 8, 79, 113." in str(working)


def test_pam_on_penguins_by_gowers_distance():
    working = wk.KMedoids(3).show_fit(wk.load_sample("penguins").drop_nulls())
    assert formula(working, "cost").result.value == pytest.approx(61.19444, abs=5e-6)


@pytest.mark.parametrize("method", ["pam", "fasterpam"])
def test_three_runs_of_numbers_from_any_start(method):
    X = np.array([[0, 1, 2, 10, 11, 12, 30, 31, 32]]).T
    for start in combinations(range(9), 3):
        model = wk.KMedoids(3, method=method, init=start).fit(X)
        assert (model.cluster_centers_.ravel().tolist(), model.inertia_) == ([1, 11, 31], 6)


@pytest.mark.parametrize(("method", "k"), list(product(["pam", "fasterpam"], [1, 6])))
def test_no_swap_would_lower_the_cost(method, k):
    random = np.random.default_rng(0)
    X, weights = random.normal(size=(1100, 3)), random.uniform(0.5, 2, 1100)
    model = wk.KMedoids(k, method=method, metric="manhattan", random_state=0).fit(
        X, sample_weight=weights
    )
    table, medoids = cdist(X, X, "cityblock"), model.medoid_indices_
    assert model.inertia_ == pytest.approx(weights @ table[:, medoids].min(axis=1))
    np.testing.assert_array_equal(model.labels_, table[:, medoids].argmin(axis=1))
    for dropped in range(k):
        others = table[:, np.delete(medoids, dropped)].min(axis=1, initial=np.inf)
        assert (np.minimum(table, others) @ weights).min() >= model.inertia_ * (1 - 1e-9)


def test_the_working_prices_every_swap():
    X = np.random.default_rng(0).normal(size=(7, 2))
    working, table = wk.KMedoids(2, init=[0, 1]).show_fit(X), cdist(X, X)
    prices = next(step for step in working.steps if step.title == "Swap 1").blocks[1]
    expected = [[table[:, [row, kept]].min(axis=1).sum() for kept in (1, 0)] for row in range(2, 7)]
    np.testing.assert_allclose([[cell.value for cell in row[1:]] for row in prices.rows], expected)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_samples_come_close_to_the_full_search(metric):
    X = make_blobs(1200, 3, centers=5, random_state=0)[0]
    given = cdist(X, X) if metric == "precomputed" else X
    working = (sampled := wk.KMedoids(5, metric=metric, sample_size=300, random_state=0)).show_fit(
        given
    )
    check_formulas(working)
    assert sampled.inertia_ == pytest.approx(cdist(X, X[sampled.medoid_indices_]).min(axis=1).sum())
    assert sampled.inertia_ < 1.03 * wk.KMedoids(5, random_state=0).fit(X).inertia_


def test_stopping_early_is_reported():
    with pytest.warns(ConvergenceWarning, match="max_iter=1"):
        wk.KMedoids(4, init=[0, 1, 2, 3], max_iter=1).fit(np.arange(40)[:, None])
