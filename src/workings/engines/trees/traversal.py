"""Send rows down trees.

Rows go down a level at a time, so that their steps overlap in the processor. In a forest they
first travel as a crowd, which each node divides in one tight loop, until the groups are small.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import (
    Array,
    Record,
    frozen,
    inline,
    kernel,
    subroutine,
    unsigned,
)
from workings.engines.references import by_reference
from workings.engines.simd import prefetch, select, trailing_zeros
from workings.engines.trees.nodes import LEAF, LEVELS, LISTED, THRESHOLD, Trees

_SMALLEST_CROWD = 4
_MOST_GROUPS = 64
_GROUP = np.dtype([("node", "i8"), ("start", "i8"), ("stop", "i8")])
_ONE_ROUTE = frozen(np.zeros(1, np.int8))


class _Walk(NamedTuple):
    trees: Trees
    cells: Array  # The table, flattened.
    row_step: int
    column_step: int
    plain: bool  # No nominal splits and no gaps.
    rows: Array  # Rows that travel alone,
    at: Array  # and the node that each has reached.
    ends: Array  # By row.


class _Crowd(NamedTuple):
    members: Array
    order: (
        Array  # Two lists of rows, end to end. A group is a range of one, its children the other's.
    )
    groups: Array  # A stack of (node, start, stop).
    totals: Array  # Flattened, with `width` numbers for each row.
    width: int
    as_shares: bool
    has_gaps: Array  # By column.


@inline
def _listed_branch(node: Record, listed: Array, level: float) -> int:
    low, high = node.start, node.start + int(node.value)
    while low < high:
        middle = (low + high) >> 1
        if listed[middle].level == level:
            return listed[middle].branch
        if listed[middle].level < level:
            low = middle + 1
        else:
            high = middle
    return listed[node.start].branch


@inline
def _branch(node: Record, trees: Trees, value: float) -> int:
    """The branch that a value takes at a split, or STOP, or SPREAD."""
    branch, known = (value > node.value) + 0, value == value
    if node.kind == LISTED:
        branch = _listed_branch(node, trees.listed, value)
    # Both answers are worked out, because which one applies cannot be predicted.
    in_table = known & (node.kind == LEVELS)
    place = select(in_table, node.start + np.int64(value), 0)
    branch = select(in_table, trees.routes[unsigned(place)], branch)
    return select(known, branch, node.missing)


@kernel
def _find_branches(trees: Trees, splits: Array, values: Array, branches: Array) -> None:
    for position in range(len(splits)):
        branches[position] = _branch(trees.nodes[splits[position]], trees, values[position])


@subroutine
def _descend(walk: _Walk, count: int) -> None:
    """Move the first `count` rows on, a level at a time, and note in `ends` where each stops."""
    nodes, cells, rows, at, ends = walk.trees.nodes, walk.cells, walk.rows, walk.at, walk.ends
    row_step, column_step, plain = walk.row_step, walk.column_step, walk.plain
    while count:
        n_moving = 0
        for first in range(0, count, 64):
            moving = 0
            for lane in range(unsigned(first), unsigned(min(first + 64, count))):
                row, node = rows[lane], nodes[at[lane]]
                value = cells[unsigned(row * row_step + node.column * column_step)]
                if plain:
                    following = node.child + (value > node.value)
                else:
                    branch = _branch(node, walk.trees, value)
                    following = select(branch < 0, 0, node.child + branch)
                prefetch(nodes, following)
                ends[row], at[lane] = at[lane], following
                # A leaf's `child` is -1, and no node's child is node 0.
                moving |= (following > 0) << (np.int64(lane) & 63)
            while moving:
                lane = unsigned(first + trailing_zeros(moving))
                moving &= moving - 1
                rows[unsigned(n_moving)], at[unsigned(n_moving)] = rows[lane], at[lane]
                n_moving += 1
        count = n_moving


@kernel
def _find_ends(walk: _Walk) -> None:
    _descend(by_reference(walk), len(walk.rows))


@inline
def _add_leaf(walk: _Walk, crowd: _Crowd, leaf: Record, rows: Array) -> None:
    totals, width = crowd.totals, crowd.width
    for position in range(leaf.start, leaf.start + leaf.count):
        tally = walk.trees.tallies[unsigned(position)]
        slot, amount = tally.slot, tally.amount / leaf.value if crowd.as_shares else tally.amount
        for row in rows:
            totals[unsigned(row * width + slot)] += amount


@inline
def _branch_bits(walk: _Walk, node: Record, rows: Array, has_gaps: bool) -> int:
    """A bit for each of up to 64 rows, the first lowest: whether it goes right."""
    values, bits = walk.cells[unsigned(node.column * walk.column_step) :], 0
    last = len(rows) - 1
    if node.kind == THRESHOLD and not (has_gaps and node.missing):
        threshold = node.value
        for position in range(len(rows)):
            bits += bits + (values[rows[unsigned(last - position)]] > threshold)
    elif node.kind == LEVELS and not has_gaps:
        table = walk.trees.routes[unsigned(node.start) :]
        for position in range(len(rows)):
            bits += bits + table[unsigned(np.int64(values[rows[unsigned(last - position)]]))]
    else:
        for position in range(len(rows)):
            bits += bits + _branch(node, walk.trees, values[rows[unsigned(last - position)]])
    return bits


@inline
def _divide(walk: _Walk, node: Record, rows: Array, target: Array, has_gaps: bool) -> int:
    """Copy the rows that go left to the front of `target`, and the others to its back.

    Deciding first and moving after keeps the loads from waiting on stores to unknown places.
    """
    front, back = 0, len(rows) - 1
    for first in range(0, len(rows), 64):
        some = rows[unsigned(first) : unsigned(first + 64)]
        bits = _branch_bits(walk, node, some, has_gaps)
        for row in some:
            target[unsigned(front)] = target[unsigned(back)] = row
            front += 1 - (bits & 1)
            back -= bits & 1
            bits >>= 1
    return front


@subroutine
def _disperse(walk: _Walk, crowd: _Crowd, root: int) -> int:
    """Divide the crowd down one tree. Returns how many rows are left to travel alone."""
    order, groups, size = crowd.order, crowd.groups, len(crowd.members)
    for position in range(size):
        order[position] = crowd.members[position]
    groups[0].node, groups[0].start, groups[0].stop = root, 0, size
    n_groups, n_alone = 1, 0
    while n_groups:
        n_groups -= 1
        group = groups[unsigned(n_groups)]
        index, start, stop = group.node, group.start, group.stop
        node, rows = walk.trees.nodes[unsigned(index)], order[unsigned(start) : unsigned(stop)]
        if (len(rows) < _SMALLEST_CROWD) | (n_groups + 2 > len(groups)):
            for row in rows:
                walk.rows[unsigned(n_alone)], walk.at[unsigned(n_alone)] = row, index
                n_alone += 1
        elif node.kind == LEAF:
            _add_leaf(walk, crowd, node, rows)
        else:
            prefetch(walk.trees.nodes, node.child)
            prefetch(walk.trees.nodes, node.child + 1)
            start += size if start < size else -size
            middle = start + _divide(
                walk, node, rows, order[unsigned(start) :], crowd.has_gaps[unsigned(node.column)]
            )
            group.node, group.start, group.stop = node.child, start, middle
            group = groups[unsigned(n_groups + 1)]
            group.node, group.start, group.stop = node.child + 1, middle, start + len(rows)
            n_groups += 2
    return n_alone


@kernel
def _add_leaves(walk_bundle: _Walk, crowd_bundle: _Crowd) -> None:
    walk, crowd = by_reference(walk_bundle), by_reference(crowd_bundle)
    for root in walk.trees.roots:
        n_alone = _disperse(walk, crowd, root)
        alone = crowd.order[:n_alone]
        for position in range(n_alone):
            alone[position] = walk.rows[position]
        _descend(walk, n_alone)
        for position in range(n_alone):
            leaf = walk.trees.nodes[walk.ends[alone[position]]]
            _add_leaf(walk, crowd, leaf, alone[position : position + 1])


def _with_a_route(trees: Trees) -> Trees:
    """Threshold nodes read route 0 and discard it, so it has to exist."""
    return trees if len(trees.routes) else trees._replace(routes=_ONE_ROUTE)


def _start_walk(trees: Trees, cells: Array, row_step: int, column_step: int, count: int) -> _Walk:
    plain = not (len(trees.routes) or len(trees.listed) or np.isnan(cells.min()))
    rows, at = np.arange(count, dtype=np.uint32), np.zeros(count, np.uint32)
    return _Walk(
        _with_a_route(trees),
        frozen(cells).ravel(),
        row_step,
        column_step,
        plain,
        rows,
        at,
        np.empty(count, np.uint32),
    )


def branches_taken(tree: Trees, splits: Array, values: Array) -> Array:
    """The branch, STOP or SPREAD for each value at the split beside it."""
    branches = np.empty(len(splits), np.int64)
    _find_branches(_with_a_route(tree.read_only()), frozen(splits), frozen(values), branches)
    return branches


def end_nodes(tree: Trees, block: Array) -> Array:
    """The node where each row of a block stops: a leaf, or a split where it has no one branch."""
    walk = _start_walk(tree, block, block.shape[1], 1, len(block))
    walk.at[:] = tree.roots[0]
    _find_ends(walk)
    return walk.ends


def add_leaves(
    forest: Trees, columns: Array, as_shares: bool, totals: Array, rows: Array | None = None
) -> None:
    """Add to each row's totals the tallies of its leaf in every tree.

    Every split must have two branches and take every row. `columns` has shape (columns, rows).
    Only the given rows are sent, if there are any.
    """
    n_rows = columns.shape[1]
    walk = _start_walk(forest, columns, 1, n_rows, n_rows)
    members = walk.rows.copy() if rows is None else rows.astype(np.uint32)
    order, groups = np.empty(2 * len(members), np.uint32), np.empty(_MOST_GROUPS, _GROUP)
    _add_leaves(
        walk,
        _Crowd(
            members,
            order,
            groups,
            totals.ravel(),
            totals.shape[1],
            as_shares,
            np.isnan(columns.min(axis=1)),
        ),
    )
