"""How good a clustering is: by the distances between its rows, or against known labels."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.utils import check_random_state

from workings.base.memory import require_memory
from workings.base.parameters import N_JOBS, NONE, RANDOM_STATE, whole
from workings.base.space import SPACE_RULES, Space
from workings.clustering.emptiness import UNPLACED, count_values, fewest_values
from workings.clustering.separation import separation, silhouettes
from workings.engines.compiling import Array
from workings.engines.distances.metrics import Metric
from workings.table.encoding import learn_table
from workings.table.target import read_target
from workings.table.training import supervised

_RULES = SPACE_RULES | {
    "sample_size": NONE | whole(2),
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


def _check(**parameters: Any) -> None:
    for name, value in parameters.items():
        _RULES[name].check(name, value)


class _Clustered(NamedTuple):
    metric: Metric
    points: Array
    labels: Array  # Positions in `names`.
    names: Array


def _clustered(
    X: Any, labels: Any, metric: str, p: float, scale: Any, n_jobs: int | None
) -> _Clustered:
    """Without the rows that have no label, or that a model reported as too empty to place."""
    _check(metric=metric, p=p, scale=scale, n_jobs=n_jobs)
    table, target, weights = learn_table(X, n_jobs), read_target(labels, "classification"), None
    if table.is_sparse:
        raise TypeError("Distances between clusters need dense input. Use X.toarray().")
    if (counts := count_values(table)) is not None and len(counts) == len(target.values):
        is_unplaced = np.array([name == UNPLACED for name in np.asarray(target.classes).tolist()])
        is_empty = counts < fewest_values(counts, table.schema.n_columns, None)
        weights = ~(is_empty & is_unplaced[target.values]) * 1.0 if is_unplaced.any() else None
    data = supervised(table, labels, weights, "classification")
    space, points = Space.learn(data, metric, p, scale, n_jobs)
    used, codes = np.unique(data.target.values, return_inverse=True)
    return _Clustered(space.metric, points, codes, np.asarray(data.target.classes)[used])


def silhouette_score(
    X: Any,
    labels: Any,
    *,
    metric: str = "auto",
    p: float = 2,
    scale: bool | str = "auto",
    sample_size: int | None = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> float:
    """The mean of (b − a)/max(a, b), from −1 to 1. Higher means tighter, better separated clusters.

    a is a row's mean distance to the rest of its cluster, and b that to the nearest other cluster.
    A row alone in its cluster scores 0. Rows with no label, or too empty to place, are left out.
    The distance is chosen as for `KMedoids`. With `sample_size`, only so many rows are used.

    Examples
    --------
    >>> import workings as wk
    >>> round(wk.silhouette_score([[0], [1], [9], [10]], ["a", "a", "b", "b"]), 3)
    0.889
    """
    _check(sample_size=sample_size, random_state=random_state)
    rule, points, codes, _ = _clustered(X, labels, metric, p, scale, n_jobs)
    if sample_size is not None:
        rows = check_random_state(random_state).permutation(len(points))[:sample_size]
        points = points[np.ix_(rows, rows)] if metric == "precomputed" else points[rows]
        codes = np.unique(codes[rows], return_inverse=True)[1]
    if not 2 <= (n_clusters := codes.max() + 1) < len(codes):
        raise ValueError(
            f"A silhouette needs at least 2 clusters, and more rows than clusters. There are "
            f"{n_clusters:,} in {len(codes):,}."
        )
    return float(silhouettes(rule, points, codes, n_jobs).mean())


def cluster_distances(
    X: Any,
    labels: Any,
    *,
    metric: str = "auto",
    p: float = 2,
    scale: bool | str = "auto",
    n_jobs: int | None = None,
) -> pl.DataFrame:
    """The least, mean and greatest distance between the rows of each pair of clusters.

    Where `cluster` and `other` are the same, they are within it, and null if it has one row.

    Examples
    --------
    >>> import workings as wk
    >>> wk.cluster_distances([[0], [1], [9]], ["a", "a", "b"]).rows()
    [('a', 'a', 1.0, 1.0, 1.0), ('a', 'b', 8.0, 8.5, 9.0), ('b', 'b', None, None, None)]
    """
    rule, points, codes, names = _clustered(X, labels, metric, p, scale, n_jobs)
    require_memory(100 * len(names) ** 2, f"Comparing {len(names):,} clusters", "fewer clusters")
    found, sizes = separation(rule, points, codes, None, n_jobs), np.bincount(codes)
    pairs = np.triu_indices(len(names))
    n_pairs = (np.outer(sizes, sizes) - np.diag(sizes))[pairs]
    figures = found.least[pairs], found.total[pairs] / np.maximum(n_pairs, 1), found.greatest[pairs]
    columns = {"cluster": names[pairs[0]].tolist(), "other": names[pairs[1]].tolist()}
    for name, values in zip(("least", "mean", "greatest"), figures, strict=True):
        columns[name] = pl.Series(np.where(n_pairs > 0, values, np.nan), nan_to_null=True)
    return pl.DataFrame(columns)


def _counts(labels_true: Any, labels_pred: Any) -> Any:
    """Sparse, of shape (clusters, classes), over the rows that have both."""
    truth, found = (read_target(labels, "classification") for labels in (labels_true, labels_pred))
    if len(truth.values) != len(found.values):
        raise ValueError(
            f"There are {len(truth.values):,} labels, but {len(found.values):,} clustered rows."
        )
    if not (both := truth.is_labelled & found.is_labelled).any():
        raise ValueError("No row has both a label and a cluster.")
    return sparse.csr_array((np.ones(both.sum()), (found.values[both], truth.values[both])))


def purity(labels_true: Any, labels_pred: Any) -> float:
    """The share of rows that have their cluster's commonest label."""
    counts = _counts(labels_true, labels_pred)
    return float(counts.max(axis=1).sum() / counts.sum())


def cluster_entropy(labels_true: Any, labels_pred: Any) -> float:
    """The entropy of the labels within a cluster, in bits, averaged by size. 0 is pure."""
    counts = _counts(labels_true, labels_pred).tocoo()
    sizes = counts.sum(axis=1)[counts.row]
    return float(counts.data @ np.log2(sizes / counts.data) / counts.sum())


def adjusted_rand_score(labels_true: Any, labels_pred: Any) -> float:
    """Agreement on which pairs of rows belong together: 1 if complete, and 0 by chance."""
    counts = _counts(labels_true, labels_pred)
    together, in_clusters, in_classes, n_pairs = (
        int((sizes * (sizes - 1) // 2).sum())
        for sizes in map(
            np.int64, (counts.data, counts.sum(axis=1), counts.sum(axis=0), counts.sum())
        )
    )
    by_chance = in_clusters * in_classes
    room = (in_clusters + in_classes) * n_pairs - 2 * by_chance
    return 2 * (together * n_pairs - by_chance) / room if room else 1.0
