"""The forward pass alone."""

import numpy as np

from workings.engines.compiling import Array, frozen, unsigned, vectorised_kernel
from workings.engines.elementary import sigmoid
from workings.engines.losses import softmax
from workings.engines.neural.activations import SOFTMAX
from workings.engines.neural.network import Network, Rows, aligned_zeros, matrix_at, place_of
from workings.engines.neural.passes import Units, forward
from workings.engines.references import by_reference

_ROWS_AT_ONCE = 48
_LARGEST_OUTPUT = 8e307  # Where `exp` stops growing.
_NO_LABELS = np.empty(0, np.int32)


@vectorised_kernel
def _answer(
    network: Network, values: Array, keeps_sums: bool, features: Array, answers: Array, room: int
) -> bool:
    """`values` has room for the units' outputs and then their sums. Says whether all is finite."""
    layer, half = network.layers[len(network.layers) - 1], len(values) // 2
    units = Units(values[:half], values[half:], values[:0], values[:0], keeps_sums, 0.0)
    is_finite, n_features = True, features.shape[1]
    for first in range(0, len(features), room):
        rows = Rows(0, min(room, len(features) - first), room)
        inputs = matrix_at(features, first * n_features, rows.length, n_features)
        forward(by_reference(network), by_reference(units), inputs, rows, unsigned(0))
        place = place_of(layer, rows)
        outputs, sums = matrix_at(units.outputs, *place), matrix_at(units.sums, *place)
        if network.output_activation == SOFTMAX:
            softmax(outputs, layer.n_units, _NO_LABELS, units.deltas)
        for row in range(unsigned(rows.length)):
            own = answers[unsigned(first) + row]
            for unit in range(unsigned(layer.n_units)):
                own[unit] = outputs[row, unit]
                is_finite &= abs(sums[row, unit]) + abs(own[unit]) < _LARGEST_OUTPUT
            if len(own) > layer.n_units:
                own[1] = own[0]
                own[0] = sigmoid(-sums[row, 0])  # 1 − p would lose its digits as p nears 1.
    return is_finite


def _run(network: Network, features: Array, answers: Array, keeps_sums: bool) -> Array:
    room = min(len(features), _ROWS_AT_ONCE)
    size = 2 * room * network.total_width
    values = aligned_zeros(size) if room > 1 else np.empty(size)
    features = features if features.size else np.zeros((len(features), 1))
    if not _answer(network, values, keeps_sums, frozen(features), answers, room):
        raise ValueError(
            "The network's output is too large to hold. "
            "A row has numbers far beyond those that it was trained on."
        )
    return values


def network_outputs(network: Network, features: Array, n_columns: int) -> Array:
    """Shape (rows, n_columns). Given two columns, a lone sigmoid output p becomes 1 − p and p."""
    answers = np.empty((len(features), n_columns))
    _run(network, features, answers, keeps_sums=False)
    return answers


def units_for_row(network: Network, features: Array) -> tuple[list[Array], list[Array]]:
    """For one row of features, each layer's sums and each layer's outputs, of shape (1, units)."""
    values = _run(network, features, np.empty((1, network.sizes[-1])), keeps_sums=True)
    outputs, sums = np.split(values, 2)
    return network.by_layer(sums, 1), network.by_layer(outputs, 1)
