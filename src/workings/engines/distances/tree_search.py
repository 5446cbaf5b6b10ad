"""Search a KD-tree: the query's side of each cut first, and no node whose box is too far away."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.distances.candidates import SLACK, Candidates, Goal, keep_within, track
from workings.engines.distances.lanes import WIDTH, at_most, larger, smaller, store
from workings.engines.distances.measuring import is_plain, key_between, panel_keys
from workings.engines.distances.metrics import COSINE, Metric
from workings.engines.distances.panels import lanes_between
from workings.engines.distances.tree import Tree
from workings.engines.instructions import element, fma, set_element, trailing_zeros
from workings.engines.references import by_reference

NO_TAPE = np.empty((0, 3))

_CELLS_PER_CALL = 1 << 23
_SPARE_CANDIDATES, _MOST_FIRST_ROOM = 1 << 12, 1 << 18
_ROWS_IN_A_DISTRICT = 256


class _Search(NamedTuple):
    metric: Metric
    tree: Tree
    goal: Goal
    found: Candidates
    best: Array
    waiting: Array  # The far sides of cuts,
    floors: Array  # and the least key that each could hold.
    scratch: Array
    tape: Array


def search_tree(
    metric: Metric, tree: Tree, goal: Goal, queries: Array, picks: Array, tape: Array = NO_TAPE
) -> Iterator[tuple[Array, Candidates]]:
    """The candidates of queries[picks], for some picks at a time. Each overwrites the last.

    For one query, a `tape` with a row for each node gets, for each that the search comes to: the
    node, the key to its box, and the key beyond which it is pruned.
    """
    room = min(len(picks) * (goal.n_tracked + 1), _MOST_FIRST_ROOM) + _SPARE_CANDIDATES
    best, scratch = np.empty(goal.n_tracked + 1), np.empty(max(WIDTH, queries.shape[1]))
    waiting, floors = np.empty(tree.depth + 1, np.intp), np.empty(tree.depth + 1)
    firsts, stops = np.empty((2, len(picks)), np.intp)
    found = Candidates(firsts, stops, np.empty(room), np.empty(room, np.intp))
    while len(picks):
        search = _Search(metric, tree, goal, found, best, waiting, floors, scratch, tape)
        if n_done := _search_each(search, queries, picks):
            yield picks[:n_done], found._replace(firsts=firsts[:n_done], stops=stops[:n_done])
            picks = picks[n_done:]
        if (
            n_done < 16
            and len(picks)
            and room < 16 * len(tree.rows)
            and (room < 1 << 20 or not n_done)
        ):
            room *= 4
            found = Candidates(firsts, stops, np.empty(room), np.empty(room, np.intp))


@inline
def _key_to_box(search: _Search, query: Array, node: int, is_euclidean: bool) -> float:
    """The key to the box's nearest point, which is the query with each value held within it."""
    boxes, factors, nearest, total = search.tree.boxes, search.metric.factors, search.scratch, 0.0
    for column in range(len(query)):
        at, value = (node * len(query) + column) * 2, element(query, column)
        held = smaller(larger(element(boxes, at), value), element(boxes, at + 1))
        if is_euclidean:
            apart = (held - value) * element(factors, column)
            total = fma(apart, apart, total)
        else:
            set_element(nearest, column, held)
    return total if is_euclidean else key_between(search.metric, query, nearest, 0)


@inline
def _key_to_cut(metric: Metric, column: int, value: float, cut: float) -> float:
    """Less than the key to the box beyond the cut, but far quicker to find."""
    if not abs(value - cut) < math.inf:
        return 0.0
    apart = smaller(
        abs(value - cut) * element(metric.factors, column), element(metric.caps, column)
    )
    return apart * apart if metric.kind <= COSINE else apart


@inline
def _list_leaf(search: _Search, query: Array, first: int, stop: int, plain: bool, end: int) -> int:
    """Add the leaf's near points to the list that stops at `end`. Returns its new end."""
    keys, positions, best, scratch = (
        search.found.keys,
        search.found.rows,
        search.best,
        search.scratch,
    )
    values, n_tracked = search.tree.panels.values, search.goal.n_tracked
    for panel in range(first // WIDTH, (stop + WIDTH - 1) // WIDTH):
        lanes = panel_keys(search.metric, query, values, panel, plain)
        near = at_most(lanes, element(best, 0) * SLACK) & lanes_between(panel, first, stop)
        store(scratch, 0, lanes)
        while near:
            lane = trailing_zeros(near)
            key = element(scratch, lane)
            keys[unsigned(end)], positions[unsigned(end)] = key, panel * WIDTH + lane
            track(best, 0, n_tracked, key)
            near, end = near & (near - 1), end + 1
    return end


@subroutine
def _search_one(search: _Search, query: Array, start: int) -> tuple[int, int]:
    """List candidates from `start` on. Returns their end, or −1 for no room, and the work done."""
    nodes, best, waiting, floors = search.tree.nodes, search.best, search.waiting, search.floors
    plain, tape = is_plain(search.metric, query, search.tree.panels), search.tape
    is_euclidean = plain and search.metric.kind <= COSINE
    for place in range(len(best)):
        best[place] = search.goal.first_limit
    at, floor, n_waiting, end, n_met, n_measured = 0, 0.0, 0, start, 0, 0
    while True:
        node, limit = nodes[unsigned(at)], element(best, 0) * SLACK
        if (floor <= limit and limit < math.inf) or len(tape):
            floor = _key_to_box(search, query, at, is_euclidean)
        if len(tape):
            tape[n_met, 0], tape[n_met, 1], tape[n_met, 2] = at, floor, element(best, 0)
        n_met += 1
        if floor <= limit and node.left:
            value = element(query, node.column)
            goes_left = value <= node.cut
            at, waiting[unsigned(n_waiting)] = node.left + 1 - goes_left, node.left + goes_left
            floors[unsigned(n_waiting)] = _key_to_cut(search.metric, node.column, value, node.cut)
            n_waiting += 1
            continue
        if floor <= limit:
            if end + node.stop - node.first > len(search.found.keys):
                return -1, 0
            end = _list_leaf(search, query, np.intp(node.first), np.intp(node.stop), plain, end)
            n_measured += node.stop - node.first
        if not n_waiting:
            return end, 4 * n_met + n_measured
        n_waiting -= 1
        at, floor = waiting[unsigned(n_waiting)], floors[unsigned(n_waiting)]


@kernel
def _search_each(parts: _Search, queries: Array, picks: Array) -> int:
    """Returns how many were done before time or room ran out."""
    search, found, rows = by_reference(parts), parts.found, parts.tree.rows
    start = work = 0
    for at in range(len(picks)):
        stop, cost = _search_one(search, queries[picks[at]], start)
        if stop < 0:
            return at
        stop = keep_within(found.keys, found.rows, start, stop, parts.best[0] * SLACK)
        for place in range(start, stop):
            found.rows[unsigned(place)] = rows[unsigned(found.rows[unsigned(place)])]
        found.firsts[at], found.stops[at] = start, stop
        start, work = stop, work + cost * queries.shape[1]
        if work > _CELLS_PER_CALL:
            return at + 1
    return len(picks)


def districts(tree: Tree, queries: Array) -> Array:
    """Roughly where each query falls. In this order, one finds its nodes in the cache."""
    places = np.empty(len(queries), np.uint16)
    _locate(tree.nodes, queries, max(_ROWS_IN_A_DISTRICT, len(tree.rows) // 4096), places)
    return places


@kernel
def _locate(nodes: Array, queries: Array, size: int, places: Array) -> None:
    for query in range(len(queries)):
        node = nodes[0]
        while node.left and node.stop - node.first > size:
            goes_left = queries[unsigned(query), unsigned(node.column)] <= node.cut
            node = nodes[unsigned(node.left + 1 - goes_left)]
        places[query] = 8 * np.intp(node.first) // size
