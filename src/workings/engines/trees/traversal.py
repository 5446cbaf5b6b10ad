"""Send rows down trees of any kind, a level at a time, so that their steps overlap."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record, frozen, inline, kernel, unsigned
from workings.engines.instructions import prefetch, select, trailing_zeros
from workings.engines.references import by_reference
from workings.engines.trees.nodes import LEVELS, LISTED, Trees

_ONE_ROUTE = frozen(np.zeros(1, np.int8))


class _Walk(NamedTuple):
    trees: Trees
    block: Array
    chosen: Array  # The rows to send.
    rows: Array  # Those still moving,
    at: Array  # and the node that each has reached.
    ends: Array  # By row.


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
def branch_taken(node: Record, trees: Trees, value: float) -> int:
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
def _find_branches(bundle: Trees, splits: Array, values: Array, branches: Array) -> None:
    trees = by_reference(bundle)
    for position in range(len(splits)):
        branches[position] = branch_taken(trees.nodes[splits[position]], trees, values[position])


@inline
def _descend(walk: _Walk, root: int, has_levels: bool) -> None:
    """Note in `ends` where each chosen row stops."""
    nodes, rows, at, count = walk.trees.nodes, walk.rows, walk.at, len(walk.chosen)
    for lane in range(count):
        rows[lane], at[lane] = walk.chosen[lane], root
    while count:
        n_moving = 0
        # Moving 64 rows and then closing up keeps the loads from waiting on uncertain stores.
        for first in range(0, count, 64):
            moving = 0
            for lane in range(unsigned(first), unsigned(min(first + 64, count))):
                row, node = rows[lane], nodes[at[lane]]
                value = walk.block[row, unsigned(node.column)]
                following = node.child + (value > node.value)
                if has_levels or value != value:
                    branch = branch_taken(node, walk.trees, value)
                    following = select(branch < 0, 0, node.child + branch)
                prefetch(nodes, following)
                walk.ends[row], at[lane] = at[lane], following
                # A leaf's `child` is -1, and no node's child is node 0.
                moving |= (following > 0) << (np.int64(lane) & 63)
            while moving:
                lane = unsigned(first + trailing_zeros(moving))
                moving &= moving - 1
                rows[unsigned(n_moving)], at[unsigned(n_moving)] = rows[lane], at[lane]
                n_moving += 1
        count = n_moving


@inline
def add_leaf(leaf: Record, tallies: Array, as_shares: bool, totals: Array, row: int) -> None:
    for position in range(leaf.start, leaf.start + leaf.count):
        tally = tallies[unsigned(position)]
        amount = tally.amount / leaf.value if as_shares else tally.amount
        totals[unsigned(row), unsigned(tally.slot)] += amount


@kernel
def _walk_trees(bundle: _Walk, has_levels: bool, as_shares: bool, totals: Array) -> None:
    walk = by_reference(bundle)
    for root in walk.trees.roots:
        _descend(walk, root, has_levels)
        for row in walk.chosen if len(totals) else walk.chosen[:0]:
            add_leaf(walk.trees.nodes[walk.ends[row]], walk.trees.tallies, as_shares, totals, row)


def with_a_route(trees: Trees) -> Trees:
    """Threshold nodes read route 0 and discard it, so it has to exist."""
    return trees if len(trees.routes) else trees._replace(routes=_ONE_ROUTE)


def branches_taken(tree: Trees, splits: Array, values: Array) -> Array:
    """The branch, STOP or SPREAD for each value at the split beside it."""
    branches = np.empty(len(splits), np.int64)
    _find_branches(with_a_route(tree.read_only()), frozen(splits), frozen(values), branches)
    return branches


def add_leaves(
    trees: Trees, block: Array, as_shares: bool, totals: Array, rows: Array | None = None
) -> Array:
    """Add to the totals of some rows, or all, the tallies of their leaf in every tree.

    Unless `totals` is empty, every row must reach a leaf. Returns their ends in the last tree.
    """
    chosen = np.arange(len(block), dtype=np.uint32) if rows is None else rows.astype(np.uint32)
    moving, at, ends = np.empty((3, len(block)), np.uint32)
    walk = _Walk(with_a_route(trees), frozen(block), chosen, moving, at, ends)
    _walk_trees(walk, len(trees.routes) + len(trees.listed) > 0, as_shares, totals)
    return ends


def end_nodes(tree: Trees, block: Array) -> Array:
    """The node where each row of a block stops: a leaf, or a split where it has no one branch."""
    return add_leaves(tree, block, False, np.empty((0, 0)))
