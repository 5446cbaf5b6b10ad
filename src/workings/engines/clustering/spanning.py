"""Single linkage in linear memory, by Prim's minimum spanning tree.

The tree grows from the first row, always by the nearest row outside it, or the first of several.
Joining each row to the one before it, in order of those distances, gives the same clusters as
joining it to its true neighbour.
"""

import numpy as np

from workings.engines.clustering.centres import TIE
from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.distances.measuring import distance_of, keys_to_run
from workings.engines.distances.metrics import Metric
from workings.engines.distances.pairwise import rows_per_task
from workings.engines.distances.panels import Panels, move_point
from workings.engines.instructions import trailing_zeros
from workings.engines.lanes import WIDTH, at_most, filled, load, smaller, store, zeros
from workings.engines.references import by_reference
from workings.engines.threads import spans, stop_if_cancelled


@inline
def _lower(to_tree: Array, keys: Array, n_outside: int) -> float:
    """Take the newest row's keys into account. Returns the least key to the tree."""
    for position in range(n_outside, min(n_outside + WIDTH, len(keys))):
        keys[position] = np.inf
    lanes = filled(zeros(keys), np.inf)
    for start in range(0, n_outside, WIDTH):
        lowered = smaller(load(to_tree, start, lanes), load(keys, start, lanes))
        store(to_tree, start, lowered)
        lanes = smaller(lanes, lowered)
    store(keys, 0, lanes)
    least = np.inf
    for lane in range(WIDTH):
        least = min(least, keys[lane])
    return least


@inline
def _first_within(to_tree: Array, outside: Array, n_outside: int, bound: float) -> int:
    best, first_row = 0, len(outside)
    for start in range(0, n_outside, WIDTH):
        within = at_most(load(to_tree, start, zeros(to_tree)), bound)
        while within:
            position = start + trailing_zeros(within)
            if position < n_outside and outside[unsigned(position)] < first_row:
                best, first_row = position, outside[unsigned(position)]
            within &= within - 1
    return best


@kernel
def _grow(
    metric: Metric,
    points: Array,
    panels: Panels,
    outside: Array,
    to_tree: Array,
    keys: Array,
    merges: Array,
    steps: tuple[int, int],
) -> None:
    """The rows still outside are at the first positions of `panels`, `outside` and `to_tree`."""
    metric, panels = by_reference(metric), by_reference(panels)
    for step in range(steps[0], steps[1]):
        newest, n_outside = int(merges[step - 1, 1]) if step else 0, len(merges) - step
        keys_to_run(metric, points[newest], panels, 0, n_outside, keys)
        least = _lower(to_tree, keys, n_outside)
        position, last = (
            _first_within(to_tree, outside, n_outside, least * (1 + TIE)),
            n_outside - 1,
        )
        merges[step, 0], merges[step, 1] = newest, outside[position]
        merges[step, 2] = distance_of(metric, least)
        move_point(panels, last, position)
        outside[position], to_tree[position] = outside[last], to_tree[last]
        to_tree[last] = np.inf


def merge_by_spanning_tree(metric: Metric, points: Array) -> Array:
    """For each merge, a row of each side and the height."""
    outside = np.arange(1, len(points) + 1)
    panels, points = Panels.of(metric, points, outside[:-1]), frozen(points)
    to_tree, keys = np.full((2, panels.capacity), np.inf)
    merges = np.empty((len(points) - 1, 4))
    for span in spans(len(merges), rows_per_task(metric, panels)):
        stop_if_cancelled()
        _grow(metric, points, panels, outside, to_tree, keys, merges, (span.start, span.stop))
    del panels
    return merges[merges[:, 2].argsort(kind="stable")]
