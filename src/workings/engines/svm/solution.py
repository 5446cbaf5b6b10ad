"""What follows from the optimal β: the support vectors, the intercept and the slacks."""

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, kernel
from workings.engines.svm.dual import Dual
from workings.engines.svm.selection import Survey


class Ending(Enum):
    CONVERGED = auto()
    OUT_OF_STEPS = auto()
    OUT_OF_DIGITS = auto()
    INSEPARABLE = auto()


class Solution(NamedTuple):
    """f(x) = Σ βᵢ·K(xᵢ, x) + intercept. The arrays are for the rows whose β is not 0."""

    support: Array
    betas: Array
    limits: Array  # On |β|.
    slacks: Array
    intercept: float
    squared_norm: float  # ‖w‖² = ΣΣ βᵢβⱼ·K(xᵢ, xⱼ)
    objective: float
    steps: int
    last: Survey
    ending: Ending

    @classmethod
    def of(cls, dual: Dual, targets: Array, last: Survey, steps: int, ending: Ending) -> "Solution":
        support = dual.betas.nonzero()[0]
        limits, slacks = np.empty(len(support)), np.empty(len(support))
        ends = [end for end in (last.top, last.bottom) if math.isfinite(end)]
        middle = sum(ends) / len(ends) if ends else 0.0
        figures = _conclude(dual, targets, support, middle, limits, slacks)
        return cls(support, dual.betas[support], limits, slacks, *figures, steps, last, ending)


@kernel
def _conclude(
    dual: Dual, targets: Array, support: Array, middle: float, limits: Array, slacks: Array
) -> tuple[float, float, float]:
    """Fill in the limits and slacks. Gives the intercept, ‖w‖² and the objective.

    A row between its limits lies on the margin, so the intercept is its slope, rᵢ ∓ ε. With no
    such row, any value between the largest gain and the least loss is optimal: it is the `middle`.
    """
    n_free, free_slopes, squared_norm, gain = 0, 0.0, 0.0, 0.0
    for at in range(len(support)):
        row = support[at]
        beta, residual = dual.betas[row], dual.residuals[row]
        limits[at] = dual.upper[row] if beta > 0 else -dual.lower[row]
        if abs(beta) < limits[at]:
            n_free += 1
            free_slopes += residual - math.copysign(dual.epsilon, beta)
        squared_norm += beta * (targets[row] - residual)
        gain += beta * targets[row] - dual.epsilon * abs(beta)
    intercept = free_slopes / n_free if n_free else middle
    for at in range(len(support)):
        beta, error = dual.betas[support[at]], dual.residuals[support[at]] - intercept
        shortfall = (error if beta > 0 else -error) - dual.epsilon
        slacks[at] = max(shortfall, 0.0) if abs(beta) >= limits[at] else 0.0
    return intercept, squared_norm, gain - squared_norm / 2
