"""Dot products and distances between a panel of eight rows and any number of others.

The panel holds its rows side by side, column after column, so that one vector instruction serves
several of them. The other rows, the sources, are read where they lie. Each result is summed in
column order, so it does not depend on which rows share its panel.
"""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, subroutine, unsigned
from workings.engines.instructions import fma
from workings.engines.simd import LANES, load, splat, store

WIDTH = 2 * LANES
SOURCES_AT_ONCE = 6  # Their 12 vectors of sums, and the operands, fill 16 registers.

Strip = tuple[Any, Any]  # Two vectors: a number for each row of the panel.

_NO_NUMBERS, _NO_POSITIONS = frozen(np.empty(0)), frozen(np.empty(0, np.int64))


class Rows(NamedTuple):
    """A matrix, either row after row or, if it has `starts`, in compressed sparse rows."""

    values: Array
    starts: Array
    columns: Array
    n_columns: int

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        if isinstance(matrix, np.ndarray):
            values = frozen(matrix, np.float64).reshape(-1)
            return cls(values, _NO_POSITIONS, _NO_POSITIONS, matrix.shape[1])
        positions = (frozen(part, np.int64) for part in (matrix.indptr, matrix.indices))
        return cls(frozen(matrix.data, np.float64), *positions, matrix.shape[1])


@inline
def load_strip(array: Array, offset: int) -> Strip:
    return load(array, offset), load(array, offset + LANES)


@inline
def store_strip(array: Array, offset: int, strip: Strip) -> None:
    store(array, offset, strip[0])
    store(array, offset + LANES, strip[1])


@inline
def add_multiple(total: Strip, factor: float, strip: Strip) -> Strip:
    factors = splat(factor)
    return fma(factors, strip[0], total[0]), fma(factors, strip[1], total[1])


@inline
def _add_squared_difference(total: Strip, value: float, strip: Strip) -> Strip:
    low, high = strip[0] - splat(value), strip[1] - splat(value)
    return fma(low, low, total[0]), fma(high, high, total[1])


@inline
def place_row(rows: Rows, row: int, panel: Array, lane: int) -> None:
    """For sparse rows, the lane must hold zeros."""
    if len(rows.starts):
        for cell in range(rows.starts[row], rows.starts[row + 1]):
            panel[unsigned(rows.columns[cell] * WIDTH + lane)] = rows.values[cell]
    else:
        values, start = rows.values, row * rows.n_columns
        for column in range(rows.n_columns):
            panel[unsigned(column * WIDTH + lane)] = values[unsigned(start + column)]


@inline
def erase_sparse_row(rows: Rows, row: int, panel: Array, lane: int) -> None:
    for cell in range(rows.starts[row], rows.starts[row + 1]):
        panel[unsigned(rows.columns[cell] * WIDTH + lane)] = 0.0


@subroutine
def dense_dots(rows: Rows, picks: Array, first: int, stop: int, panel: Array, out: Array) -> None:
    """x·z for the rows picks[first:stop], a strip for each. The last row pads the last six."""
    values, n_columns, last = rows.values, rows.n_columns, stop - 1
    for source in range(first, stop, SOURCES_AT_ONCE):
        start0 = picks[unsigned(source)] * n_columns
        start1 = picks[unsigned(min(source + 1, last))] * n_columns
        start2 = picks[unsigned(min(source + 2, last))] * n_columns
        start3 = picks[unsigned(min(source + 3, last))] * n_columns
        start4 = picks[unsigned(min(source + 4, last))] * n_columns
        start5 = picks[unsigned(min(source + 5, last))] * n_columns
        dot0 = dot1 = dot2 = dot3 = dot4 = dot5 = (splat(0.0), splat(0.0))
        for column in range(n_columns):
            strip = load_strip(panel, column * WIDTH)
            dot0 = add_multiple(dot0, values[unsigned(start0 + column)], strip)
            dot1 = add_multiple(dot1, values[unsigned(start1 + column)], strip)
            dot2 = add_multiple(dot2, values[unsigned(start2 + column)], strip)
            dot3 = add_multiple(dot3, values[unsigned(start3 + column)], strip)
            dot4 = add_multiple(dot4, values[unsigned(start4 + column)], strip)
            dot5 = add_multiple(dot5, values[unsigned(start5 + column)], strip)
        at = (source - first) * WIDTH
        store_strip(out, at, dot0)
        store_strip(out, at + WIDTH, dot1)
        store_strip(out, at + 2 * WIDTH, dot2)
        store_strip(out, at + 3 * WIDTH, dot3)
        store_strip(out, at + 4 * WIDTH, dot4)
        store_strip(out, at + 5 * WIDTH, dot5)


@subroutine
def sparse_dots(rows: Rows, picks: Array, first: int, stop: int, panel: Array, out: Array) -> None:
    values, starts, columns = rows.values, rows.starts, rows.columns
    for source in range(first, stop):
        row, dot = picks[source], (splat(0.0), splat(0.0))
        for cell in range(starts[row], starts[row + 1]):
            strip = load_strip(panel, columns[unsigned(cell)] * WIDTH)
            dot = add_multiple(dot, values[unsigned(cell)], strip)
        store_strip(out, (source - first) * WIDTH, dot)


@subroutine
def dense_distances(
    rows: Rows, picks: Array, first: int, stop: int, panel: Array, out: Array
) -> None:
    """‖x − z‖² from the differences themselves, which is slower but loses no digits."""
    values, n_columns = rows.values, rows.n_columns
    for source in range(first, stop):
        start, total = picks[source] * n_columns, (splat(0.0), splat(0.0))
        for column in range(n_columns):
            strip = load_strip(panel, column * WIDTH)
            total = _add_squared_difference(total, values[unsigned(start + column)], strip)
        store_strip(out, (source - first) * WIDTH, total)
