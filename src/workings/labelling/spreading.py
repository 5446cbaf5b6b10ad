"""Choosing rows that are unlike each other."""

from collections.abc import Callable

import numpy as np

from workings.base.space import Space
from workings.engines.compiling import Array
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.panels import Panels
from workings.engines.threads import stop_if_cancelled
from workings.table.encoded import Encoded
from workings.table.training import unsupervised

_LEAST_WORTH = 1e-9  # So that distance still decides among rows that are all certain.


def _measure(table: Encoded) -> Callable[[int], Array]:
    """From one row to them all: Gower's distance or, for sparse rows, Manhattan distance."""
    if table.is_sparse:
        matrix = table.data.astype(float)
        matrix.data[np.isnan(matrix.data)] = 0
        return lambda row: np.ravel(abs(matrix - matrix[np.full(table.n_rows, row)]).sum(axis=1))
    space, points = Space.learn(unsupervised(table, None), "gower", n_jobs=1)
    panels = Panels.of(space.metric, points)
    return lambda row: pairwise(space.metric, points[row : row + 1], panels, 1)[0]


def spread(table: Encoded, worth: Array, count: int, n_taken: int = 0) -> tuple[Array, Array]:
    """Greedily, the rows with the most worth × distance to the nearest row already taken.

    The first `n_taken` rows count as taken. With none, the first row is chosen first. Also gives
    each row's distance when it was chosen, which is infinite if no row had been taken.
    """
    distances_from, worth = _measure(table), np.maximum(worth, _LEAST_WORTH)
    nearest, is_free = np.full(table.n_rows, np.inf), np.arange(table.n_rows) >= n_taken
    for row in range(n_taken):
        np.minimum(nearest, distances_from(row), out=nearest)
    chosen, distances = np.empty(count, np.intp), np.empty(count)
    for turn in range(count):
        stop_if_cancelled()
        row = chosen[turn] = int(np.where(is_free, worth * nearest, -1).argmax())
        distances[turn], is_free[row] = nearest[row], False
        np.minimum(nearest, distances_from(row), out=nearest)
    return chosen, distances
