"""The cuts between the bins of several columns, and the bin of each value."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, unsigned, vectorised_kernel
from workings.engines.instructions import select
from workings.engines.threads import parallel_map, spans

TILE = 128  # Rows taken at a time, so that going down a column stays in the cache.
_CELLS_PER_TASK = 1 << 18
_ROUNDING = 4 * np.finfo(float).eps


class Cuts(NamedTuple):
    """Column j has those from starts[j] to starts[j + 1]. A value on a cut is in the lower bin."""

    starts: Array
    least: Array  # By column, or 0 if it has no values.
    greatest: Array
    values: Array
    limits: Array  # Each cut, plus what rounding may have taken off it.
    lows: Array  # Any number from `lows` up to `highs` divides the training values as the cut does.
    highs: Array

    @classmethod
    def between(
        cls, counts: Array, ends: Array, lows: Array, highs: Array, values: Array | None = None
    ) -> "Cuts":
        """From the training values on each side. By default, the cuts are halfway."""
        values = lows / 2 + highs / 2 if values is None else values
        values = np.where((lows <= values) & (values < highs), values, lows)
        limits = values + rounding_error(lows, highs, highs / 2 - values / 2)
        return cls(starts_of(counts), ends[0], ends[1], values, limits, lows, highs)

    @classmethod
    def joined(cls, parts: Sequence["Cuts"]) -> "Cuts":
        if len(parts) == 1:
            return parts[0]
        counts = np.concatenate([np.empty(0, int), *(np.diff(part.starts) for part in parts)])
        fields = range(1, len(cls._fields))
        return cls(starts_of(counts), *(np.hstack([[], *(p[at] for p in parts)]) for at in fields))

    def span(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def edges(self, column: int) -> Array:
        return np.hstack(
            [self.least[column], self.values[self.span(column)], self.greatest[column]]
        )


def starts_of(counts: Array) -> Array:
    starts = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=starts[1:])
    return starts


def rounding_error(low: Array, high: Array, room: Array) -> Array:
    """The most that arithmetic on these two may be out by, if that is tiny beside `room`."""
    return np.minimum(_ROUNDING * np.maximum(-low, high), room * 1e-4)


class Grid(NamedTuple):
    """A matrix in either order, so that one kernel serves both."""

    cells: Array
    row_step: int
    column_step: int

    @classmethod
    def of(cls, matrix: Array) -> "Grid":
        if matrix.flags.f_contiguous:
            return cls(frozen(matrix.T, float).ravel(), 1, len(matrix))
        return cls(frozen(matrix, float).ravel(), matrix.shape[1], 1)


def row_spans(matrix: Array) -> list[slice]:
    return spans(len(matrix), max(_CELLS_PER_TASK // matrix.shape[1], TILE))


@inline
def _count_below(limits: Array, value: float) -> int:
    """A binary search with no jump that depends on the value."""
    found, count = 0, len(limits)
    while count > 1:
        half = count >> 1
        found += select(limits[unsigned(found + half - 1)] < value, half, 0)
        count -= half
    return found + (limits[unsigned(found)] < value)


@inline
def _limit(limits: Array, place: int) -> float:
    return limits[place] if place < len(limits) else np.inf


@vectorised_kernel
def _find_bins(
    grid: Grid, first: int, stop: int, starts: Array, limits: Array, bins: Array
) -> None:
    """A value less itself is 0, or NaN for a gap. A few cuts are quicker to try than to search."""
    for tile in range(first, stop, TILE):
        for column in range(len(starts) - 1):
            own, n_rows = limits[starts[column] : starts[column + 1]], min(TILE, stop - tile)
            a, b, c, d = _limit(own, 0), _limit(own, 1), _limit(own, 2), _limit(own, 3)
            top = tile * grid.row_step + column * grid.column_step
            for row in range(n_rows):
                at = unsigned(top + row * grid.row_step)
                value = grid.cells[at]
                if len(own) <= 4:
                    found = int(a < value) + int(b < value) + int(c < value) + int(d < value)
                else:
                    found = _count_below(own, value)
                bins[at] = (value - value) + found


def find_bins(matrix: Array, starts: Array, limits: Array, bins: Array, n_jobs: int | None) -> None:
    """Write each cell's bin, counted from 0, in `bins`, which is laid out as the matrix is."""
    grid, starts, limits, cells = Grid.of(matrix), frozen(starts), frozen(limits), bins.ravel("K")
    parallel_map(
        lambda rows: _find_bins(grid, rows.start, rows.stop, starts, limits, cells),
        row_spans(matrix),
        n_jobs,
    )
