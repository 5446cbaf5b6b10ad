"""Emissions from a normal distribution for each state. A missing number is integrated out.

Full covariances use the mixture's engine, whose vectors run along a row. Series are mostly narrow,
so for diagonal ones the vectors here run across the states instead.
"""

from functools import cached_property
from typing import Any

import numpy as np

from workings.engines.clustering.expectation import Components, Rows, gather, log_joints
from workings.engines.clustering.maximisation import Mixture
from workings.engines.clustering.normals import LOG_TWO_PI
from workings.engines.compiling import Array, frozen, inline, kernel, vectorised_kernel
from workings.engines.elementary import exp
from workings.engines.instructions import element, fma, set_element
from workings.engines.sequences.chain import CELLS_PER_SEGMENT, Evidence, Tallies
from workings.engines.simd import (
    LANES,
    lane_of,
    load,
    load_up_to,
    padded,
    splat,
    store,
    where_greater,
)

_LEAST_LOG = -1e300  # A wild value is very unlikely, but never impossible.
_POSITIONS = frozen(np.arange(CELLS_PER_SEGMENT // LANES))


@inline
def _larger(first: Any, second: Any) -> Any:
    return where_greater(first, second, first, second)


@inline
def _log_density(rows: Array, row: int, terms: Array, state: int) -> Any:
    """For four states: Σ (ln scale − z²/2) over the known columns."""
    _, n_columns, width = terms.shape
    sums, size = splat(0.0), n_columns * width
    for column in range(n_columns):
        value, at = element(rows, row * n_columns + column), column * width + state
        if value == value:
            z = (splat(value) - load(terms, at)) * load(terms, size + at)
            sums += load(terms, 2 * size + at) - z * z
    return _larger(sums, splat(_LEAST_LOG))


@kernel
def _log_densities(rows: Array, terms: Array, logs: Array, peaks: Array) -> None:
    """Less each row's greatest, which is its peak. A row's last vector spills into later rows."""
    n_states = logs.shape[1]
    last = (n_states - 1) // LANES * LANES
    for row in range(len(rows)):
        top = final = _log_density(rows, row, terms, last)
        for state in range(0, last, LANES):
            found = _log_density(rows, row, terms, state)
            store(logs, row * n_states + state, found)
            top = _larger(top, found)
        low, high = lane_of(top, 0), lane_of(top, 2)
        low = low if low > lane_of(top, 1) else lane_of(top, 1)
        high = high if high > lane_of(top, 3) else lane_of(top, 3)
        peak = low if low > high else high
        set_element(peaks, row, peak)
        for at in range(row * n_states, row * n_states + last, LANES):
            store(logs, at, load(logs, at) - splat(peak))
        store(logs, row * n_states + last, final - splat(peak))


@vectorised_kernel
def _exponentiate(logs: Array) -> None:
    for at in range(len(logs)):
        logs[at] = exp(logs[at])


@kernel
def _moments(rows: Array, means: Array, shares: Array, moments: Array) -> None:
    """By column and state, the shares' sum, and their sums with x − mean and with its square."""
    (n_rows, n_columns), n_states, width = rows.shape, shares.shape[1], means.shape[1]
    for column in range(n_columns):
        for state in range(0, width, LANES):
            at, mass, sums, squares = column * width + state, splat(0.0), splat(0.0), splat(0.0)
            for row in range(n_rows):
                value = element(rows, row * n_columns + column)
                if value == value:
                    share = load_up_to(shares, row * n_states + state, n_states - state)
                    offset = splat(value) - load(means, at)
                    mass, sums = mass + share, fma(share, offset, sums)
                    squares = fma(share * offset, offset, squares)
            store(moments[0], at, mass)
            store(moments[1], at, sums)
            store(moments[2], at, squares)


class Normals:
    def __init__(self, means: Array, covariances: Array) -> None:
        self.means = means  # By state and column.
        self.covariances = covariances  # By state: a matrix, or only its diagonal.
        self.is_diagonal = covariances.ndim == 2

    @property
    def variances(self) -> Array:
        return self.covariances if self.is_diagonal else self.covariances.diagonal(0, 1, 2)

    @cached_property
    def _terms(self) -> Array:
        """Means, 1/√(2σ²) and ln scale, each by column and state."""
        (n_states, n_columns), variances = self.means.shape, self.covariances.T
        terms = np.zeros((3, n_columns, padded(n_states)))
        terms[2] = -np.inf  # So that the padding is never a peak.
        log_scales = (np.log(variances) + LOG_TWO_PI) / -2
        terms[0, :, :n_states], terms[1, :, :n_states] = self.means.T, np.sqrt(0.5 / variances)
        terms[2, :, :n_states] = log_scales
        return terms

    @cached_property
    def _components(self) -> Components:
        n_states = len(self.means)
        mixture = Mixture(np.ones(n_states), self.means, self.covariances, np.ones((0, n_states)))
        return mixture.components

    def segment_length(self) -> int:
        return max(CELLS_PER_SEGMENT // (padded(len(self.means)) + self.means.shape[1]), 1)

    def evidence(self, values: Array, in_logs: bool) -> Evidence:
        if self.is_diagonal:
            table, peaks = np.empty((len(values) + LANES, len(self.means))), np.empty(len(values))
            _log_densities(values, self._terms, table, peaks)
            table = table[: len(values)]
        else:
            table, peaks = log_joints(_as_rows(values), self._components)
        if not in_logs:
            _exponentiate(table.ravel())
        return Evidence(frozen(table), _POSITIONS[: len(values)], peaks)

    def tally(self, values: Array, shares: Array) -> Tallies:
        """By state and column: the mass, and the sums of offsets from the mean and of products."""
        n_states, n_columns = self.means.shape
        if self.is_diagonal:
            moments = np.empty_like(self._terms)
            _moments(values, self._terms[0], shares, moments)
            by_state = moments[:, :, :n_states].mT
            return by_state[0], by_state[1], by_state[2]
        found = gather(_as_rows(values), None, self._components, 1, shares.__getitem__)[0]
        upper = np.triu(found.squares[:, :, :n_columns])
        masses = found.masses[:, None].repeat(n_columns, axis=1)
        return masses, found.sums[:, :n_columns], upper + np.triu(upper, 1).swapaxes(1, 2)

    def draw(self, state: int, count: int, random: np.random.Generator) -> Array:
        noise, spread = random.normal(size=(count, self.means.shape[1])), self.covariances[state]
        if self.is_diagonal:
            return self.means[state] + noise * np.sqrt(spread)
        return self.means[state] + np.einsum("ij,kj->ik", noise, np.linalg.cholesky(spread))


def _as_rows(values: Array) -> Rows:
    return Rows(values, np.empty((len(values), 0), np.int32), True)
