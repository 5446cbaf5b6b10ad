"""Divisive clustering."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from workings.base.estimator import State
from workings.base.memory import require_memory
from workings.base.parameters import N_JOBS, RANDOM_STATE, one_of, whole
from workings.base.saving import saved_array
from workings.base.space import SPACE_RULES
from workings.clustering import split_working
from workings.clustering.coordinates import measurable_points, restore_design
from workings.clustering.hierarchy import Hierarchy
from workings.clustering.model import saved_whole, warn_too_few
from workings.engines.clustering.bisecting import Bisections, bisect
from workings.engines.clustering.splitting import split_all
from workings.engines.compiling import Array
from workings.engines.distances.pairwise import pairwise
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_FOR_DIANA = 5000


class DivisiveClustering(Hierarchy):
    """Starts with all the rows together, and keeps splitting a cluster in two.

    Ties go to the first row or cluster.

    Parameters
    ----------
    n_clusters : int
    method : "auto", "diana" or "bisecting"
        DIANA splits the widest cluster by a splinter group, down to single rows, in n² memory. A
        new row joins its nearest training row. Bisecting k-means splits the cluster with the
        largest sum of squares by 2-means, on the same features as `KMeans`. A new row follows the
        splits. "auto" is DIANA up to 5,000 rows, or if a metric is given.
    metric, p, scale
        The distance. By default Gower's if a column is not continuous or has gaps, else Euclidean.
    random_state : int, RandomState or None
        For the starts of 2-means.
    n_jobs : int or None

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        −1 for a row that is too empty to place.
    method_ : "diana" or "bisecting"
    linkage_matrix_ : array of shape (n_rows − 1, 4)
        For DIANA: the splits in reverse, as `linkage` gives merges. A height is a diameter.
    divisive_coefficient_ : float
        For DIANA: 1 less the mean diameter of each row's last cluster, as a share of the first.

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.DivisiveClustering().fit([[0], [1], [8], [10]])
    >>> model.labels_.tolist(), round(model.divisive_coefficient_, 2)
    ([0, 0, 1, 1], 0.85)
    """

    _rules = SPACE_RULES | {
        "n_clusters": whole(1),
        "method": one_of("auto", "diana", "bisecting"),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }
    n_clusters: int
    method: str
    random_state: Any

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        method: str = "auto",
        metric: str = "auto",
        p: float = 2,
        scale: bool | str = "auto",
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def method_(self) -> str:
        self.require_fitted()
        return "bisecting" if self._takes_means else "diana"

    @property
    def last_diameters_(self) -> Array:
        """For DIANA: of the last cluster that each placed row was in before it was alone."""
        matrix = self.linkage_matrix_
        heights = np.zeros(2 * len(matrix) + 1)
        heights[matrix[:, :2].astype(int)] = matrix[:, 2:3]
        return heights[self._rows.positions.clip(max=len(matrix))]

    @property
    def divisive_coefficient_(self) -> float:
        diameters, widest = self.last_diameters_, self._matrix[:, 2].max(initial=0)
        return float(1 - diameters.mean() / widest) if widest else 0.0

    def _learn_groups(self, data: TrainingData) -> Any:
        self._forget_fit()
        n_rows, is_usual = data.n_rows, (self.metric, self.p) == ("auto", 2)
        if self.method == "bisecting" or (
            self.method == "auto" and is_usual and n_rows > _MOST_FOR_DIANA
        ):
            cloud, random = (
                self._learn_means(data, "Bisecting k-means"),
                check_random_state(self.random_state),
            )
            self._bisections, self.labels_ = bisect(cloud, self.n_clusters, random, self._threads)
            if (n_found := len(self._bisections.parents) + 1) < self.n_clusters:
                warn_too_few(n_found, self.n_clusters)
            return None
        points = self._learn_distances(data)
        require_memory(8 * n_rows**2, f"DIANA on {n_rows:,} rows", "method='bisecting'")
        table = pairwise(self.space_.metric, points, None, self._threads)
        merges, splits = split_all(table, data.weights, split_working.MOST_SPLITS, self._threads)
        self._keep_hierarchy(data, points, merges, self.n_clusters)
        return points, splits

    def _nearest_groups(self, table: Encoded) -> Array:
        if self._takes_means:
            return self._bisections.place(measurable_points(self.design_, table), self._threads)
        return super()._nearest_groups(table)

    def _groups_working(self, data: TrainingData, labels: Array, record: Any) -> Working:
        if self._takes_means:
            return split_working.of_bisecting(self, data, labels)
        return split_working.of_diana(self, data, labels, *record)

    def _prediction_working(self, row: Encoded) -> Working:
        return (
            split_working.of_descent(self, row)
            if self._takes_means
            else super()._prediction_working(row)
        )

    def _groups_state(self) -> dict[str, Array]:
        if not self._takes_means:
            return super()._groups_state()
        parts = self._bisections._asdict()
        return self._design_state() | {key: part.astype(float) for key, part in parts.items()}

    def _restore_groups(self, state: State) -> int:
        if "means" not in state:
            return super()._restore_groups(state)
        count, width = state["parents"].size, restore_design(self, state).n_features
        self._bisections = Bisections(
            saved_whole(state, "parents", (count,), 0, count),
            saved_array(state, "centres", (count, 2, width)),
            saved_array(state, "squares", (count, 3), 0),
        )
        return count + 1
