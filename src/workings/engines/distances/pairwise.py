"""Tables of distances. Check that one will fit with `base.memory` before asking for it."""

import numpy as np
from numpy.typing import DTypeLike

from workings.engines.compiling import Array, frozen, kernel, unsigned
from workings.engines.distances.measuring import distances_to_run
from workings.engines.distances.metrics import MINKOWSKI, Metric
from workings.engines.distances.panels import Panels
from workings.engines.lanes import WIDTH
from workings.engines.references import by_reference
from workings.engines.threads import parallel_map, spans

_CELLS_PER_TASK = 1 << 23
_CELLS_IN_CACHE = 1 << 14
_COST_OF_A_POWER = 32


def rows_per_task(metric: Metric, panels: Panels) -> int:
    """How many rows can be measured against all the panels in a few milliseconds."""
    cost = (panels.values.size + 4 * panels.capacity) or 1
    return max(1, _CELLS_PER_TASK // (cost * (_COST_OF_A_POWER if metric.kind == MINKOWSKI else 1)))


def pairwise(
    metric: Metric,
    queries: Array,
    points: Array | Panels | None = None,
    n_jobs: int | None = None,
    dtype: DTypeLike = np.float64,
) -> Array:
    """The distance from each query to each point, of shape (queries, points).

    Without `points`, among the queries, each of which is at 0 from itself. To work in blocks, or
    against only some rows, make the `Panels` once and pass a slice of the queries at a time.
    """
    targets = queries if points is None else points
    panels = targets if isinstance(targets, Panels) else Panels.of(metric, targets)
    table = np.empty((len(queries), panels.n_rows), dtype)
    starts = np.arange(len(queries)) * panels.n_rows
    _fill_all(metric, queries, panels, np.zeros_like(starts), starts, table.ravel(), n_jobs)
    if points is None:
        np.fill_diagonal(table, 0)
    return table


def condensed(metric: Metric, points: Array, n_jobs: int | None = None) -> Array:
    """SciPy's `pdist`: for i < j of n rows, the distance is at i·(2n − i − 3)/2 + j − 1."""
    n_rows, rows = len(points), np.arange(len(points))
    table = np.empty(n_rows * (n_rows - 1) // 2)
    starts = rows * (2 * n_rows - rows - 3) // 2 - 1
    _fill_all(metric, points, Panels.of(metric, points), rows + 1, starts, table, n_jobs)
    return table


def _fill_all(
    metric: Metric,
    queries: Array,
    panels: Panels,
    firsts: Array,
    starts: Array,
    table: Array,
    n_jobs: int | None,
) -> None:
    queries = frozen(queries, np.float64)

    def fill(rows: slice) -> None:
        scratch = np.empty(panels.capacity)
        _fill(metric, queries[rows], panels, firsts[rows], starts[rows], table, scratch)

    parallel_map(fill, spans(len(queries), rows_per_task(metric, panels)), n_jobs)


@kernel
def _fill(
    metric: Metric,
    queries: Array,
    panels: Panels,
    firsts: Array,
    starts: Array,
    table: Array,
    scratch: Array,
) -> None:
    """table[starts[query] + position] = the distance, for the positions from firsts[query] on."""
    rule, targets = by_reference(metric), by_reference(panels)
    run = WIDTH * max(1, _CELLS_IN_CACHE // (WIDTH * panels.values.shape[1]))
    for start in range(0, panels.n_rows, run):
        stop = min(start + run, panels.n_rows)
        for query in range(len(queries)):
            first, offset = max(start, firsts[query]), starts[query]
            if first < stop:
                distances_to_run(rule, queries[query], targets, first, stop, scratch)
            for position in range(unsigned(first), unsigned(stop)):
                table[unsigned(offset + np.intp(position))] = scratch[position]
