"""The rows that vote. Where a row has many copies, they vote as one with their total weight."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.distances.candidates import Goal, Neighbourhoods
from workings.engines.distances.metrics import TIE
from workings.engines.distances.search import Index
from workings.neighbours.examples import Examples


class Ballot(NamedTuple):
    """Some queries' neighbours. Their `rows` are positions in these weights and targets."""

    found: Neighbourhoods
    weights: Array | None
    targets: Array


class Voters(NamedTuple):
    search: Index
    weights: Array | None
    targets: Array
    firsts: Array | None  # If merged, each voter's first row,
    of_row: Array | None  # and each row's voter.

    @classmethod
    def of(
        cls, examples: Examples, index: Index, n_classes: int, index_of: Callable[[Array], Index]
    ) -> "Voters":
        """Copies merge if they are of one class or, with no classes, into their mean target."""
        if index.copies is None:
            return cls(index, examples.weights, examples.targets, None, None)
        kinds = index.copies.positions
        kinds = kinds * n_classes + examples.targets if n_classes else kinds
        _, firsts, of_row = np.unique(kinds, return_index=True, return_inverse=True)
        weights, targets = np.bincount(of_row, examples.row_weights), examples.targets[firsts]
        if not n_classes:
            beyond_first = (examples.targets - targets[of_row]) * examples.row_weights
            targets += np.bincount(of_row, beyond_first) / weights
        return cls(index_of(index.points[firsts]), weights, targets, firsts, of_row)

    def goal(self, k: int) -> Goal:
        return self.search.goal(k, self.weights)._replace(ties_in_row_order=False)

    def ballot(self, found: Neighbourhoods) -> Ballot:
        return Ballot(found, self.weights, self.targets)

    def ballot_without(self, examples: Examples, rows: Array, found: Neighbourhoods) -> Ballot:
        """For these training rows as the queries, with one copy of each taken from its own."""
        askers = np.repeat(rows, np.diff(found.starts))
        is_own = found.rows == (askers if self.of_row is None else self.of_row[askers])
        before = np.ones(len(askers)) if self.weights is None else self.weights[found.rows]
        taken = is_own * (1.0 if examples.weights is None else np.fmin(examples.weights[askers], 1))
        stays = taken * TIE < before
        weights, targets = (before - taken)[stays], self.targets[found.rows[stays]]
        if targets.dtype.kind == "f":
            targets += taken[stays] * (targets - examples.targets[askers[stays]]) / weights
        starts = np.append(0, stays.cumsum())[found.starts]
        others = Neighbourhoods(starts, found.distances[stays], np.arange(len(weights)))
        return Ballot(others, weights, targets)
