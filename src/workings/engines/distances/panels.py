"""Points laid out so that one row can be measured against sixteen at once."""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel
from workings.engines.distances.metrics import PRECOMPUTED, Metric
from workings.engines.lanes import WIDTH

_LINE_BYTES = 64


class Panels(NamedTuple):
    """The point at a position is values[position // 16, :, position % 16].

    The last point is repeated to fill the last panel. For a precomputed metric the one column
    holds each point's row number, so that panels can be picked and reordered all the same.
    """

    values: Array
    n_rows: int
    column_has_gaps: Array
    has_gaps: bool

    @classmethod
    def of(cls, metric: Metric, points: Array, picks: Array | None = None) -> "Panels":
        """A copy of the points or, with `picks`, of those rows in that order."""
        picks = np.arange(len(points)) if picks is None else picks
        if metric.kind == PRECOMPUTED:
            points, picks = picks.astype(np.float64)[:, None], np.arange(len(picks))
        values = aligned((-(-len(picks) // WIDTH), points.shape[1], WIDTH), np.float64)
        column_has_gaps = np.zeros(points.shape[1], bool)
        _pack(frozen(points, np.float64), frozen(picks, np.intp), values, column_has_gaps)
        return cls(values, len(picks), column_has_gaps, bool(column_has_gaps.any()))

    @property
    def capacity(self) -> int:
        """The length of a buffer for distances to these points."""
        return len(self.values) * WIDTH


def aligned(shape: tuple[int, ...], dtype: type) -> Array:
    """An empty array that starts on a cache line, so that no load straddles two."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + _LINE_BYTES, np.uint8)
    start = -memory.ctypes.data % _LINE_BYTES
    return memory[start : start + n_bytes].view(dtype).reshape(shape)


@kernel
def _pack(points: Array, picks: Array, values: Array, column_has_gaps: Array) -> None:
    for position in range(len(values) * WIDTH):
        row = picks[min(position, len(picks) - 1)]
        for column in range(points.shape[1]):
            value = points[row, column]
            values[position // WIDTH, column, position % WIDTH] = value
            if value != value:
                column_has_gaps[column] = True


@inline
def lanes_between(panel: int, first: int, stop: int) -> int:
    """A bit for each lane of a panel whose position is from `first` to `stop`."""
    start = panel * WIDTH
    return (1 << min(stop - start, WIDTH)) - (1 << max(first - start, 0))


@inline
def move_point(panels: Panels, source: int, target: int) -> None:
    """Copy the point at one position over another, as when dropping it from a shrinking run."""
    values = panels.values
    for column in range(values.shape[1]):
        value = values[source // WIDTH, column, source % WIDTH]
        values[target // WIDTH, column, target % WIDTH] = value
