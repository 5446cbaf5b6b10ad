"""Gradient descent on a linear model's cost, a batch of rows at a time: w ← w − rate·gradient."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, unsigned, vectorised_kernel
from workings.engines.instructions import element, set_element
from workings.engines.linear.cost import Cost
from workings.engines.linear.objective import Buffers, Problem, add_block
from workings.engines.linear.rows import clear, fetch_early
from workings.engines.optimisers import plain_step
from workings.engines.references import by_reference

_ROWS_AHEAD = 8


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
def _take_steps(
    weights: Array,
    flat: Array,
    gradient: Array,
    spare: Array,
    given: Problem,
    order: Array,
    stride: Stride,
    room: Buffers,
) -> None:
    """`flat` and `spare` are the weights and gradient as vectors. The last gradient is left there."""
    problem, buffers, block_rows = by_reference(given), by_reference(room), len(room.block)
    for start in range(0, len(order), stride.batch_size):
        stop = min(start + stride.batch_size, len(order))
        for ahead in range(start + _ROWS_AHEAD, min(stop + _ROWS_AHEAD, len(order))):
            fetch_early(problem.rows, order[unsigned(ahead)])
        clear(gradient)
        for first in range(start, stop, block_rows):
            add_block(
                gradient, problem, order, first, min(block_rows, stop - first), weights, buffers
            )
        share = 1 / (stride.mean_mass * (stop - start))
        for at in range(len(flat)):
            set_element(
                spare,
                at,
                share * element(spare, at) + element(stride.penalties, at) * element(flat, at),
            )
        plain_step(flat, spare, stride.rate)
        shrink(flat, stride.limits, stride.rate)


@vectorised_kernel
def whole_step(weights: Array, gradient: Array, limits: Array, rate: float) -> None:
    """One step, from the gradient over all the rows. The arrays are flat."""
    plain_step(weights, gradient, rate)
    shrink(weights, limits, rate)


def take_steps(weights: Array, cost: Cost, order: Array, stride: Stride) -> Array:
    """A step for each batch of these rows, in place. Returns the last step's gradient."""
    gradient, buffers = np.empty(weights.shape), Buffers.of(cost.problem.rows, weights)
    _take_steps(
        frozen(weights),
        weights.reshape(-1),
        gradient,
        gradient.reshape(-1),
        cost.problem,
        frozen(order),
        stride,
        buffers,
    )
    return gradient
