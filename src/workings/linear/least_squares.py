"""Choose how to solve a least-squares or ridge problem, by the table's shape."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.engines.linear.least_squares import Solution, solve_least_squares
from workings.engines.linear.quasi_newton import Goal, minimise
from workings.engines.linear.row_space import row_space
from workings.linear.line import Line
from workings.linear.summary import standard_errors
from workings.linear.training import Training, line_from
from workings.notices import counted
from workings.table.design import Design

MOST_SPARSE_SIDE = 1500  # Past this many rows and columns, a sparse table is solved iteratively.
FEW_COLUMNS = 64  # So few are solved as they are, even if the rows are fewer.


class Equations(NamedTuple):
    """A least-squares problem, perhaps in other coordinates than the design's features."""

    design: Design
    data: Observations
    products: CrossProducts
    shift: Array  # From the data's 0 to the features'.
    to_weights: Callable[[Array], Array] | None  # None if the coordinates are the features.

    @classmethod
    def of(cls, training: Training, n_jobs: int | None) -> "Equations | None":
        """None if the table is too large to solve directly."""
        n_rows, n_columns = training.matrix.shape
        if training.rows.is_sparse and min(n_rows, n_columns) > MOST_SPARSE_SIDE:
            return None
        if n_columns <= max(n_rows, FEW_COLUMNS):
            return cls.of_features(training, n_jobs)
        centres = (training.design.feature_means - training.shift) * training.has_intercept
        space = row_space(training.matrix, centres, n_jobs)
        rotated = replace(training, matrix=space.coordinates, shift=training.shift + centres)
        return cls.of_features(rotated, n_jobs)._replace(to_weights=space.to_weights)

    @classmethod
    def of_features(cls, training: Training, n_jobs: int | None) -> "Equations":
        data = Observations.of(training.matrix, training.targets, training.masses)
        return cls(training.design, data, CrossProducts.of(data, n_jobs), training.shift, None)

    def solve(self, has_intercept: bool, alpha: float, n_jobs: int | None) -> Solution:
        offsets = (
            np.zeros(1) if self.to_weights else self.shift + self.design.centres / self.design.units
        )
        return solve_least_squares(self.data, self.products, has_intercept, alpha, offsets, n_jobs)

    def line(self, weights: Array, centres: Array) -> Line:
        """Through the centres of the coordinates and the target."""
        if self.to_weights is None:
            return line_from(self.design, weights[None], self.shift + centres[:-1], centres[-1:])
        bias = centres[-1:] - weights @ centres[:-1]
        return line_from(self.design, self.to_weights(weights)[None], self.shift, bias)


class Scatter(NamedTuple):
    """How far the targets are from a least-squares fit, and so how sure its weights are."""

    freedom: float
    deviation: float
    r_squared: float
    root: Array  # As `standard_errors` takes them.
    null_space: Array

    @classmethod
    def of(cls, equations: Equations, solution: Solution, has_intercept: bool) -> "Scatter | None":
        masses, products = equations.data.masses, equations.products
        are_copies = masses is None or not (masses % 1).any()
        n_rows = products.total_mass if are_copies else len(equations.data.targets)
        n_columns, rank = solution.root.shape
        freedom = n_rows - rank - has_intercept
        if freedom <= 0 or equations.to_weights is not None:
            return None
        deviation = np.sqrt(solution.squared_error / freedom)
        root = np.zeros((n_columns + 1, rank + 1))
        root[:-1, :-1] = solution.root
        root[-1, -1] = has_intercept / np.sqrt(products.total_mass)
        root *= deviation
        explained = (
            1 - solution.squared_error / solution.total_squares if solution.total_squares else 1.0
        )
        null_space = np.zeros((n_columns + 1, n_columns - rank))
        null_space[:-1] = solution.null_space
        return cls(freedom, deviation, explained, root, null_space)

    def errors(self, line: Line) -> Array:
        return standard_errors(self.root, self.null_space, line.design.units, line.origin)


def solve_iteratively(model: Any, training: Training, alpha: float) -> tuple[Line, list[float]]:
    """By L-BFGS with exact line searches, which on a quadratic is conjugate gradients."""
    cost = training.cost(losses.SQUARED, 1, alpha, model.n_jobs)
    weights, max_iter = cost.zero_weights(), model.max_iter or 1000
    weights[cost.size - 1], variance = training.target_centre, training.target_variance
    # A penalty leaves nothing to gain along directions that the columns barely vary in.
    tol = model.tol or 0
    slopes = np.full(cost.size - 1, tol * np.sqrt(variance) * bool(alpha))
    found = minimise(
        cost, weights, training.rough_solver(cost), Goal(tol**2 * variance / 2, slopes, max_iter)
    )
    if not found.has_converged and model.tol is not None:
        steps = counted(len(found.costs) - 1, "step")
        warn_unconverged(f"Least squares had not converged after {steps}. Raise max_iter or tol.")
    return training.line(found.weights, 1), found.costs
