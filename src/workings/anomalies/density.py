"""The local outlier factor: outliers by the density around them."""

from typing import Any, Self

import numpy as np
from sklearn.utils.metaestimators import available_if

from workings.anomalies import density_working
from workings.anomalies.factors import LEAST_DISTANCE, Densities, Training, learn_factors
from workings.anomalies.proximity import NEIGHBOUR_RULES, NeighbourDetector
from workings.base.estimator import State
from workings.base.parameters import FLAG
from workings.base.saving import saved_array
from workings.engines.anomalies.reachability import Circles
from workings.engines.compiling import Array
from workings.engines.distances.search import Neighbourhoods
from workings.notices import warn
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData


def _scores_new_rows(model: "LocalOutlierFactor") -> bool:
    if not model.novelty:
        raise AttributeError(
            "Scoring new rows needs novelty=True. For the training rows, use fit_predict or "
            "negative_outlier_factor_."
        )
    return True


def _scores_its_own_rows(model: "LocalOutlierFactor") -> bool:
    if model.novelty:
        raise AttributeError("fit_predict needs novelty=False.")
    return True


class LocalOutlierFactor(NeighbourDetector):
    """An outlier lies where rows are sparser than they are around its neighbours.

    Rows that tie for the last of the k places share them. So that copies of a row do not make its
    density infinite, its k-distance is at least half the distance to the (k/2)-th different row.

    Parameters
    ----------
    n_neighbors : int
    contamination : "auto", "tail" or float
        Sets the cut-off. "auto" is a factor of 1.5. "tail" is a score that
        clean data seldom reaches. A float is the share of training rows to call outliers.
    novelty : bool
        As in scikit-learn, False gives `fit_predict` for the training rows, and True gives
        `predict`, `decision_function` and `score_samples` for new ones.
    algorithm, leaf_size, metric, p, scale, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    negative_outlier_factor_ : array of shape (n_rows,)
    n_neighbors_, n_samples_fit_, effective_metric_, offset_

    Examples
    --------
    >>> import workings as wk
    >>> wk.LocalOutlierFactor(n_neighbors=2).fit_predict([[1], [2], [4], [20]])
    array([ 1,  1,  1, -1])
    """

    _title, _symbol = "Local outlier factor", "LOF"
    _rules = NEIGHBOUR_RULES | {"novelty": FLAG}
    novelty: bool

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "auto",
        p: float = 2,
        contamination: float | str = "auto",
        novelty: bool = False,
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from the rows alone. `y` is there for pipelines, and is not used."""
        super().fit(X, y, sample_weight)
        self._score_weightless_rows(X)
        return self

    def show_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Working:
        working = super().show_fit(X, y, sample_weight)
        self._score_weightless_rows(X)
        return working

    def _score_weightless_rows(self, X: Any) -> None:
        if len(rows := np.flatnonzero(np.isnan(self.negative_outlier_factor_))):
            self.negative_outlier_factor_[rows] = self.normality_encoded(self._encode(X).take(rows))

    def _learn(self, data: TrainingData) -> tuple[Training, Array, Array]:
        places = self._learn_crowd(data)
        k, copies = self.n_neighbors_, self.crowd_.copies
        if self.n_neighbors > copies.sum():
            warn(f"n_neighbors is {self.n_neighbors:,}, more than the rows, so it is cut to {k:,}.")
        training = learn_factors(self.crowd_, k)
        self.densities_ = training.densities
        factors = training.factors[places]
        if len(gappy := self.rows_with_gaps(data.table)):  # Their filled values are not evidence.
            factors[gappy] = self.oddness_encoded(data.table.take(gappy))
        self.negative_outlier_factor_, self.n_samples_fit_ = (
            data.for_given_rows(-factors),
            data.n_rows,
        )
        self._set_cutoff(data, factors)
        return training, places, factors

    def rows_with_gaps(self, table: Encoded) -> Array:
        if table.is_complete:
            return np.empty(0, np.intp)
        return np.flatnonzero(np.isnan(self.space_.values(table)).any(axis=1))

    def _usual_cutoff(self) -> float:
        return 1.5

    def circles_of(self, found: Neighbourhoods) -> Circles:
        places = np.full(len(found.starts) - 1, self.n_neighbors_)
        return Circles.of(found, self.crowd_.copies, places)

    def _oddness_among(self, found: Neighbourhoods) -> Array:
        return self.densities_.of_new(self.circles_of(found))[1]

    def _oddness_of(self, X: Any) -> Array:
        if self.novelty:
            return super()._oddness_of(X)
        if self._encode(X).n_rows != len(self.negative_outlier_factor_):
            raise ValueError("With novelty=False, only the training rows can be evaluated.")
        return -self.negative_outlier_factor_

    @available_if(_scores_its_own_rows)
    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and give −1 for each training row that is an outlier and 1 for the others."""
        return np.where(
            self.fit(X, y, sample_weight).negative_outlier_factor_ < self.offset_, -1, 1
        )

    predict = available_if(_scores_new_rows)(NeighbourDetector.predict)
    decision_function = available_if(_scores_new_rows)(NeighbourDetector.decision_function)
    score_samples = available_if(_scores_new_rows)(NeighbourDetector.score_samples)

    def saved_state(self) -> State:
        own = self.densities_._asdict()
        own |= {
            "factors": -self.negative_outlier_factor_,
            "n_rows": np.array([self.n_samples_fit_], float),
        }
        return {**super().saved_state(), **own}

    def restore_state(self, state: State) -> None:
        super().restore_state(state)
        shape = self.crowd_.copies.shape
        parts = (saved_array(state, key, shape, LEAST_DISTANCE) for key in Densities._fields)
        self.densities_ = Densities(*parts)
        self.negative_outlier_factor_ = -saved_array(state, "factors", (state["factors"].size,), 0)
        self.n_samples_fit_ = int(saved_array(state, "n_rows", (1,), 1)[0])

    def _fit_working(self, data: TrainingData, record: tuple[Training, Array, Array]) -> Working:
        training, places, factors = record
        details = {
            "k-distance": self.densities_.k_distances[places],
            "lrd": self.densities_.lrd[places],
        }
        steps = density_working.fit_steps(self, data, training, places, factors)
        return self._fit_steps(data, density_working.conventions(self), steps, factors, details)

    def _prediction_working(self, row: Encoded) -> Working:
        steps = density_working.row_steps(self, row, "this row")
        oddness = self.oddness_encoded(row)[0]
        return self._prediction_steps(density_working.conventions(self), steps, oddness)
