"""Exact Shapley values of a sum of trees (path-dependent TreeSHAP).

Where a split's column is unknown, a row is shared among the branches as the training rows were.
So along the path to a leaf, each column j lets through a share uⱼ of the row if it is unknown, and
kⱼ if it is known. With fⱼ(t) = uⱼ + t·(kⱼ − uⱼ), the leaf gives column j

    output · ∫₀¹ gⱼ(t) · Πᵢ fᵢ(t) dt,   where gⱼ = (kⱼ − uⱼ)/fⱼ.

That is a polynomial, which Gauss's rule integrates exactly from a few points. Products are built on
the way down and summed on the way up, so each branch is visited once, for sixteen rows together.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, subroutine, unsigned
from workings.engines.lanes import WIDTH, filled, load, store, zeros
from workings.engines.references import by_reference
from workings.engines.threads import parallel_map, spans, stop_if_cancelled
from workings.engines.trees.nodes import LEAF, SPREAD, STOP, Trees
from workings.engines.trees.traversal import _branch, _with_a_route

_LEAST_SHARE = 1e-100  # In place of 0, for a branch that no training row took, so that f > 0.
_VISITS_PER_CALL = 1 << 19  # Nodes times groups of rows, between looks at Ctrl-C.

# A node on the current path, and the branch into it.
_LEVEL = np.dtype(
    [
        ("node", "i8"),
        ("next", "i8"),  # The branch to take next.
        ("n_branches", "i8"),
        ("column", "i8"),
        ("earlier", "i8"),  # The last level above with this column, or 0.
        ("unknown", "f8"),  # u
        ("cover", "f8"),  # The share of the training rows that came this far.
    ]
)


class _Walk(NamedTuple):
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
    shifts: Array  # Each row's output at the leaf in hand, less that at the root.


class _Rows(NamedTuple):
    """Sixteen of them, along the last axis."""

    cells: Array
    slots: Array
    base: Array
    parts: Array


@kernel
def _measure(nodes: Array, weights: Array, heights: Array, is_used: Array) -> None:
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        if node.kind == LEAF:
            weights[index] = node.value
            continue
        is_used[node.column] = True
        for child in range(node.child, node.child + node.count):
            weights[index] += weights[child]
            heights[index] = max(heights[index], heights[child] + 1)


@subroutine
def _open(walk: _Walk, rows: _Rows, depth: int) -> None:
    """Send the rows through a split. Any that stop there take an extra branch, to its output."""
    level, branches = walk.path[depth], walk.branches[depth]
    node, stops = walk.trees.nodes[level.node], False
    values = rows.cells[node.column]
    for row in range(WIDTH):
        branch = _branch(node, walk.trees, values[row])
        branches[row] = node.count if branch == STOP else branch
        stops |= branch == STOP
    level.next, level.n_branches = 0, node.count + stops


@subroutine
def _descend(walk: _Walk, rows: _Rows, depth: int) -> None:
    """Take the next branch from the level above."""
    above, level, like = walk.path[depth - 1], walk.path[depth], zeros(walk.known)
    split, branch = walk.trees.nodes[above.node], above.next
    is_extra = branch == split.count
    level.node = above.node if is_extra else split.child + branch
    share = 0.0 if is_extra else walk.weights[level.node] / walk.weights[above.node]
    earlier = walk.last_level[split.column]
    unknown = max(walk.path[earlier].unknown * share, _LEAST_SHARE)
    above.next, walk.last_level[split.column] = branch + 1, depth
    level.column, level.earlier, level.unknown = split.column, earlier, unknown
    level.cover, level.next, level.n_branches = above.cover * share, 0, 0
    for row in range(WIDTH):
        taken = walk.branches[unsigned(depth - 1), row]
        passed = (taken == branch) + (taken == SPREAD) * share
        walk.known[unsigned(depth), row] = walk.known[unsigned(earlier), row] * passed

    shift = like
    if is_extra or walk.trees.nodes[level.node].kind == LEAF:
        outputs, at_root = walk.outputs[level.node], walk.outputs[walk.path[0].node]
        for row in range(WIDTH):
            walk.shifts[row] = outputs[rows.slots[row]] - at_root[rows.slots[row]]
        shift = load(walk.shifts, 0, like)
        store(rows.base, 0, load(rows.base, 0, like) + shift * level.cover)
    else:
        _open(walk, rows, depth)

    gap, size = load(walk.known, depth * WIDTH, like) - unknown, len(walk.points) * WIDTH
    for point in range(len(walk.points)):
        at, before = depth * size + point * WIDTH, earlier * size + point * WIDTH
        factor = gap * walk.points[point] + unknown
        product = load(walk.products, at - size, like) * load(walk.inverses, before, like) * factor
        store(walk.inverses, at, filled(like, 1.0) / factor)
        store(walk.products, at, product)
        store(walk.sums, at, product * shift)


@inline
def _ascend(walk: _Walk, rows: _Rows, depth: int) -> None:
    """The leaves below give this column its g here, in place of its g at the earlier level."""
    level, like = walk.path[depth], zeros(walk.known)
    earlier, size = level.earlier, len(walk.points) * WIDTH
    gap = load(walk.known, depth * WIDTH, like) - level.unknown
    earlier_gap = load(walk.known, earlier * WIDTH, like) - walk.path[earlier].unknown
    part = load(rows.parts, level.column * WIDTH, like)
    for point in range(len(walk.points)):
        at, before = depth * size + point * WIDTH, earlier * size + point * WIDTH
        below = load(walk.sums, at, like)
        own = gap * load(walk.inverses, at, like)
        part = part + below * (own - earlier_gap * load(walk.inverses, before, like))
        store(walk.sums, at - size, load(walk.sums, at - size, like) + below)
    store(rows.parts, level.column * WIDTH, part)
    walk.last_level[level.column] = earlier


@kernel
def _add_trees(bundle: _Walk, row_bundle: _Rows, roots: Array) -> None:
    walk, rows = by_reference(bundle), by_reference(row_bundle)
    for root in roots:
        for row in range(WIDTH):
            rows.base[row] += walk.outputs[root, rows.slots[row]]
        if walk.trees.nodes[root].kind == LEAF:
            continue
        walk.path[0].node, depth = root, np.int64(0)
        _open(walk, rows, depth)
        while depth or walk.path[0].next < walk.path[0].n_branches:
            if walk.path[depth].next < walk.path[depth].n_branches:
                depth += 1
                _descend(walk, rows, depth)
            else:
                _ascend(walk, rows, depth)
                depth -= 1


@cache
def _gauss_rule(n_points: int) -> tuple[Array, Array]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return frozen((points + 1) / 2), frozen(weights / 2)


def _new_walk(trees: Trees, weights: Array, outputs: Array, height: int, is_used: Array) -> _Walk:
    points, point_weights = _gauss_rule(min(height, int(is_used.sum())) // 2 + 1)
    path, last_level = np.zeros(height + 1, _LEVEL), np.zeros(len(is_used), np.int64)
    branches, known = np.zeros((height + 1, WIDTH), np.int64), np.ones((height + 1, WIDTH))
    inverses, products, sums = np.ones((3, height + 1, len(points), WIDTH))
    path["unknown"][0] = path["cover"][0] = 1
    products[0] = point_weights[:, None]
    buffers = path, last_level, branches, known, inverses, products, sums, np.empty(WIDTH)
    return _Walk(trees, weights, outputs, points, *buffers)


def shapley_values(
    trees: Trees,
    outputs: Array,
    block: Array,
    slots: Array | None = None,
    n_jobs: int | None = None,
) -> tuple[Array, Array]:
    """A base for each row, and a part for each of its cells, for the sum of the trees at `roots`.

    `outputs` has a number for each node, or a row of them from which `slots` picks one for each
    row of the block. A split's output matters only if a row stops there. A leaf's `value` must be
    the weight of its training rows.
    """
    trees, (n_rows, n_columns) = _with_a_route(trees.read_only()), block.shape
    n_nodes = len(trees.nodes)
    outputs = frozen(outputs.reshape(n_nodes, -1), np.float64)
    weights, heights = np.zeros(n_nodes), np.zeros(n_nodes, np.int32)
    is_used = np.zeros(n_columns, bool)
    _measure(trees.nodes, weights, heights, is_used)
    height = int(heights[trees.roots].max(initial=0))

    n_groups = -(-n_rows // WIDTH)
    padded = np.minimum(np.arange(n_groups * WIDTH), n_rows - 1).reshape(n_groups, WIDTH)
    cells = frozen(block[padded].transpose(0, 2, 1), np.float64)
    picks = frozen(np.zeros(padded.shape) if slots is None else slots[padded], np.uint64)
    base, parts = np.zeros(padded.shape), np.zeros(cells.shape)
    batches = spans(len(trees.roots), _VISITS_PER_CALL * len(trees.roots) // max(n_nodes, 1))

    def explain(groups: slice) -> None:
        walk = _new_walk(trees, weights, outputs, height, is_used)
        for group in range(groups.start, groups.stop):
            rows = _Rows(cells[group], picks[group], base[group], parts[group])
            for batch in batches:
                stop_if_cancelled()
                _add_trees(walk, rows, trees.roots[batch])

    parallel_map(explain, spans(n_groups, _VISITS_PER_CALL // max(n_nodes, 1)), n_jobs)
    return base.ravel()[:n_rows], parts.transpose(0, 2, 1).reshape(-1, n_columns)[:n_rows]
