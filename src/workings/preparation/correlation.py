"""How closely each column goes with the target, from 0 to 1, for every pair of kinds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.counts import Moments, class_moments
from workings.engines.preparation.products import Products
from workings.engines.threads import parallel_sum, spans
from workings.preparation.filters import Counting
from workings.table.encoding import scanned
from workings.table.moments import column_moments, first_extreme, too_extreme
from workings.table.schema import Kind

_CELLS_PER_BLOCK = 1 << 18


class Quotients(NamedTuple):
    """By column. The score is |top|/√(first·second)."""

    top: Array
    first: Array
    second: Array

    @property
    def scores(self) -> Array:
        bottom = np.sqrt(self.first) * np.sqrt(self.second)
        return np.minimum(np.abs(self.top) / np.where(bottom > 0, bottom, np.inf), 1)


def _between_groups(groups: Moments, mass: float) -> Quotients:
    """The correlation ratio, √(squares between the groups/all the squares).

    Rows that have no number explain nothing, so the squares are scaled up to include them.
    """
    whole = groups.pooled()
    between = (groups.weights * (groups.means - whole.means) ** 2).sum(axis=0)
    total = whole.squares[0] * mass / np.where(whole.weights[0] > 0, whole.weights[0], 1)
    return Quotients(np.sqrt(between), total, np.ones(len(total)))


class Correlating:
    """An ordinal value counts as its position."""

    def __init__(self, counting: Counting, n_jobs: int | None) -> None:
        self.counting, self.data, self.n_jobs = counting, counting.data, n_jobs
        schema, self._weights = counting.schema, counting.weights
        self._mass = self._weights.sum() or self.data.n_rows
        self.nominal = [at for at in counting.labelled if schema[at].kind == Kind.NOMINAL]
        self.numbers = np.delete(np.arange(schema.n_columns), self.nominal)

    def _pearson(self, columns: Array) -> Quotients:
        """A missing number counts as the mean."""
        table, weights, targets = self.data.table, self._weights, self.data.target.values
        targets = targets - targets[0]
        targets -= np.average(targets, weights=self.data.weights)
        squares = (targets * targets * weights if len(weights) else targets * targets).sum()
        blocks = spans(table.n_rows, max(_CELLS_PER_BLOCK // len(columns), 256))

        def measure(rows: slice) -> Products:
            with np.errstate(over="ignore", invalid="ignore"):
                return Products(table.block(rows, columns), targets[rows], weights[rows])

        sums = parallel_sum(measure, blocks, self.n_jobs)
        return Quotients(sums.products, sums.moments.squares, np.full(len(columns), squares))

    def of_numbers(self, columns: Array) -> Quotients:
        data = self.data
        if not data.n_classes:
            found = self._pearson(columns)
        else:
            weights = self._weights if len(self._weights) else None
            groups = column_moments(
                data.table, columns, weights, self.n_jobs, data.target.values, data.n_classes
            )
            with np.errstate(over="ignore", invalid="ignore"):
                found = _between_groups(groups, self._mass)
        if (at := first_extreme(np.sqrt(found.first / self._mass))) is not None:
            scanned(data.table)
            raise too_extreme(data.table.schema.name(columns[at]))
        return found

    def of_labels(self, position: int) -> Quotients:
        """Against amounts. A missing value is one more level."""
        n_levels = len(self.counting.schema[position].levels)
        codes = np.fmin(self.data.table.column(position), n_levels).astype(np.int32)
        groups = class_moments(self.data.target.values[:, None], codes, n_levels + 1, self._weights)
        return _between_groups(groups, self._mass)

    def _nominal_scores(self, positions: Sequence[int]) -> list[float]:
        if self.data.n_classes:
            return [self.counting.crossing(at)[0].correlation[0] for at in positions]
        return [self.of_labels(at).scores[0] for at in positions]

    def scores(self) -> Array:
        scores = np.empty(self.counting.schema.n_columns)
        scores[self.nominal] = self._nominal_scores(self.nominal)
        if len(self.numbers):
            scores[self.numbers] = self.of_numbers(self.numbers).scores
        return scores
