"""Prediction in blocks of rows, so that few rows' features are held at a time."""

from collections.abc import Callable

import numpy as np

from workings.engines.compiling import Array
from workings.engines.neural.network import Network
from workings.engines.neural.prediction import network_outputs
from workings.engines.threads import parallel_map, spans
from workings.table.design import Design
from workings.table.encoded import EVERY_ROW, Encoded
from workings.table.encoding import scanned

Answer = Callable[[Network, Array], Array]  # From some rows' features to what is wanted of them.

# Work is counted in weights times rows.
_LEAST_SHARED_WORK, _WORK_PER_BLOCK = 1 << 21, 1 << 24
_LEAST_ROWS, _CELLS_PER_BLOCK = 192, 1 << 17


def all_outputs(network: Network, features: Array) -> Array:
    return network_outputs(network, features, network.layers.item(-1)[1])


def _features(design: Design, table: Encoded, rows: slice) -> Array:
    """A large matrix is searched for infinity here, where the threads share the work."""
    if table.is_complete or isinstance(table.data, list):
        return design.matrix(table, rows)
    block = table.block(rows)
    return design.matrix(scanned(Encoded(table.schema, len(block), block)))


def answer_by_blocks(
    answer: Answer, network: Network, design: Design, table: Encoded, n_jobs: int | None
) -> Array:
    if table.n_rows * design.n_features < _CELLS_PER_BLOCK:
        table = scanned(table)
    if table.n_rows * len(network.weights) < _LEAST_SHARED_WORK or table.n_rows == 1:
        return answer(network, _features(design, table, EVERY_ROW))
    width = design.n_features + network.sizes[-1]
    most = max(min(_WORK_PER_BLOCK // len(network.weights), _CELLS_PER_BLOCK // width), _LEAST_ROWS)
    n_blocks = 2 * -(-table.n_rows // (2 * most))  # Even, so that two threads finish together.
    blocks = spans(table.n_rows, -(-table.n_rows // n_blocks))
    parts = parallel_map(
        lambda rows: answer(network, _features(design, table, rows)), blocks, n_jobs
    )
    return np.concatenate(parts)
