"""Ridge regression for every penalty at once, and its exact leave-one-out error."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from workings.engines.compiling import Array, frozen, vectorised_kernel
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.engines.linear.rows import Rows, clear, task_spans, with_constant
from workings.engines.linear.scoring import scores_of, zero_weights
from workings.engines.products import add_product
from workings.engines.simd import padded
from workings.engines.threads import parallel_sum

_ROWS_PER_BLOCK = 32


class RidgePath(NamedTuple):
    """(XᵀX + alpha·I)⁻¹ = basis · diag(shrinkage for that alpha) · basisᵀ"""

    centres: Array
    basis: Array
    shrinkage: Array  # Shape (directions, alphas).
    projections: Array  # basisᵀ·Xᵀt

    @classmethod
    def of(cls, products: CrossProducts, has_intercept: bool, alphas: Array) -> "RidgePath":
        centres, scatter = products.scatter(has_intercept)
        # Measured against the least penalised matrix, columns of any size keep their digits.
        least, penalty = alphas.min(), np.eye(len(scatter) - 1)
        gram = scatter[:-1, :-1] + least * penalty
        gram.flat[:: len(gram) + 1] *= 1 + 1e-14
        values, basis = linalg.eigh(penalty, gram, check_finite=False)
        shrinkage = 1 / (1 + np.outer(np.maximum(values, 0), alphas - least))
        return cls(centres, basis, shrinkage, basis.T @ scatter[:-1, -1])

    @property
    def weights(self) -> Array:
        """Shape (columns, alphas)."""
        return self.basis @ (self.shrinkage * self.projections[:, None])


@vectorised_kernel
def _add_left_out_errors(
    totals: Array,
    coordinates: Array,
    targets: Array,
    masses: Array,
    of_mean: float,
    tables: Array,
    buffers: Array,
) -> None:
    """Without row i, its error is its error with it over 1 − hᵢ, where hᵢ is its leverage."""
    for first in range(0, len(coordinates), buffers.shape[1]):
        block = coordinates[first : first + buffers.shape[1]]
        fitted, leverages = buffers[0][: len(block)], buffers[1][: len(block)]
        clear(buffers)
        add_product(fitted, block, tables[0])
        for row in range(len(block)):
            for direction in range(block.shape[1]):
                block[row, direction] *= block[row, direction]
        add_product(leverages, block, tables[1])
        for row in range(len(block)):
            mass = masses[first + row] if len(masses) else 1.0
            target = targets[first + row]
            for alpha in range(len(totals)):
                error = (fitted[row, alpha] - target) / (
                    1 - mass * (of_mean + leverages[row, alpha])
                )
                totals[alpha] += mass * error * error


def left_out_errors(
    path: RidgePath, data: Observations, share_of_mean: float, n_jobs: int | None
) -> Array:
    """Σ mass·error² for each alpha. `share_of_mean` is 1/Σ mass, or 0 if there is no intercept."""
    n_columns, n_alphas = path.shrinkage.shape
    tables = np.zeros((2, n_columns, padded(n_alphas)))
    tables[:, :, :n_alphas] = path.shrinkage * path.projections[:, None], path.shrinkage
    rotation, centres = zero_weights(n_columns, n_columns), path.centres[:-1]
    origin = centres * (not Rows.of(data.sample()).is_sparse)
    rotation[: n_columns + 1, :n_columns] = np.vstack([path.basis, (origin - centres) @ path.basis])

    def of_span(span: slice) -> Array:
        rows, totals = Rows.of(data.features(span)), np.zeros(tables.shape[2])
        coordinates = scores_of(rows, slice(0, rows.n_rows), with_constant(origin, True), rotation)
        masses = frozen(np.empty(0) if data.masses is None else data.masses[span])
        buffers = np.empty((2, _ROWS_PER_BLOCK, len(totals)))
        targets = data.targets[span] - path.centres[-1]
        _add_left_out_errors(totals, coordinates, targets, masses, share_of_mean, tables, buffers)
        return totals

    work = (n_columns + 1) * (n_columns + 2 * n_alphas)
    blocks = task_spans(len(data.targets), work, most_rows=(1 << 16) // (n_columns + 1) + 64)
    return parallel_sum(of_span, blocks, n_jobs)[:n_alphas]
