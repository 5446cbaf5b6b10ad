"""Each state's normal distribution: how it is given, and how it is estimated from moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.engines.sequences.chain import Tallies
from workings.engines.sequences.normals import Normals
from workings.engines.sequences.sweeps import added
from workings.engines.threads import spans
from workings.sequences.written import as_numbers

DIAGONAL_TYPES = "diag", "spherical"
_WORST_CONDITION = 1e13
_NO_MASS = 1e-100  # A state with no more than this keeps what it had.
_MOST_FILLING_STEPS, _SETTLED = 500, 1e-9


def read_covariances(given: Any, kind: str) -> Array:
    """From hmmlearn's shape for the type, to diagonals or matrices that broadcast over states."""
    array = np.array(as_numbers(given, "covars_"))
    if kind == "tied" and array.ndim == 2:
        array = array[None]
    elif kind == "spherical" and array.ndim == 1:
        array = array[:, None]
    is_matrix = array.ndim == 3 and array.shape[1] == array.shape[2]
    if not array.size or not (is_matrix or (array.ndim == 2 and kind in DIAGONAL_TYPES)):
        shape = {"spherical": "states,", "diag": "states, columns", "tied": "columns, columns"}
        raise ValueError(
            f"For covariance_type={kind!r}, covars_ must have shape "
            f"({shape.get(kind, 'states, columns, columns')}), not {array.shape}."
        )
    variances = array.diagonal(0, 1, 2) if is_matrix else array
    if not (np.isfinite(array).all() and 1e-300 < variances.min() <= variances.max() < 1e300):
        raise ValueError("The variances in covars_ must be positive and finite.")
    if not is_matrix or (kind in DIAGONAL_TYPES and np.count_nonzero(array) == variances.size):
        return variances.copy()
    with np.errstate(over="ignore"):
        correlations = array / np.sqrt(variances[:, None]) / np.sqrt(variances[:, :, None])
    is_symmetric = abs(correlations).max() < 2 and np.allclose(correlations, correlations.mT)
    if not (is_symmetric and np.linalg.eigvalsh(correlations).min() > 1e-15):
        raise ValueError("Each matrix in covars_ must be symmetric and positive definite.")
    return array


def as_matrices(covariances: Array) -> Array:
    return (
        covariances
        if covariances.ndim == 3
        else covariances[:, None] * np.eye(covariances.shape[1])
    )


def _outer(left: Array, right: Array, is_diagonal: bool) -> Array:
    return left * right if is_diagonal else left[:, :, None] * right[:, None]


@dataclass(frozen=True)
class NormalRule:
    """The M-step. It finds the likeliest covariances above the floors, so it never loses ground."""

    kind: str
    params: str
    floors: Array  # By column.
    means_prior: Array
    means_weight: Array
    covars_prior: Array
    covars_weight: float

    def of_kind(self, covariances: Array) -> Array:
        """Starting covariances, made to fit the type."""
        if self.kind not in DIAGONAL_TYPES:
            shaped = as_matrices(covariances)
        else:
            shaped = covariances.diagonal(0, 1, 2) if covariances.ndim == 3 else covariances
        shared = {"tied": 0, "spherical": 1}.get(self.kind)
        if shared is not None:
            shaped = np.broadcast_to(shaped.mean(axis=shared, keepdims=True), shaped.shape)
        return np.array(shaped, order="C")

    def floored(self, covariances: Array) -> Array:
        if covariances.ndim == 2:
            return np.maximum(
                covariances, self.floors.min() if self.kind == "spherical" else self.floors
            )
        units = np.outer(np.sqrt(self.floors), np.sqrt(self.floors))
        values, vectors = np.linalg.eigh(covariances / units)
        lift = np.maximum(np.maximum(values[:, -1:] / _WORST_CONDITION, 1) - values, 0)
        return covariances + np.einsum("kij,kj,klj->kil", vectors, lift, vectors) * units

    def step(self, before: Normals, tallies: Tallies) -> Normals:
        (masses, sums, squares), is_diagonal = tallies, before.is_diagonal
        shifts, weight = np.zeros(sums.shape), self.means_weight
        has_prior = np.count_nonzero(weight) > 0
        if "m" in self.params:
            pulled = sums + weight * (self.means_prior - before.means) if has_prior else sums
            np.divide(pulled, total := masses + weight, out=shifts, where=total > _NO_MASS)
        means = before.means + shifts
        if "c" not in self.params:
            return Normals(means, before.covariances)
        recentring = _outer(shifts, sums - masses * shifts / 2, is_diagonal)
        scatter = squares - (recentring + (recentring if is_diagonal else recentring.mT))
        if has_prior:
            strays = np.sqrt(weight) * (means - self.means_prior)
            scatter += _outer(strays, strays, is_diagonal)
        masses = masses if is_diagonal else masses[:, :1, None]
        if self.kind == "tied":
            scatter, masses = scatter.sum(axis=0), masses.sum()
        scatter = scatter + self.covars_prior
        masses = masses + max(self.covars_weight - (1 if is_diagonal else means.shape[1]), 0)
        if self.kind == "spherical":
            scatter, masses = scatter.sum(axis=1, keepdims=True), masses.sum(axis=1, keepdims=True)
        covariances = before.covariances.copy()
        np.divide(scatter, masses, out=covariances, where=masses > _NO_MASS)
        return Normals(means, self.floored(covariances))

    def from_path(self, first: Normals, values: Array, path: Array) -> Normals:
        """For known states. Gaps in correlated columns take several steps, and others two."""
        normals, states = first, np.arange(len(first.means))
        for _ in range(_MOST_FILLING_STEPS):
            totals: Tallies = ()
            for rows in spans(len(values), normals.segment_length()):
                shares = (path[rows, None] == states).astype(float)
                totals = added(totals, normals.tally(values[rows], shares))
            before, normals = normals, self.step(normals, totals)
            moved = abs(normals.means - before.means) / np.sqrt(normals.variances)
            if max(moved.max(), abs(before.variances / normals.variances - 1).max()) < _SETTLED:
                break
        return normals
