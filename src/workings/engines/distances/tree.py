"""Build a KD-tree whose nodes keep the tightest box around their points.

A node is cut at the middle of its widest column, so equal values stay together. If that column has
gaps, the cut instead parts the rows that have a value from those that do not.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, Record, inline, kernel, subroutine, unsigned
from workings.engines.distances.metrics import Metric
from workings.engines.distances.panels import Panels, lanes_between
from workings.engines.instructions import element, set_element, trailing_zeros
from workings.engines.lanes import (
    WIDTH,
    at_most,
    count_bits,
    filled,
    larger,
    least,
    load,
    only,
    smaller,
    zeros,
)
from workings.engines.references import by_reference
from workings.engines.threads import stop_if_cancelled

# A node holds the positions from `first` to `stop`. A value up to `cut` in `column` belongs to the
# child `left`, and any other, or a gap, to left + 1. A leaf's `left` is 0.
NODE = np.dtype(
    [("cut", "f8"), ("column", "i4"), ("left", "i4"), ("first", "i4"), ("stop", "i4")], align=True
)

_CELLS_PER_CALL = 1 << 25
_MOST_WAITING = 64  # The smaller child goes first, so at most log₂ n nodes wait.
_MOST_LEVELS_CUT_FIRST = 64


class Tree(NamedTuple):
    """`boxes` has shape (nodes, columns, 2), for the low and the high.

    They are −∞ and ∞ if some of the node's points have a gap there, and NaN if all do.
    """

    nodes: Array
    boxes: Array
    panels: Panels  # The points, with each node's together.
    rows: Array  # The row at each position.
    depth: int


class _Growth(NamedTuple):
    nodes: Array
    boxes: Array
    values: Array
    rows: Array
    waiting: Array  # Pairs of a node and its depth.
    scales: Array  # A column's width is its range times this,
    widest: Array  # up to this, which is also its width if it has gaps.


def build_tree(metric: Metric, points: Array, rows: Array, leaf_size: int) -> Tree:
    """Of these rows of the points. A node is cut if it has at least twice `leaf_size` rows."""
    panels, leaf_size = Panels.of(metric, points, rows), min(int(leaf_size), len(rows))
    room = 2 * len(rows) // leaf_size + 3
    nodes, boxes = np.zeros(room, NODE), np.empty((room, points.shape[1], 2))
    nodes["stop"][0] = len(rows)
    waiting, rows = np.zeros((_MOST_WAITING, 2), np.intp), rows.astype(np.int32)
    widths, progress = _widths(metric, panels), (1, 1, 0)
    while progress[1]:
        stop_if_cancelled()
        if progress[0] + 2 > len(nodes):
            nodes = np.concatenate([nodes, np.zeros_like(nodes)])
            boxes = np.concatenate([boxes, np.empty_like(boxes)])
        growth = _Growth(nodes, boxes, panels.values, rows, waiting, *widths)
        progress = _grow(growth, leaf_size, *progress)
    n_nodes, _, depth = progress
    return Tree(nodes[:n_nodes], boxes[:n_nodes], panels, rows, depth)


def _widths(metric: Metric, panels: Panels) -> tuple[Array, Array]:
    scales, widest = metric.factors.copy(), metric.caps.copy()
    if metric.has_caps or panels.has_gaps:
        lows, highs = (f.reduce(f.reduce(panels.values), axis=1) for f in (np.fmin, np.fmax))
        with np.errstate(over="ignore"):
            ranges = np.nan_to_num(highs - lows)
            # Cutting a column of many levels all the way down would leave no cuts for the others.
            has_many = metric.is_matched & (ranges > _MOST_LEVELS_CUT_FIRST)
            scales[has_many] = 1 / ranges[has_many]
            widest = np.minimum(np.where(ranges > 0, ranges * scales, 1), widest)
    return scales, widest


@inline
def span_of(node: Record) -> tuple[Any, Any]:
    return np.intp(node.first), np.intp(node.stop)


@subroutine
def _fit_box(growth: _Growth, node: int, first: int, stop: int) -> int:
    """Returns the widest column, or −1 if the points are all equal."""
    values, box, n_columns = growth.values, growth.boxes[node], growth.values.shape[1]
    chosen, chosen_width = -1, 0.0
    for column in range(n_columns):
        lows, highs, gaps = filled(zeros(values), math.inf), filled(zeros(values), -math.inf), 0
        for panel in range(first // WIDTH, (stop + WIDTH - 1) // WIDTH):
            lanes = load(values, (panel * n_columns + column) * WIDTH, lows)
            inside = lanes_between(panel, first, stop)
            gaps |= inside & ~at_most(lanes, math.inf)
            lanes = only(lanes, inside)
            lows, highs = smaller(lows, lanes), larger(highs, lanes)
        low, high = least(lows), -least(highs * -1.0)
        if low > high:
            low = high = math.nan
        elif gaps:
            low, high = -math.inf, math.inf
        box[column, 0], box[column, 1] = low, high
        width = smaller((high - low) * growth.scales[column], growth.widest[column])
        if high > low and (chosen < 0 or width > chosen_width):
            chosen, chosen_width = column, width
    return chosen


@inline
def _up_to_cut(values: Array, panel: int, column: int, cut: float) -> int:
    return at_most(load(values, (panel * values.shape[1] + column) * WIDTH, zeros(values)), cut)


@inline
def _swap(values: Array, rows: Array, one: int, other: int) -> None:
    rows[unsigned(one)], rows[unsigned(other)] = rows[unsigned(other)], rows[unsigned(one)]
    size = values.shape[1] * WIDTH
    here, there = one // WIDTH * size + one % WIDTH, other // WIDTH * size + other % WIDTH
    for step in range(0, size, WIDTH):
        value = element(values, here + step)
        set_element(values, here + step, element(values, there + step))
        set_element(values, there + step, value)


@subroutine
def _partition(growth: _Growth, first: int, stop: int, column: int, cut: float) -> int:
    """Move the points up to the cut to the front. Returns where the others start."""
    values, rows, middle = growth.values, growth.rows, first
    for panel in range(first // WIDTH, (stop + WIDTH - 1) // WIDTH):
        inside = lanes_between(panel, first, stop)
        middle += count_bits(_up_to_cut(values, panel, column, cut) & inside)
    back, too_late = middle // WIDTH - 1, 0
    for front in range(first // WIDTH, (middle + WIDTH - 1) // WIDTH):
        too_early = ~_up_to_cut(values, front, column, cut) & lanes_between(front, first, middle)
        while too_early:
            while not too_late:
                back += 1
                too_late = _up_to_cut(values, back, column, cut) & lanes_between(back, middle, stop)
            one = front * WIDTH + trailing_zeros(too_early)
            _swap(values, rows, one, back * WIDTH + trailing_zeros(too_late))
            too_early, too_late = too_early & (too_early - 1), too_late & (too_late - 1)
    return middle


@inline
def _cut_between(low: float, high: float) -> float:
    if high == math.inf:
        return high
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@kernel
def _grow(
    parts: _Growth, leaf_size: int, n_nodes: int, n_waiting: int, deepest: int
) -> tuple[int, int, int]:
    """Split waiting nodes for a while, or until there is no room for more."""
    growth, nodes, waiting, work = by_reference(parts), parts.nodes, parts.waiting, 0
    while n_waiting and n_nodes + 2 <= len(nodes) and work < _CELLS_PER_CALL:
        n_waiting -= 1
        at, depth = waiting[n_waiting, 0], waiting[n_waiting, 1]
        node, deepest = nodes[at], max(deepest, depth)
        first, stop = span_of(node)
        column = _fit_box(growth, at, first, stop)
        work += (stop - first + WIDTH) * parts.boxes.shape[1]
        if stop - first < 2 * leaf_size or column < 0:
            continue
        node.cut = _cut_between(parts.boxes[at, column, 0], parts.boxes[at, column, 1])
        node.column, node.left = column, n_nodes
        middle = _partition(growth, first, stop, column, node.cut)
        left, right = nodes[n_nodes], nodes[n_nodes + 1]
        left.first, left.stop, right.first, right.stop = first, middle, middle, stop
        right_is_larger = stop - middle > middle - first
        waiting[n_waiting, 0] = n_nodes + right_is_larger
        waiting[n_waiting + 1, 0] = n_nodes + 1 - right_is_larger
        waiting[n_waiting, 1] = waiting[n_waiting + 1, 1] = depth + 1
        n_nodes, n_waiting = n_nodes + 2, n_waiting + 2
    return n_nodes, n_waiting, deepest
