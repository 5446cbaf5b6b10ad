"""Turn the two rows on either side of a cut into a threshold."""

import math
from collections.abc import Callable

import numpy as np

from workings.engines.compiling import Array, inline, kernel
from workings.engines.trees.nodes import NODE, THRESHOLD

ALL_DECIMALS = 400  # More than any double has: print the threshold in full.
_EXACT_POWERS_OF_TEN = 10.0 ** np.arange(23)


@inline
def _midpoint(low: float, high: float) -> float:
    """Halfway. If rounding left it just short of 2.45, a value of 2.45 would go the wrong way."""
    middle = low / 2 + high / 2
    decimals = 13 - math.floor(math.log10(max(abs(low), abs(high))))
    if 0 <= decimals < len(_EXACT_POWERS_OF_TEN):
        scale = _EXACT_POWERS_OF_TEN[decimals]
        tidy = np.rint(middle * scale) / scale
        if 0 < tidy - middle < (high - low) / 1024:
            middle = tidy
    return middle if low <= middle < high else low


@kernel
def _write_midpoints(nodes: Array, splits: Array, lows: Array, highs: Array) -> None:
    for position in range(len(splits)):
        node, low, high = nodes[splits[position]], lows[position], highs[position]
        if high != high:
            node.value, node.start = np.inf, 0  # Known values against missing ones.
            continue
        node.value = _midpoint(low, high)
        if low < node.value:
            node.start = 3 - math.floor(math.log10(min(high - low, 1e308)))
        else:
            node.start = ALL_DECIMALS


def thresholds_between(lows: Array, highs: Array) -> Array:
    """THRESHOLD nodes that are in no tree."""
    nodes = np.zeros(len(lows), NODE)
    nodes["kind"] = THRESHOLD
    _write_midpoints(nodes, np.arange(len(lows)), lows, highs)
    return nodes


def threshold_between(low: float, high: float, column: int) -> Array:
    """A lone THRESHOLD node, for showing a split that is not in a tree."""
    nodes = thresholds_between(np.array([low]), np.array([high]))
    nodes["column"] = column
    return nodes


def place_thresholds(nodes: Array, read_cells: Callable[[Array, Array], Array]) -> None:
    """Put each threshold halfway between its two rows. `read_cells` takes rows and columns."""
    splits = (nodes["kind"] == THRESHOLD).nonzero()[0]
    rows = np.concatenate([nodes["start"][splits], nodes["value"][splits].astype(np.int64)])
    columns = nodes["column"][splits]
    cells = read_cells(rows, np.concatenate([columns, columns]))
    _write_midpoints(nodes, splits, cells[: len(splits)], cells[len(splits) :])


def lower_to_training_values(nodes: Array, read_columns: Callable[[slice], Array]) -> None:
    """C4.5's rule: use the largest value in the training table that is not above the midpoint."""
    has_threshold = (nodes["kind"] == THRESHOLD) & np.isfinite(nodes["value"])
    for column in np.unique(nodes["column"][has_threshold]):
        splits = np.flatnonzero(has_threshold & (nodes["column"] == column))
        values = np.sort(read_columns(slice(column, column + 1))[0])
        below = np.searchsorted(values, nodes["value"][splits], side="right") - 1
        nodes["value"][splits], nodes["start"][splits] = values[below], ALL_DECIMALS
