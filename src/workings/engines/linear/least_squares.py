"""Minimise Σ mass·(w·x + b − t)² + alpha·Σw², as accurately as QR but usually in one pass.

The normal equations square the condition number, so they are trusted only for columns that are
clearly independent. Any other column is either checked against the rows to be an exact combination
of those, or sends the whole problem to QR. Columns are first brought to one length, so their units
never matter. Of equally good weights, those with the least Σw² are chosen.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from workings.engines.compiling import Array
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.engines.linear.rows import Rows, task_spans, with_constant
from workings.engines.linear.scoring import scores_of, zero_weights
from workings.engines.threads import parallel_sum, spans, stop_if_cancelled

# The share of a column's variance that the others must leave unexplained.
_CLEARLY_INDEPENDENT, _CLEARLY_PENALISED = 1e-6, 1e-10
_EPSILON = float(np.finfo(float).eps)
_LEAST_LENGTH, _LEAST_PART, _MOST_ROUNDING = 1e-13, 1e-9, 1e-4
_CELLS_PER_QR = 1 << 18


class Solution(NamedTuple):
    """The fitted line passes through the `centres`: of the columns, and then of the target."""

    weights: Array
    centres: Array
    squared_error: float  # With any penalty.
    total_squares: float  # Of the target about its centre.
    root: Array  # F, where the weights' covariance is σ²·F·Fᵀ. It has a column for each rank.
    null_space: Array  # Columns are changes to the weights that change no fitted value.


class _Task(NamedTuple):
    data: Observations
    centres: Array
    lengths: Array  # Of each centred column, and of the target, with 1 in place of 0.
    rounding: Array  # In each of those columns, as a share of its length.
    n_jobs: int | None

    def noise(self, directions: Array) -> Array:
        """How long a combination of unit columns may be through rounding alone."""
        return np.minimum((self.rounding + _LEAST_LENGTH) @ np.abs(directions), _MOST_ROUNDING)


def _squared_lengths(task: _Task, combinations: Array) -> Array:
    """Of combinations of the centred columns. The target is subtracted from the last."""
    data, centres = task.data, task.centres
    n_columns, count = combinations.shape
    weights = zero_weights(n_columns, count)
    weights[:n_columns, :count] = combinations
    sample = Rows.of(data.sample())
    origin = centres[:-1] * (not sample.is_sparse)
    weights[n_columns, :count] = (origin - centres[:-1]) @ combinations
    padded = with_constant(origin, True)

    def of_span(span: slice) -> Array:
        rows = Rows.of(data.features(span))
        errors = scores_of(rows, slice(0, rows.n_rows), padded, weights)
        errors[:, count - 1] -= data.targets[span] - centres[-1]
        weighted = errors if data.masses is None else errors * data.masses[span, None]
        return np.array([np.einsum("i,i", weighted[:, k], errors[:, k]) for k in range(count)])

    work = (sample.cells_per_row + 4) * (count + 8)
    blocks = task_spans(
        len(data.targets), work, most_rows=(1 << 19) // (n_columns + 8 * count) + 512
    )
    return parallel_sum(of_span, blocks, task.n_jobs)


def _by_cholesky(task: _Task, scatter: Array, is_penalised: bool) -> Solution | None:
    """`scatter` is of unit columns, and so is the solution."""
    n_columns = len(scatter) - 1
    least = _CLEARLY_PENALISED if is_penalised else _CLEARLY_INDEPENDENT
    factor, pivots, rank, _ = lapack.dpstrf(np.tril(scatter[:-1, :-1]).T, least, overwrite_a=True)
    kept, others = pivots[:rank] - 1, pivots[rank:] - 1
    if len(others) and is_penalised:
        return None
    root = np.zeros((n_columns, rank))
    if rank:
        root[kept] = lapack.dtrtri(factor[:rank, :rank], overwrite_c=True)[0]
    projections = root.T @ scatter[:-1, np.append(others, n_columns)]
    fits = root @ projections
    fits[others, np.arange(len(others))] = -1
    unexplained = scatter[-1, -1] - projections[:, -1] @ projections[:, -1]
    is_constant = scatter[others, others] == 0
    if not is_penalised and (not is_constant.all() or 0 < scatter[-1, -1] * least > unexplained):
        units = task.lengths[-1] / task.lengths[:-1, None]
        squares = _squared_lengths(task, fits * units) / task.lengths[-1] ** 2
        if (np.sqrt(squares[:-1]) > task.noise(fits[:, :-1])).any():
            return None
        unexplained = squares[-1]
    return Solution(fits[:, -1], task.centres, max(unexplained, 0), 1, root, fits[:, :-1])


def _by_qr(task: _Task, penalty_roots: Array) -> Solution:
    data, n_columns = task.data, len(penalty_roots)
    triangle = np.diag(np.append(penalty_roots, 0))
    for span in spans(len(data.targets), max(_CELLS_PER_QR // (n_columns + 1), 2 * n_columns)):
        stop_if_cancelled()
        features = data.features(span)
        dense = features if isinstance(features, np.ndarray) else features.toarray()
        block = (np.column_stack([dense, data.targets[span]]) - task.centres) / task.lengths
        if data.masses is not None:
            block *= np.sqrt(data.masses[span, None])
        triangle = linalg.qr(np.vstack([triangle, block]), mode="raw", check_finite=False)[1]
    left, values, right = linalg.svd(triangle[:-1, :-1], check_finite=False)
    is_real = values > task.noise(right.T)
    root, projections = right[is_real].T / values[is_real], left.T @ triangle[:-1, -1]
    unexplained = triangle[-1, -1] ** 2 + (projections[~is_real] ** 2).sum()
    return Solution(
        root @ projections[is_real], task.centres, unexplained, 1, root, right[~is_real].T
    )


def _shortest(weights: Array, null_space: Array) -> Array:
    if not null_space.size:
        return weights
    directions = null_space / np.abs(null_space).max(axis=0)
    return weights - directions @ np.linalg.lstsq(directions, weights)[0]


def solve_least_squares(
    data: Observations,
    products: CrossProducts,
    has_intercept: bool,
    alpha: float,
    offsets: Array,
    n_jobs: int | None,
) -> Solution:
    """`offsets` were taken from the columns beforehand, but their rounding errors remain."""
    centres, scatter = products.scatter(has_intercept)
    scatter.flat[: -1 : len(scatter) + 1] += alpha
    lengths = np.sqrt(np.where(scatter.diagonal() > 0, scatter.diagonal(), 1))
    rounding = (
        4 * _EPSILON * np.sqrt(products.total_mass) * np.abs(centres[:-1] + offsets) / lengths[:-1]
    )
    task = _Task(data, centres, lengths, rounding * (scatter.diagonal()[:-1] > 0), n_jobs)
    total = float(scatter[-1, -1])
    scatter /= lengths
    scatter /= lengths[:, None]
    found = _by_cholesky(task, scatter, alpha > 0) or _by_qr(task, np.sqrt(alpha) / lengths[:-1])
    # Rounding must not draw a column that has no part in a combination into it.
    takes_part = np.abs(found.null_space) > task.noise(found.null_space) + _LEAST_PART
    null_space = found.null_space * takes_part / lengths[:-1, None]
    weights = _shortest(found.weights * lengths[-1] / lengths[:-1], null_space)
    squared_error = found.squared_error * lengths[-1] ** 2
    root = np.divide(found.root, lengths[:-1, None], out=found.root)
    return Solution(weights, centres, squared_error, total, root, null_space)
