"""What k-nearest-neighbour classification and regression share."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from workings.base.parameters import number, one_of, whole
from workings.engines.compiling import Array, frozen
from workings.engines.distances import votes
from workings.engines.distances.candidates import UNWEIGHTED, Neighbourhoods
from workings.engines.distances.metrics import TIE
from workings.neighbours import vote_working
from workings.neighbours.searching import SEARCH_RULES, SearchModel
from workings.neighbours.voters import Ballot, Voters
from workings.notices import warn
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

KERNEL_WIDTH = number(1e-150, 1e150, "[]")

_WEIGHTINGS = {
    "uniform": votes.UNIFORM,
    "distance": votes.INVERSE_DISTANCE,
    "gaussian": votes.GAUSSIAN,
}


class VotingModel(SearchModel):
    _rules = SEARCH_RULES | {"weights": one_of(*_WEIGHTINGS), "kernel_width": KERNEL_WIDTH}
    weights: str
    kernel_width: float

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: str = "uniform",
        kernel_width: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "auto",
        scale: bool | str = "auto",
        n_jobs: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    @abstractmethod
    def _count(self, ballot: Ballot, cast: Array, picks: Array, results: Array) -> None:
        """Turn the votes cast for each query into results[picks[query]]."""

    @abstractmethod
    def _predictions(self, results: Array) -> Array: ...

    @abstractmethod
    def _score(self, predictions: Array) -> float:
        """Of a prediction for each training row."""

    def _prepare(self) -> None:
        super()._prepare()
        examples, n_classes = self._examples, len(getattr(self, "classes_", ()))
        self._voters = Voters.of(examples, self._index, n_classes, self._index_of)
        if examples.total_weight * TIE < self.n_neighbors <= len(examples):
            warn(
                f"The weights add up to {examples.total_weight:.3g}, which is less than "
                "n_neighbors, so every row is a neighbour. A weight of 1 counts as one row."
            )

    def _no_results(self, n_rows: int) -> Array:
        return np.empty((n_rows, len(self.classes_)) if self._task == "classification" else n_rows)

    def _cast(self, ballot: Ballot, k: int) -> Array:
        """Each neighbour's vote, as a multiple of that of one row at the nearest distance."""
        cast = np.empty(len(ballot.found.rows))
        weights = UNWEIGHTED if ballot.weights is None else frozen(ballot.weights)
        weighting = _WEIGHTINGS[self.weights]
        votes.weigh(ballot.found, weights, float(k), weighting, float(self.kernel_width), cast)
        return cast

    def _poll(self, queries: Array | None, k: int, use: Callable[[Array, Ballot], None]) -> None:
        """Without queries, each training row is asked about with itself left out."""
        self.check_parameters()  # They may have been set since the fit, which they do not affect.
        voters, examples = self._voters, self._examples
        if queries is None and len(examples) < 2:
            raise ValueError("Leaving one out needs at least two training rows.")

        def hand_over(picks: Array, found: Neighbourhoods) -> None:
            if queries is None:
                use(picks, voters.ballot_without(examples, picks, found))
            else:
                use(picks, voters.ballot(found))

        asked, goal = (examples.points, k + 1) if queries is None else (queries, k)
        voters.search.each_block(asked, voters.goal(goal), hand_over, self._threads)

    def _results(self, table: Encoded | None) -> Array:
        queries = self._queries(table)
        results = self._no_results(len(self._examples if queries is None else queries))

        def count(picks: Array, ballot: Ballot) -> None:
            self._count(ballot, self._cast(ballot, self.n_neighbors), picks, results)

        self._poll(queries, self.n_neighbors, count)
        return results

    def leave_one_out(self, max_neighbors: int) -> Array:
        """The score for each k from 1 to `max_neighbors`, all from one search.

        Each training row is predicted from the others, in the units learned from all of them. The
        score is accuracy or R², and the best k is `argmax() + 1`.
        """
        self.require_fitted()
        most = whole(1).check("max_neighbors", max_neighbors)
        predictions = np.empty((most, len(self._examples)), self._examples.targets.dtype)

        def count_each_k(picks: Array, ballot: Ballot) -> None:
            results, every = self._no_results(len(picks)), np.arange(len(picks))
            for k in range(1, most + 1):
                self._count(ballot, self._cast(ballot, k), every, results)
                predictions[k - 1, picks] = self._predictions(results)

        self._poll(None, most, count_each_k)
        return np.array([self._score(own) for own in predictions])

    def _fit_working(self, data: TrainingData, record: Any) -> Working:
        return vote_working.of_fit(self)
