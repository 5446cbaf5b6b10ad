"""Classification by the votes of the nearest rows."""

import numpy as np

from workings.base.estimator import Classifier
from workings.engines.compiling import Array, frozen
from workings.engines.distances.votes import tally
from workings.engines.ties import settle_ties
from workings.neighbours import vote_working
from workings.neighbours.voters import Ballot
from workings.neighbours.voting import VotingModel
from workings.steps.working import Working
from workings.table.encoded import Encoded


class KNeighborsClassifier(VotingModel, Classifier):
    """Each of the k nearest training rows votes for its class.

    Rows that tie with the last of them all vote, so the order of the rows does not matter. With
    fewer than k rows, all vote. A tied vote goes to the first of `classes_`. With X=None,
    `predict` gives each training row's class from the other rows.

    Parameters
    ----------
    n_neighbors : int
    weights : "uniform", "distance" or "gaussian"
        A vote counts as 1, as 1/d, or as exp(−d²/Kw²). By 1/d, if any neighbours are at no
        distance then only they vote.
    kernel_width : float
        Kw, for Gaussian weights.
    algorithm, leaf_size, p, metric, scale, n_jobs
        As for `NearestNeighbors`.

    Attributes
    ----------
    classes_, effective_metric_, algorithm_, n_samples_fit_

    Examples
    --------
    >>> import workings as wk
    >>> wk.KNeighborsClassifier(1).fit([[4], [6], [6]], ["A", "B", "B"]).predict([[5]])
    array(['B'], dtype=object)
    """

    def _count(self, ballot: Ballot, cast: Array, picks: Array, results: Array) -> None:
        tally(ballot.found, cast, frozen(ballot.targets, np.int32), picks, results)

    def _predictions(self, results: Array) -> Array:
        return settle_ties(results)

    def _score(self, predictions: Array) -> float:
        is_right = predictions == self._examples.targets
        return float(np.average(is_right, weights=self._examples.weights))

    def probabilities_encoded(self, table: Encoded | None) -> Array:
        shares = self._results(table)
        settle_ties(shares)
        return shares

    def _prediction_working(self, row: Encoded) -> Working:
        return vote_working.of_classifier(self, row)
