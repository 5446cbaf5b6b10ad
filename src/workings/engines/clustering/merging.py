"""Agglomeration: merge the closest two clusters until one is left (Müllner's generic algorithm).

Each cluster remembers its nearest among the later ones. When that neighbour changes, the distance
remains a lower bound, so it is searched for again only if it becomes the least of all. Of tied
pairs, the one whose first rows come earliest is merged.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.clustering.clusters import (
    CENTROID,
    SINGLE,
    Clusters,
    Scratch,
    join_in_table,
    join_means,
    measure_means,
    nearest_later,
)
from workings.engines.clustering.scanning import change_value, play_all, tournament_size
from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.distances.metrics import EUCLIDEAN, Metric
from workings.engines.distances.panels import Panels
from workings.engines.instructions import trailing_zeros
from workings.engines.lanes import WIDTH, at_most, load, zeros
from workings.engines.references import by_reference
from workings.engines.threads import parallel_map, spans, stop_if_cancelled

_CELLS_PER_CALL = 1 << 24
_OUT_OF_DATE = -1


class _Queue(NamedTuple):
    nearest: Array
    bounds: Array
    found_at: Array  # How many merges had been made when `nearest` was found,
    changed_at: Array  # and when the cluster last changed.
    winners: Array  # A tournament among the bounds.


@kernel
def _find_neighbours(
    clusters: Clusters, queue: _Queue, scratch: Scratch, first: int, stop: int
) -> None:
    own, room, n_rows = by_reference(clusters), by_reference(scratch), len(clusters.first_rows)
    for slot in range(first, stop):
        queue.nearest[slot], queue.bounds[slot] = nearest_later(own, room, slot, n_rows)


@inline
def _is_current(queue: _Queue, slot: int) -> bool:
    return queue.found_at[slot] >= queue.changed_at[queue.nearest[slot]]


@subroutine
def _lower_bounds(queue: _Queue, keys: Array, gone: Array, union: int) -> None:
    """By some methods, a union can be as near to an earlier cluster as its nearest was."""
    like = zeros(keys)
    for start in range(0, union, WIDTH):
        nearer = at_most(
            load(keys, start, like) + load(gone, start, like) - load(queue.bounds, start, like), 0.0
        )
        while nearer:
            slot = start + trailing_zeros(nearer)
            if slot < union:
                change_value(queue.winners, queue.bounds, slot, keys[slot])
                queue.found_at[slot] = _OUT_OF_DATE
            nearer &= nearer - 1


@subroutine
def _close_gaps(clusters: Clusters, queue: _Queue, new_slots: Array, n_slots: int) -> None:
    """Move the means up into the slots of those that have gone."""
    means, n_kept = clusters.means, 0
    for slot in range(n_slots):
        new_slots[slot], n_kept = n_kept, n_kept + (clusters.gone[slot] == 0)
        if not _is_current(queue, slot):
            queue.found_at[slot] = _OUT_OF_DATE
    for old in range(n_slots):
        new = int(new_slots[old])
        if clusters.gone[old] == 0:
            for column in range(means.shape[1]):
                means[new // WIDTH, column, new % WIDTH] = means[old // WIDTH, column, old % WIDTH]
            clusters.sizes[new], clusters.first_rows[new] = (
                clusters.sizes[old],
                clusters.first_rows[old],
            )
            queue.nearest[new] = min(new_slots[min(queue.nearest[old], n_slots - 1)], n_kept - 1)
            queue.bounds[new], queue.found_at[new] = queue.bounds[old], queue.found_at[old]
            queue.changed_at[new], clusters.gone[new] = 0, 0.0
    for slot in range(n_kept, n_slots):
        clusters.gone[slot] = queue.bounds[slot] = np.inf
    play_all(queue.winners, queue.bounds)


@kernel
def _merge(
    clusters: Clusters,
    queue: _Queue,
    scratch: Scratch,
    merges: Array,
    done: int,
    n_slots: int,
    steps: int,
) -> tuple[int, int]:
    """Go on from `done` merges. Returns that count, and the number of slots, after some steps."""
    clusters, queue, scratch = by_reference(clusters), by_reference(queue), by_reference(scratch)
    if done == 0:
        play_all(queue.winners, queue.bounds)
    for _ in range(steps):
        if done == len(merges):
            break
        a, n_live = queue.winners[1], len(merges) + 1 - done
        if _is_current(queue, a):
            b = queue.nearest[a]
            merges[done, 0], merges[done, 1] = clusters.first_rows[a], clusters.first_rows[b]
            merges[done, 2], done = queue.bounds[a], done + 1
            if len(clusters.means):
                join_means(clusters, a, b)
            else:
                join_in_table(clusters, scratch.keys, a, b, n_live)
            clusters.sizes[a] += clusters.sizes[b]
            clusters.gone[unsigned(b)], queue.changed_at[a], queue.changed_at[b] = (
                np.inf,
                done,
                done,
            )
            change_value(queue.winners, queue.bounds, b, np.inf)
            if clusters.method == CENTROID or clusters.method == SINGLE:
                if len(clusters.means):
                    measure_means(clusters, scratch, a, 0, a)
                _lower_bounds(queue, scratch.keys, clusters.gone, a)
        queue.nearest[a], key = nearest_later(clusters, scratch, a, n_slots)
        queue.nearest[a], queue.found_at[a] = min(queue.nearest[a], n_slots - 1), done
        change_value(queue.winners, queue.bounds, a, key)
        if len(clusters.means) and 8 * n_live < 7 * n_slots - 8 * WIDTH:
            _close_gaps(clusters, queue, scratch.keys, n_slots)
            n_slots = len(merges) + 1 - done
    return done, n_slots


def _agglomerate(
    method: int, n_rows: int, weights: Array | None, table: Array, means: Array, n_jobs: int | None
) -> Array:
    capacity, width = -(-n_rows // WIDTH) * WIDTH, means.shape[1]
    sizes, gone = np.ones(capacity), np.zeros(capacity)
    sizes[:n_rows], gone[n_rows:] = 1 if weights is None else weights, np.inf
    live = np.arange(0 if len(means) else n_rows)
    starts, first_rows = live * (2 * n_rows - live - 3) // 2 - 1, np.arange(n_rows, dtype=np.int32)
    clusters = Clusters(method, sizes, gone, first_rows, table, starts, live, means, np.ones(width))
    nearest, found_at, changed_at = np.zeros((3, n_rows), np.int32)
    winners = np.zeros(tournament_size(capacity), np.int32)
    queue = _Queue(nearest, np.full(capacity, np.inf), found_at, changed_at, winners)
    steps = max(1, _CELLS_PER_CALL // (n_rows * (width + 4)))

    def scratch() -> Scratch:
        return Scratch(np.empty(width), np.zeros(capacity))

    parallel_map(
        lambda span: _find_neighbours(clusters, queue, scratch(), span.start, span.stop),
        spans(n_rows - 1, steps),
        n_jobs,
    )
    merges, room, done, n_slots = np.empty((n_rows - 1, 4)), scratch(), 0, n_rows
    while done < len(merges):
        stop_if_cancelled()
        done, n_slots = _merge(clusters, queue, room, merges, done, n_slots, steps)
    if method != CENTROID:  # Only rounding could make a height fall.
        np.maximum.accumulate(merges[:, 2], out=merges[:, 2])
    return merges


def merge_by_table(
    method: int, table: Array, n_rows: int, weights: Array | None, n_jobs: int | None
) -> Array:
    """For each merge, a row of each side and the height. The condensed table is overwritten."""
    return _agglomerate(method, n_rows, weights, table, np.empty((0, 0, WIDTH)), n_jobs)


def merge_by_means(
    method: int, points: Array, origin: Array, weights: Array | None, n_jobs: int | None
) -> Array:
    """As `merge_by_table`. The means are held relative to the origin, to keep their digits."""
    means = Panels.of(Metric.of(EUCLIDEAN, points.shape[1]), points).values
    means -= origin[:, None]
    merges = _agglomerate(method, len(points), weights, np.empty(0), means, n_jobs)
    np.sqrt(merges[:, 2], out=merges[:, 2])
    return merges
