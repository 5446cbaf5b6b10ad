"""Distances agree with SciPy's, and Gower's with its definition."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics.pairwise import cosine_distances, nan_euclidean_distances
from support import check_formulas, mixed_table

import workings as wk
from workings.base import memory
from workings.base.space import Space
from workings.engines.distances.pairwise import condensed, pairwise
from workings.table.encoding import learn_table
from workings.table.training import unsupervised

COUNTS = np.random.default_rng(0).integers(1, 5, (70, 6)) * 1.0


def learned(X, **parameters):
    space, points = Space.learn(unsupervised(learn_table(X), None), **parameters)
    return space.metric, points


def table_of(X, **parameters):
    return pairwise(*learned(X, **parameters))


@pytest.mark.parametrize(
    ("metric", "extra"),
    [
        *((name, {}) for name in ("euclidean", "cityblock", "chebyshev", "cosine", "hamming")),
        *(("minkowski", {"p": p}) for p in (0.5, 1.5, 3, 40)),
        ("seuclidean", {"V": COUNTS.var(axis=0)}),
    ],
)
def test_distances_are_scipys_whatever_the_offset(metric, extra):
    X = COUNTS if metric == "cosine" else COUNTS + 1.8e9
    space = learned(X, metric=metric, p=extra.get("p", 2))
    expected = cdist(COUNTS, COUNTS, metric, **extra)
    np.testing.assert_allclose(pairwise(*space), expected, rtol=1e-9, atol=1e-15)
    np.testing.assert_array_equal(pairwise(*space), pairwise(*space).T)
    np.testing.assert_allclose(condensed(*space), pdist(COUNTS, metric, **extra), 1e-9, 1e-15)


def test_gowers_distance_is_the_mean_over_the_shared_columns():
    X = mixed_table(gaps=0.2)[0]
    parts = []
    for column in X:
        is_matched = column.name in ("colour", "flag")
        values = (column.rank("dense") if is_matched else column.to_physical()).cast(float)
        apart = np.abs(values.to_numpy()[:, None] - values.to_numpy())
        parts.append(np.sign(apart) if is_matched else apart / np.nanmax(apart))
    expected = np.ma.masked_invalid(parts).mean(axis=0).filled(1) * (1 - np.eye(len(X)))
    np.testing.assert_allclose(table_of(X), expected, rtol=1e-12)


def test_gowers_distance_gives_the_cost_that_r_reports_for_three_medoids_of_penguins():
    table = table_of(wk.load_sample("penguins").drop_nulls())
    medoids = [0, 150, 300]
    for place in [0, 1, 2] * 3:
        others = np.delete(table[medoids], place, axis=0).min(axis=0)
        medoids[place] = np.minimum(table, others).sum(axis=1).argmin()
    assert table[medoids].min(axis=0).sum() == pytest.approx(61.19444, abs=1e-5)


def test_other_distances_scale_up_for_gaps_and_count_a_label_as_0_or_1():
    X = np.where(np.random.default_rng(1).random(COUNTS.shape) < 0.1, np.nan, COUNTS)
    np.testing.assert_allclose(table_of(X, metric="euclidean"), nan_euclidean_distances(X))
    assert table_of([["a", 0], ["m", 0], ["z", 3]], metric="l1", scale=False)[0, 2] == 4


@pytest.mark.parametrize(("metric", "apart"), [("gower", 1), ("euclidean", 5), ("chebyshev", 4)])
def test_rows_that_share_no_column_are_as_far_apart_as_can_be(metric, apart):
    assert table_of([[0, None], [None, 0], [3, 4]], metric=metric)[0, 1] == apart


def test_extreme_sizes_neither_overflow_nor_vanish():
    assert table_of([[0, 0], [1e100, 1e-100]], p=50)[0, 1] == 1e100
    X = np.array([[0, 0], [1, 2], [-3, 1]])
    np.testing.assert_allclose(table_of(X * 1e100, metric="cosine"), cosine_distances(X))
    for size in (1e200, 1e-200):
        with pytest.raises(ValueError, match="'x0' is too large or small"):
            table_of([[0], [size]])


@pytest.mark.parametrize(
    ("X", "parameters", "message"),
    [
        ([["a"], ["b"]], {"metric": "cosine"}, "column 'x0' has labels or gaps"),
        ([[1, 2], [1, None]], {"metric": "cosine"}, "column 'x1' has labels or gaps"),
        ([[0, 1]], {"metric": "precomputed"}, "square"),
        ([[0, -1], [1, 0]], {"metric": "precomputed"}, "must be 0 or more"),
        ([[0, np.nan], [1, 0]], {"metric": "precomputed"}, "none missing"),
        ([[0]], {"metric": "gower", "p": 1}, "p is the power"),
    ],
)
def test_what_a_metric_cannot_measure_is_refused(X, parameters, message):
    with pytest.raises(ValueError, match=message):
        learned(X, **parameters)


@pytest.mark.parametrize("n_columns", [3, 20])
@pytest.mark.parametrize(
    "parameters",
    [{"p": p} for p in (1, 3, np.inf)]
    + [{"metric": name} for name in ("seuclidean", "hamming", "gower", "cosine")],
    ids=str,
)
def test_the_arithmetic_shown_gives_the_distance(parameters, n_columns, tmp_path):
    X = pl.DataFrame(np.random.default_rng(0).integers(9, size=(80, n_columns)) / 4)
    if parameters.get("metric") != "cosine":
        X = X.hstack(mixed_table(80, gaps=0.3)[0])
    model = wk.NearestNeighbors(algorithm="kd_tree", leaf_size=4, **parameters)
    assert "node 2" in str(model.show_fit(X))
    wk.save(model, tmp_path / "model")
    for row in range(6):
        check_formulas(working := model.show_prediction(X[row]))
    assert str(wk.load(tmp_path / "model").show_prediction(X[row])) == str(working)


def test_a_job_that_will_not_fit_names_one_that_would():
    memory.require_memory(10**8, "A small job", "nothing")
    with pytest.raises(MemoryError, match=r"A table needs 8,000,000\.0 GB.*Use a tree\."):
        memory.require_memory(8 * 10**15, "A table", "a tree")
