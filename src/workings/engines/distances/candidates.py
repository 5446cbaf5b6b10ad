"""What every search does with the points that it meets.

It keeps the k smallest keys so far, and lists each point that is no further than the largest of
those. That list holds the neighbours and all their ties, and `settle` picks them out.
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.distances.measuring import distance_of
from workings.engines.distances.metrics import TIE, Metric
from workings.engines.instructions import element, prefetch, set_element
from workings.engines.lanes import larger, smaller
from workings.engines.references import by_reference

SLACK = TIE**3  # Ties in a distance, once squared and rounded, are within this.
UNWEIGHTED = frozen(np.empty(0))
NO_ROWS = frozen(np.empty(0, np.intp))

_MOST_KEPT_IN_ORDER = 24


class Goal(NamedTuple):
    """The nearest points whose weights reach k, with their ties, that are within the radius."""

    k: float
    n_tracked: int  # Any so many points have enough weight. 0 if there is no such number.
    weights: Array = UNWEIGHTED
    radius: float = math.inf
    first_limit: float = math.inf  # The radius as a key.
    most_rows: int = 1 << 40  # The list is cut here, even through a tie.
    ties_in_row_order: bool = True


class Candidates(NamedTuple):
    """Query q has those from firsts[q] to stops[q]."""

    firsts: Array
    stops: Array
    keys: Array
    rows: Array


class Neighbourhoods(NamedTuple):
    """Query q's neighbours are from starts[q] to starts[q + 1], nearest first."""

    starts: Array
    distances: Array
    rows: Array


@inline
def track(best: Array, at: int, count: int, key: float) -> None:
    """Keep the `count` smallest keys from best[at] on, with the largest of them first."""
    if count > _MOST_KEPT_IN_ORDER:
        if key < element(best, at):
            _replace_top_of_heap(best, at, count, key)
    elif count > 0:
        # In falling order, each becomes the middle one of itself, the next and the new key.
        own = element(best, at)
        for place in range(at, at + count - 1):
            following = element(best, place + 1)
            set_element(best, place, larger(following, smaller(own, key)))
            own = following
        set_element(best, at + count - 1, smaller(own, key))


@inline
def _replace_top_of_heap(heap: Array, at: int, count: int, key: float) -> None:
    place, child = 0, 1
    while child < count:
        child += element(heap, at + min(child + 1, count - 1)) > element(heap, at + child)
        if element(heap, at + child) <= key:
            break
        set_element(heap, at + place, element(heap, at + child))
        place, child = child, 2 * child + 1
    set_element(heap, at + place, key)


@inline
def keep_within(keys: Array, rows: Array, first: int, stop: int, limit: float) -> int:
    """Drop the candidates beyond the limit. Returns their new stop."""
    kept = first
    for at in range(first, stop):
        key = keys[unsigned(at)]
        keys[unsigned(kept)], rows[unsigned(kept)] = key, rows[unsigned(at)]
        kept += key <= limit
    return kept


@inline
def _sort(distances: Array, rows: Array, first: int, stop: int, by_row: bool) -> None:
    """Shell's sort, which for a short list is insertion sort."""
    gap = 1
    while 9 * gap < stop - first:
        gap = 3 * gap + 1
    while gap:
        for at in range(first + gap, stop):
            distance, row, place = distances[unsigned(at)], rows[unsigned(at)], at
            while place - gap >= first:
                other, other_row = distances[unsigned(place - gap)], rows[unsigned(place - gap)]
                if other < distance or (other == distance and (other_row < row or not by_row)):
                    break
                distances[unsigned(place)], rows[unsigned(place)] = other, other_row
                place -= gap
            distances[unsigned(place)], rows[unsigned(place)] = distance, row
        gap //= 3


@inline
def _put_last(distances: Array, rows: Array, first: int, stop: int, furthest: float) -> int:
    """Those at the furthest distance, of which there may be thousands. Returns their start."""
    for at in range(first, stop):
        if distances[at] < furthest:
            distances[first], distances[at] = distances[at], distances[first]
            rows[first], rows[at] = rows[at], rows[first]
            first += 1
    return first


@inline
def reach(distances: Array, rows: Array, weights: Array, first: int, stop: int, k: float) -> int:
    """Where sorted points stop, if they are taken until their weights reach k, and then ties."""
    total, at = 0.0, first
    while at < stop and total * TIE < k:
        total += weights[unsigned(rows[unsigned(at)])] if len(weights) else 1.0
        at += 1
    last = at - 1
    while at < stop and distances[unsigned(at)] <= distances[unsigned(last)] * TIE:
        at += 1
    return at


@kernel
def settle(metric: Metric, goal: Goal, found: Candidates, own_rows: Array, starts: Array) -> float:
    """Turn candidates into neighbours, in place. Returns the largest distance to any.

    Keys become distances, and the lists close up to run from starts[q] to starts[q + 1].
    """
    rule, distances, rows, stop, largest = by_reference(metric), found.keys, found.rows, 0, 0.0
    for query in range(len(found.firsts)):
        starts[query] = first = stop
        own, furthest = own_rows[query] if len(own_rows) else -1, 0.0
        for at in range(found.firsts[query], found.stops[query]):
            distance, row = distance_of(rule, distances[unsigned(at)]), rows[unsigned(at)]
            if row != own and distance <= goal.radius:
                distances[unsigned(stop)], rows[unsigned(stop)] = distance, row
                furthest, stop = larger(furthest, distance), stop + 1
        end = stop
        if stop - first > _MOST_KEPT_IN_ORDER and not goal.ties_in_row_order:
            end = _put_last(distances, rows, first, stop, furthest)
        _sort(distances, rows, first, end, goal.ties_in_row_order)
        stop = reach(distances, rows, goal.weights, first, stop, goal.k)
        stop = min(stop, first + goal.most_rows)
        largest = larger(largest, distances[stop - 1]) if stop > first else largest
    starts[len(found.firsts)] = stop
    return largest


@kernel
def copy_out(found: Neighbourhoods, firsts: Array, distances: Array, rows: Array) -> None:
    """Copy each query's neighbours into larger arrays, from firsts[query] on."""
    for query in range(len(firsts)):
        ahead = firsts[min(query + 8, len(firsts) - 1)]
        prefetch(distances, ahead)
        prefetch(rows, ahead)
        for at in range(found.starts[query], found.starts[query + 1]):
            target = unsigned(firsts[query] + at - found.starts[query])
            distances[target], rows[target] = (
                found.distances[unsigned(at)],
                found.rows[unsigned(at)],
            )
