"""Each state's normal distribution: where it starts, and how it is estimated from moments."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from workings.engines.clustering.lloyd import Cloud, run_lloyd
from workings.engines.clustering.seeding import spread_rows
from workings.engines.compiling import Array
from workings.engines.sequences.chain import Tallies
from workings.engines.sequences.normals import Normals
from workings.engines.sequences.sweeps import added
from workings.engines.threads import spans
from workings.sequences.written import as_numbers

DIAGONAL_TYPES = "diag", "spherical"
_FLOOR_SHARE, _WORST_CONDITION = 1e-6, 1e13
_ROWS_SAMPLED, _ROWS_PER_STATE = 4096, 64
_K_MEANS_RUNS, _K_MEANS_ROUNDS, _K_MEANS_TOLERANCE = 5, 50, 1e-3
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
    return covariances if covariances.ndim == 3 else covariances[:, None] * np.eye(covariances.shape[1])


def variance_floor(column: Array) -> float:
    """Far below the noise from one position to the next, whatever the units, levels or outliers."""
    known = column[column == column]
    steps = np.abs(np.diff(known))
    steps = steps[steps > 0]
    steps = np.sort(steps[:: len(steps) // _ROWS_SAMPLED + 1])
    return float(_FLOOR_SHARE * (steps[len(steps) // 4] if len(steps) else abs(known[0]) or 1) ** 2)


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
            return np.maximum(covariances, self.floors.min() if self.kind == "spherical" else self.floors)
        units = np.outer(np.sqrt(self.floors), np.sqrt(self.floors))
        values, vectors = np.linalg.eigh(covariances / units)
        lift = np.maximum(np.maximum(values[:, -1:] / _WORST_CONDITION, 1) - values, 0)
        return covariances + np.einsum("kij,kj,klj->kil", vectors, lift, vectors) * units

    def step(self, before: Normals, tallies: Tallies) -> Normals:
        (masses, sums, squares), is_diagonal = tallies, before.is_diagonal
        shifts, weight = np.zeros(sums.shape), self.means_weight
        if "m" in self.params:
            pulled = sums + weight * (self.means_prior - before.means)
            np.divide(pulled, masses + weight, out=shifts, where=masses + weight > 0)
        means = before.means + shifts
        if "c" not in self.params:
            return Normals(means, before.covariances)
        halfway, strays = sums - masses * shifts / 2, np.sqrt(weight) * (means - self.means_prior)
        scatter = squares - (_outer(shifts, halfway, is_diagonal) + _outer(halfway, shifts, is_diagonal))
        scatter += _outer(strays, strays, is_diagonal)
        masses = masses if is_diagonal else masses[:, :1, None]
        if self.kind == "tied":
            scatter, masses = scatter.sum(axis=0), masses.sum()
        scatter = scatter + self.covars_prior
        masses = masses + max(self.covars_weight - (1 if is_diagonal else means.shape[1]), 0)
        if self.kind == "spherical":
            scatter, masses = scatter.sum(axis=1, keepdims=True), masses.sum(axis=1, keepdims=True)
        covariances = before.covariances.copy()  # A state with next to no rows keeps its own.
        np.divide(scatter, masses, out=covariances, where=masses > 1e-100)
        return Normals(means, self.floored(covariances))

    def from_path(self, first: Normals, values: Array, path: Array) -> Normals:
        """For known states. Gaps in correlated columns take several steps, and others two."""
        normals, states = first, np.arange(len(first.means))
        for _ in range(_MOST_FILLING_STEPS):
            totals = Tallies()
            for rows in spans(len(values), normals.segment_length()):
                shares = (path[rows, None] == states).astype(float)
                totals = added(totals, normals.tally(values[rows], shares))
            before, normals = normals, self.step(normals, totals)
            moved = abs(normals.means - before.means) / np.sqrt(normals.variances)
            if max(moved.max(), abs(before.variances / normals.variances - 1).max()) < _SETTLED:
                break
        return normals


def first_means(
    values: Array, centre: Array, deviations: Array, k: int, random: np.random.Generator, polish: bool
) -> Array:
    """By k-means on a standardised sample, or without `polish`, just rows that are well apart."""
    n_rows = min(len(values), max(_ROWS_SAMPLED, _ROWS_PER_STATE * k))
    units, width = np.where(deviations > 0, deviations, 1), values.shape[1]
    rows = (values[random.choice(len(values), n_rows, replace=False)] - centre) / units
    gaps = np.isnan(rows).sum(axis=1)  # Filled with the mean, they would form a cluster.
    rows = np.nan_to_num(rows[gaps <= np.sort(gaps)[max(k - 1, n_rows // 20)]])
    cloud = Cloud.of(rows, None, np.zeros(width), np.ones(width))
    legacy = np.random.RandomState(random.bit_generator)

    def seeds() -> Array:
        return rows[spread_rows(cloud, k, legacy, 1)]

    if not polish:
        return seeds() * units + centre
    runs = (
        run_lloyd(cloud, seeds(), _K_MEANS_ROUNDS, _K_MEANS_TOLERANCE, 1)
        for _ in range(_K_MEANS_RUNS)
    )
    # Rounded, so that the data's units cannot decide between runs that found the same clusters.
    return min(runs, key=lambda run: round(run.inertia, 3)).centres * units + centre
