"""Gradient descent on a network: its buffers, its division into tasks, and its epochs."""

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.neural.batches import Batch, Examples
from workings.engines.neural.masking import NO_MASKING, Masking
from workings.engines.neural.network import Network, aligned_zeros, row_width
from workings.engines.neural.passes import Units
from workings.engines.neural.steps import Optimiser, Plan, Workspace, take_tasks
from workings.engines.simd import LANES, padded
from workings.engines.team import Team
from workings.engines.threads import thread_count

# A band is the weights of `n_inputs` inputs of one layer, from its input `first` on. They lie from
# `start` to `stop` in the flat array, and the layer's transposed copy begins at `transposed_at`.
_FIELDS = ("depth", "first", "n_inputs", "is_bias", "start", "stop", "transposed_at")
_BAND = np.dtype([(name, np.int64) for name in _FIELDS])
_ROWS_PER_PART, _INPUTS_PER_BAND = 104, 96
# Work is counted in weights times rows, of which a core gets through some 10¹⁰ a second.
_LEAST_SHARED_WORK, _SURELY_SHARED_WORK = 1 << 18, 1 << 21
_WORK_PER_SHIFT, _WORK_TO_START_A_TASK = 1 << 27, 1 << 12


def _parts(batch_size: int, n_threads: int) -> Array:
    """As many parts for each thread, of about equal size, in whole tiles of the matrix product."""
    n_tiles = padded(batch_size) // LANES
    count = min(n_tiles, n_threads * -(-batch_size // (n_threads * _ROWS_PER_PART)))
    return np.array([*(LANES * (n_tiles * part // count) for part in range(count)), batch_size])


def _bands(network: Network) -> Array:
    """Each layer's weights in runs of whole inputs, small enough for the cache, and its biases."""
    bands, transposed_at, width_below = [], 0, 0
    for depth, (n_inputs, n_units, width, at, _) in enumerate(network.layers.tolist()):
        n_bands = 2 * max(1, round(n_inputs / (2 * _INPUTS_PER_BAND)))  # Even, for two threads.
        most = padded(max(-(-n_inputs // n_bands), 1))
        for first in (*range(0, n_inputs, most), n_inputs):
            count = min(most, n_inputs - first) or 1
            start, stop = at + first * width, at + (first + count) * width
            bands.append((depth, first, count, first == n_inputs, start, stop, transposed_at))
        transposed_at, width_below = transposed_at + n_units * width_below, width
    return np.array(bands, _BAND)


def _transposed(network: Network) -> Array:
    """The weights out of each hidden layer, with a row for each unit above."""
    widths, above = network.layers["width"].tolist(), network.matrices(network.weights)[1:]
    flat = aligned_zeros(sum(w * m.shape[1] for w, m in zip(widths, above, strict=False)))
    at = 0
    for width, matrix in zip(widths, above, strict=False):
        own = flat[at : (at := at + width * matrix.shape[1])].reshape(-1, width)
        own[:, : len(matrix) - 1] = matrix[:-1].T
    return flat


class Descent:
    """It changes the weights of the network, and the optimiser's memory, in place."""

    def __init__(
        self,
        network: Network,
        examples: Examples,
        optimiser: Optimiser,
        batch_size: int,
        alpha: float,
        is_squared: bool,
        dropout: float = 0.0,
        n_jobs: int | None = None,
        keeps_every_sum: bool = False,
        masking: Masking = NO_MASKING,
    ) -> None:
        work = len(network.weights) * (batch_size + 16)  # Moving a weight costs about 16 rows.
        n_threads = min(thread_count(n_jobs), 1 + work // _LEAST_SHARED_WORK)
        # A band's view of its inputs starts within the first row, so it needs one row to spare.
        n_values, n_features = (batch_size + 1) * network.total_width, examples.features.shape[1]
        outputs, sums, deltas = (aligned_zeros(n_values) for _ in range(3))
        factors = aligned_zeros(n_values if dropout else 0)
        width = row_width(n_features)
        features = aligned_zeros((batch_size + 1) * width).reshape(-1, width)
        self.space = Workspace(
            network,
            examples,
            optimiser,
            Units(outputs, sums, deltas, factors, keeps_every_sum, float(dropout)),
            Batch(features, np.zeros(batch_size, np.int32), *np.zeros((2, batch_size))),
            aligned_zeros(len(network.weights)),
            _transposed(network),
            np.ones(batch_size),
            _parts(batch_size, n_threads),
            _bands(network),
            float(alpha),
            is_squared,
            masking,
        )
        per_step = len(self.space.parts) - 1 + len(self.space.bands)
        self._team = Team(per_step, (n_threads, 1) if work < _SURELY_SHARED_WORK else (n_threads,))
        self._tasks_per_shift = 1 + _WORK_PER_SHIFT // (work // per_step + _WORK_TO_START_A_TASK)
        self.batch_size = batch_size

    def steps_in(self, n_rows: int) -> int:
        return -(-n_rows // self.batch_size)

    def replace_weights(self, weights: Array) -> None:
        self.space.network.weights[:] = weights
        self.space.transposed[:] = _transposed(self.space.network)

    def run(self, order: Array, rate: float = 0.0, steps_before: int = 0, seed: int = 0) -> Array:
        """Take the examples in an order of shape (epochs, rows). Returns the epochs' losses."""
        losses = np.zeros((len(order), len(self.space.bands)))
        plan = Plan(frozen(order, np.intp), losses, float(rate), steps_before, seed)
        self._team.run(
            lambda member: take_tasks(self.space, plan, member, self._tasks_per_shift),
            len(order) * self.steps_in(order.shape[1]),
        )
        with np.errstate(over="ignore", invalid="ignore"):
            return losses.sum(axis=1)
