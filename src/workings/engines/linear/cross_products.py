"""All that least squares needs to know of the rows, gathered in one pass."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, kernel
from workings.engines.counts import Moments
from workings.engines.linear.gram import gram_work, mirrored, upper_grams
from workings.engines.linear.rows import Rows, task_spans, with_constant
from workings.engines.threads import parallel_sum

_SAMPLE_ROWS = 9
_MOST_SHIFTED = 0.99  # Of a sum of squares. Centring afterwards then costs two digits at most.
_ROUNDING = 1e-11
_MOST_COPIED_CELLS = 1 << 17


def typical_row(matrix: Array) -> Array:
    """The medians of a few rows: values that the columns have, which no one extreme cell moves."""
    sample = np.sort(matrix[:: -(-len(matrix) // _SAMPLE_ROWS)], axis=0)
    return sample[len(sample) // 2]


class Observations(NamedTuple):
    """Rows of features, made a span at a time so that no whole copy is needed, and their targets.

    A sparse span's columns must not be far from 0 compared with their spread.
    """

    features: Callable[[slice], Any]
    targets: Array
    masses: Array | None

    @classmethod
    def of(cls, matrix: Any, targets: Array, masses: Array | None) -> "Observations":
        whole = slice(0, len(targets))
        return cls(lambda span: matrix if span == whole else matrix[span], targets, masses)

    def sample(self) -> Any:
        return self.features(slice(0, min(_SAMPLE_ROWS, len(self.targets))))


@kernel
def _centre(sums: Array, offsets: Array, scatter: Array) -> None:
    """Sums about the means, and then about the point that is `offsets` short of them."""
    constant = len(scatter) - 1
    mass, totals = sums[constant, constant], sums[constant]
    for row in range(len(scatter)):
        own = row + (row == constant)
        for column in range(len(scatter)):
            other = column + (column == constant)
            scatter[row, column] = sums[own, other] - totals[own] * totals[other] / mass
    for row in range(len(scatter)):
        own = row + (row == constant)
        if scatter[row, row] <= _ROUNDING * sums[own, own]:  # A constant.
            for column in range(len(scatter)):
                scatter[row, column] = scatter[column, row] = 0
    for row in range(len(scatter)):
        for column in range(len(scatter) if offsets[row] else 0):
            scatter[row, column] += mass * offsets[row] * offsets[column]


class CrossProducts(NamedTuple):
    """Σ mass·z·zᵀ, where z is (x, 1, target) less the origin. Sums about one origin add up."""

    origin: Array  # Of the columns, and then of the target.
    sums: Array

    @classmethod
    def about(cls, origin: Array, data: Observations, n_jobs: int | None) -> "CrossProducts":
        n_columns, sample = len(origin) - 1, data.sample()
        padded = with_constant(origin[:-1], True, origin[-1])

        def of_span(span: slice) -> Array:
            rows = Rows.of(data.features(span))
            masses = None if data.masses is None else data.masses[span, None]
            return upper_grams(rows, slice(0, rows.n_rows), padded, masses, data.targets[span])

        is_copied = not isinstance(sample, np.ndarray) or sample.flags.owndata
        most_rows = (
            _MOST_COPIED_CELLS // (n_columns + 1) + n_columns if is_copied else len(data.targets)
        )
        spans = task_spans(
            len(data.targets), gram_work(Rows.of(sample)), 1000 * n_columns**2, most_rows
        )
        return cls(origin, mirrored(parallel_sum(of_span, spans, n_jobs), n_columns + 2)[0])

    @classmethod
    def of(cls, data: Observations, n_jobs: int | None) -> "CrossProducts":
        """The origin is a value that each column has, so a constant column sums to exactly 0."""
        sample = data.sample()
        is_dense = isinstance(sample, np.ndarray)
        origin = np.zeros(sample.shape[1] + 1)
        origin[:-1], origin[-1] = (
            typical_row(sample) if is_dense else 0,
            typical_row(data.targets[: sample.shape[0]]),
        )
        with np.errstate(over="ignore", invalid="ignore"):
            products = cls.about(origin, data, n_jobs)
            at, shifts = products._variables, products.shifts
            is_far = products.total_mass * shifts * shifts > _MOST_SHIFTED * products.sums[at, at]
            is_far[:-1] &= is_dense
            return (
                cls.about(products.origin + is_far * shifts, data, n_jobs)
                if is_far.any()
                else products
            )

    @property
    def total_mass(self) -> float:
        return float(self.sums[-2, -2])

    @property
    def _variables(self) -> Array:
        positions = np.arange(len(self.origin))
        positions[-1] += 1
        return positions

    @property
    def shifts(self) -> Array:
        """From the origin to the means."""
        return self.sums[-2, self._variables] / self.total_mass

    @property
    def moments(self) -> Moments:
        at = self._variables
        masses = np.full((1, len(at)), self.total_mass)
        return Moments.of_sums(self.origin, masses, self.sums[-2, at], self.sums[at, at])

    def scatter(self, has_intercept: bool) -> tuple[Array, Array]:
        """The centres of the columns and target (their means, or 0), and the sums about those."""
        means, scatter = self.origin + self.shifts, np.empty((len(self.origin),) * 2)
        _centre(self.sums, means * (not has_intercept), scatter)
        return means * has_intercept, scatter

    def without(self, part: "CrossProducts") -> "CrossProducts":
        return CrossProducts(self.origin, self.sums - part.sums)

    def squared_errors(self, weights: Array, centres: Array) -> Array:
        """Σ mass·error² for each column of weights, of a fit that passes through the centres."""
        offsets = self.origin - centres
        combinations = np.vstack(
            [weights, offsets[:-1] @ weights - offsets[-1], -np.ones(weights.shape[1])]
        )
        return np.maximum((combinations * (self.sums @ combinations)).sum(axis=0), 0)
