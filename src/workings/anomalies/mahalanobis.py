"""A normal distribution fitted to the bulk of the rows, and distances from it, despite gaps.

The fit is by concentration steps (Rousseeuw and Van Driessen, 1999): keep the nearest three
quarters of the rows, fit to those, and repeat. Then keep all that are near, and fit once more.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtr, chdtri

from workings.anomalies.quantiles import quantiles
from workings.engines.compiling import Array
from workings.engines.distances.duplicates import Distinct
from workings.engines.threads import spans, stop_if_cancelled

CORE, NEAR = 0.75, 0.975
_MOST_STEPS = 10
_ROUNDING = 1 + 1e-9
_CELLS_PER_BLOCK = 1 << 19


@dataclass(frozen=True)
class Normal:
    mean: Array
    covariance: Array

    @cached_property
    def precision(self) -> Array:
        return np.linalg.inv(self.covariance)

    def completed(self, rows: Array, copies: Array | None = None) -> tuple[Array, Array]:
        """Rows less the mean, with each gap at its expected value given the rest of its row.

        With `copies`, also the sum of the covariances that those expected values leave out.
        """
        gaps, width = np.isnan(rows), len(self.mean)
        centred, unseen = np.where(gaps, 0, rows - self.mean), np.zeros(width * width)
        n_gaps = gaps.sum(axis=1)
        for count in np.unique(n_gaps[n_gaps > 0]).tolist():
            alike = np.flatnonzero(n_gaps == count)
            for span in spans(len(alike), _CELLS_PER_BLOCK // (count * width)):
                these = alike[span]
                missing = gaps[these].nonzero()[1].reshape(-1, count)
                cells = missing[:, :, None] * width + missing[:, None, :]
                spread = np.linalg.inv(self.precision.take(cells))
                pull = np.take_along_axis(centred[these] @ self.precision, missing, axis=1)
                centred[these[:, None], missing] = -np.einsum("rij,rj->ri", spread, pull)
                if copies is not None:
                    spread *= copies[these, None, None]
                    unseen += np.bincount(cells.ravel(), spread.ravel(), len(unseen))
        return centred, unseen.reshape(width, width)

    def terms(self, rows: Array) -> Array:
        """Each column's part of D² = (x − μ)ᵀΣ⁻¹(x − μ). A gap adds 1, as a usual value would."""
        centred = self.completed(rows)[0]
        return np.where(np.isnan(rows), 1, centred * (centred @ self.precision))


def blocks_of(n_rows: int, n_columns: int) -> list[slice]:
    return spans(n_rows, _CELLS_PER_BLOCK // max(n_columns, 1))


def _squares(normal: Normal, rows: Array) -> Array:
    stop_if_cancelled()
    return np.concatenate([normal.terms(rows[span]).sum(axis=1) for span in blocks_of(*rows.shape)])


def _refitted(
    normal: Normal, rows: Array, copies: Array, firsts: Array, share: float, floors: Array
) -> Normal:
    """One step of EM, on rows that are the nearest `share` of a normal distribution."""
    width, total = len(floors), copies.sum()
    shift, products, unseen = np.zeros(width), np.zeros((width, width)), np.zeros((width, width))
    for span in blocks_of(*rows.shape):
        centred, left_out = normal.completed(rows[span], copies[span])
        shift += copies[span] @ centred / total
        products += (centred.T * copies[span]) @ centred / total
        unseen += left_out / total
    widening = share / chdtr(width + 2, chdtri(width, 1 - share))
    covariance = widening * (products - np.outer(shift, shift)) + unseen
    variances = np.maximum(covariance.diagonal(), floors)
    # Weaker correlations can be inverted even if columns repeat, or outnumber the distinct rows.
    n_distinct = np.count_nonzero(copies[firsts])
    covariance = (covariance + covariance.T) / 2 * min(n_distinct / (n_distinct + width), 1 - 1e-6)
    np.fill_diagonal(covariance, variances)
    return Normal(normal.mean + shift, covariance)


def fit_robustly(rows: Array, copies: Array, floors: Array) -> tuple[Normal, Array]:
    """For rows that are centred and scaled. No variance falls below its floor.

    Returns the distribution, and which rows it was fitted to.
    """
    width = len(floors)
    normal, kept = Normal(np.zeros(width), np.eye(width)), np.zeros(len(rows), bool)
    if not width:
        return normal, ~kept
    squares, firsts = _squares(normal, rows), Distinct.of(rows).firsts
    for _ in range(_MOST_STEPS):
        nearest = squares <= quantiles(squares, copies, CORE) * _ROUNDING + 1e-20
        if (nearest == kept).all():
            break
        normal, kept = _refitted(normal, rows, copies * nearest, firsts, CORE, floors), nearest
        squares = _squares(normal, rows)
    kept |= squares <= chdtri(width, 1 - NEAR)
    return _refitted(normal, rows, copies * kept, firsts, NEAR, floors), kept
