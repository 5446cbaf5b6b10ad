"""Outliers by their distance from the main clusters."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from workings.anomalies import cluster_working
from workings.anomalies.detector import DETECTOR_RULES, Detector
from workings.base.estimator import State
from workings.base.features import SCALE, FeatureModel
from workings.base.parameters import N_JOBS, RANDOM_STATE, number, whole
from workings.base.saving import saved_array
from workings.clustering.coordinates import (
    in_original_units,
    learn_cloud,
    measurable_points,
    restore_design,
)
from workings.clustering.kmeans import draw_rows
from workings.engines.clustering.lloyd import run_lloyd
from workings.engines.compiling import Array
from workings.engines.distances.metrics import EUCLIDEAN, Metric
from workings.engines.distances.pairwise import pairwise
from workings.engines.threads import spans
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_ROUNDS, _TOLERANCE = 100, 1e-4
_CELLS_PER_BLOCK = 1 << 20


class ClusterOutliers(Detector, FeatureModel):
    """An outlier is far from the centre of every large k-means cluster (He, Xu and Deng, 2003).

    Outliers that form a small cluster of their own are still found, since its centre is ignored.

    Parameters
    ----------
    n_clusters : int
        At most one for each row.
    small_share : float
        The smallest clusters are ignored, for as long as they hold at most this share of the rows
        between them.
    contamination : "auto", "tail" or float
        Sets the cut-off. "auto" is Q3 + 1.5·IQR of the training scores. "tail" is a score that
        clean data seldom reaches. A float is the share of training rows to call outliers.
    random_state, scale, n_jobs
        As for `KMeans`.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        In the original units, largest cluster first. `feature_names_` names the columns.
    cluster_sizes_ : array of shape (n_clusters,)
    n_large_clusters_, offset_

    Examples
    --------
    >>> import workings as wk
    >>> rows = [[value] for value in [*range(10), *range(50, 60), 200]]
    >>> wk.ClusterOutliers(3, random_state=0).fit(rows).predict([[4], [30], [200]])
    array([ 1, -1, -1])
    """

    _title = "Cluster outliers"
    _in_column_order = True
    _rules = DETECTOR_RULES | {
        "n_clusters": whole(1),
        "small_share": number(0, 0.5, "[]"),
        "random_state": RANDOM_STATE,
        "scale": SCALE,
        "n_jobs": N_JOBS,
    }
    n_clusters: int
    small_share: float
    random_state: Any

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        small_share: float = 0.1,
        contamination: float | str = "auto",
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _learn(self, data: TrainingData) -> None:
        cloud, k = learn_cloud(self, data), min(int(self.n_clusters), data.n_rows)
        rows = draw_rows(
            "k-means++", cloud, k, check_random_state(self.random_state), self._threads
        )
        run = run_lloyd(cloud, cloud.rows[rows], _MOST_ROUNDS, _TOLERANCE, self._threads, 0)
        sizes = np.bincount(run.labels, data.weights, k).astype(float)
        order = np.argsort(-sizes, kind="stable")
        self._adopt(run.centres[order], sizes[order])
        self._set_cutoff(data)

    def _adopt(self, centres: Array, sizes: Array) -> None:
        self._centres, self.cluster_sizes_ = centres, sizes
        n_small = (sizes[::-1].cumsum() <= self.small_share * sizes.sum()).sum()
        self.n_large_clusters_ = max(len(sizes) - int(n_small), 1)

    @property
    def cluster_centers_(self) -> Array:
        return in_original_units(self.design_, self._centres)

    @property
    def large_centres(self) -> Array:
        """After any scaling."""
        return self._centres[: self.n_large_clusters_]

    def points_of(self, table: Encoded) -> Array:
        """A missing number stays missing, unless its row would then have nothing left."""
        points, design = measurable_points(self.design_, table), self.design_
        if table.is_complete:
            return points
        gaps = np.zeros(points.shape, bool)
        gaps[:, design.number_features] = np.isnan(table.block(columns=design.numbers))
        return np.where(gaps & ~gaps.all(axis=1, keepdims=True), np.nan, points)

    def distances_of(self, table: Encoded) -> Array:
        """To the centre of each large cluster."""
        if not self.design_.n_features:
            return np.zeros((table.n_rows, 1))
        metric = Metric.of(EUCLIDEAN, self.design_.n_features)
        return pairwise(metric, self.points_of(table), self.large_centres, self._threads)

    def oddness_encoded(self, table: Encoded) -> Array:
        blocks = spans(table.n_rows, _CELLS_PER_BLOCK // sum(self._centres.shape))
        parts = (table.take(np.arange(rows.start, rows.stop)) for rows in blocks)
        return np.concatenate([self.distances_of(part).min(axis=1) for part in parts])

    def saved_state(self) -> State:
        own = {"centres": self._centres, "sizes": self.cluster_sizes_}
        return own | self._design_state() | self._cutoff_state()

    def restore_state(self, state: State) -> None:
        k, n_features = max(state["sizes"].size, 1), restore_design(self, state).n_features
        self._adopt(
            saved_array(state, "centres", (k, n_features)), saved_array(state, "sizes", (k,), 0)
        )
        self._restore_cutoff(state)

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        steps, oddness = cluster_working.fit_steps(self), self.oddness_encoded(data.table)
        return self._fit_steps(data, cluster_working.conventions(self), steps, oddness)

    def _prediction_working(self, row: Encoded) -> Working:
        oddness = self.oddness_encoded(row)[0]
        steps = cluster_working.row_steps(self, row, oddness)
        return self._prediction_steps(cluster_working.conventions(self), steps, oddness)
