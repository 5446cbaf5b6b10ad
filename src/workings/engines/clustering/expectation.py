"""The passes over the rows that expectation–maximisation makes.

A component is a normal distribution for the numbers, times one over the levels of each nominal
column. A missing value is integrated out.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines.clustering.normals import (
    BLOCK,
    Normals,
    Room,
    add_log_densities,
    add_moments,
    load_block,
)
from workings.engines.compiling import Array, kernel, unsigned, vectorised_kernel
from workings.engines.elementary import exp
from workings.engines.instructions import select
from workings.engines.references import by_reference
from workings.engines.threads import parallel_map, parallel_reduce, spans

_WORK_PER_TASK, _MOST_ROWS_PER_TASK = 1 << 25, 8192
_NEGLIGIBLE_LOG = -80.0  # A share so small changes no sum, and its row can be skipped.


class Rows(NamedTuple):
    numbers: Array  # NaN for a gap.
    levels: Array  # Numbered across all the nominal columns, and −1 for a gap.
    has_gaps: bool  # Among the numbers, perhaps.

    def part(self, rows: slice) -> "Rows":
        return Rows(self.numbers[rows], self.levels[rows], self.has_gaps)


class Components(NamedTuple):
    normals: Normals
    log_weights: Array
    log_levels: Array  # Shape (levels, components).


class Moments(NamedTuple):
    """By component, with each row weighted by its share in it."""

    masses: Array
    sums: Array  # Of offsets from the component's mean.
    squares: Array  # Of their products: those on and above the diagonal, or just on it.
    counts: Array  # Shape (levels, components).


@kernel
def _log_joints(rows: Rows, components: Components, room: Room, logs: Array, peaks: Array) -> None:
    """ln(weight·density) by row and component, less each row's greatest, which is its peak."""
    own, space, k = by_reference(components), by_reference(room), logs.shape[1]
    for start in range(0, len(logs), BLOCK):
        stop = min(start + BLOCK, len(logs))
        load_block(space, rows.numbers[start:stop])
        for row in range(unsigned(start), unsigned(stop)):
            for component in range(k):
                logs[row, component] = components.log_weights[component]
            for level in rows.levels[row]:
                for component in range(k if level >= 0 else 0):
                    logs[row, component] += components.log_levels[level, component]
        for component in range(k):
            add_log_densities(own.normals, component, space, logs[start:stop])
        for row in range(unsigned(start), unsigned(stop)):
            peak = -np.inf
            for log in logs[row]:
                peak = log if log > peak else peak
            for component in range(k):
                logs[row, component] -= peak
            peaks[row] = peak


@vectorised_kernel
def _exponentiate(logs: Array, least: float) -> None:
    for at in range(len(logs)):
        logs[at] = select(logs[at] < least, 0.0, exp(logs[at]))


@kernel
def _normalise(shares: Array, peaks: Array) -> None:
    for row in range(len(shares)):
        total = 0.0
        for share in shares[row]:
            total += share
        peaks[row], per_total = peaks[row] + math.log(total), 1 / total
        for component in range(shares.shape[1]):
            shares[row, component] *= per_total


@kernel
def _gather(rows: Rows, normals: Normals, room: Room, shares: Array, moments: Moments) -> None:
    normals, room, k = by_reference(normals), by_reference(room), shares.shape[1]
    for start in range(0, len(shares), BLOCK):
        stop = min(start + BLOCK, len(shares))
        load_block(room, rows.numbers[start:stop])
        for component in range(k):
            sums, squares = moments.sums[component], moments.squares[component]
            add_moments(normals, component, room, shares[start:stop], sums, squares)
    for row in range(len(shares)):
        for component in range(k):
            moments.masses[component] += shares[row, component]
        for level in rows.levels[row]:
            for component in range(k if level >= 0 else 0):
                moments.counts[level, component] += shares[row, component]


def _room(rows: Rows) -> Room:
    return Room.of(rows.numbers.shape[1], rows.has_gaps)


def log_joints(rows: Rows, components: Components) -> tuple[Array, Array]:
    """For a few rows. The true logs are the first plus each row's entry in the second."""
    logs, peaks = (
        np.empty((len(rows.numbers), len(components.log_weights))),
        np.empty(len(rows.numbers)),
    )
    _log_joints(rows, components, _room(rows), logs, peaks)
    return logs, peaks


def shares_of(
    rows: Rows, components: Components, least_log: float = -np.inf
) -> tuple[Array, Array]:
    """The E-step, for a few rows: each one's share in each component, and its log density."""
    shares, logs = log_joints(rows, components)
    _exponentiate(shares.ravel(), least_log)
    _normalise(shares, logs)
    return shares, logs


def _tasks(rows: Rows, components: Components) -> list[slice]:
    work = components.normals.factors.size * (16 if rows.has_gaps else 1) + 64 * len(
        components.log_weights
    )
    return spans(len(rows.numbers), min(_WORK_PER_TASK // work, _MOST_ROWS_PER_TASK))


def expect(
    rows: Rows, components: Components, keep: Callable[[Array, Array], Array], n_jobs: int | None
) -> Array:
    """What `keep` makes of the shares and log densities, for any number of rows."""
    parts = parallel_map(
        lambda span: keep(*shares_of(rows.part(span), components)), _tasks(rows, components), n_jobs
    )
    return np.concatenate(parts)


def gather(
    rows: Rows,
    weights: Array | None,
    components: Components,
    n_jobs: int | None,
    given: Callable[[slice], Array] | None = None,
) -> tuple[Moments, float]:
    """The moments for an M-step, and the log-likelihood. Shares are the E-step's, unless given."""
    normals, totals = components.normals, list[Array]()

    def measure(span: slice) -> tuple[Array, ...]:
        part = rows.part(span)
        shares, logs = (
            (given(span), np.zeros(1)) if given else shares_of(part, components, _NEGLIGIBLE_LOG)
        )
        if weights is not None:
            shares, logs = shares * weights[span, None], logs * weights[span]
        shapes = components.log_weights, normals.means, normals.factors, components.log_levels
        moments = Moments(*(np.zeros(array.shape) for array in shapes))
        _gather(part, normals, _room(part), shares, moments)
        return *moments, logs.sum()

    def add(parts: tuple[Array, ...]) -> None:
        totals[:] = (
            [total + part for total, part in zip(totals, parts, strict=True)] if totals else parts
        )

    parallel_reduce(measure, _tasks(rows, components), add, n_jobs)
    return Moments(*totals[:-1]), float(totals[-1])
