"""Estimates of the inverse Hessian, from cheap and rough to dear and exact.

Each is a function from a gradient to a new array: the step that would reach the minimum, negated.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import lapack

from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.linear.cost import Cost

Solver = Callable[[Array], Array]

MOST_HESSIAN_CELLS = 1 << 24
_LEAST_CURVATURE = 1e-11  # Of a direction, as a share of that of the weights that make it up.
GREATEST_CURVATURE = {
    losses.SQUARED: 1.0,
    losses.LOGISTIC: 0.25,
    losses.SOFTMAX: 0.5,
    losses.SQUARED_HINGE: 2.0,
}


def inverse_root(hessian: Array) -> tuple[Array, Array]:
    """F with F·Fᵀ = H⁻¹, and which of F's columns are directions that have next to no curvature."""
    diagonal = hessian.diagonal()
    units = np.sqrt(np.where(diagonal > 0, diagonal, np.inf))[:, None]
    scaled = hessian / units / units.T
    scaled.flat[:: len(scaled) + 1] = 1
    factor, failure = lapack.dpotrf(scaled)
    if not failure and factor.diagonal().min() ** 2 > _LEAST_CURVATURE:
        return lapack.dtrtri(factor, overwrite_c=True)[0] / units, np.zeros(len(scaled), bool)
    values, vectors = np.linalg.eigh(scaled)
    return vectors / np.sqrt(
        np.maximum(values, _LEAST_CURVATURE)
    ) / units, values < _LEAST_CURVATURE


def centred(cost: Cost, step: Array) -> Array:
    """Softmax ignores what all classes' weights share, so the least penalty has them sum to 0."""
    if cost.problem.loss == losses.SOFTMAX:
        own = step[:, : cost.problem.n_outputs]
        own -= (np.einsum("ij->i", own) / own.shape[1])[:, None]
    return step


def diagonal_solver(cost: Cost, means: Array, deviations: Array) -> Solver:
    """As if the columns were uncorrelated. `means` are measured from the origin."""
    n_columns, penalties = len(means), cost.penalties
    curvature = GREATEST_CURVATURE[cost.problem.loss] / cost.problem.n_outputs
    has_intercept = bool(cost.problem.origin[n_columns])
    shift = means * has_intercept
    diagonal = curvature * np.append(deviations**2 + (means - shift) ** 2, 1) + penalties
    inverse = np.zeros((len(cost.problem.origin), 1))
    inverse[: cost.size, 0] = 1 / np.where(diagonal > 0, diagonal, np.inf)
    is_shifted = shift.any()

    def solve(gradient: Array) -> Array:
        step = gradient * inverse
        if is_shifted:  # Measured from its mean, a column does not disturb the bias.
            step[:n_columns] -= (shift[:, None] * inverse[:n_columns]) * gradient[n_columns]
            step[n_columns] -= np.einsum("i,ij->j", shift, step[:n_columns])
        return centred(cost, step)

    return solve


def hessian_solver(cost: Cost, weights: Array, is_whole: bool) -> Solver:
    """From each output's own Hessian or, if `is_whole`, from softmax's for all the weights."""
    size, n_outputs = cost.size, cost.problem.n_outputs
    if is_whole:
        hessian = cost.whole_hessian(weights)
        # Steps never move all the classes together, so any curvature will do for that.
        shared = hessian.diagonal().reshape(n_outputs, size).mean(axis=0) / n_outputs
        hessians = (hessian + np.tile(np.diag(shared), (n_outputs, n_outputs)))[None]
    else:
        hessians = cost.hessians(weights)
    roots = np.array([inverse_root(hessian)[0] for hessian in hessians])

    def solve(gradient: Array) -> Array:
        halfway = np.einsum(
            "ki,kij->kj", gradient[:size, :n_outputs].T.reshape(len(roots), -1), roots
        )
        step = np.zeros(gradient.shape)
        step[:size, :n_outputs] = np.einsum("kij,kj->ki", roots, halfway).reshape(n_outputs, size).T
        return centred(cost, step)

    return solve
