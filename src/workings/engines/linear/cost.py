"""The function that a linear model minimises: mean loss + ½·Σ penalty·w², and its derivatives."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from workings.engines import losses
from workings.engines.compiling import Array, frozen
from workings.engines.linear.gram import gram_work, mirrored, upper_grams
from workings.engines.linear.objective import Problem, loss_and_gradient
from workings.engines.linear.scoring import zero_weights
from workings.engines.linear.vectors import dot
from workings.engines.threads import parallel_sum

_WORK_OF_A_LOSS = 48
_WORK_OF_A_CALL = 400_000  # What Python spends around a kernel, in multiplications.


@dataclass(frozen=True)
class Cost:
    """`penalties` has an entry for each column and one for the bias."""

    problem: Problem
    penalties: Array
    n_jobs: int | None

    @cached_property
    def total_mass(self) -> float:
        return self.problem.total_mass

    @property
    def size(self) -> int:
        """The number of weights for each output."""
        return len(self.penalties)

    @cached_property
    def padded_penalties(self) -> Array:
        """A column, with a row for each of the weights'."""
        return np.append(self.penalties, np.zeros(len(self.problem.origin) - self.size))[:, None]

    def zero_weights(self) -> Array:
        return zero_weights(self.problem.rows.n_columns, self.problem.n_outputs)

    @cached_property
    def _work_per_row(self) -> float:
        rows, n_outputs = self.problem.rows, self.problem.n_outputs
        # Fetching a cell takes as long as using it for several outputs.
        return (
            rows.cells_per_row * (2 * n_outputs + 8) * (1 + rows.is_sparse)
            + _WORK_OF_A_LOSS * n_outputs
        )

    @cached_property
    def _spans(self) -> list[slice]:
        # Each task has a gradient of its own to clear and hand over.
        return self.problem.rows.spans(self._work_per_row, 200 * self.size * self.problem.n_outputs)

    @property
    def gradient_work(self) -> float:
        return self.problem.rows.n_rows * self._work_per_row + 2 * _WORK_OF_A_CALL

    def hessian_work(self, is_whole: bool) -> float:
        """To sum and invert each output's own Hessian, or softmax's whole one."""
        rows, n_outputs = self.problem.rows, self.problem.n_outputs
        n_grams = math.comb(n_outputs, 2) if is_whole else n_outputs
        inverting = (
            (n_outputs * self.size) ** 3
            if is_whole
            else n_outputs * (self.size**3 + _WORK_OF_A_CALL)
        )
        return self.gradient_work + n_grams * rows.n_rows * gram_work(rows) + 2 * inverting

    def at(self, weights: Array) -> tuple[float, Array]:
        """The value and the gradient."""

        def of_span(span: slice) -> Array:
            loss, gradient = loss_and_gradient(self.problem, span, weights)
            gradient[-1, 0] = loss  # The last row is padding, so the loss can travel in it.
            return gradient

        gradient = parallel_sum(of_span, self._spans, self.n_jobs)
        gradient /= self.total_mass
        loss, gradient[-1] = gradient[-1, 0], 0
        pull = self.padded_penalties * weights
        gradient += pull
        return float(loss) + 0.5 * dot(pull, weights), gradient

    @cached_property
    def without_targets(self) -> "Cost":
        """For the squared loss, its gradient at a step is the Hessian times that step."""
        zeros = frozen(np.zeros(self.problem.rows.n_rows))
        return replace(self, problem=self.problem._replace(targets=zeros))

    def means(self) -> Array:
        """Of the columns, and last of the target. The loss must be squared, with an intercept."""
        problem, weights = self.problem, self.zero_weights()
        weights[self.size - 1] = 1  # Against targets of 0, each row's error is then 1.
        means = self.without_targets.at(weights)[1][: self.size, 0]
        means[:-1] += problem.origin[: self.size - 1]
        means[-1] = np.average(
            problem.targets, weights=problem.masses if len(problem.masses) else None
        )
        return means

    def _grams(self, weights: Array, pairs: list[tuple[int, int]]) -> Array:
        """For each pair of outputs, the mean of d²L/dzₖdzₗ·x·xᵀ."""
        problem, rows = self.problem, self.problem.rows
        first, second = np.array(pairs).T

        def of_span(span: slice) -> Array:
            details = np.empty((span.stop - span.start, weights.shape[1]))
            loss_and_gradient(problem, span, weights, details)
            factors = details.take(first, axis=1) if problem.n_outputs > 1 else details
            if problem.loss == losses.SOFTMAX:
                factors *= (first == second) - details.take(second, axis=1)
            if len(problem.masses):
                factors *= problem.masses[span, None]
            return upper_grams(rows, span, problem.origin, factors)

        work = len(pairs) * gram_work(rows)
        blocks = rows.spans(work, 40 * len(pairs) * self.size**2, most_rows=(1 << 17) // len(pairs))
        return mirrored(parallel_sum(of_span, blocks, self.n_jobs), self.size) / self.total_mass

    def hessians(self, weights: Array) -> Array:
        """One for each output's own weights. With softmax, that leaves out how they interact."""
        pairs = [(output, output) for output in range(self.problem.n_outputs)]
        return self._grams(weights, pairs) + np.diag(self.penalties)

    def whole_hessian(self, weights: Array) -> Array:
        """Of softmax, with the weights in order of output and then of column."""
        n_outputs, size = self.problem.n_outputs, self.size
        pairs = list(combinations(range(n_outputs), 2))
        first, second = np.array(pairs).T
        blocks = np.zeros((n_outputs, n_outputs, size, size))
        blocks[first, second] = blocks[second, first] = self._grams(weights, pairs)
        # Probabilities add up to 1, so each row of blocks adds up to 0.
        own = np.arange(n_outputs)
        blocks[own, own] = np.diag(self.penalties) - blocks.sum(axis=1)
        return blocks.swapaxes(1, 2).reshape(n_outputs * size, -1)
