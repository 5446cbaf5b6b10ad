"""Forest prediction for many rows, where each step down a tree must cost only a few instructions.

Each tree is first copied into a form that stays in the cache and needs no jumps. A number is
compared with a threshold. A level is coded as a single bit, and in place of a threshold its node
has the bits of the levels that go right. A leaf is its own child, so rows can take several steps
without a look at whether they have arrived.
"""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record, frozen, inline, kernel, subroutine, unsigned
from workings.engines.instructions import bits_of, from_bits, select, trailing_zeros
from workings.engines.references import by_reference
from workings.engines.trees.nodes import LEAF, LEVELS, Trees
from workings.engines.trees.traversal import add_leaf

MOST_LEVELS = 63  # One more bit stands for a missing value.

_STEP = np.dtype([("test", "f8"), ("child", "u4"), ("column", "u4")])
_IS_NOMINAL = 1 << 31  # A flag in `column`.
_PAYOUT = np.dtype([("amount", "f8"), ("slot", "i4"), ("node", "u4")])
_SEVERAL = -1  # In place of a slot: the leaf's own tallies must be read.
_LARGEST = float(np.finfo(np.float64).max)
_ROWS_TOGETHER = 128  # Their cells stay in the first-level cache.
_STEPS_BETWEEN_LOOKS = 3


class _Batch(NamedTuple):
    trees: Trees
    cells: Array  # The block, flattened.
    n_columns: int
    has_levels: bool
    gaps_last: Array  # For each column, its copy with gaps as infinity, or itself if it has none.
    steps: Array  # The tree in hand,
    payouts: Array  # and what each of its leaves adds to a row.
    starts: Array  # For each row still moving: its first cell,
    at: Array  # its step,
    places: Array  # and its place in `ends`.
    ends: Array


@inline
def _level_mask(node: Record, routes: Array) -> int:
    mask: Any = np.int64(node.missing)
    for level in range(np.int64(node.value)):
        mask |= np.int64(routes[unsigned(node.start + level)]) << level + 1
    return mask


@subroutine
def _copy_tree(batch: _Batch, root: int, as_shares: bool) -> bool:
    """The root, then the run of nodes that holds its descendants. False if they do not fit."""
    nodes = batch.trees.nodes
    tallies = batch.trees.tallies
    steps = batch.steps
    payouts = batch.payouts
    offset, position, count = nodes[root].child - 1, 0, 1
    while position < count:
        if position == len(steps):
            return False
        origin = offset + position if position else root
        node, step, payout = nodes[unsigned(origin)], steps[position], payouts[position]
        is_split = node.kind != LEAF
        step.child = select(is_split, node.child - offset, position)
        # Infinity stands for a gap that goes right, so only a leaf may stop it.
        step.test = from_bits(select(is_split, bits_of(min(node.value, _LARGEST)), bits_of(np.inf)))
        step.column = select(node.missing == 1, batch.gaps_last[unsigned(node.column)], node.column)
        if node.kind == LEVELS:
            step.test = from_bits(_level_mask(node, batch.trees.routes))
            step.column = node.column | _IS_NOMINAL
        is_simple = (node.count == 1) & (not is_split)
        tally = tallies[unsigned(select(is_simple, node.start, 0))]
        payout.amount = 1.0 if as_shares else tally.amount
        payout.slot, payout.node = select(is_simple, tally.slot, _SEVERAL), origin
        position, count = position + 1, max(count, step.child + 1 + is_split)
    return True


@inline
def _next(steps: Array, cells: Array, start: int, at: int, has_levels: bool) -> int:
    step = steps[unsigned(at)]
    if not has_levels:
        return step.child + (cells[unsigned(start + step.column)] > step.test)
    value = cells[unsigned(start + (step.column & _IS_NOMINAL - 1))]
    is_in_set = bits_of(value) & bits_of(step.test) != 0
    return step.child + select(step.column >= _IS_NOMINAL, is_in_set, value > step.test)


@inline
def _step(batch: _Batch, count: int, n_steps: int, mixed: bool) -> None:
    """Eight rows at a time, whose places stay in registers from one step to the next."""
    steps, cells, starts, at = batch.steps, batch.cells, batch.starts, batch.at
    for spare in range(count, count + (-count & 7)):
        starts[spare], at[spare] = 0, 0
    for first in range(0, count, 8):
        own, row = at[first:], starts[first:]
        a, b, c, d = own[0], own[1], own[2], own[3]
        e, f, g, h = own[4], own[5], own[6], own[7]
        for _ in range(n_steps):
            a, b = _next(steps, cells, row[0], a, mixed), _next(steps, cells, row[1], b, mixed)
            c, d = _next(steps, cells, row[2], c, mixed), _next(steps, cells, row[3], d, mixed)
            e, f = _next(steps, cells, row[4], e, mixed), _next(steps, cells, row[5], f, mixed)
            g, h = _next(steps, cells, row[6], g, mixed), _next(steps, cells, row[7], h, mixed)
        own[0], own[1], own[2], own[3] = a, b, c, d
        own[4], own[5], own[6], own[7] = e, f, g, h


@inline
def _close_up(batch: _Batch, count: int) -> int:
    """Note where the rows are, and keep only those that are not at a leaf."""
    starts, at, places, n_moving = batch.starts, batch.at, batch.places, 0
    for first in range(0, count, 64):
        moving = 0
        for lane in range(unsigned(first), unsigned(min(first + 64, count))):
            batch.ends[places[lane]] = at[lane]
            moving |= (batch.steps[at[lane]].child != at[lane]) << (np.int64(lane) & 63)
        while moving:
            lane, kept = unsigned(first + trailing_zeros(moving)), unsigned(n_moving)
            starts[kept], at[kept], places[kept] = starts[lane], at[lane], places[lane]
            moving, n_moving = moving & moving - 1, n_moving + 1
    return n_moving


@subroutine
def _find_ends(batch: _Batch, first_row: int, n_rows: int, lead: int) -> int:
    """Take `lead` steps before the first look. Returns a lead that suits these trees better."""
    starts, at, places, n_columns = batch.starts, batch.at, batch.places, batch.n_columns
    for lane in range(n_rows):
        starts[lane], at[lane], places[lane] = (first_row + lane) * n_columns, 0, lane
    count, n_steps, after_lead = n_rows, lead, -1
    while count:
        if batch.has_levels:
            _step(batch, count, n_steps, True)
        else:
            _step(batch, count, n_steps, False)
        count, n_steps = _close_up(batch, count), _STEPS_BETWEEN_LOOKS
        after_lead = count if after_lead < 0 else after_lead
    # If every row arrived, the lead is the depth at which these trees are cut off.
    return max(lead + (after_lead > 0.6 * n_rows) - (0 < after_lead < 0.4 * n_rows), 1)


@kernel
def _add_trees(bundle: _Batch, first_tree: int, as_shares: bool, totals: Array) -> int:
    """Returns the tree that did not fit the buffers, or the number of trees."""
    batch, lead = by_reference(bundle), 1
    for tree in range(first_tree, len(batch.trees.roots)):
        if not _copy_tree(batch, batch.trees.roots[tree], as_shares):
            return tree
        for first in range(0, len(totals), _ROWS_TOGETHER):
            count = min(_ROWS_TOGETHER, len(totals) - first)
            lead = _find_ends(batch, first, count, lead)
            for lane in range(count):
                payout, row = batch.payouts[batch.ends[lane]], first + lane
                if payout.slot == _SEVERAL:
                    leaf = batch.trees.nodes[payout.node]
                    add_leaf(leaf, batch.trees.tallies, as_shares, totals, row)
                else:
                    totals[unsigned(row), unsigned(payout.slot)] += payout.amount
    return len(batch.trees.roots)


class Block:
    """Rows coded for the one kind of test. Numbers with no gaps are used as they are."""

    def __init__(self, block: Array, n_levels: Array) -> None:
        nominal, self._gaps_last = np.flatnonzero(n_levels >= 0), np.arange(block.shape[1])
        if len(nominal) or np.isnan(block.min()):
            gappy = np.flatnonzero(np.isnan(block).any(axis=0) & (n_levels < 0))
            self._gaps_last[gappy] = block.shape[1] + np.arange(len(gappy))
            block = np.hstack([block, np.fmin(block[:, gappy], np.inf)])
            for column in nominal:
                codes = np.fmax(block[:, column], -1).astype(np.int64)
                block.view(np.int64)[:, column] = 1 << codes + 1
        self._cells = frozen(block)
        self._has_levels = len(nominal) > 0

    def add_leaves(self, forest: Trees, n_nodes: int, as_shares: bool, totals: Array) -> None:
        """Add to each row's totals the tallies of its leaf in every tree, of about `n_nodes`."""
        done, cells = 0, self._cells
        while done < len(forest.roots):
            n_nodes += n_nodes // 4 + 16
            tree = np.empty(n_nodes, _STEP), np.empty(n_nodes, _PAYOUT)
            lanes = np.empty(_ROWS_TOGETHER, np.int64), *np.empty((3, _ROWS_TOGETHER), np.uint32)
            batch = _Batch(
                forest,
                cells.ravel(),
                cells.shape[1],
                self._has_levels,
                self._gaps_last,
                *tree,
                *lanes,
            )
            done = _add_trees(batch, done, as_shares, totals)
