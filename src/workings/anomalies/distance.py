"""Outliers by their distance to the nearest other rows."""

import numpy as np

from workings.anomalies import proximity_working
from workings.anomalies.proximity import NEIGHBOUR_RULES, NeighbourDetector
from workings.base.parameters import one_of
from workings.engines.anomalies.reachability import Circles
from workings.engines.compiling import Array
from workings.engines.distances.search import Neighbourhoods
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData


class DistanceOutliers(NeighbourDetector):
    """An outlier is far from its k nearest training rows.

    One training row at distance 0 is taken to be the row itself, and is passed over. So training
    rows and new rows can be scored alike.

    Parameters
    ----------
    n_neighbors : int
        k. A clump of k or more outliers looks normal.
    method : {"largest", "mean"}
        The distance to the k-th nearest row, or the mean distance to all k.
    contamination : "auto", "tail" or float
        Sets the cut-off. "auto" is Q3 + 1.5·IQR of the training scores. "tail" is a score that
        clean data seldom reaches. A float is the share of training rows to call outliers.
    metric, p, scale, algorithm, leaf_size, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    n_neighbors_ : int
        k, or one less than the number of rows if that is smaller.
    effective_metric_, offset_

    Examples
    --------
    >>> import workings as wk
    >>> rows = [[1], [2], [4], [20]]
    >>> wk.DistanceOutliers(n_neighbors=2).fit(rows).score_samples(rows)
    array([ -3.,  -2.,  -3., -18.])
    """

    _title = "Distance outliers"
    _rules = NEIGHBOUR_RULES | {"method": one_of("largest", "mean")}
    method: str

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        method: str = "largest",
        contamination: float | str = "auto",
        metric: str = "auto",
        p: float = 2,
        scale: bool | str = "auto",
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def _learn(self, data: TrainingData) -> Array:
        self._learn_crowd(data)
        oddness = self.oddness_encoded(data.table)
        self._set_cutoff(data, oddness)
        return oddness

    @property
    def _rows_sought(self) -> int:
        return self.n_neighbors_ + 1

    def circles_of(self, found: Neighbourhoods) -> tuple[Circles, Array]:
        """Each query's nearest rows, and how much of them is taken to be the query itself."""
        k, copies = self.n_neighbors_, self.crowd_.copies
        nearest = found.starts[:-1]
        own = (found.distances[nearest] == 0) * np.minimum(copies[found.rows[nearest]], 1)
        return Circles.of(found, copies, k + own), own

    def _oddness_among(self, found: Neighbourhoods) -> Array:
        circles, own = self.circles_of(found)
        if self.fitted_params_["method"] == "largest":
            return circles.radii
        totals = circles.totals(np.zeros(len(circles.copies)), reaches=True)
        return totals / np.maximum(circles.sizes - own, 1)

    def _fit_working(self, data: TrainingData, record: Array) -> Working:
        conventions = proximity_working.distance_conventions(self)
        steps = proximity_working.distance_fit_steps(self, data, record)
        return self._fit_steps(data, conventions, steps, record)

    def _prediction_working(self, row: Encoded) -> Working:
        oddness = self.oddness_encoded(row)[0]
        steps = proximity_working.distance_steps(self, row, "this row", oddness)
        return self._prediction_steps(proximity_working.distance_conventions(self), steps, oddness)
