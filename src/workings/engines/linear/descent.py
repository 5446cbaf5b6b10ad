"""Gradient descent on a linear model's cost, a batch of rows at a time: w ← w − rate·gradient."""

from typing import NamedTuple

import numpy as np

from workings.engines import losses
from workings.engines.compiling import Array, frozen, inline, kernel, unsigned, vectorised_kernel
from workings.engines.instructions import element
from workings.engines.linear.objective import Buffers, Problem, add_block, mass_of
from workings.engines.linear.rows import add_row, clear, fetch_early, row_dot
from workings.engines.optimisers import plain_step
from workings.engines.references import by_reference
from workings.engines.threads import stop_if_cancelled

_ROWS_AHEAD = 8
_LEAST_FACTOR = 1e-6
_WORK_PER_CALL = 1 << 25


class Stride(NamedTuple):
    rate: float
    batch_size: int
    mean_mass: float
    penalties: Array  # On w², for each weight.
    limits: Array  # On |w|, for each weight, or empty.


@inline
def shrink(weights: Array, limits: Array, rate: float) -> None:
    """|w| has no slope at 0, so its share of a step moves w towards 0, but never past it."""
    for at in range(len(limits)):
        move = rate * limits[at]
        weights[at] -= min(max(weights[at], -move), move)


@vectorised_kernel
def _step_by_batch(
    weights: Array,
    gradient: Array,
    flat: tuple[Array, Array],
    given: Problem,
    order: Array,
    stride: Stride,
    room: Buffers,
) -> None:
    """`flat` are the same weights and gradient as vectors. The last gradient is left there."""
    problem = by_reference(given)
    buffers = by_reference(room)
    block_rows = len(room.block)
    values, slopes = flat
    for start in range(0, len(order), stride.batch_size):
        stop = min(start + stride.batch_size, len(order))
        for ahead in range(stop, min(stop + stride.batch_size, len(order))):
            fetch_early(problem.rows, order[unsigned(ahead)])
        clear(gradient)
        for first in range(start, stop, block_rows):
            count = min(block_rows, stop - first)
            add_block(gradient, problem, order, first, count, weights, buffers)
        share = 1 / (stride.mean_mass * (stop - start))
        for at in range(len(values)):
            slopes[at] = share * slopes[at] + element(stride.penalties, at) * values[at]
        plain_step(values, slopes, stride.rate)
        shrink(values, stride.limits, stride.rate)


@kernel
def _step_by_row(weights: Array, given: Problem, order: Array, stride: Stride) -> None:
    """For one output. The penalty shrinks a shared factor, so a row costs only its own cells."""
    problem = by_reference(given)
    factor = 1.0
    decay = 1 - stride.rate * stride.penalties[0, 0]
    rows, bias_at = problem.rows, given.rows.n_columns
    bias, constant = weights[bias_at], -given.origin[bias_at]
    for position in range(len(order)):
        row = order[position]
        fetch_early(rows, order[unsigned(min(position + _ROWS_AHEAD, len(order) - 1))])
        score = factor * row_dot(rows, row, weights) + bias
        target = element(problem.targets, row)
        loss = (
            losses.squared(score, target)
            if given.loss == losses.SQUARED
            else losses.logistic(score, target)
        )
        move = stride.rate / stride.mean_mass * mass_of(problem, row) * loss[1]
        factor *= decay
        if abs(factor) < _LEAST_FACTOR:
            factor = _absorb(weights, factor)
        add_row(weights, -move / factor, rows, row)
        bias -= move * constant
    _absorb(weights, factor)
    weights[bias_at] = bias


@inline
def _absorb(weights: Array, factor: float) -> float:
    for at in range(len(weights)):
        weights[at] *= factor
    return 1.0


@vectorised_kernel
def whole_step(weights: Array, gradient: Array, limits: Array, rate: float) -> None:
    """One step, from the gradient over all the rows. The arrays are flat."""
    plain_step(weights, gradient, rate)
    shrink(weights, limits, rate)


def take_steps(weights: Array, problem: Problem, order: Array, stride: Stride) -> Array:
    """A step for each batch of these rows, in place. Returns the last step's gradient."""
    gradient, buffers = np.empty(weights.shape), Buffers.of(problem.rows, weights)
    flat = weights.reshape(-1), gradient.reshape(-1)
    _step_by_batch(frozen(weights), gradient, flat, problem, frozen(order), stride, buffers)
    return gradient


def take_all_steps(weights: Array, problem: Problem, order: Array, stride: Stride) -> None:
    """The same steps, with no gradient kept. The origin must be 0."""
    is_by_row = stride.batch_size == problem.n_outputs == 1 and not len(stride.limits)
    work_per_step = (problem.rows.cells_per_row + 20) * stride.batch_size * problem.n_outputs
    work_per_step += weights.size * (not is_by_row)
    per_call = stride.batch_size * (int(_WORK_PER_CALL / work_per_step) + 1)
    for first in range(0, len(order), per_call):
        stop_if_cancelled()
        if is_by_row:
            _step_by_row(
                weights.reshape(-1), problem, frozen(order[first : first + per_call]), stride
            )
        else:
            take_steps(weights, problem, order[first : first + per_call], stride)
