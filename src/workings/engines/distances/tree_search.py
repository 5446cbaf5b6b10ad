"""Search a KD-tree: the query's side of each cut first, and no node whose box is too far away."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, subroutine, unsigned
from workings.engines.distances.candidates import SLACK, Candidates, Goal, keep_within, track
from workings.engines.distances.measuring import (
    distance_of,
    is_plain,
    key_between,
    panel_keys,
    plain_keys,
)
from workings.engines.distances.metrics import COSINE, EUCLIDEAN, Metric
from workings.engines.distances.panels import lanes_between
from workings.engines.distances.tree import Tree, span_of
from workings.engines.instructions import (
    element,
    fma,
    prefetch,
    select,
    set_element,
    trailing_zeros,
)
from workings.engines.lanes import WIDTH, at_most, larger, smaller, store
from workings.engines.references import by_reference
from workings.engines.threads import parallel_map, spans

# The distance to a node's box, and the distance within which the neighbours were known to lie.
VISIT = np.dtype(
    [("to_box", "f8"), ("limit", "f8"), ("node", "i4"), ("is_pruned", "?")], align=True
)
NO_TAPE = np.empty(0, VISIT)

_CELLS_PER_CALL = 1 << 23
_SPARE_CANDIDATES, _MOST_ROOM = 1 << 12, 1 << 17
_QUERIES_ABREAST = 8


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
    """The candidates of queries[picks], for some picks at a time. Each overwrites the last."""
    room = min(len(picks) * (goal.n_tracked + 1), _MOST_ROOM) + _SPARE_CANDIDATES
    best, scratch = np.empty(goal.n_tracked + 1), np.empty(max(WIDTH, queries.shape[1]))
    waiting, floors = np.empty(tree.depth + 1, np.intp), np.empty(tree.depth + 1)
    firsts, stops = np.empty((2, len(picks)), np.intp)
    found = Candidates(firsts, stops, np.empty(room), np.empty(room, np.intp))
    while len(picks):
        search = _Search(metric, tree, goal, found, best, waiting, floors, scratch, tape)
        if n_done := _search_each(search, queries, picks):
            yield picks[:n_done], found._replace(firsts=firsts[:n_done], stops=stops[:n_done])
            picks = picks[n_done:]
        if len(picks) and (not n_done or (2 * stops[n_done - 1] > room and room < _MOST_ROOM)):
            room *= 4
            found = Candidates(firsts, stops, np.empty(room), np.empty(room, np.intp))


def visits(metric: Metric, tree: Tree, goal: Goal, query: Array) -> Array:
    """A `VISIT` for each node that the search for one point comes to, in order."""
    tape = np.zeros(len(tree.nodes), VISIT)
    tape["node"] = -1
    next(search_tree(metric, tree, goal, frozen(query[None]), np.arange(1), tape))
    return tape[tape["node"] >= 0]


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
def _list_leaf(
    search: _Search, query: Array, first: int, stop: int, plain: bool, is_euclidean: bool, end: int
) -> int:
    """Add the leaf's near points to the list that stops at `end`. Returns its new end."""
    keys, positions, best, scratch = (
        search.found.keys,
        search.found.rows,
        search.best,
        search.scratch,
    )
    values, n_tracked = search.tree.panels.values, search.goal.n_tracked
    for panel in range(first // WIDTH, (stop + WIDTH - 1) // WIDTH):
        if is_euclidean:
            lanes = plain_keys(EUCLIDEAN, search.metric.factors, query, values, panel)
        else:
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


@inline
def _is_pruned(search: _Search, query: Array, node: int, n_met: int, is_euclidean: bool) -> bool:
    limit, tape = element(search.best, 0), search.tape
    if limit == math.inf and not len(tape):
        return False
    floor = _key_to_box(search, query, node, is_euclidean)
    if len(tape):
        visit = tape[n_met]
        visit.node, visit.is_pruned = node, floor > limit * SLACK
        visit.to_box = distance_of(search.metric, floor)
        visit.limit = distance_of(search.metric, limit)
    return floor > limit * SLACK


@inline
def _walk(
    search: _Search, query: Array, end: int, plain: bool, is_euclidean: bool
) -> tuple[int, int]:
    nodes, best, waiting, floors = search.tree.nodes, search.best, search.waiting, search.floors
    waiting[0], floors[0], n_waiting, n_met, n_measured = 0, 0.0, 1, 0, 0
    while n_waiting:
        n_waiting -= 1
        if element(floors, n_waiting) > element(best, 0) * SLACK and not len(search.tape):
            continue
        at = waiting[unsigned(n_waiting)]
        while True:
            node, n_met = nodes[unsigned(at)], n_met + 1
            if _is_pruned(search, query, at, n_met - 1, is_euclidean):
                break
            if not node.left:
                first, stop = span_of(node)
                if end + stop - first > len(search.found.keys):
                    return -1, 0
                end = _list_leaf(search, query, first, stop, plain, is_euclidean, end)
                n_measured += stop - first
                break
            value = element(query, node.column)
            goes_left = value <= node.cut
            at, waiting[unsigned(n_waiting)] = node.left + 1 - goes_left, node.left + goes_left
            set_element(floors, n_waiting, _key_to_cut(search.metric, node.column, value, node.cut))
            n_waiting += 1
    return end, 4 * n_met + n_measured


@subroutine
def _search_one(search: _Search, query: Array, start: int) -> tuple[int, int]:
    """List candidates from `start` on. Returns their end, or −1 for no room, and the work done."""
    for place in range(len(search.best)):
        search.best[place] = search.goal.first_limit
    plain = is_plain(search.metric, query, search.tree.panels)
    if plain and search.metric.kind <= COSINE:  # The usual case gets code of its own.
        return _walk(search, query, start, True, True)
    return _walk(search, query, start, plain, False)


@kernel
def _search_each(parts: _Search, queries: Array, picks: Array) -> int:
    """Returns how many were done before time or room ran out."""
    search, found, rows = by_reference(parts), parts.found, parts.tree.rows
    start = work = 0
    for at in range(len(picks)):
        prefetch(queries, picks[min(at + 2, len(picks) - 1)] * queries.shape[1])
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


def tree_order(tree: Tree, queries: Array, n_jobs: int | None) -> Array:
    """The queries by roughly where they fall, so that each finds its nodes in the cache."""
    places, size = np.empty(len(queries), np.uint16), max(64, len(tree.rows) >> 12)

    def locate(part: slice) -> None:
        locate_columns(
            tree.nodes, queries[part], size, np.empty(_QUERIES_ABREAST, np.intp), places[part]
        )

    parallel_map(locate, spans(len(queries), 1 << 15), n_jobs)
    return places.argsort(kind="stable")


@kernel
def locate_columns(nodes: Array, queries: Array, size: int, reached: Array, places: Array) -> None:
    """Go down to a node of this size. Several queries go abreast, so none waits for memory."""
    for start in range(0, len(queries), len(reached)):
        count, n_moving = min(len(reached), len(queries) - start), 1
        for member in range(count):
            reached[member] = 0
        while n_moving:
            n_moving = 0
            for member in range(count):
                at = reached[unsigned(member)]
                node = nodes[unsigned(at)]
                moves = (node.left > 0) & (node.stop - node.first > size)
                value = element(queries, (start + member) * queries.shape[1] + node.column)
                reached[unsigned(member)] = select(moves, node.left + 1 - (value <= node.cut), at)
                n_moving += moves
        for member in range(count):
            places[start + member] = 8 * np.intp(nodes[reached[member]].first) // size
