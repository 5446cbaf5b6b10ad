"""DIANA (Kaufman and Rousseeuw): split the widest cluster until every row is alone.

The row that is farthest from the others, on average, starts a splinter group. Then, while any row
is on average nearer to that group than to the rest, the one that gains most moves over. Ties go
to the first row.
"""

import heapq
from typing import NamedTuple

import numpy as np

from workings.engines.clustering.centres import TIE
from workings.engines.compiling import Array, kernel, unsigned
from workings.engines.threads import parallel_map, spans, stop_if_cancelled

_CELLS_PER_CALL = 1 << 21


class Split(NamedTuple):
    members: Array
    diameter: float
    moved: Array  # The rows of the splinter group, in the order in which they moved.
    means: Array  # For each of those, its mean distance to the rest and to the group.


@kernel
def _measure(
    table: Array, weights: Array, members: Array, sums: Array, first: int, stop: int
) -> float:
    """Sum each of some members' distances to all. Returns the largest distance."""
    diameter = 0.0
    for place in range(first, stop):
        distances, total, farthest = table[members[place]], 0.0, 0.0
        for other in members:
            distance = distances[unsigned(other)]
            total += weights[unsigned(other)] * distance
            farthest = distance if distance > farthest else farthest
        sums[0, place], diameter = total, max(diameter, farthest)
    return diameter


@kernel
def _move_rows(
    table: Array,
    weights: Array,
    split: Split,
    sums: Array,
    has_moved: Array,
    n_moved: int,
    stop: int,
) -> int:
    """`sums` are each member's distances to the rest and to the group. Returns the group's size."""
    members = split.members
    while n_moved < stop:
        rest = group = 0.0
        for place in range(len(members)):
            weight = weights[members[place]]
            rest, group = rest + weight * (not has_moved[place]), group + weight * has_moved[place]
        best, greatest = -1, 0.0 if n_moved else -np.inf
        for place in range(len(members)):
            if not has_moved[place]:
                to_rest = sums[0, place] / max(rest - weights[members[place]], TIE * rest)
                to_group = sums[1, place] / group if n_moved else 0.0
                if to_rest - to_group > greatest + TIE * split.diameter:
                    best, greatest = place, to_rest - to_group
                    split.means[n_moved, 0], split.means[n_moved, 1] = to_rest, to_group
        if best < 0:
            break
        row = split.moved[n_moved] = members[best]
        has_moved[best], n_moved = True, n_moved + 1
        for place in range(len(members)):
            share = weights[row] * table[row, members[place]]
            sums[0, place] -= share
            sums[1, place] += share
    return n_moved


class _Splitter:
    def __init__(self, table: Array, weights: Array, n_jobs: int | None) -> None:
        self.table, self.weights, self.n_jobs = table, weights, n_jobs
        self.waiting: list[tuple[float, int, Array, Array]] = []

    def add(self, members: Array, are_identical: bool = False) -> None:
        if len(members) < 2:
            return
        sums = np.zeros((2, len(members)))
        diameters = parallel_map(
            lambda span: _measure(self.table, self.weights, members, sums, span.start, span.stop),
            spans(0 if are_identical else len(members), _CELLS_PER_CALL // len(members)),
            self.n_jobs,
        )
        heapq.heappush(self.waiting, (-max(diameters, default=0.0), members[0], members, sums))

    def split_widest(self) -> tuple[Split, Array]:
        """Also gives the rows that stayed."""
        priority, _, members, sums = heapq.heappop(self.waiting)
        size, n_moved, stop = len(members), 0, 0
        split = Split(members, abs(priority), np.empty_like(members), np.empty((size, 2)))
        has_moved = np.zeros(size, bool)
        while n_moved == stop < size - 1:
            stop_if_cancelled()
            stop = min(stop + 1 + _CELLS_PER_CALL // size, size - 1)
            n_moved = _move_rows(self.table, self.weights, split, sums, has_moved, n_moved, stop)
        for part in (members[has_moved], stayed := members[~has_moved]):
            self.add(part, split.diameter == 0)
        return Split(members, split.diameter, split.moved[:n_moved], split.means[:n_moved]), stayed


def split_all(
    table: Array, weights: Array | None, n_kept: int, n_jobs: int | None
) -> tuple[Array, list[Split]]:
    """The splits in reverse, as merges that name a row of each side, and the first few in full."""
    n_rows = len(table)
    splitter = _Splitter(table, np.ones(n_rows) if weights is None else np.array(weights), n_jobs)
    splitter.add(np.arange(n_rows))
    merges, splits = np.empty((n_rows - 1, 4)), []
    for step in range(n_rows - 1):
        split, stayed = splitter.split_widest()
        merges[-1 - step, :3] = split.moved[0], stayed[0], split.diameter
        if step < n_kept:
            splits.append(split)
    return merges, splits
