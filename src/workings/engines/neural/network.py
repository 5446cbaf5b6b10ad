"""How a network's weights, and the values of its units, lie in flat arrays.

A layer's weights are a matrix with a row for each input, then a row of biases, and a column for
each unit. Columns are padded with units whose weights are 0 and stay 0.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from workings.engines.compiling import Array, Record, inline
from workings.engines.instructions import DOUBLE, INT64, Lowering, address_of
from workings.engines.simd import LANES, padded

# `units_at` is the total width of the layers below, and `weights_at` the number of their weights.
_LAYER = np.dtype(
    [(name, np.int64) for name in ("n_inputs", "n_units", "width", "weights_at", "units_at")]
)
CACHE_LINE = 8  # Doubles.


def aligned_zeros(size: int) -> Array:
    """An array that starts on a cache line, so that no vector straddles two."""
    spare = np.zeros(size + CACHE_LINE)
    start = -spare.ctypes.data // spare.itemsize % CACHE_LINE
    return spare[start : start + size]


def row_width(n_units: int) -> int:
    """Rows that are a large power of two apart would compete for the same places in the cache."""
    return padded(n_units) + LANES * (padded(n_units) % 64 == 0)


class Network(NamedTuple):
    layers: Array
    weights: Array
    hidden_activation: int
    output_activation: int

    @classmethod
    def zeros(cls, sizes: Sequence[int], hidden: int, output: int) -> "Network":
        """`sizes` counts the inputs, and then the units of each layer."""
        layers, weights_at, units_at = [], 0, 0
        for n_inputs, n_units in pairwise(sizes):
            layers.append((n_inputs, n_units, width := row_width(n_units), weights_at, units_at))
            weights_at, units_at = weights_at + (n_inputs + 1) * width, units_at + width
        return cls(np.array(layers, _LAYER), aligned_zeros(weights_at), hidden, output)

    @property
    def sizes(self) -> list[int]:
        return [int(self.layers[0]["n_inputs"]), *self.layers["n_units"].tolist()]

    @property
    def total_width(self) -> int:
        *_, width, _, units_at = self.layers.item(-1)
        return units_at + width

    def below(self, depth: int) -> "Network":
        """A view of the first so many hidden layers, as a network that gives their outputs."""
        weights = self.weights[: self.layers[depth]["weights_at"]]
        return Network(self.layers[:depth], weights, self.hidden_activation, self.hidden_activation)

    def above(self, depth: int) -> "Network":
        """A view of the layers that `below` leaves out."""
        layers, first = self.layers[depth:].copy(), self.layers[depth]
        for name in ("weights_at", "units_at"):
            layers[name] -= first[name]
        return self._replace(layers=layers, weights=self.weights[first["weights_at"] :])

    def matrices(self, flat: Array) -> list[Array]:
        """For each layer, a view without padding of an array that is laid out like the weights."""
        return [
            flat[at : at + (n_inputs + 1) * width].reshape(-1, width)[:, :n_units]
            for n_inputs, n_units, width, at, _ in self.layers.tolist()
        ]

    def by_layer(self, values: Array, n_rows: int) -> list[Array]:
        """For each layer, a view of shape (rows, units) of an array with a value for each unit."""
        return [
            values[at * n_rows : (at + width) * n_rows].reshape(-1, width)[:, :n_units]
            for _, n_units, width, _, at in self.layers.tolist()
        ]


class Rows(NamedTuple):
    """Some of the rows that an array of the units' values has room for."""

    first: int
    length: int
    room: int


@intrinsic
def matrix_at(typing: Any, array: Any, offset: Any, n_rows: Any, width: Any) -> Lowering:
    """A view, as a matrix, of part of a contiguous array of doubles. It must not be empty."""
    matrix = types.Array(types.float64, 2, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view, item = context.make_array(matrix)(context, builder), INT64(8)
        data = address_of(context, builder, signature, args, DOUBLE, builder.mul(*args[2:]))
        populate_array(view, data, args[2:], [builder.mul(args[3], item), item], item, None)
        return view._getvalue()

    return matrix(array, types.intp, types.intp, types.intp), emit


@inline
def place_of(layer: Record, rows: Rows) -> tuple[int, int, int]:
    """Where a layer's rows by units lie in an array with a value for each unit, for `matrix_at`."""
    return layer.units_at * rows.room + rows.first * layer.width, rows.length, layer.width
