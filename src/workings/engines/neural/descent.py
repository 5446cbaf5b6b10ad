"""Gradient descent on a network: its buffers, its division into tasks, and its epochs."""

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.neural.errors import Batch, Examples
from workings.engines.neural.network import Network, aligned_zeros
from workings.engines.neural.passes import Units
from workings.engines.neural.steps import Optimiser, Plan, Workspace, take_tasks
from workings.engines.neural.team import work_together
from workings.engines.simd import LANES, padded
from workings.engines.threads import thread_count

_BAND = np.dtype(
    [
        (name, np.int64)
        for name in ("depth", "first", "n_inputs", "is_bias", "start", "stop", "transposed_at")
    ]
)
_ROWS_PER_PART, _INPUTS_PER_BAND = 104, 96
# Work is counted in weights times rows, of which a core gets through some 10¹⁰ a second.
_LEAST_SHARED_WORK, _WORK_PER_SHIFT, _WORK_TO_START_A_TASK = 1 << 18, 1 << 27, 1 << 12


def examples_of(features: Array, answers: Array, masses: Array | None) -> Examples:
    """`answers` are class labels, or a matrix of targets."""
    are_labels = answers.ndim == 1
    return Examples(
        frozen(features, np.float64),
        frozen(answers if are_labels else np.empty(0), np.int32),
        frozen(np.empty((0, 0)) if are_labels else answers, np.float64),
        frozen(np.empty(0) if masses is None else masses, np.float64),
    )


def _parts(batch_size: int, n_threads: int) -> Array:
    """As many parts for each thread, of about equal size, in whole tiles of the matrix product."""
    n_tiles = padded(batch_size) // LANES
    count = min(n_tiles, n_threads * -(-batch_size // (n_threads * _ROWS_PER_PART)))
    return np.array([*(LANES * (n_tiles * part // count) for part in range(count)), batch_size])


def _bands(network: Network) -> Array:
    """Each layer's weights in runs of whole inputs, small enough for the cache, and its biases."""
    bands, transposed_at, width_below = [], 0, 0
    for depth, (n_inputs, n_units, width, at, _) in enumerate(network.layers.tolist()):
        count = 2 * max(1, round(n_inputs / (2 * _INPUTS_PER_BAND)))  # Even, for two threads.
        most = padded(max(-(-n_inputs // count), 1))
        for first in (*range(0, n_inputs, most), n_inputs):
            count = min(most, n_inputs - first) or 1
            start, stop = at + first * width, at + (first + count) * width
            bands.append((depth, first, count, first == n_inputs, start, stop, transposed_at))
        transposed_at, width_below = transposed_at + n_units * width_below, width
    return np.array(bands, _BAND)


def _transposed(network: Network) -> Array:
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
    ) -> None:
        work = len(network.weights) * (batch_size + 16)  # Moving a weight costs about 16 rows.
        self._n_threads = min(thread_count(n_jobs), 1 + work // _LEAST_SHARED_WORK)
        # A band's view of its inputs starts within the first row, so it needs one row to spare.
        n_values, n_features = (batch_size + 1) * network.total_width, examples.features.shape[1]
        outputs, sums, deltas = (aligned_zeros(n_values) for _ in range(3))
        factors = aligned_zeros(n_values if dropout else 0)
        width = n_features + (n_features % 128 == 0) * LANES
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
            _parts(batch_size, self._n_threads),
            _bands(network),
            float(alpha),
            is_squared,
        )
        self.batch_size, n_parts = batch_size, len(self.space.parts) - 1
        self._tasks_per_step = n_parts + len(self.space.bands)
        self._tasks_per_shift = 1 + _WORK_PER_SHIFT // (
            work // self._tasks_per_step + _WORK_TO_START_A_TASK
        )

    def steps_in(self, n_rows: int) -> int:
        return -(-n_rows // self.batch_size)

    def replace_weights(self, weights: Array) -> None:
        self.space.network.weights[:] = weights
        self.space.transposed[:] = _transposed(self.space.network)

    def run(self, order: Array, rate: float = 0.0, steps_before: int = 0, seed: int = 0) -> Array:
        """Take the examples in an order of shape (epochs, rows). Returns the epochs' losses."""
        losses = np.zeros((len(order), len(self.space.bands)))
        plan = Plan(frozen(order, np.intp), losses, float(rate), steps_before, seed)
        n_steps = len(order) * self.steps_in(order.shape[1])
        work_together(
            lambda member: take_tasks(self.space, plan, member, self._tasks_per_shift),
            n_steps,
            self._tasks_per_step,
            self._n_threads,
        )
        with np.errstate(over="ignore", invalid="ignore"):
            return losses.sum(axis=1)
