"""Agglomerative clustering."""

import math
from typing import Any

import numpy as np

from workings.base.memory import require_memory
from workings.base.parameters import N_JOBS, NONE, NOT_NEGATIVE, one_of, whole
from workings.base.space import SPACE_RULES
from workings.clustering import merge_working
from workings.clustering.hierarchy import Hierarchy
from workings.engines.clustering.clusters import METHODS
from workings.engines.clustering.dendrogram import as_linkage
from workings.engines.clustering.merging import merge_by_means, merge_by_table
from workings.engines.clustering.spanning import merge_by_spanning_tree
from workings.engines.compiling import Array
from workings.engines.distances.pairwise import condensed
from workings.notices import suggestion
from workings.steps.working import Working
from workings.table.training import TrainingData

_LEANER = "Ward, centroid or single linkage, whose memory grows only with the rows"


class AgglomerativeClustering(Hierarchy):
    """Starts with each row alone, and keeps merging the closest two clusters.

    Of equally close pairs, the one whose first rows come earliest is merged. Single linkage takes
    them in the order that a spanning tree grown from the first row reaches them. Clusters are
    numbered in the order of their first rows. `predict` gives that of the nearest training row.

    Parameters
    ----------
    n_clusters : int or None
    metric, p, scale
        The distance. By default Gower's if a column is not continuous or has gaps, else Euclidean.
    linkage : "ward", "single", "complete", "average" or "centroid"
        Complete and average linkage need n² memory. Ward's and the centroid method are always
        Euclidean, on the same features as `KMeans`.
    distance_threshold : float or None
        With `n_clusters=None`, merging stops at the first pair that is at least this far apart.
    n_jobs : int or None

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        −1 for a row that is too empty to place.
    n_clusters_, n_leaves_, n_connected_components_ : int
    linkage_matrix_ : array of shape (n_rows − 1, 4)
        As `linkage` gives.
    children_, distances_ : array
        Its first two columns, and its third.

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.AgglomerativeClustering(linkage="complete").fit([[0], [1], [5], [7]])
    >>> model.labels_.tolist(), model.distances_.tolist()
    ([0, 0, 1, 1], [1.0, 2.0, 7.0])
    """

    _rules = SPACE_RULES | {
        "n_clusters": NONE | whole(1),
        "linkage": one_of(*METHODS),
        "distance_threshold": NONE | NOT_NEGATIVE,
        "n_jobs": N_JOBS,
    }
    n_clusters: int | None
    linkage: str
    distance_threshold: float | None

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: str = "auto",
        p: float = 2,
        scale: bool | str = "auto",
        linkage: str = "ward",
        distance_threshold: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def children_(self) -> Array:
        return self._matrix[:, :2].astype(np.intp)

    @property
    def distances_(self) -> Array:
        return self._matrix[:, 2].copy()

    @property
    def n_clusters_(self) -> int:
        return int(self._rows.labels.max()) + 1

    @property
    def n_leaves_(self) -> int:
        return len(self.labels_)

    @property
    def n_connected_components_(self) -> int:
        return min(self.n_leaves_, 1)

    def _merges(self, data: TrainingData) -> tuple[Array, Array]:
        """The points, and their merges."""
        method, name = METHODS.index(self.linkage), f"{self.linkage.capitalize()} linkage"
        if self.linkage in ("ward", "centroid"):
            cloud = self._learn_means(data, name)
            return cloud.rows, merge_by_means(
                method, cloud.rows, cloud.origin, data.weights, self._threads
            )
        points, n_rows = self._learn_distances(data), data.n_rows
        if self.linkage == "single":
            return points, merge_by_spanning_tree(self.space_.metric, points)
        require_memory(4 * n_rows**2, f"{name} of {n_rows:,} rows", _LEANER)
        table = condensed(self.space_.metric, points, self._threads)
        return points, merge_by_table(method, table, n_rows, data.weights, self._threads)

    def _learn_groups(self, data: TrainingData) -> tuple[Array, Array]:
        if (self.n_clusters is None) == (self.distance_threshold is None):
            raise ValueError("Exactly one of n_clusters and distance_threshold must be None.")
        self._forget_fit()
        points, merges = self._merges(data)
        n_clusters = self.n_clusters or 1 + np.count_nonzero(
            np.maximum.accumulate(merges[:, 2]) >= self.distance_threshold
        )
        return points, self._keep_hierarchy(data, points, merges, int(n_clusters))

    def _groups_working(self, data: TrainingData, labels: Array, record: Any) -> Working:
        return merge_working.of_fit(self, data, labels, *record)


class _Linkage(AgglomerativeClustering):
    def _keep_rows(self, data: TrainingData, points: Array) -> None:
        """It places no new rows, so it needs no copy of the table."""


def _link_condensed(distances: Array, method: str, n_jobs: int | None) -> Array:
    n_rows = (1 + math.isqrt(1 + 8 * len(distances))) // 2
    if n_rows < 2 or n_rows * (n_rows - 1) != 2 * len(distances):
        raise ValueError(
            f"A flat list is taken as the distances of all pairs, and no table has "
            f"{len(distances):,} pairs. For one column of values, give a row for each."
        )
    if distances.dtype.kind not in "fiu" or not 0 <= distances.min() <= distances.max() < 1e140:
        raise ValueError("Distances must be numbers from 0 to 1e140, with none missing.")
    require_memory(
        8 * len(distances), f"Linkage of {n_rows:,} rows' distances", "the rows themselves"
    )
    return as_linkage(
        merge_by_table(METHODS.index(method), distances.astype(float), n_rows, None, n_jobs)
    )


def linkage(
    y: Any,
    method: str = "single",
    metric: str = "auto",
    *,
    p: float = 2,
    scale: bool | str = "auto",
    n_jobs: int | None = None,
) -> Array:
    """SciPy's linkage matrix, for a table or for the flat list of distances that `pdist` gives.

    Each row is a merge: its two nodes, its height and its size. Of n rows, node n + i is the result
    of merge i. Rows that are too empty to place join last, at the greatest height. The parameters
    are those of `AgglomerativeClustering`.

    Examples
    --------
    >>> import workings as wk
    >>> wk.linkage([[0], [1], [5]], "average").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.5, 3.0]]
    """
    if method not in METHODS:
        raise ValueError(f"There is no method {method!r}. {suggestion(str(method), METHODS)}")
    model = _Linkage(1, metric=metric, p=p, scale=scale, linkage=method, n_jobs=n_jobs)
    if not (isinstance(y, list | np.ndarray) and len(y) and np.isscalar(y[0])):
        return model.fit(y)._matrix
    model.check_parameters()
    if metric not in ("auto", "euclidean", "precomputed") or p != 2 or scale is True:
        raise ValueError("These are distances already, so they take no metric, p or scale.")
    return _link_condensed(np.asarray(y), method, n_jobs)
