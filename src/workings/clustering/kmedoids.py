"""k-medoids."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from workings.base.convergence import warn_unconverged
from workings.base.estimator import State
from workings.base.memory import require_memory
from workings.base.parameters import N_JOBS, NONE, NUMBERS, RANDOM_STATE, draw_seeds, one_of, whole
from workings.base.saving import saved_array
from workings.base.space import SPACE_RULES, SpaceModel
from workings.clustering import kmedoids_working
from workings.clustering.exemplars import Exemplars
from workings.clustering.kmedoids_working import Search
from workings.clustering.model import Grouping, saved_whole, starting_rows, warn_too_few
from workings.engines.clustering.swapping import Medoids, build, swap_eagerly, swap_steepest
from workings.engines.compiling import Array
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.panels import Panels
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.target import read_weights
from workings.table.training import TrainingData

_MOST_FOR_PAM, _MOST_FOR_FASTERPAM = 500, 10_000
_N_SAMPLES, _SAMPLE_SIZE, _SAMPLED_PER_CLUSTER = 4, 2500, 20


class KMedoids(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Grouping, SpaceModel
):
    """The rows that minimise the sum of distances from each row to its nearest of them.

    Clusters are numbered in the order of their medoids' rows. A row equally near two medoids goes
    to the first, and of equally good swaps the one that brings in the first row is made.

    Parameters
    ----------
    n_clusters : int
    method : "auto", "pam", "fasterpam" or "sampled"
        PAM makes the best of all swaps, and FasterPAM makes good ones as it finds them. Both need
        n² memory, and end when no swap helps. "sampled" runs FasterPAM on four samples, and keeps
        the medoids that suit all the rows best. "auto" is PAM up to 500 rows, and samples past
        10,000.
    init : "auto", "build", "random" or list of int
        PAM's greedy start, any rows, or the rows at these positions, counted from 0. "auto" is
        "build" for PAM, and otherwise "random".
    metric, p, scale
        The distance. By default Gower's if a column is not continuous or has gaps, else Euclidean.
    sample_size : int or None
        For "sampled". By default 2,500 rows, or 20 for each cluster if that is more.
    max_iter : int
        Passes over the candidates.
    random_state : int, RandomState or None
    n_jobs : int or None

    Attributes
    ----------
    medoid_indices_ : array of shape (n_clusters,)
        The medoids' positions in the table, counted from 0.
    cluster_centers_ : array of shape (n_clusters, n_columns), or None for precomputed distances
        The medoids' values, with a label as its position among its column's levels.
    labels_ : array of shape (n_rows,)
        −1 for a row that is too empty to place.
    inertia_ : float
        The sum of distances to the nearest medoid.
    n_iter_ : int

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.KMedoids(2).fit([[0], [1], [2], [10], [11], [15]])
    >>> model.medoid_indices_.tolist(), model.inertia_
    ([1, 4], 7.0)
    """

    _rules = SPACE_RULES | {
        "n_clusters": whole(1),
        "method": one_of("auto", "pam", "fasterpam", "sampled"),
        "init": one_of("auto", "build", "random") | NUMBERS,
        "sample_size": NONE | whole(1),
        "max_iter": whole(1),
        "random_state": RANDOM_STATE,
        "n_jobs": N_JOBS,
    }
    n_clusters: int
    method: str
    init: Any
    sample_size: int | None
    max_iter: int
    random_state: Any

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        method: str = "auto",
        init: Any = "auto",
        metric: str = "auto",
        p: float = 2,
        scale: bool | str = "auto",
        sample_size: int | None = None,
        max_iter: int = 300,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def medoid_indices_(self) -> Array:
        return self._medoids.positions.copy()

    @property
    def cluster_centers_(self) -> Array | None:
        return None if self.space_.name == "precomputed" else self._medoids.values

    @property
    def _n_features_out(self) -> int:
        return len(self._medoids.labels)

    def _method_for(self, n_rows: int) -> str:
        if self.sample_size is not None and self.method not in ("auto", "sampled"):
            raise ValueError(f"sample_size is for method='sampled', not {self.method!r}.")
        if self.method != "auto":
            return self.method
        if self.sample_size is not None or n_rows > _MOST_FOR_FASTERPAM:
            return "sampled"
        return "pam" if n_rows <= _MOST_FOR_PAM else "fasterpam"

    def _samples(self, n_rows: int, random: Any) -> list[Array]:
        size = self.sample_size or max(_SAMPLE_SIZE, _SAMPLED_PER_CLUSTER * self.n_clusters)
        if size < self.n_clusters:
            raise ValueError(f"sample_size={size} is less than n_clusters={self.n_clusters}.")
        return [random.choice(n_rows, min(size, n_rows), False) for _ in range(_N_SAMPLES)]

    def _search(
        self, method: str, points: Array, weights: Array, rows: Array, start: Array | None
    ) -> Search:
        """Among some rows, from some of those or else from PAM's start."""
        metric, is_whole = self.space_.metric, len(rows) == len(points)
        if is_whole and self.space_.name == "precomputed":
            table = points
        else:
            job = f"k-medoids on {len(rows):,} rows"
            instead = "a smaller sample_size" if method == "sampled" else "method='sampled'"
            require_memory(8 * len(rows) ** 2, job, instead)
            queries = points if is_whole else points[rows]
            table = pairwise(metric, queries, Panels.of(metric, points, rows), self._threads)
        if start is None:
            medoids, additions = build(table, self.n_clusters, weights[rows], self._threads)
        else:
            start, additions = rows.searchsorted(start), []
            medoids = Medoids(start, table.take(start, axis=1), weights[rows], self._threads)
        first = medoids.rows.copy()
        outcome = (swap_steepest if method == "pam" else swap_eagerly)(
            medoids, table, self.max_iter
        )
        return Search(method, rows, first, additions, *outcome, np.sort(rows[medoids.rows]))

    def _learn_groups(self, data: TrainingData) -> kmedoids_working.Record:
        points, k, method = self._learn_space(data), self.n_clusters, self._method_for(data.n_rows)
        weights = np.ones(data.n_rows) if data.weights is None else data.weights
        start = None if isinstance(self.init, str) else starting_rows(self.init, data, k)
        samples = [np.arange(data.n_rows)]
        is_drawn = start is None and self.init != "build" and (method, self.init) != ("pam", "auto")
        if is_drawn or method == "sampled":
            random = np.random.default_rng(draw_seeds(self.random_state, 1))
            samples = self._samples(data.n_rows, random) if method == "sampled" else samples
            start = random.choice(samples[0], k, False) if is_drawn else start
        costs: list[float] = []
        for rows in samples:
            rows = (
                rows if method != "sampled" else np.union1d(rows, rows if start is None else start)
            )
            search = self._search(method, points, weights, rows, start)
            medoids = Exemplars.of(self.space_, data, search.medoids, np.arange(k, dtype=np.int32))
            nearest, distances = medoids.nearest(points, self._threads)
            costs.append(float((distances * weights).sum()))
            if costs[-1] < min(costs[:-1], default=np.inf):
                best, start = search, search.medoids
                self._medoids, self.labels_ = medoids, nearest.astype(np.int32)
        self.inertia_, self.n_iter_ = min(costs), best.n_passes
        if not best.has_converged:
            warn_unconverged(f"Swaps were still lowering the cost after max_iter={self.max_iter}.")
        elif (n_found := np.count_nonzero(np.bincount(self.labels_))) < k:
            warn_too_few(n_found, k)
        return kmedoids_working.Record(points, weights, best, costs)

    def _nearest_groups(self, table: Encoded) -> Array:
        return self._medoids.place(table, self._threads)

    def transform(self, X: Any) -> Array:
        """Each row's distance to each medoid."""
        table = self._encode(X)
        return self._medoids.distances(table, self._threads)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of distances from the rows to their nearest medoids."""
        distances = self.transform(X).min(axis=1)
        weights = read_weights(sample_weight, len(distances))
        return -float(distances.sum() if weights is None else distances @ weights)

    def _groups_working(self, data: TrainingData, labels: Array, record: Any) -> Working:
        return kmedoids_working.of_fit(self, data, labels, record)

    def _prediction_working(self, row: Encoded) -> Working:
        return kmedoids_working.of_prediction(self, row)

    def _groups_state(self) -> dict[str, Array]:
        own = {"inertia": np.array(self.inertia_), "n_iter": np.array(self.n_iter_, float)}
        return self._medoids.state() | own

    def _restore_groups(self, state: State) -> int:
        self._medoids = Exemplars.restore(self._restore_space(state), state, self.n_clusters)
        self.inertia_ = float(saved_array(state, "inertia", (), 0))
        self.n_iter_ = int(saved_whole(state, "n_iter", ()))
        return self.n_clusters
