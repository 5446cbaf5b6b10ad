"""The two passes of backpropagation, over some rows at once.

forward:   z = b + Σ w·(output below),  a = f(z)
backward:  δ = f′(z) · Σ w·(δ above),  where δ is ∂loss/∂z
"""

from typing import NamedTuple

from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.instructions import element, set_element
from workings.engines.neural.activations import activate, slope
from workings.engines.neural.network import Network, Rows, matrix_at, place_of
from workings.engines.neural.shuffling import random_stream
from workings.engines.products import add_product
from workings.engines.randomness import next_uniform
from workings.engines.simd import LANES, load, splat, store


class Units(NamedTuple):
    """A value for each unit and row. An array that is not wanted is empty."""

    outputs: Array
    sums: Array  # Always the last layer's, which the loss needs. The others are for a working.
    deltas: Array
    factors: Array  # What dropout multiplied each output by: 0, or 1/(1 − dropout).
    keeps_every_sum: bool
    dropout: float


@inline
def copy_values(target: Array, source: Array) -> None:
    for at in range(0, target.size, LANES):
        store(target, at, load(source, at))


@inline
def clear(values: Array) -> None:
    for at in range(0, values.size, LANES):
        store(values, at, splat(0.0))


@inline
def _drop_units(outputs: Array, factors: Array, dropout: float, seed: int, first: int) -> None:
    """Silence units at random, and raise the rest so that the expected output is unchanged."""
    for row in range(unsigned(len(outputs))):
        stream = random_stream(seed, unsigned(first) + row)
        for unit in range(unsigned(outputs.shape[1])):
            stream, draw = next_uniform(stream)
            factors[row, unit] = (draw >= dropout) / (1.0 - dropout)
            outputs[row, unit] *= factors[row, unit]


@subroutine
def forward(network: Network, units: Units, inputs: Array, rows: Rows, seed: int) -> None:
    """Fill in the outputs of every layer. `seed` decides which units are dropped."""
    last = len(network.layers) - 1
    for depth in range(last + 1):
        layer = network.layers[unsigned(depth)]
        place, width = place_of(layer, rows), layer.width
        outputs = matrix_at(units.outputs, *place)
        biases = matrix_at(network.weights, layer.weights_at + layer.n_inputs * width, 1, width)
        for row in range(rows.length):
            for unit in range(0, width, LANES):
                store(outputs, row * width + unit, load(biases, unit))
        if layer.n_inputs:
            weights = matrix_at(network.weights, layer.weights_at, layer.n_inputs, width)
            add_product(outputs, inputs, weights)
        if depth == last or units.keeps_every_sum:
            copy_values(matrix_at(units.sums, *place), outputs)
        activate(network.output_activation if depth == last else network.hidden_activation, outputs)
        if units.dropout > 0.0 and depth < last:
            factors = matrix_at(units.factors, *place)
            _drop_units(outputs, factors, units.dropout, seed, depth * rows.room + rows.first)
        inputs = outputs


@subroutine
def backward(network: Network, units: Units, transposed: Array, rows: Rows) -> None:
    """From the last layer's δs, fill in those of the hidden layers.

    `transposed` holds the weights out of each hidden layer, with a row for each unit above.
    """
    kind, kept, at_transposed = network.hidden_activation, 1.0 - units.dropout, len(transposed)
    for depth in range(len(network.layers) - 1, 0, -1):
        above, layer = network.layers[unsigned(depth)], network.layers[unsigned(depth - 1)]
        place = place_of(layer, rows)
        deltas, outputs = matrix_at(units.deltas, *place), matrix_at(units.outputs, *place)
        at_transposed -= above.n_units * layer.width
        weights = matrix_at(transposed, at_transposed, above.n_units, layer.width)
        clear(deltas)
        add_product(deltas, matrix_at(units.deltas, *place_of(above, rows)), weights)
        for at in range(deltas.size):
            set_element(deltas, at, element(deltas, at) * slope(kind, element(outputs, at) * kept))
        if units.dropout > 0.0:
            factors = matrix_at(units.factors, *place)
            for at in range(0, deltas.size, LANES):
                store(deltas, at, load(deltas, at) * load(factors, at))
