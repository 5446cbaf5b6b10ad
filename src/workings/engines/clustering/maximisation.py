"""A mixture's parameters, and the M-step that estimates them from moments."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workings.engines.clustering.expectation import Components, Moments
from workings.engines.clustering.normals import LOG_TWO_PI, Normals
from workings.engines.compiling import Array
from workings.engines.simd import padded

_LEAST_MASS = 10 * np.finfo(float).eps  # So that a component with no rows stays defined.


def _padded(array: Array) -> Array:
    wide = np.zeros((*array.shape[:-1], padded(array.shape[-1])))
    wide[..., : array.shape[-1]] = array
    return wide


@dataclass(frozen=True)
class Mixture:
    weights: Array
    means: Array
    covariances: Array  # By component: a matrix, or only its diagonal.
    levels: Array  # Their probabilities, of shape (levels, components).

    @property
    def is_diagonal(self) -> bool:
        return self.covariances.ndim == 2

    @property
    def variances(self) -> Array:
        return self.covariances if self.is_diagonal else np.einsum("kii->ki", self.covariances)

    @cached_property
    def components(self) -> Components:
        """For the kernels. Raises LinAlgError unless the covariances are positive definite."""
        if not (self.variances > 0).all():
            raise np.linalg.LinAlgError
        if self.is_diagonal:
            roots = np.sqrt(self.covariances)
            factors, precisions = 1 / roots[:, None], 1 / self.covariances[:, None]
        else:
            lower = np.linalg.cholesky(self.covariances)
            roots = lower.diagonal(0, 1, 2)
            # With a diagonal of ones, the inverse is as accurate whatever the columns' units.
            factors = (np.linalg.inv(lower / roots[:, :, None]) / roots[:, None]).swapaxes(1, 2)
            precisions = factors @ factors.swapaxes(1, 2)
        log_scales = -np.log(roots).sum(axis=1) - self.means.shape[1] * LOG_TWO_PI / 2
        means, factors, precisions = map(_padded, (self.means, factors, precisions))
        normals = Normals(means, factors, precisions, log_scales, self.is_diagonal)
        return Components(normals, np.log(np.maximum(self.weights, 1e-300)), np.log(self.levels))


@dataclass(frozen=True)
class Maximiser:
    covariance_type: str
    added_variance: float
    level_columns: Array  # Which nominal column each level is of.
    level_shares: Array  # Each component has one imagined row, shared out among the levels so.

    def step(self, before: Mixture, moments: Moments) -> Mixture:
        width, masses = before.means.shape[1], moments.masses + _LEAST_MASS
        shifts = moments.sums[:, :width] / masses[:, None]
        squares, weights = (
            moments.squares[:, :, :width] / masses[:, None, None],
            masses / masses.sum(),
        )
        if before.is_diagonal:
            covariances = np.maximum(squares[:, 0] - shifts**2, 0) + self.added_variance
        else:
            is_upper = np.arange(width)[:, None] <= np.arange(width)
            covariances = np.where(is_upper, squares, squares.swapaxes(1, 2))
            covariances += (
                self.added_variance * np.eye(width) - shifts[:, :, None] * shifts[:, None]
            )
        if self.covariance_type == "tied":
            covariances[:] = np.einsum("k,kij->ij", weights, covariances)
        elif self.covariance_type == "spherical" and width:
            covariances[:] = covariances.mean(axis=1, keepdims=True)
        return Mixture(
            weights, before.means + shifts, covariances, self.level_probabilities(moments.counts)
        )

    def level_probabilities(self, counts: Array) -> Array:
        if not len(counts):
            return counts
        counts, totals = counts + self.level_shares[:, None], np.zeros(counts.shape)
        np.add.at(totals, self.level_columns, counts)
        return counts / totals[self.level_columns]
