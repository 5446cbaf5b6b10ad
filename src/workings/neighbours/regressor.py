"""Regression by the mean of the nearest rows."""

import numpy as np

from workings.base.estimator import Regressor
from workings.engines.compiling import Array, frozen
from workings.engines.distances.votes import average
from workings.neighbours import vote_working
from workings.neighbours.voters import Ballot
from workings.neighbours.voting import VotingModel
from workings.steps.working import Working
from workings.table.encoded import Encoded


class KNeighborsRegressor(VotingModel, Regressor):
    """The weighted mean target of the k nearest training rows, and of any that tie with the last.

    Parameters
    ----------
    n_neighbors, weights, kernel_width, algorithm, leaf_size, p, metric, scale, n_jobs
        As for `KNeighborsClassifier`.

    Attributes
    ----------
    effective_metric_, algorithm_, n_samples_fit_

    Examples
    --------
    >>> import workings as wk
    >>> wk.KNeighborsRegressor(2).fit([[1], [2], [4]], [10, 20, 40]).predict([[1.2]])
    array([15.])
    """

    def _count(self, ballot: Ballot, cast: Array, picks: Array, results: Array) -> None:
        average(ballot.found, cast, frozen(ballot.targets), picks, results)

    def _predictions(self, results: Array) -> Array:
        return results

    def _score(self, predictions: Array) -> float:
        targets, weights = self._examples.targets, self._examples.weights
        if targets.min() == targets.max():
            raise ValueError("R² is undefined, since every training row has the same target.")
        deviations = targets - np.average(targets, weights=weights)
        error = np.average((targets - predictions) ** 2, weights=weights)
        return float(1 - error / np.average(deviations**2, weights=weights))

    def predict_encoded(self, table: Encoded | None) -> Array:
        return self._results(table)

    def _prediction_working(self, row: Encoded) -> Working:
        return vote_working.of_regressor(self, row)
