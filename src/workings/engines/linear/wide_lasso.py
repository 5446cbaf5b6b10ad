"""The lasso where a Gram matrix of all the columns would cost too much."""

from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.engines.linear.cost import Cost
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.engines.linear.lasso import Goal, Progress, duality_gap, resume

FEW_COLUMNS, MOST_COLUMNS = 128, 2048  # In one Gram matrix.
_MOST_SWEEPS_OF_A_SET = 200
_COLUMNS_PER_GRADIENT = 20  # A Gram matrix of k columns costs about k²/(20·all columns) gradients.


def _working_set(
    weights: Array, pulls: Array, limit: float, deviations: Array, is_positive: bool, n_rows: int
) -> Array:
    """The columns in use and those most wanted or, if they are too many, the furthest from best."""
    is_active = weights != 0
    excess = (pulls if is_positive else np.abs(pulls)) - limit
    urgency = np.where(is_active, np.abs(pulls - np.sign(weights) * limit), excess) / deviations
    wanted = np.flatnonzero(is_active | (excess > 0))
    # No more weights than there are rows can end up in use.
    n_active = int(is_active.sum())
    room = min(max(FEW_COLUMNS, min(4 * n_active, n_active + n_rows // 4 + 1)), MOST_COLUMNS)
    if n_active < MOST_COLUMNS / 2:
        urgency[is_active] = np.inf
    return np.sort(wanted[np.argsort(-urgency[wanted], kind="stable")[:room]])


class WideLasso:
    """For many columns: descend on a few at a time, and check all against the rows between."""

    def __init__(self, matrix: Any, cost: Cost, deviations: Array) -> None:
        """`cost` is the squared loss of the matrix, with no penalty."""
        self._matrix, self._cost, problem = matrix, cost, cost.problem
        self._deviations = np.where(deviations > 0, deviations, 1)
        self._masses = problem.masses if len(problem.masses) else None
        self._has_intercept = bool(problem.origin[len(deviations)])
        self.centres = np.zeros(len(deviations) + 1)  # Of the columns, and of the target.
        if self._has_intercept:
            self.centres = cost.means()
        self.first_pulls, self.total_squares = self._first = self._pulls(np.zeros(len(deviations)))

    def _pulls(self, weights: Array) -> tuple[Array, float]:
        """Each column's Σ mass·x·residual, and the squared error."""
        cost, padded = self._cost, self._cost.zero_weights()
        offsets = self.centres[:-1] - cost.problem.origin[: len(weights)]
        padded[: cost.size, 0] = np.append(
            weights, self.centres[-1] - np.einsum("i,i", offsets, weights)
        )
        value, gradient = cost.at(padded)
        return -cost.total_mass * gradient[: len(weights), 0], 2 * cost.total_mass * value

    def _gram(self, columns: Array) -> Array:
        matrix = self._matrix
        part = (
            matrix.take(columns, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, columns]
        )
        data = Observations.of(part, self._cost.problem.targets, self._masses)
        return CrossProducts.of(data, self._cost.n_jobs).scatter(self._has_intercept)[1][:-1, :-1]

    def _gradient_steps(self, limit: float, goal: Goal) -> Array:
        """A start for when most columns are wanted: shrunken gradient steps, while they pay.

        Each step's length is the inverse of the curvature along the last (Barzilai and Borwein).
        """
        (pulls, first_cost), weights = self._first, np.zeros(len(self._deviations))
        n_wanted = int((np.abs(pulls) > limit).sum())
        is_tall = self._matrix.shape[0] > 2 * len(weights)
        rates, length = 1 / (self._cost.total_mass * self._deviations**2), 0.5
        for _ in range(is_tall * n_wanted**2 // (_COLUMNS_PER_GRADIENT * len(weights))):
            moved, reach = weights + length * rates * pulls, length * rates * limit
            moved -= moved.clip(-np.inf if goal.is_positive else -reach, reach)
            new_pulls, squared_error = self._pulls(moved)
            step = moved - weights
            new_cost = squared_error + 2 * limit * np.abs(moved).sum()
            if not (new_cost < first_cost and step.any()):
                break
            length = (step @ (step / rates)) / (step @ (pulls - new_pulls))
            weights, pulls = moved, new_pulls
            if duality_gap(weights, pulls, limit, squared_error, goal.is_positive) <= goal.gap / 10:
                break
        return weights

    def solve(self, limit: float, goal: Goal, start: Array | None = None) -> Progress:
        weights = self._gradient_steps(limit, goal) if start is None else start.copy()
        sweeps = 0
        while True:
            pulls, squared_error = self._pulls(weights) if weights.any() else self._first
            gap = duality_gap(weights, pulls, limit, squared_error, goal.is_positive)
            chosen = _working_set(
                weights, pulls, limit, self._deviations, goal.is_positive, self._matrix.shape[0]
            )
            if gap <= goal.gap / 10 or sweeps >= goal.max_sweeps or not len(chosen):
                return Progress(weights, squared_error, sweeps, gap)
            # A sweep counts as its share of all the columns. The set may yet be wrong, so a part
            # of the gap is enough.
            inner = Goal(
                max(goal.gap / 20, gap / 1000),
                max(goal.change, 1e-2),
                min(goal.max_sweeps, _MOST_SWEEPS_OF_A_SET),
                goal.is_positive,
            )
            so_far = Progress(weights[chosen], squared_error, 0, gap)
            found = resume(self._gram(chosen), pulls[chosen], limit, inner, so_far)
            weights[chosen] = found.weights
            sweeps += found.sweeps * len(chosen) // len(weights) or 1
