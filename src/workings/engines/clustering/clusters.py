"""The clusters of an agglomeration, and the distances between them.

They are known either by a condensed table of distances, which the Lance–Williams formulas keep up
to date, or by their means, which take linear memory but serve only Ward's and the centroid method.
Clusters stay in the order of their first rows.
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.clustering.scanning import first_least
from workings.engines.compiling import Array, inline, subroutine, unsigned
from workings.engines.distances.measuring import plain_keys
from workings.engines.distances.metrics import EUCLIDEAN
from workings.engines.instructions import prefetch
from workings.engines.lanes import WIDTH, load, store

METHODS = ("single", "complete", "average", "centroid", "ward")
SINGLE, COMPLETE, AVERAGE, CENTROID, WARD = range(5)

_LOOK_AHEAD = 24


class Clusters(NamedTuple):
    method: int
    sizes: Array  # By slot, as are most of these.
    gone: Array  # Infinity for a slot that has no cluster, and otherwise 0.
    first_rows: Array
    table: Array  # The distance between slots a < b is at starts[a] + b.
    starts: Array
    live: Array  # With a table, the slots in use.
    means: Array  # Laid out as `Panels`. Empty if there is a table.
    ones: Array  # The metric's factors.


class Scratch(NamedTuple):
    mean: Array
    keys: Array  # By slot: distances from a table, or squared distances from means.


@subroutine
def measure_means(clusters: Clusters, scratch: Scratch, slot: int, first: int, stop: int) -> None:
    """Ward's squared distance is 2·|A|·|B|/(|A| + |B|) times that between the means."""
    means, mean, sizes, size = clusters.means, scratch.mean, clusters.sizes, clusters.sizes[slot]
    ones, out, is_ward = clusters.ones, scratch.keys, clusters.method == WARD
    for column in range(len(mean)):
        mean[column] = means[slot // WIDTH, column, slot % WIDTH]
    for panel in range(first // WIDTH, (stop + WIDTH - 1) // WIDTH):
        keys = plain_keys(EUCLIDEAN, ones, mean, means, panel)
        if is_ward:
            others = load(sizes, panel * WIDTH, keys)
            keys = keys * (others * (2 * size) / (others + size))
        store(out, panel * WIDTH, keys)


@inline
def nearest_later(clusters: Clusters, scratch: Scratch, slot: int, stop: int) -> tuple[int, float]:
    """The nearest cluster in a later slot, and its key."""
    if len(clusters.means):
        measure_means(clusters, scratch, slot, slot + 1, stop)
        return first_least(scratch.keys, 0, clusters.gone, slot + 1, stop)
    return first_least(clusters.table, clusters.starts[slot], clusters.gone, slot + 1, stop)


@inline
def _lance_williams(
    method: int, to_a: float, to_b: float, apart: float, a: float, b: float, size: float
) -> float:
    """From a cluster of this size to the union of two others, of sizes a and b."""
    if method == SINGLE:
        return min(to_a, to_b)
    if method == COMPLETE:
        return max(to_a, to_b)
    if method == AVERAGE:
        return to_a + (to_b - to_a) * (b / (a + b))
    if method == WARD:
        square = (a + size) * to_a * to_a + (b + size) * to_b * to_b - size * apart * apart
        return math.sqrt(max(square / (a + b + size), 0.0))
    square = a * to_a * to_a + b * to_b * to_b - a * b / (a + b) * apart * apart
    return math.sqrt(max(square / (a + b), 0.0))


@subroutine
def join_in_table(clusters: Clusters, keys: Array, a: int, b: int, n_live: int) -> None:
    """Slot a gets the distances of the union, which are also left in `keys`."""
    table, starts, live, sizes = clusters.table, clusters.starts, clusters.live, clusters.sizes
    method, apart, size_a, size_b = clusters.method, table[starts[a] + b], sizes[a], sizes[b]
    row_a, row_b = starts[a], starts[b]
    for place in range(n_live):
        # Earlier slots are a row of the table apart, too far for the processor to foresee.
        ahead = live[unsigned(min(place + _LOOK_AHEAD, n_live - 1))]
        if ahead < b:
            prefetch(table, starts[unsigned(ahead)] + b)
            if ahead < a:
                prefetch(table, starts[unsigned(ahead)] + a)
        other = live[unsigned(place)]
        if other == a or other == b:  # noqa: SIM109 (a tuple would be searched by a loop)
            continue
        own = starts[unsigned(other)]
        at_a = unsigned(own + a if other < a else row_a + other)
        at_b = unsigned(own + b if other < b else row_b + other)
        table[at_a] = keys[unsigned(other)] = _lance_williams(
            method, table[at_a], table[at_b], apart, size_a, size_b, sizes[unsigned(other)]
        )
        live[unsigned(place - np.int64(other > b))] = other


@inline
def join_means(clusters: Clusters, a: int, b: int) -> None:
    means, share = clusters.means, clusters.sizes[b] / (clusters.sizes[a] + clusters.sizes[b])
    for column in range(means.shape[1]):
        gap = means[b // WIDTH, column, b % WIDTH] - means[a // WIDTH, column, a % WIDTH]
        means[a // WIDTH, column, a % WIDTH] += share * gap
