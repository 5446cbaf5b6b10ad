"""One step of gradient descent, as tasks that threads can share.

First the batch is cut into parts, and each part goes forward and backward. Then the weights are
cut into bands, and each band gets its gradient from the whole batch and is moved at once:

    g = (Σ over the rows of input·δ + α·w) / the rows' total weight

Every sum runs in an order that the sizes fix, so the number of threads cannot change a result.
"""

from typing import NamedTuple

from workings.engines.compiling import (
    Array,
    Record,
    inline,
    subroutine,
    unsigned,
    vectorised_kernel,
)
from workings.engines.instructions import element, set_element
from workings.engines.neural.batches import Batch, Examples, gather
from workings.engines.neural.errors import output_deltas
from workings.engines.neural.masking import Masking, hide_columns
from workings.engines.neural.network import Network, Rows, matrix_at, place_of
from workings.engines.neural.passes import Units, backward, clear, forward
from workings.engines.neural.shuffling import random_stream
from workings.engines.optimisers import adam_rate, adam_step, momentum_step, plain_step
from workings.engines.products import add_transposed_product
from workings.engines.references import by_reference
from workings.engines.simd import LANES, load, splat, store, sum_lanes
from workings.engines.team import NO_TASK, Member, finish_task, take_task

MOMENTUM, ADAM, ADD_UP = range(3)  # The last moves no weight, but adds the gradients to `means`.


class Optimiser(NamedTuple):
    """An update rule, and what it remembers of each weight."""

    rule: int
    means: Array  # Adam's running mean of the gradient, or momentum's velocity.
    mean_squares: Array
    momentum: float  # Adam's β₁.
    nesterov: bool
    beta_2: float
    epsilon: float


class Workspace(NamedTuple):
    network: Network
    examples: Examples
    optimiser: Optimiser
    units: Units
    batch: Batch
    gradient: Array
    transposed: Array
    ones: Array  # The input that each bias multiplies.
    parts: Array  # The row at which each part of a batch starts, and the batch's size.
    bands: Array
    alpha: float
    is_squared: bool
    masking: Masking


class Plan(NamedTuple):
    """Some epochs to run."""

    order: Array  # Of shape (epochs, rows): the examples, in the order that they are taken.
    losses: Array  # Of shape (epochs, bands). A row adds up to the epoch's loss times its rows.
    rate: float
    steps_before: int
    seed: int


@inline
def _pass_rows(space: Workspace, chosen: Array, rows: Rows, seed: int) -> None:
    examples, batch = space.examples, space.batch
    gather(examples, chosen, batch, rows.first)
    width = batch.features.shape[1]
    inputs = matrix_at(batch.features, rows.first * width, rows.length, width)
    if space.masking.chance > 0.0:
        hide_columns(space.masking, inputs, seed, rows.first)
    forward(space.network, space.units, inputs, rows, seed)
    output_deltas(space.network, space.units, examples, batch, chosen, rows, space.is_squared)
    backward(space.network, space.units, space.transposed, rows)


@subroutine
def _band_gradient(space: Workspace, band: Record, rows: Rows, mass: float) -> float:
    """Fill in the band's gradient, and return its penalty, ½·α·Σw²."""
    layer, alpha = space.network.layers[unsigned(band.depth)], 0.0 if band.is_bias else space.alpha
    gradient = matrix_at(space.gradient, band.start, band.n_inputs, layer.width)
    clear(gradient)
    # What the band's weights multiply are the first columns of `inputs`.
    if band.is_bias:
        inputs = matrix_at(space.ones, 0, rows.length, 1)
    elif band.depth == 0:
        features = space.batch.features
        inputs = matrix_at(features, band.first, rows.length, features.shape[1])
    else:
        start, _, width = place_of(space.network.layers[unsigned(band.depth - 1)], rows)
        inputs = matrix_at(space.units.outputs, start + band.first, rows.length, width)
    add_transposed_product(gradient, inputs, matrix_at(space.units.deltas, *place_of(layer, rows)))
    squares, every_weight, start = splat(0.0), space.network.weights, band.start
    for at in range(0, gradient.size, LANES):
        weights = load(every_weight, start + at)
        squares += weights * weights
        store(gradient, at, (load(gradient, at) + splat(alpha) * weights) * splat(1.0 / mass))
    return 0.5 * alpha * sum_lanes(squares)


@inline
def _transpose_band(space: Workspace, band: Record) -> None:
    """Keep up the copy of the weights that the backward pass reads."""
    layers, weights, transposed = space.network.layers, space.network.weights, space.transposed
    layer, below = layers[unsigned(band.depth)], layers[unsigned(band.depth - 1)]
    start, width, n_inputs = band.start, layer.width, band.n_inputs
    for unit in range(layer.n_units):
        at = band.transposed_at + unit * below.width + band.first
        for source in range(n_inputs):
            set_element(transposed, at + source, element(weights, start + source * width + unit))


@subroutine
def _move_band(space: Workspace, band: Record, rate: float, step: int) -> None:
    optimiser, own = space.optimiser, slice(band.start, band.stop)
    weights, gradient, means = space.network.weights[own], space.gradient[own], optimiser.means[own]
    if optimiser.rule == ADAM:
        beta_1, beta_2, squares = optimiser.momentum, optimiser.beta_2, optimiser.mean_squares[own]
        rate = adam_rate(rate, beta_1, beta_2, step)
        adam_step(weights, gradient, means, squares, rate, beta_1, beta_2, optimiser.epsilon)
    elif optimiser.rule == MOMENTUM:
        momentum_step(weights, gradient, means, rate, optimiser.momentum, optimiser.nesterov)
    else:
        plain_step(means, gradient, -1.0)
    if band.depth > 0 and not band.is_bias:
        _transpose_band(space, band)


@inline
def _learn_band(space: Workspace, plan: Plan, which: int, rows: Rows, step: int) -> float:
    """Returns the band's share of the batch's loss. The first band's includes the rows' losses."""
    masses, losses = space.batch.masses, space.batch.losses
    mass = loss = 0.0
    for row in range(unsigned(rows.length)):
        mass += masses[row]
        loss += masses[row] * losses[row]
    if which > 0:
        loss = 0.0
    band, is_adding_up = space.bands[unsigned(which)], space.optimiser.rule == ADD_UP
    loss += _band_gradient(space, band, rows, 1.0 if is_adding_up else mass)
    _move_band(space, band, plan.rate, step)
    return loss if is_adding_up else loss / mass * rows.length


@vectorised_kernel
def take_tasks(workspace: Workspace, plan: Plan, member: Member, most: int) -> bool:
    """Do up to `most` of the plan's tasks. Returns False if there was none to take."""
    space, n_rows = by_reference(workspace), plan.order.shape[1]
    n_parts, size = len(space.parts) - 1, space.parts[-1]
    per_step, steps_per_epoch = n_parts + len(space.bands), (n_rows + size - 1) // size
    for _ in range(most):
        task = take_task(member, per_step, n_parts)
        if task == NO_TASK:
            return False
        step, place = divmod(task, per_step)
        epoch, start = step // steps_per_epoch, step % steps_per_epoch * size
        length, step = min(size, n_rows - start), plan.steps_before + step + 1
        if place >= n_parts:
            loss = _learn_band(space, plan, place - n_parts, Rows(0, length, size), step)
            plan.losses[epoch, place - n_parts] += loss
        elif space.parts[place] < length:
            first, stop = space.parts[place], min(space.parts[place + 1], length)
            chosen = plan.order[epoch][start + first : start + stop]
            seed = random_stream(plan.seed, step)
            _pass_rows(space, chosen, Rows(first, stop - first, size), seed)
        finish_task(member)
    return True
