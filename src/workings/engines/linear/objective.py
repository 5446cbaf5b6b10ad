"""The loss of a linear model, summed over rows, and its gradient in the same pass."""

from typing import NamedTuple

import numpy as np

from workings.engines import losses
from workings.engines.compiling import Array, frozen, inline, subroutine, vectorised_kernel
from workings.engines.instructions import element, set_element
from workings.engines.linear.rows import IN_ORDER, Rows, add_multiple, cells_of, row_at
from workings.engines.linear.scoring import block_for, score_block
from workings.engines.products import add_rows, add_transposed_product
from workings.engines.references import by_reference
from workings.engines.simd import LANES, load, load_up_to, splat, store, sum_lanes

_NO_DETAILS = np.empty((0, 0))


class Problem(NamedTuple):
    """With several outputs, a target is a class: the output whose own target is 1, not 0."""

    rows: Rows
    origin: Array
    targets: Array
    masses: Array  # Empty if every row counts once.
    loss: int
    n_outputs: int

    @property
    def total_mass(self) -> float:
        return float(self.masses.sum()) if len(self.masses) else self.rows.n_rows


class Buffers(NamedTuple):
    """For one block of rows. All but the first and last have a column for each of the weights'."""

    block: Array
    slopes: Array  # First the scores, and then each one's mass × dL/dz.
    values: Array
    details: Array  # Curvatures or, for softmax, probabilities.
    targets: Array
    masses: Array
    labels: Array

    @classmethod
    def of(cls, rows: Rows, weights: Array) -> "Buffers":
        block = block_for(rows, 16 if weights.shape[1] == 1 else 48)
        tables = np.zeros((5, len(block), weights.shape[1]))
        return cls(block, *tables, np.empty(len(block), np.int64))  # type: ignore[call-arg]


@inline
def mass_of(problem: Problem, row: int) -> float:
    return element(problem.masses, row) if len(problem.masses) else 1.0


@inline
def _keep(buffers: Buffers, at: int, loss: losses.Loss) -> None:
    mass = element(buffers.masses, at)
    set_element(buffers.values, at, mass * loss[0])
    set_element(buffers.slopes, at, mass * loss[1])
    set_element(buffers.details, at, loss[2])


@subroutine
def _separate_losses(
    problem: Problem, order: Array, first: int, count: int, shared: Buffers
) -> float:
    """Where each output has a loss of its own."""
    buffers = Buffers(
        shared.block,
        shared.slopes,
        shared.values,
        shared.details,
        shared.targets,
        shared.masses,
        shared.labels,
    )
    scores, targets, width = buffers.slopes, buffers.targets, buffers.slopes.shape[1]
    for position in range(count):
        row = row_at(order, first + position)
        target, mass = element(problem.targets, row), mass_of(problem, row)
        if width == 1:
            set_element(targets, position, target)
            set_element(buffers.masses, position, mass)
            continue
        for output in range(problem.n_outputs):
            set_element(targets, position * width + output, 1.0 * (target == output))
            set_element(buffers.masses, position * width + output, mass)
    cells = count * width
    if problem.loss == losses.LOGISTIC:
        for at in range(cells):
            _keep(buffers, at, losses.logistic(element(scores, at), element(targets, at)))
    elif problem.loss == losses.SQUARED:
        for at in range(cells):
            _keep(buffers, at, losses.squared(element(scores, at), element(targets, at)))
    elif problem.loss == losses.SQUARED_HINGE:
        for at in range(cells):
            _keep(buffers, at, losses.squared_hinge(element(scores, at), element(targets, at)))
    else:
        for at in range(cells):
            _keep(buffers, at, losses.hinge(element(scores, at), element(targets, at)))
    total = splat(0.0)
    for at in range(0, cells, LANES):
        total += load_up_to(buffers.values, at, cells - at)
    return sum_lanes(total)


@subroutine
def _softmax_losses(
    problem: Problem, order: Array, first: int, count: int, buffers: Buffers
) -> float:
    slopes = buffers.slopes[:count]
    labels = buffers.labels
    width = buffers.slopes.shape[1]
    details, values, total = buffers.details, buffers.values[0:count, 0], 0.0
    for position in range(count):
        labels[position] = int(element(problem.targets, row_at(order, first + position)))
    losses.softmax(slopes, problem.n_outputs, labels, values)
    for position in range(count):
        mass = mass_of(problem, row_at(order, first + position))
        start = position * width
        for at in range(start, start + width, LANES):
            store(details, at, load(slopes, at))
            store(slopes, at, splat(mass) * load(slopes, at))
        slopes[position, labels[position]] -= mass
        total += mass * values[position]
    return total


@inline
def _add_sparse_gradient(
    gradient: Array, problem: Problem, order: Array, first: int, slopes: Array
) -> None:
    rows, width = problem.rows, slopes.shape[1]
    values, columns, bias = rows.values, rows.columns, rows.n_columns
    for position in range(len(slopes)):
        at = position * width
        if width == 1 and element(slopes, at) == 0:
            continue
        add_multiple(gradient, bias * width, -problem.origin[bias], slopes, at, width)
        for cell in cells_of(rows, row_at(order, first + position)):
            add_multiple(gradient, columns[cell] * width, values[cell], slopes, at, width)


@subroutine
def add_block(
    gradient: Array,
    problem: Problem,
    order: Array,
    first: int,
    count: int,
    weights: Array,
    buffers: Buffers,
) -> float:
    """Add Σ mass·dL/dz·x over `count` rows to the gradient, and return their Σ mass·L."""
    block, slopes = buffers.block[:count], buffers.slopes[:count]
    score_block(slopes, block, problem.rows, problem.origin, order, first, weights)
    if problem.loss == losses.SOFTMAX:
        total = _softmax_losses(problem, order, first, count, buffers)
    else:
        total = _separate_losses(problem, order, first, count, buffers)
    if len(problem.rows.starts):
        _add_sparse_gradient(gradient, problem, order, first, slopes)
    elif slopes.shape[1] == 1:
        add_rows(gradient, slopes, block)
    else:
        add_transposed_product(gradient, block, slopes)
    return total


@vectorised_kernel
def _add_span(
    gradient: Array,
    given: Problem,
    order: Array,
    span: tuple[int, int],
    weights: Array,
    spare: Buffers,
    details: Array,
) -> float:
    problem, buffers, total = by_reference(given), by_reference(spare), 0.0
    for first in range(span[0], span[1], len(spare.block)):
        count = min(len(spare.block), span[1] - first)
        total += add_block(gradient, problem, order, first, count, weights, buffers)
        for at in range(count * details.shape[1]):
            set_element(
                details, (first - span[0]) * details.shape[1] + at, element(spare.details, at)
            )
    return total


def loss_and_gradient(
    problem: Problem, span: slice, weights: Array, details: Array = _NO_DETAILS
) -> tuple[float, Array]:
    """Sums over some rows. `details`, if given, gets each score's curvature or probability."""
    gradient, buffers = np.zeros(weights.shape), Buffers.of(problem.rows, weights)
    ends = span.start, span.stop
    return _add_span(gradient, problem, IN_ORDER, ends, frozen(weights), buffers, details), gradient
