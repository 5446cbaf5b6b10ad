"""Brute-force search in doubles: each run of points meets many queries while it is in the cache."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.distances.candidates import SLACK, Candidates, Goal, keep_within, track
from workings.engines.distances.measuring import keys_to_run
from workings.engines.distances.metrics import MINKOWSKI, Metric
from workings.engines.distances.panels import Panels, lanes_between
from workings.engines.instructions import element, trailing_zeros
from workings.engines.lanes import WIDTH, at_most, load, zeros
from workings.engines.references import by_reference
from workings.engines.threads import stop_if_cancelled

_CELLS_IN_CACHE, _CELLS_PER_CALL = 1 << 14, 1 << 26
_COST_OF_A_POWER = 32


class Lists(NamedTuple):
    """A list of candidates for each query, all with the same room. Their rows are positions."""

    found: Candidates
    best: Array  # Each query's smallest keys. The first is −1 once its list has overflowed.
    n_tracked: int
    room: int

    @classmethod
    def empty(cls, n_queries: int, n_tracked: int, first_limit: float, room: int) -> "Lists":
        firsts, size = np.arange(n_queries) * room, n_queries * room
        found = Candidates(firsts, firsts.copy(), np.empty(size), np.empty(size, np.intp))
        return cls(found, np.full((n_queries, n_tracked + 1), first_limit), n_tracked, room)

    @property
    def overflowed(self) -> Array:
        return self.best[:, 0] < 0


@inline
def limit_of(lists: Lists, query: int) -> float:
    return element(lists.best, query * lists.best.shape[1]) * SLACK


@inline
def tidy(lists: Lists, query: int) -> None:
    """Drop the candidates that nearer ones have since ruled out."""
    found = lists.found
    found.stops[query] = keep_within(
        found.keys, found.rows, found.firsts[query], found.stops[query], limit_of(lists, query)
    )


@subroutine
def offer(lists: Lists, query: int, position: int, low: float, high: float) -> None:
    """List a point whose key is known to be from `low` to `high`."""
    found, first = lists.found, query * lists.room
    if found.stops[unsigned(query)] - first == lists.room:
        tidy(lists, query)
        if 4 * (found.stops[query] - first) > 3 * lists.room:
            lists.best[query, 0], found.stops[query] = -1.0, first
    if limit_of(lists, query) >= 0:
        end = found.stops[unsigned(query)]
        found.keys[unsigned(end)], found.rows[unsigned(end)] = low, position
        found.stops[unsigned(query)] = end + 1
        track(lists.best, query * lists.best.shape[1], lists.n_tracked, high)


def scan(
    metric: Metric, panels: Panels, goal: Goal, queries: Array, picks: Array, room: int
) -> Lists:
    lists = Lists.empty(len(picks), goal.n_tracked, goal.first_limit, room)
    cost = WIDTH * panels.values.shape[1]
    run = max(1, _CELLS_IN_CACHE // cost)
    cost *= len(picks) * (_COST_OF_A_POWER if metric.kind == MINKOWSKI else 1)
    per_call, scratch = max(1, _CELLS_PER_CALL // cost), np.empty(run * WIDTH)
    for first in range(0, len(panels.values), per_call):
        stop_if_cancelled()
        stop = min(first + per_call, len(panels.values))
        _scan_panels(metric, panels, queries, picks, lists, first, stop, scratch)
    return lists


@kernel
def _scan_panels(
    metric: Metric,
    panels: Panels,
    queries: Array,
    picks: Array,
    parts: Lists,
    first: int,
    stop: int,
    keys: Array,
) -> None:
    rule, lists, length = by_reference(metric), by_reference(parts), len(keys) // WIDTH
    for start in range(first, stop, length):
        values = panels.values[start : min(start + length, stop)]
        size = len(values) * WIDTH
        run = by_reference(Panels(values, size, panels.column_has_gaps, panels.has_gaps))
        for query in range(len(picks)):
            if limit_of(lists, query) < 0:
                continue
            keys_to_run(rule, queries[picks[query]], run, 0, size, keys)
            for panel in range(len(values)):
                near = at_most(load(keys, panel * WIDTH, zeros(keys)), limit_of(lists, query))
                near = near and near & lanes_between(start + panel, 0, panels.n_rows)
                while near:
                    at = panel * WIDTH + trailing_zeros(near)
                    offer(lists, query, start * WIDTH + at, keys[at], keys[at])
                    near &= near - 1
    if stop == len(panels.values):
        for query in range(len(picks)):
            tidy(lists, query)
