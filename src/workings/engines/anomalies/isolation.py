"""Grow isolation trees (Liu, Ting and Zhou, 2008), in the node format that all trees share.

A node picks a column that varies among its rows, and cuts it at random between their least and
greatest value. A nominal column's levels are first put in a random order. A leaf's one tally is
the path length h = depth + c(rows in the leaf).
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record, frozen, inline, kernel, subroutine, unsigned
from workings.engines.randomness import next_uniform
from workings.engines.references import by_reference
from workings.engines.trees import nodes as kinds
from workings.engines.trees.nodes import (
    ANY_OTHER_LEVEL,
    LEAF,
    LEVELS,
    LISTED,
    MEAN,
    MOST_TABLE_LEVELS,
    NO_CHILD,
    STOP,
    THRESHOLD,
    Trees,
)

_ROOTS, _NODES, _TALLIES, _ROUTES, _LISTED = range(5)


class _Growth(NamedTuple):
    trees: Trees
    used: Array  # How much of each of the trees' arrays is filled.
    block: Array
    n_levels: Array
    unbuilt: Array  # c(n), by n.
    rows: Array  # Each tree's sample. A node's rows are side by side,
    values: Array  # and these are their values in the column being tried.
    firsts: Array  # By node: where its rows start,
    depths: Array  # and its depth.


def mean_path_length(n_rows: Array) -> Array:
    """c(n) = 2·(ln(n − 1) + γ) − 2·(n − 1)/n, the mean depth of a row in a random tree of n."""
    n = np.maximum(n_rows, 2)
    return np.where(n_rows > 2, 2 * (np.log(n - 1) + np.euler_gamma - (n - 1) / n), n_rows == 2)


def depth_limit(n_rows: int) -> int:
    return max(n_rows - 1, 1).bit_length()


@subroutine
def _read_column(growth: _Growth, span: range, column: int, state: int) -> tuple[float, float]:
    """Fill in `values`, and return their range. A level's value is a random number of its own."""
    low, high, is_nominal = np.inf, -np.inf, growth.n_levels[column] >= 0
    for place in span:
        value = growth.block[growth.rows[place], unsigned(column)]
        if is_nominal and value == value:
            value = next_uniform(state ^ unsigned(value))[1]
        growth.values[place] = value
        low, high = value if value < low else low, value if value > high else high
    return low, high


@subroutine
def _partition(growth: _Growth, span: range, node: Record, cut: float) -> int:
    """Put the rows that go left first, and count them. Gaps are not odd, so they join the most."""
    rows, values, n_left, n_right = growth.rows, growth.values, 0, 0
    for place in span:
        n_left += values[place] <= cut
        n_right += values[place] > cut
    node.missing, node.saw_missing = n_right > n_left, n_left + n_right < node.rows
    gaps_go_left, boundary = n_right <= n_left, span.start
    for place in span:
        value, row = values[place], rows[place]
        rows[place], rows[boundary] = rows[boundary], row
        boundary += unsigned((value <= cut) | ((value != value) & gaps_go_left))
    return n_left + (node.rows - n_left - n_right) * gaps_go_left


@subroutine
def _route_levels(growth: _Growth, node: Record, first: int, n_left: int) -> None:
    """Name the levels of the larger side. Any other is rare here, and goes with the smaller."""
    larger, n_levels, used = node.missing, growth.n_levels[node.column], growth.used
    routes, listed = growth.trees.routes, growth.trees.listed
    if n_levels <= MOST_TABLE_LEVELS:
        node.kind, node.start, node.value = LEVELS, used[_ROUTES], n_levels
        for level in range(n_levels):
            routes[node.start + level] = 1 - larger
        used[_ROUTES] += n_levels
    else:
        node.kind, node.start, node.value = LISTED, used[_LISTED], 1
        listed[node.start].level, listed[node.start].branch = ANY_OTHER_LEVEL, 1 - larger
    for place in range(first + n_left * larger, first + (node.rows if larger else n_left)):
        code = growth.block[growth.rows[place], node.column]
        if code == code and node.kind == LEVELS:
            routes[node.start + int(code)] = larger
        elif code == code:
            item = listed[node.start + int(node.value)]
            item.level, item.branch = code, larger
            node.value += 1
    used[_LISTED] += int(node.value) * (node.kind == LISTED)


@inline
def _add_node(growth: _Growth, first: int, n_rows: int, depth: int) -> None:
    index = growth.used[_NODES]
    growth.trees.nodes[index].rows = n_rows
    growth.firsts[index], growth.depths[index] = first, depth
    growth.used[_NODES] += 1


@inline
def _split(growth: _Growth, index: int, columns: Array, state: int) -> int:
    """Cut a node at random, unless its rows are all alike. Returns the next random state."""
    node, first = growth.trees.nodes[index], growth.firsts[index]
    span = range(unsigned(first), unsigned(first + node.rows))
    for n_untried in range(len(columns), 0, -1):
        state, uniform = next_uniform(state)
        pick, last = int(uniform * n_untried), n_untried - 1
        column = columns[pick]
        columns[pick], columns[last] = columns[last], column
        low, high = _read_column(growth, span, column, state * state)
        if low < high:
            state, uniform = next_uniform(state)
            cut = low * (1 - uniform) + high * uniform
            cut = cut if low <= cut < high else low
            node.kind, node.column, node.value = THRESHOLD, column, cut
            node.start = 3 - math.floor(math.log10(min(high - low, 1e308)))
            node.child, node.count = growth.used[_NODES], 2
            n_left, depth = _partition(growth, span, node, cut), growth.depths[index] + 1
            if growth.n_levels[column] >= 0:
                _route_levels(growth, node, first, n_left)
            _add_node(growth, first, n_left, depth)
            _add_node(growth, first + n_left, node.rows - n_left, depth)
            break
    return state


@inline
def _make_leaf(growth: _Growth, index: int) -> None:
    node, tally = growth.trees.nodes[index], growth.trees.tallies[growth.used[_TALLIES]]
    tally.slot, tally.amount = MEAN, growth.depths[index] + growth.unbuilt[node.rows]
    node.value, node.start, node.count = node.rows, growth.used[_TALLIES], 1
    node.child, node.missing = NO_CHILD, STOP
    growth.used[_TALLIES] += 1


@kernel
def _grow(bundle: _Growth, columns: Array, seeds: Array, n_rows: int, most_depth: int) -> None:
    growth = by_reference(bundle)
    for tree in range(len(seeds)):
        index, state = growth.used[_NODES], seeds[tree]
        growth.trees.roots[tree] = index
        growth.used[_ROOTS] += 1
        _add_node(growth, tree * n_rows, n_rows, 0)
        while index < growth.used[_NODES]:
            node = growth.trees.nodes[index]
            if node.rows > 1 and growth.depths[index] < most_depth:
                state = _split(growth, index, columns[tree], state)
            if node.kind == LEAF:
                _make_leaf(growth, index)
            index += 1


def _sort_lists(trees: Trees) -> None:
    """Rows find their level in a node's list by bisection."""
    owners = np.cumsum(trees.listed["level"] == ANY_OTHER_LEVEL)
    trees.listed[:] = trees.listed[np.lexsort((trees.listed["level"], owners))]


def grow_trees(block: Array, rows: Array, n_levels: Array, columns: Array, seeds: Array) -> Trees:
    """A tree for each seed, on the `rows` and `columns` of the block that are beside it."""
    n_trees, n_rows = rows.shape
    most_depth, n_nodes = depth_limit(n_rows), 2 * rows.size
    longest_table = int(n_levels.max(initial=0, where=n_levels <= MOST_TABLE_LEVELS))
    trees = Trees(
        np.empty(n_trees, np.int64),
        np.zeros(n_nodes, kinds.NODE),
        np.empty(rows.size, kinds.TALLY),
        np.empty(rows.size * longest_table, np.int8),
        np.empty(
            rows.size * (most_depth + 1) * (n_levels.max() > longest_table), kinds.LISTED_LEVEL
        ),
    )
    used, unbuilt = np.zeros(len(trees), np.int64), mean_path_length(np.arange(n_rows + 1))
    samples = rows.astype(np.uint64).ravel(), np.empty(rows.size)
    by_node = np.empty((2, n_nodes), np.int64)
    growth = _Growth(trees, used, frozen(block), n_levels, unbuilt, *samples, *by_node)
    _grow(growth, columns.astype(np.int64), np.array(seeds), n_rows, most_depth)
    trees = Trees(*(array[:length] for array, length in zip(trees, used, strict=True)))
    if len(trees.listed):
        _sort_lists(trees)
    return trees
