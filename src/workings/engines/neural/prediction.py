"""The forward pass alone."""

import numpy as np

from workings.engines.compiling import Array, frozen, inline, unsigned, vectorised_kernel
from workings.engines.elementary import sigmoid
from workings.engines.instructions import select
from workings.engines.losses import softmax
from workings.engines.neural.activations import IDENTITY, SIGMOID, SOFTMAX
from workings.engines.neural.network import Network, Rows, aligned_zeros, matrix_at, place_of
from workings.engines.neural.passes import Units, forward
from workings.engines.references import by_reference

_ROWS_AT_ONCE, _ROWS_AT_ONCE_IF_LARGE, _LARGE = 32, 96, 20_000
_LARGEST_OUTPUT = 8e307  # Where `exp` stops growing.
_CLEAR_LEAD = 1e-12
_NO_LABELS, _NO_ANSWERS = np.empty(0, np.int32), np.empty((0, 0))


@inline
def _copy_answers(sums: Array, outputs: Array, n_units: int, answers: Array) -> bool:
    is_finite = True
    for row in range(unsigned(len(sums))):
        for unit in range(unsigned(n_units)):
            answers[row, unit] = outputs[row, unit]
            is_finite &= abs(sums[row, unit]) + abs(outputs[row, unit]) < _LARGEST_OUTPUT
        if answers.shape[1] > n_units:
            answers[row, 0] = sigmoid(-sums[row, 0])  # 1 − p would lose its digits as p nears 1.
            answers[row, 1] = outputs[row, 0]
    return is_finite


@inline
def _pick_winners(sums: Array, n_units: int, winners: Array) -> bool:
    """The largest sum wins. A lone output competes with a first class whose sum is 0."""
    is_clear, first = True, int(n_units == 1)
    for row in range(unsigned(len(sums))):
        best, winner = 0.0 if first else -_LARGEST_OUTPUT, 0
        for unit in range(n_units):
            total = sums[row, unsigned(unit)]
            is_clear &= (abs(total - best) > _CLEAR_LEAD) & (abs(total) < _LARGEST_OUTPUT)
            winner = select(total > best, unit + first, winner)
            best = max(best, total)
        winners[row] = winner
    return is_clear


@vectorised_kernel
def _answer(
    network: Network,
    values: Array,
    keeps_sums: bool,
    features: Array,
    answers: Array,
    winners: Array,
) -> bool:
    """Fill in `answers` or `winners`, and say whether they are all sound.

    `values` has room for the outputs of some rows' units, and then for their sums.
    """
    layer, half = network.layers[len(network.layers) - 1], len(values) // 2
    units = Units(values[:half], values[half:], values[:0], values[:0], keeps_sums, 0.0)
    is_sound, n_features, room = True, features.shape[1], half // (layer.units_at + layer.width)
    for first in range(0, len(features), room):
        rows = Rows(0, min(room, len(features) - first), room)
        inputs = matrix_at(features, first * n_features, rows.length, n_features)
        forward(by_reference(network), by_reference(units), inputs, rows, unsigned(0))
        place = place_of(layer, rows)
        outputs, sums = matrix_at(units.outputs, *place), matrix_at(units.sums, *place)
        if network.output_activation == SOFTMAX:
            softmax(outputs, layer.n_units, _NO_LABELS, units.deltas)
        if len(winners):
            is_sound &= _pick_winners(sums, layer.n_units, winners[first:])
        else:
            is_sound &= _copy_answers(sums, outputs, layer.n_units, answers[first:])
    return is_sound


def _buffer(network: Network, n_rows: int) -> Array:
    """Few rows' units stay in the fastest cache, but many weights are better read less often."""
    room = min(n_rows, _ROWS_AT_ONCE if len(network.weights) < _LARGE else _ROWS_AT_ONCE_IF_LARGE)
    return (aligned_zeros if room > 1 else np.empty)(2 * room * network.total_width)


def _readable(features: Array) -> Array:
    return frozen(features if features.size else np.zeros((len(features), 1)))


def _run(network: Network, features: Array, answers: Array, keeps_sums: bool) -> Array:
    values = _buffer(network, len(features))
    if not _answer(network, values, keeps_sums, _readable(features), answers, _NO_LABELS):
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


def clear_winners(network: Network, features: Array) -> Array | None:
    """Each row's class, from the output layer's sums. None if rounding might tie the outputs."""
    if (network.layers.item(-1)[1] == 1) != (network.output_activation == SIGMOID):
        return None  # Several sigmoids can all round to 1.
    winners, values = np.empty(len(features), np.int32), _buffer(network, len(features))
    summing = Network(*network[:3], IDENTITY)
    is_clear = _answer(summing, values, False, _readable(features), _NO_ANSWERS, winners)
    return winners if is_clear else None


def units_for_row(network: Network, features: Array) -> tuple[list[Array], list[Array]]:
    """For one row of features, each layer's sums and each layer's outputs, of shape (1, units)."""
    values = _run(network, features, np.empty((1, network.sizes[-1])), keeps_sums=True)
    outputs, sums = np.split(values, 2)
    return network.by_layer(sums, 1), network.by_layer(outputs, 1)
