"""Exact Shapley values of a sum of trees (path-dependent TreeSHAP)."""

from functools import cache

import numpy as np

from workings.engines.compiling import Array, frozen, kernel
from workings.engines.distances.panels import aligned
from workings.engines.lanes import WIDTH
from workings.engines.threads import parallel_map, spans, stop_if_cancelled
from workings.engines.trees.nodes import LEAF, Trees
from workings.engines.trees.shapley_walk import LEVEL, Rows, Walk, add_trees
from workings.engines.trees.traversal import with_a_route

_VISITS_PER_CALL = 1 << 19  # Nodes times groups of rows, between looks at Ctrl-C.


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


@cache
def _gauss_rule(n_points: int) -> tuple[Array, Array]:
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return frozen((points + 1) / 2), frozen(weights / 2)


def _wanted(slots: Array) -> Array:
    bits: dict[int, int] = {}
    for row, slot in enumerate(slots.tolist()):
        bits[slot] = bits.get(slot, 0) | 1 << row
    return np.array(list(bits.items()), np.int64)


def _new_walk(trees: Trees, weights: Array, outputs: Array, height: int, is_used: Array) -> Walk:
    points, point_weights = _gauss_rule(max(min(height, int(is_used.sum())) + 1, 2) // 2)
    path, last_level = np.zeros(height + 1, LEVEL), np.zeros(len(is_used), np.int64)
    branches, known = aligned((2, height + 1, WIDTH), float)
    inverses, products, sums = aligned((3, height + 1, len(points), WIDTH), float)
    path["unknown"][0] = path["cover"][0] = known[0] = inverses[0] = 1
    products[0], sums[0] = point_weights[:, None], 0
    buffers = path, last_level, branches, known, inverses, products, sums, np.empty(WIDTH)
    return Walk(trees, weights, outputs, points, *buffers)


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
    trees, (n_rows, n_columns) = with_a_route(trees.read_only()), block.shape
    n_nodes = len(trees.nodes)
    outputs = frozen(outputs.reshape(n_nodes, -1), np.float64)
    weights, heights = np.zeros(n_nodes), np.zeros(n_nodes, np.int32)
    is_used = np.zeros(n_columns, bool)
    _measure(trees.nodes, weights, heights, is_used)
    height = int(heights[trees.roots].max(initial=0))

    n_groups = -(-n_rows // WIDTH)
    padded = np.minimum(np.arange(n_groups * WIDTH), n_rows - 1).reshape(n_groups, WIDTH)
    cells = frozen(block[padded].transpose(0, 2, 1), np.float64)
    picks = np.zeros(padded.shape, int) if slots is None else slots[padded]
    base, parts = np.zeros(padded.shape), np.zeros(cells.shape)
    batches = spans(len(trees.roots), _VISITS_PER_CALL * len(trees.roots) // max(n_nodes, 1))

    def explain(groups: slice) -> None:
        walk = _new_walk(trees, weights, outputs, height, is_used)
        for group in range(groups.start, groups.stop):
            rows = Rows(cells[group], _wanted(picks[group]), base[group], parts[group])
            for batch in batches:
                stop_if_cancelled()
                add_trees(walk, rows, trees.roots[batch])

    parallel_map(explain, spans(n_groups, _VISITS_PER_CALL // max(n_nodes, 1)), n_jobs)
    return base.ravel()[:n_rows], parts.transpose(0, 2, 1).reshape(-1, n_columns)[:n_rows]
