"""Bins of equal width, with no sorting."""

import numpy as np

from workings.engines.compiling import Array, kernel, unsigned
from workings.engines.preparation.cuts import (
    TILE,
    Cuts,
    Grid,
    rounding_error,
    row_spans,
    starts_of,
)
from workings.engines.threads import parallel_map, parallel_reduce

_NEAR = 2e-3  # Of a bin's width. A label never rounds a cut by half as much.
_LONG_ROW = 512


def _ends(block: Array) -> Array:
    """The least and greatest value of each column."""
    n_rows, width = block.shape
    fold = _LONG_ROW // width
    if block.flags.c_contiguous and width > 1 and 1 < fold < n_rows // 8:
        # NumPy is slow to reduce short rows, so several are laid end to end.
        whole = n_rows - n_rows % fold
        folded = _ends(block[:whole].reshape(-1, fold * width))
        block = np.vstack([folded.reshape(-1, width), block[whole:]])
    return np.array([np.fmin.reduce(block), np.fmax.reduce(block)], float)


@kernel
def _close_in(
    grid: Grid, first: int, stop: int, least: Array, half_widths: Array, limits: Array, sides: Array
) -> None:
    """Move the bounds on each side of each cut in to the nearest values."""
    for tile in range(first, stop, TILE):
        for column in range(len(least)):
            origin, scale = least[column] / 2, 1 / half_widths[column]
            for row in range(tile, min(tile + TILE, stop)):
                value = grid.cells[unsigned(row * grid.row_step + column * grid.column_step)]
                place = (value / 2 - origin) * scale
                edge = np.rint(place)
                if abs(place - edge) < _NEAR and 0 < edge <= limits.shape[1]:
                    cut = int(edge) - 1
                    if value <= limits[column, cut]:
                        sides[0, column, cut] = max(sides[0, column, cut], value)
                    else:
                        sides[1, column, cut] = min(sides[1, column, cut], value)


def equal_width(matrix: Array, n_bins: int, n_jobs: int | None) -> Cuts:
    """Cut j is at least + j·(greatest − least)/n_bins. Halving keeps that from overflowing."""
    blocks, grid = row_spans(matrix), Grid.of(matrix)
    parts = parallel_map(lambda rows: _ends(matrix[rows]), blocks, n_jobs)
    ends = parts[0] if len(parts) == 1 else _ends(np.vstack(parts))
    ends[ends != ends] = 0
    least, greatest = ends[:, :, None]
    half_widths = (greatest / 2 - least / 2) / n_bins
    values = (least / 2 + half_widths * np.arange(1, n_bins)) * 2
    limits = values + rounding_error(least, greatest, half_widths)
    bounds = np.array([values - _NEAR * half_widths, values + _NEAR * half_widths])
    lows, highs = bounds.copy()

    def search(rows: slice) -> Array:
        sides = bounds.copy()
        _close_in(grid, rows.start, rows.stop, ends[0], half_widths.ravel(), limits, sides)
        return sides

    def collect(sides: Array) -> None:
        np.maximum(lows, sides[0], out=lows)
        np.minimum(highs, sides[1], out=highs)

    parallel_reduce(search, blocks, collect, n_jobs)
    # A range of only a few doubles has room for fewer cuts.
    is_used = (least <= limits) & (limits < greatest)
    is_used[:, 1:] &= limits[:, 1:] > limits[:, :-1]
    parts = [part[is_used] for part in (values, limits, lows, highs)]
    return Cuts(starts_of(is_used.sum(axis=1)), ends[0], ends[1], *parts)
