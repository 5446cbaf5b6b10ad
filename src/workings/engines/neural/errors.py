"""The loss of the output layer, and its δs, from which the backward pass starts."""

import math

from workings.engines import losses
from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.neural.activations import EXP, SOFTMAX, slope
from workings.engines.neural.batches import Batch, Examples
from workings.engines.neural.network import Network, Rows, matrix_at, place_of
from workings.engines.neural.passes import Units


@inline
def _unit_loss(
    kind: int, is_squared: bool, total: float, output: float, target: float
) -> tuple[float, float]:
    """The loss of one output, and its δ."""
    if is_squared:
        value, error, _ = losses.squared(output, target)
        return value, error * slope(kind, output)
    if kind == EXP:  # Half the Poisson deviance: t·ln(t/a) − t + a.
        surprise = target * (math.log(target) - total) if target > 0.0 else 0.0
        return surprise - target + output, output - target
    value, delta, _ = losses.logistic(total, target)
    return value, delta


@subroutine
def output_deltas(
    network: Network,
    units: Units,
    examples: Examples,
    batch: Batch,
    chosen: Array,
    rows: Rows,
    is_squared: bool,
) -> None:
    """Fill in each row's loss, and its δs times its weight. `chosen` says which examples."""
    layer, kind = network.layers[unsigned(len(network.layers) - 1)], network.output_activation
    place = place_of(layer, rows)
    outputs, deltas = matrix_at(units.outputs, *place), matrix_at(units.deltas, *place)
    sums, own = matrix_at(units.sums, *place), slice(rows.first, rows.first + rows.length)
    labels, masses, row_losses = batch.labels[own], batch.masses[own], batch.losses[own]
    if kind == SOFTMAX:
        losses.softmax(outputs, layer.n_units, labels, row_losses)
    for row in range(unsigned(rows.length)):
        label, mass = labels[row], masses[row]
        if kind == SOFTMAX:
            for unit in range(unsigned(layer.n_units)):
                deltas[row, unit] = mass * outputs[row, unit]
            deltas[row, unsigned(label)] = mass * (outputs[row, unsigned(label)] - 1.0)
            continue
        row_losses[row] = 0.0
        for unit in range(unsigned(layer.n_units)):
            if len(examples.labels):
                target = float(label if layer.n_units == 1 else label == unit)
            else:
                target = examples.targets[unsigned(chosen[row]), unit]
            value, delta = _unit_loss(kind, is_squared, sums[row, unit], outputs[row, unit], target)
            row_losses[row] += value
            deltas[row, unit] = mass * delta
