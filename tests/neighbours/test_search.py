"""Every search gives what sorting all the distances would."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workings.engines.distances import metrics
from workings.engines.distances.duplicates import Distinct
from workings.engines.distances.metrics import Metric
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.search import Index

KINDS = [metrics.EUCLIDEAN] * 4 + [
    metrics.COSINE,
    metrics.MANHATTAN,
    metrics.GOWER,
    metrics.CHEBYSHEV,
    metrics.MINKOWSKI,
]
SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "ties": lambda random, size: random.integers(3, size=size) * 1.0,
    "decimals": lambda random, size: random.integers(20, size=size) / 10,
    "timestamps": lambda random, size: 1.8e9 + random.normal(size=size),
    "tiny": lambda random, size: random.normal(size=size) * 1e-120,
    "huge": lambda random, size: random.normal(size=size) * 1e120,
    "skewed": lambda random, size: np.exp(12 * random.normal(size=size)),
    "far clusters": lambda random, size: (
        random.normal(size=size)
        + 10 ** random.uniform(2, 8) * random.integers(2, size=(size[0], 1))
    ),
    "near copies": lambda random, size: (
        random.normal(size=(9, size[1]))[random.integers(9, size=size[0])]
        + random.normal(size=size) * 1e-8
    ),
    "copies": lambda random, size: random.normal(size=(4, size[1]))[
        random.integers(4, size=size[0])
    ],
    "sorted": lambda random, size: -np.sort(random.normal(size=size), axis=0),
}


@st.composite
def searches(draw):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_columns = random.choice([2, 17, 90, 300, 700]), random.choice([1, 2, 3, 7, 20])
    rows = SHAPES[random.choice(list(SHAPES))](random, (n_rows + 25, n_columns))
    rows[random.choice([0, n_rows, len(rows)]) :][::3, random.integers(n_columns)] = np.nan
    rows[-1] *= random.choice([1, 1e15])
    metric = Metric.of(
        int(random.choice(KINDS)),
        n_columns,
        random.choice([0.5, 1.5, 3]),
        random.choice([1, 0.3, 7], n_columns),
        random.random(n_columns) < random.choice([0, 0, 0, 0.5]),
    )
    algorithm, leaf_size = random.choice(["kd_tree", "brute"]), random.choice([1, 5, 30])
    index = Index(metric, rows[:n_rows], algorithm, leaf_size)
    queries = rows[n_rows:] if random.random() < 0.8 else None
    table = pairwise(metric, index.points if queries is None else queries, index.points)
    order = table.argsort(axis=1, kind="stable")
    if queries is None:
        order = order[order != np.arange(n_rows)[:, None]].reshape(n_rows, -1)
    k = min(int(random.choice([1, 5, 40, 1000])), n_rows - 1)
    return index, queries, k, np.take_along_axis(table, order, 1), order, random


def assert_found(found, distances, order, is_in):
    np.testing.assert_array_equal(np.diff(found.starts), is_in.sum(axis=1))
    np.testing.assert_array_equal(found.rows, order[is_in])
    np.testing.assert_array_equal(found.distances, distances[is_in])


@settings(max_examples=300)
@given(searches())
def test_every_search_is_exhaustive_search(search):
    index, queries, k, distances, order, random = search
    nearest = index.nearest(queries, k)
    np.testing.assert_array_equal(nearest.rows, order[:, :k])
    np.testing.assert_array_equal(nearest.distances, distances[:, :k])

    radius = distances[0, k - 1]
    assert_found(index.within(queries, radius), distances, order, distances <= radius)

    weights = random.choice([0.25, 1, 3][random.integers(2) :], len(index.points))
    is_needed = weights[order].cumsum(axis=1) - weights[order] < k
    last = np.where(is_needed, distances, 0).max(axis=1, keepdims=True)
    found = index.neighbourhoods(queries, k, weights)
    assert_found(found, distances, order, distances <= last * metrics.TIE)


@pytest.mark.parametrize("algorithm", ["kd_tree", "brute"])
def test_threads_and_pickling_change_nothing(algorithm):
    points = np.random.default_rng(0).integers(40, size=(6000, 3)) * 1.0
    index = Index(Metric.of(metrics.EUCLIDEAN, 3), points, algorithm)
    copy = pickle.loads(pickle.dumps(index))
    one, three = index.neighbourhoods(None, 4, n_jobs=1), copy.neighbourhoods(None, 4, n_jobs=3)
    for first, second in zip(one, three, strict=True):
        np.testing.assert_array_equal(first, second)
    table = pairwise(index.metric, points[::50], points)
    np.testing.assert_array_equal(one.distances[one.starts[:-1:50]], np.sort(table)[:, 1])


def test_copies_of_a_row_are_searched_once():
    points = np.tile([[0.0, np.nan], [-0.0, np.nan], [5, 1]], (50_000, 1))
    assert Distinct.of(points).totals(None).tolist() == [100_000, 50_000]
    index = Index(Metric.of(metrics.EUCLIDEAN, 2), points)
    assert len(index.tree.rows) == 2
    assert index.nearest(None, 2).rows[[0, 2, -1]].tolist() == [[1, 3], [5, 8], [2, 5]]


def test_a_distance_that_overflows_is_refused():
    with pytest.raises(ValueError, match="distance overflows"):
        Index(Metric.of(metrics.EUCLIDEAN, 1), np.eye(3)[:, :1]).nearest(np.array([[1e200]]), 1)
