"""Minimise ½·Σ mass·(w·x + b − t)² + λ·Σ|w| by coordinate descent on the Gram matrix.

With the others held still, the best value of one weight is its least-squares value moved towards 0
by λ/Σx², and 0 if that would cross it. The duality gap bounds how far the cost is from least.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from workings.engines.compiling import Array, frozen, inline, vectorised_kernel
from workings.engines.threads import stop_if_cancelled

_WORK_PER_CALL = 1 << 28
_MOST_TO_POLISH = 300


class Goal(NamedTuple):
    gap: float
    change: float  # Of any weight in a sweep, as a share of the largest.
    max_sweeps: int
    is_positive: bool


class Progress(NamedTuple):
    weights: Array
    squared_error: float
    sweeps: int
    gap: float


@inline
def _gap(
    weights: Array, pulls: Array, limit: float, squared_error: float, is_positive: bool
) -> float:
    """`pulls` are Σ mass·x·residual. Shrunk to keep them within λ, residuals are dual."""
    excess, penalty, along = 1.0, 0.0, 0.0
    for column in range(len(weights)):
        pull = pulls[column]
        excess = max(excess, (pull if is_positive else abs(pull)) / limit)
        penalty += limit * abs(weights[column])
        along += pull * weights[column]
    return 0.5 * squared_error * (1 - 1 / excess) ** 2 + penalty - along / excess


@inline
def _sweep(
    gram: Array, weights: Array, pulls: Array, limit: float, is_positive: bool
) -> tuple[float, float]:
    """Returns the change in the squared error, and the largest move over the largest weight."""
    change, largest_move, largest = 0.0, 0.0, 1e-300
    for column in range(len(weights)):
        line, old = gram[column], weights[column]
        if line[column] <= 0:
            continue
        wish = pulls[column] + old * line[column]
        shrunk = (
            wish - limit
            if wish > limit
            else wish + limit
            if wish < -limit and not is_positive
            else 0.0
        )
        move, length = shrunk / line[column] - old, np.sqrt(line[column])
        if move != 0:
            weights[column] = shrunk / line[column]
            change += move * (move * line[column] - 2 * pulls[column])
            for other in range(len(pulls)):
                pulls[other] -= move * line[other]
        largest_move = max(largest_move, abs(move) * length)
        largest = max(largest, abs(old + move) * length)
    return change, largest_move / largest


@vectorised_kernel
def _descend(
    gram: Array,
    pulls: Array,
    squared_error: float,
    limits: Array,
    goal: Goal,
    weights: Array,
    path: Array,
) -> tuple[float, int, float]:
    """For each λ in `limits` in turn, starting from the weights of the last."""
    sweeps, gap = 0, 0.0
    for stop in range(len(limits)):
        for sweeps in range(1, goal.max_sweeps + 1):
            change, move = _sweep(gram, weights, pulls, limits[stop], goal.is_positive)
            squared_error += change
            if move <= goal.change or sweeps == goal.max_sweeps:
                gap = _gap(weights, pulls, limits[stop], squared_error, goal.is_positive)
                if gap <= goal.gap:
                    break
        for column in range(len(weights)):
            path[stop, column] = weights[column]
    return squared_error, sweeps, gap


@vectorised_kernel
def duality_gap(
    weights: Array, pulls: Array, limit: float, squared_error: float, is_positive: bool
) -> float:
    return _gap(weights, pulls, limit, squared_error, is_positive)


def _polished(
    gram: Array, pulls: Array, limit: float, found: Progress, is_positive: bool
) -> Progress:
    """Once it is known which weights are 0 and the others' signs, the rest is linear equations."""
    active = np.flatnonzero(found.weights)
    if not 0 < len(active) <= _MOST_TO_POLISH:
        return found
    lines, signs = gram[active], np.sign(found.weights[active])
    _, move, failure = lapack.dposv(lines[:, active], pulls[active] - limit * signs)
    weights = found.weights.copy()
    weights[active] += move
    if failure or (np.sign(weights[active]) != signs).any():
        return found
    new_pulls = pulls - move @ lines
    squared_error = found.squared_error - move @ (pulls + new_pulls)[active]
    gap = duality_gap(weights, new_pulls, limit, squared_error, is_positive)
    return Progress(weights, squared_error, found.sweeps, gap) if gap < found.gap else found


def resume(gram: Array, pulls: Array, limit: float, goal: Goal, start: Progress) -> Progress:
    weights, squared_error, sweeps, _ = start
    weights, gram, path = weights.copy(), frozen(gram), np.empty((1, len(weights)))
    while True:
        stop_if_cancelled()
        allowed = min(goal.max_sweeps - sweeps, _WORK_PER_CALL // (gram.size + 1) + 1)
        part = goal._replace(max_sweeps=allowed)
        squared_error, used, gap = _descend(
            gram, pulls, squared_error, np.array([limit]), part, weights, path
        )
        sweeps += used
        if gap <= goal.gap or sweeps >= goal.max_sweeps:
            return _polished(
                gram, pulls, limit, Progress(weights, squared_error, sweeps, gap), goal.is_positive
            )


def solve_on_scatter(scatter: Array, limit: float, goal: Goal) -> Progress:
    """`limit` is λ. The last row and column of `scatter` are the target's."""
    start = Progress(np.zeros(len(scatter) - 1), scatter[-1, -1], 0, np.inf)
    return resume(scatter[:-1, :-1], scatter[-1, :-1].copy(), limit, goal, start)


def path_on_scatter(scatter: Array, limits: Array, goal: Goal) -> Array:
    """The weights for each λ in `limits`, which should be falling."""
    gram = frozen(scatter[:-1, :-1])
    pulls = scatter[-1, :-1].copy()
    squared_error = scatter[-1, -1]
    weights, path = np.zeros(len(gram)), np.empty((len(limits), len(gram)))
    stops = _WORK_PER_CALL * 4 // (gram.size * goal.max_sweeps + 1) + 1
    for first in range(0, len(limits), stops):
        stop_if_cancelled()
        part = slice(first, first + stops)
        squared_error = _descend(
            gram, pulls, squared_error, limits[part], goal, weights, path[part]
        )[0]
    return path
