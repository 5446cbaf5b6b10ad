"""The walk over a tree that finds its Shapley values.

Where a split's column is unknown, a row is shared among the branches as the training rows were.
So along the path to a leaf, each column j lets through a share uⱼ of the row if it is unknown, and
kⱼ if it is known. With fⱼ(t) = uⱼ + t·(kⱼ − uⱼ), the leaf gives column j

    output · ∫₀¹ gⱼ(t) · Πᵢ fᵢ(t) dt,   where gⱼ = (kⱼ − uⱼ)/fⱼ.

That is a polynomial, which Gauss's rule integrates exactly from a few points. Products are built on
the way down and summed on the way up, so each branch is visited once, for sixteen rows together.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, signed, unsigned
from workings.engines.lanes import (
    WIDTH,
    Lanes,
    at_most,
    filled,
    load,
    magnitude,
    only,
    store,
    where_known,
    zeros,
)
from workings.engines.references import by_reference
from workings.engines.trees.nodes import LEAF, SPREAD, STOP, THRESHOLD, Trees
from workings.engines.trees.traversal import branch_taken

_LEAST_SHARE = 1e-100  # In place of 0, for a branch that no training row took, so that f > 0.

# A node on the current path, and the branch into it.
LEVEL = np.dtype(
    [
        ("node", "i8"),
        ("next", "i8"),  # The branch to take next. STOP, which is -1, comes first if it is needed.
        ("spread", "i8"),  # A bit for each row that is shared among the branches.
        ("column", "i8"),
        ("earlier", "i8"),  # The last level above with this column, or 0.
        ("unknown", "f8"),  # u
        ("cover", "f8"),  # The share of the training rows that came this far.
    ]
)


class Walk(NamedTuple):
    trees: Trees
    weights: Array  # By node.
    outputs: Array
    points: Array  # Of Gauss's rule. Their weights are the products at level 0.
    path: Array
    last_level: Array  # By column.
    branches: Array  # By level and row,
    known: Array
    inverses: Array  # or by level, point and row: 1/f,
    products: Array  # Πf,
    sums: Array  # and Σ output·Πf over the leaves below.
    at_root: Array  # Outputs are measured from these, so that an offset costs no digits.


class Rows(NamedTuple):
    """Sixteen of them, along the last axis."""

    cells: Array
    slots: Array  # Pairs of a slot, and a bit for each row that wants it.
    base: Array
    parts: Array


@inline
def _where(bits: int, chosen: Lanes, otherwise: float) -> Lanes:
    return where_known(only(chosen, bits), chosen, otherwise)


@inline
def _equal(lanes: Lanes, value: int) -> int:
    return at_most(magnitude(lanes - value), 0.0)


@inline
def _open(walk: Walk, rows: Rows, depth: int) -> None:
    """Send the rows through a split. Any that stop there take an extra branch, to its output."""
    level, like = walk.path[depth], zeros(walk.known)
    node = walk.trees.nodes[unsigned(level.node)]
    if node.kind == THRESHOLD:
        values = load(rows.cells, node.column * WIDTH, like)
        sides = _where(at_most(values, node.value), like, 1.0)
        store(walk.branches, depth * WIDTH, where_known(values, sides, node.missing))
    else:
        for row in range(WIDTH):
            value = rows.cells[unsigned(node.column), row]
            walk.branches[unsigned(depth), row] = branch_taken(node, walk.trees, value)
    branches = load(walk.branches, depth * WIDTH, like)
    level.spread, level.next = _equal(branches, SPREAD), 0 - (_equal(branches, STOP) != 0)


@inline
def _follow(walk: Walk, depth: int) -> bool:
    """Take the next branch from the level above. True if it ends at an output."""
    above, level, like = walk.path[unsigned(depth - 1)], walk.path[depth], zeros(walk.known)
    split, branch = walk.trees.nodes[unsigned(above.node)], above.next
    node = above.node if branch == STOP else split.child + branch
    share = walk.weights[unsigned(node)] / walk.weights[unsigned(above.node)] * (branch != STOP)
    earlier = walk.last_level[unsigned(split.column)]
    above.next, level.node, level.column, level.earlier = branch + 1, node, split.column, earlier
    level.unknown = max(walk.path[unsigned(earlier)].unknown * share, _LEAST_SHARE)
    level.cover = above.cover * share
    known = load(walk.known, earlier * WIDTH, like)
    takers = _equal(load(walk.branches, (depth - 1) * WIDTH, like), branch)
    passed = _where(takers, known, 0.0) + _where(above.spread, known * share, 0.0)
    store(walk.known, depth * WIDTH, passed)
    return branch == STOP or walk.trees.nodes[unsigned(node)].kind == LEAF


@inline
def _gap(walk: Walk, depth: int) -> Lanes:
    """k − u."""
    return load(walk.known, depth * WIDTH, zeros(walk.known)) - walk.path[unsigned(depth)].unknown


@inline
def _descend(walk: Walk, depth: int) -> None:
    """The column's f here takes the place of its f at the earlier level."""
    level, like, size = walk.path[depth], zeros(walk.known), len(walk.points) * WIDTH
    gap, unknown, earlier = _gap(walk, depth), level.unknown, level.earlier
    for point in range(len(walk.points)):
        at, before = depth * size + point * WIDTH, earlier * size + point * WIDTH
        factor = gap * walk.points[point] + unknown
        others = load(walk.products, at - size, like) * load(walk.inverses, before, like)
        store(walk.products, at, others * factor)
        store(walk.inverses, at, filled(like, 1.0) / factor)
        store(walk.sums, at, like)
    walk.last_level[unsigned(level.column)] = depth


@inline
def _ascend(walk: Walk, rows: Rows, depth: int) -> None:
    """The leaves below give the column its g here, in place of its g at the earlier level."""
    level, like, size = walk.path[depth], zeros(walk.known), len(walk.points) * WIDTH
    earlier, own, before_now = level.earlier, like, like
    for point in range(len(walk.points)):
        at, before = depth * size + point * WIDTH, earlier * size + point * WIDTH
        below = load(walk.sums, at, like)
        own = own + below * load(walk.inverses, at, like)
        before_now = before_now + below * load(walk.inverses, before, like)
        store(walk.sums, at - size, load(walk.sums, at - size, like) + below)
    _credit(walk, rows, depth, own, before_now)
    walk.last_level[unsigned(level.column)] = earlier


@inline
def _credit(walk: Walk, rows: Rows, depth: int, own: Lanes, before_now: Lanes) -> None:
    level = walk.path[depth]
    change = own * _gap(walk, depth) - before_now * _gap(walk, level.earlier)
    store(rows.parts, level.column * WIDTH, load(rows.parts, level.column * WIDTH, own) + change)


@inline
def _pay_out(walk: Walk, rows: Rows, depth: int) -> None:
    """Down to a leaf and back in one step, in which its f cancels, so that nothing is divided."""
    level, like, size = walk.path[depth], zeros(walk.known), len(walk.points) * WIDTH
    shift = _outputs(walk, rows, level.node) - load(walk.at_root, 0, like)
    store(rows.base, 0, load(rows.base, 0, like) + shift * level.cover)
    gap, unknown, earlier = _gap(walk, depth), level.unknown, level.earlier
    own, before_now = like, like
    for point in range(len(walk.points)):
        above = (depth - 1) * size + point * WIDTH
        inverse = load(walk.inverses, earlier * size + point * WIDTH, like)
        others = load(walk.products, above, like) * inverse * shift
        below = others * (gap * walk.points[point] + unknown)
        own, before_now = own + others, before_now + below * inverse
        store(walk.sums, above, load(walk.sums, above, like) + below)
    _credit(walk, rows, depth, own, before_now)


@inline
def _outputs(walk: Walk, rows: Rows, node: int) -> Lanes:
    """Each row's own slot of a node's outputs."""
    outputs = like = zeros(walk.known)
    for pair in range(len(rows.slots)):
        slot, bits = unsigned(rows.slots[pair, 0]), rows.slots[pair, 1]
        outputs = outputs + _where(bits, filled(like, walk.outputs[unsigned(node), slot]), 0.0)
    return outputs


@kernel
def add_trees(bundle: Walk, row_bundle: Rows, roots: Array) -> None:
    walk, rows = by_reference(bundle), by_reference(row_bundle)
    for root in roots:
        at_root = _outputs(walk, rows, root)
        store(walk.at_root, 0, at_root)
        store(rows.base, 0, load(rows.base, 0, at_root) + at_root)
        if walk.trees.nodes[root].kind == LEAF:
            continue
        walk.path[0].node, depth = root, signed(0)
        _open(walk, rows, depth)
        while True:
            level = walk.path[depth]
            if level.next < walk.trees.nodes[unsigned(level.node)].count:
                if _follow(walk, depth + 1):
                    _pay_out(walk, rows, depth + 1)
                else:
                    depth += 1
                    _descend(walk, depth)
                    _open(walk, rows, depth)
            elif depth:
                _ascend(walk, rows, depth)
                depth -= 1
            else:
                break
