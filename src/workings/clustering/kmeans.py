"""k-means."""

import threading
from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state

from workings.base.convergence import warn_unconverged
from workings.base.estimator import State
from workings.base.features import SCALE, FeatureModel
from workings.base.parameters import ARRAY, FLAG, N_JOBS, NOT_NEGATIVE, RANDOM_STATE, one_of, whole
from workings.base.saving import saved_array
from workings.clustering import kmeans_working
from workings.clustering.coordinates import (
    in_feature_units,
    in_original_units,
    learn_cloud,
    measurable,
    measurable_points,
    restore_design,
)
from workings.clustering.model import Grouping, saved_whole, starting_rows, warn_too_few
from workings.engines.clustering.centres import TIE, squares_to_all, squares_to_own
from workings.engines.clustering.lloyd import Cloud, Run, nearest_centres, run_lloyd
from workings.engines.clustering.seeding import spread_rows
from workings.engines.compiling import Array, frozen
from workings.notices import counted, report_progress
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.target import read_weights
from workings.table.training import TrainingData

_RANDOM_STARTS = 10
_spare = threading.local()


def _stream(random_state: Any) -> Any:
    """Valid until this thread's next call. Building a generator takes a third of a small fit."""
    if not isinstance(random_state, int | np.integer):
        return check_random_state(random_state)
    if not hasattr(_spare, "random"):
        _spare.random = np.random.RandomState()
    _spare.random.seed(random_state)
    return _spare.random


class KMeans(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Grouping, FeatureModel
):
    """Centres that minimise the sum of squared distances from each row to its nearest.

    A nominal column counts as a feature of 1 or 0 for each level, and a missing number as its
    column's mean. A row equally near two centres goes to the first. A cluster that loses all its
    rows takes the row that is farthest from its own centre.

    Parameters
    ----------
    n_clusters : int
    init : "k-means++", "random", array of shape (n_clusters, n_features), or list of int
        How to start: rows drawn far apart, any rows, these centres in the original units, or the
        rows at these positions, counted from 0.
    n_init : int or "auto"
        The best of this many starts is kept. "auto" is 10 for "random", and otherwise 1.
    max_iter : int
    tol : float
        Stop when the centres' squared moves add up to this share of the features' mean variance.
    verbose : int
    random_state : int, RandomState or None
    scale : bool or "auto"
        Whether to standardise the numbers. "auto" does so unless every column is continuous.
    n_jobs : int or None

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters, n_features)
        In the original units. `feature_names_` names the columns, and a level's is its share.
    labels_ : array of shape (n_rows,)
        −1 for a row that is too empty to place.
    inertia_ : float
        The sum of squared distances, after any scaling.
    n_iter_ : int

    Examples
    --------
    >>> import workings as wk
    >>> model = wk.KMeans(2, init=[0, 1]).fit([[1], [2], [9], [11]])
    >>> model.labels_.tolist(), model.cluster_centers_.tolist()
    ([0, 0, 1, 1], [[1.5], [10.0]])
    """

    _in_column_order = True
    _rules = {  # noqa: RUF012
        "n_clusters": whole(1),
        "init": one_of("k-means++", "random") | ARRAY,
        "n_init": one_of("auto") | whole(1),
        "max_iter": whole(1),
        "tol": NOT_NEGATIVE,
        "verbose": whole(0) | FLAG,
        "random_state": RANDOM_STATE,
        "scale": SCALE,
        "n_jobs": N_JOBS,
    }
    n_clusters: int
    init: Any
    n_init: Any
    max_iter: int
    tol: float
    verbose: int
    random_state: Any

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def cluster_centers_(self) -> Array:
        return frozen(in_original_units(self.design_, self._centres))

    @property
    def _n_features_out(self) -> int:
        return len(self._centres)

    def _starts(self, data: TrainingData, cloud: Cloud) -> list[tuple[Array, Array | None]]:
        """The centres of each start and, if they are rows, which."""
        k = int(self.n_clusters)
        if isinstance(self.init, str):
            random = _stream(self.random_state)
            n_starts = self.n_init
            if n_starts == "auto":
                n_starts = _RANDOM_STARTS if self.init == "random" else 1
            draws = (draw_rows(self.init, cloud, k, random, self._threads) for _ in range(n_starts))
            return [(cloud.rows[rows], rows) for rows in draws]
        if self.n_init not in ("auto", 1):
            raise ValueError(f"n_init={self.n_init} needs a random start, but init is given.")
        if np.ndim(self.init) == 1:
            return [(cloud.rows[rows := starting_rows(self.init, data, k)], rows)]
        if np.shape(self.init) != (k, self.design_.n_features):
            raise ValueError(
                f"init has shape {np.shape(self.init)}, but there are {counted(k, 'cluster')} and "
                f"{counted(self.design_.n_features, 'feature')}."
            )
        return [
            (
                measurable(
                    self.design_, in_feature_units(self.design_, np.array(self.init, float))
                ),
                None,
            )
        ]

    def _learn_groups(self, data: TrainingData) -> kmeans_working.Record:
        cloud, inertias = learn_cloud(self, data), []
        best: tuple[Run, Array | None] | None = None
        for centres, rows in self._starts(data, cloud):
            run = run_lloyd(
                cloud, centres, self.max_iter, self.tol, self._threads, kmeans_working.MOST_ROUNDS
            )
            inertias.append(run.inertia)
            message = f"start {len(inertias)}: {len(run.rounds)} rounds, inertia {run.inertia:.6g}"
            report_progress(message, self.verbose)
            if best is None or run.inertia < best[0].inertia * (1 - TIE):
                best = run, rows
        assert best is not None
        run, rows = best
        self._centres, self.labels_ = run.centres, run.labels
        self.inertia_, self.n_iter_ = run.inertia, len(run.rounds)
        if not run.has_converged:
            warn_unconverged(f"Rows were still changing cluster after max_iter={self.max_iter}.")
        elif (n_found := np.count_nonzero(run.sizes)) < self.n_clusters:
            warn_too_few(n_found, self.n_clusters)
        return kmeans_working.Record(cloud, run, rows, inertias)

    def _nearest_groups(self, table: Encoded) -> Array:
        return nearest_centres(measurable_points(self.design_, table), self._centres, self._threads)

    def distances_encoded(self, table: Encoded) -> Array:
        squares = squares_to_all(
            measurable_points(self.design_, table), self._centres, self._threads
        )
        return np.sqrt(squares, out=squares)

    def transform(self, X: Any) -> Array:
        """Each row's distance to each centre, after any scaling."""
        return self.distances_encoded(self._encode(X))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the sum of squared distances from the rows to their nearest centres."""
        table = self._encode(X)
        points, weights = (
            measurable_points(self.design_, table),
            read_weights(sample_weight, table.n_rows),
        )
        labels = nearest_centres(points, self._centres, self._threads)
        squares = squares_to_own(points, self._centres, labels, self._threads)
        return -float(squares.sum() if weights is None else squares @ weights)

    def _groups_working(self, data: TrainingData, labels: Array, record: Any) -> Working:
        return kmeans_working.of_fit(self, data, record)

    def _prediction_working(self, row: Encoded) -> Working:
        return kmeans_working.of_prediction(self, row)

    def _groups_state(self) -> dict[str, Array]:
        own = {"centres": self._centres, "inertia": self.inertia_, "n_iter": self.n_iter_}
        return self._design_state() | {key: np.array(value, float) for key, value in own.items()}

    def _restore_groups(self, state: State) -> int:
        shape = self.n_clusters, restore_design(self, state).n_features
        self._centres = saved_array(state, "centres", shape)
        self.inertia_ = float(saved_array(state, "inertia", (), 0))
        self.n_iter_ = int(saved_whole(state, "n_iter", ()))
        return self.n_clusters


def draw_rows(how: str, cloud: Cloud, k: int, random: Any, n_jobs: int | None) -> Array:
    """k rows to start from: by "k-means++", or else in proportion to their weights."""
    if how == "k-means++":
        return spread_rows(cloud, k, random, n_jobs)
    weights = cloud.weights if len(cloud.weights) else np.ones(len(cloud.rows))
    return random.choice(len(weights), k, replace=False, p=weights / weights.sum())
