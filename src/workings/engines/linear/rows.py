"""A dense or sparse matrix, and the steps that kernels take on its rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, subroutine, unsigned
from workings.engines.instructions import element, fma, prefetch, set_element
from workings.engines.simd import LANES, load, load_up_to, padded, splat, store, sum_lanes
from workings.engines.threads import spans

IN_ORDER = frozen(np.empty(0, np.int64))
_NO_COLUMNS = frozen(np.empty(0, np.int32))
_CELLS_PER_LINE, CELLS_AHEAD, _MOST_CELLS_FETCHED = 8, 384, 64
_WORK_WORTH_A_THREAD, _MOST_WORK = 1 << 20, 1 << 31


class Rows(NamedTuple):
    """The arrays of a CSR matrix or, with no `starts`, a dense one's values row by row."""

    values: Array
    starts: Array
    columns: Array
    n_rows: int
    n_columns: int

    @classmethod
    def of(cls, matrix: Any) -> "Rows":
        if isinstance(matrix, np.ndarray):
            return cls(frozen(matrix, np.float64).reshape(-1), IN_ORDER, _NO_COLUMNS, *matrix.shape)
        return cls.of_sparse_span(matrix, slice(0, matrix.shape[0]))

    @classmethod
    def of_sparse_span(cls, matrix: Any, span: slice) -> "Rows":
        """Without the copy that slicing the matrix would make."""
        starts = matrix.indptr[span.start : span.stop + 1]
        cells = slice(starts[0], starts[-1])
        values = frozen(matrix.data[cells], np.float64)
        columns = frozen(matrix.indices[cells], np.int32)
        return cls(
            values,
            frozen(starts - starts[0], np.int64),
            columns,
            len(starts) - 1,
            int(matrix.shape[1]),
        )

    @property
    def is_sparse(self) -> bool:
        return len(self.starts) > 0

    @property
    def cells_per_row(self) -> float:
        return len(self.values) / self.n_rows

    def spans(
        self, work_per_row: float, least_work: float = 0, most_rows: int = 1 << 30
    ) -> list[slice]:
        """Cut the rows into tasks. Work is counted in multiplications."""
        return task_spans(self.n_rows, work_per_row, least_work, most_rows)


def task_spans(
    n_rows: int, work_per_row: float, least_work: float = 0, most_rows: int = 1 << 30
) -> list[slice]:
    """A power of two of tasks, each worth a thread, and none so long as to hold up Ctrl-C."""
    work = n_rows * work_per_row
    # The more work, the more tasks, but each also grows, so that its overhead matters less.
    wanted = min(math.sqrt(work / _WORK_WORTH_A_THREAD), work / max(least_work, 1))
    count = 1 << int(math.log2(max(wanted, work / _MOST_WORK, 1)))
    return spans(n_rows, max(min(-(-n_rows // count), most_rows), 1))


def width_for(n_columns: int) -> int:
    """Room for the columns, a constant and a target. Rows 1 KiB apart would fight for the cache."""
    width = padded(n_columns + 2)
    return width + LANES * (width % 128 == 0)


def with_constant(origin: Array, has_intercept: bool, of_target: float = 0) -> Array:
    """An origin for `pack`: after the columns, 0 − (−1) makes the constant 1."""
    full = np.zeros(width_for(len(origin)))
    full[: len(origin)], full[len(origin)] = origin, -has_intercept
    full[len(origin) + 1] = of_target
    return frozen(full)


@inline
def row_at(order: Array, position: int) -> int:
    return order[unsigned(position)] if len(order) else position


@inline
def cells_of(rows: Rows, row: int) -> range:
    """Of a sparse matrix."""
    return range(unsigned(rows.starts[unsigned(row)]), unsigned(rows.starts[unsigned(row + 1)]))


@subroutine
def pack(block: Array, rows: Rows, origin: Array, order: Array, first: int) -> None:
    """Fill the block with dense rows less the origin, from position `first` in the order."""
    values, n_columns, width = rows.values, rows.n_columns, block.shape[1]
    whole = n_columns - n_columns % LANES
    for position in range(len(block)):
        source, target = row_at(order, first + position) * n_columns, position * width
        for column in range(0, whole, LANES):
            prefetch(values, source + column + CELLS_AHEAD)
            store(block, target + column, load(values, source + column) - load(origin, column))
        rest = (
            load_up_to(values, source + whole, n_columns - whole)
            if whole < n_columns
            else splat(0.0)
        )
        store(block, target + whole, rest - load(origin, whole))
        for column in range(whole + LANES, width, LANES):
            store(block, target + column, splat(0.0))


@inline
def fetch_early(rows: Rows, row: int) -> None:
    """For rows visited in random order, which the processor cannot foresee."""
    start, count = row * rows.n_columns, rows.n_columns
    if len(rows.starts):
        start = rows.starts[unsigned(row)]
        count = rows.starts[unsigned(row + 1)] - start
        for cell in range(0, min(count, _MOST_CELLS_FETCHED) + 1, 2 * _CELLS_PER_LINE):
            prefetch(rows.columns, start + cell)
    for cell in range(0, min(count, _MOST_CELLS_FETCHED) + _CELLS_PER_LINE, _CELLS_PER_LINE):
        prefetch(rows.values, start + cell)


@inline
def sparse_dot(rows: Rows, row: int, weights: Array) -> float:
    """Three sums take turns, so that no addition waits for the last."""
    values = rows.values
    columns = rows.columns
    cell = rows.starts[unsigned(row)]
    stop = rows.starts[unsigned(row + 1)]
    first = second = third = 0.0
    while cell + 3 <= stop:
        first = fma(element(values, cell), element(weights, columns[unsigned(cell)]), first)
        second = fma(
            element(values, cell + 1), element(weights, columns[unsigned(cell + 1)]), second
        )
        third = fma(element(values, cell + 2), element(weights, columns[unsigned(cell + 2)]), third)
        cell += 3
    for rest in range(cell, stop):
        first = fma(element(values, rest), element(weights, columns[unsigned(rest)]), first)
    return first + second + third


@inline
def row_dot(rows: Rows, row: int, weights: Array) -> float:
    """x·w, where `weights` is padded."""
    if len(rows.starts):
        return sparse_dot(rows, row, weights)
    n_columns, even, odd = rows.n_columns, splat(0.0), splat(0.0)
    start, whole = row * n_columns, n_columns - n_columns % LANES
    for column in range(0, whole, LANES):
        even, odd = odd, fma(load(rows.values, start + column), load(weights, column), even)
    if whole < n_columns:
        rest = load_up_to(rows.values, start + whole, n_columns - whole)
        even = fma(rest, load(weights, whole), even)
    return sum_lanes(even + odd)


@inline
def add_row(weights: Array, factor: float, rows: Rows, row: int) -> None:
    """w ← w + factor·x"""
    if len(rows.starts):
        for cell in cells_of(rows, row):
            weights[unsigned(rows.columns[cell])] += factor * rows.values[cell]
        return
    start = row * rows.n_columns
    for column in range(0, rows.n_columns, LANES):
        part = load_up_to(rows.values, start + column, rows.n_columns - column)
        store(weights, column, fma(splat(factor), part, load(weights, column)))


@kernel
def _square_rows(rows: Rows, squares: Array) -> None:
    for row in range(rows.n_rows):
        start, total = unsigned(row * rows.n_columns), 0.0
        dense = range(start, start + unsigned(rows.n_columns))
        for cell in cells_of(rows, row) if len(rows.starts) else dense:
            total += rows.values[cell] * rows.values[cell]
        squares[row] = total


def squared_lengths(rows: Rows) -> Array:
    _square_rows(rows, squares := np.empty(rows.n_rows))
    return squares


@inline
def clear(array: Array) -> None:
    for at in range(array.size):
        set_element(array, at, 0.0)


@inline
def add_multiple(
    target: Array, at: int, factor: float, source: Array, start: int, count: int
) -> None:
    """Offsets are into the flattened arrays, and `count` is 1 or a whole number of vectors."""
    if count == 1:
        set_element(target, at, fma(factor, element(source, start), element(target, at)))
        return
    for lane in range(0, count, LANES):
        store(
            target,
            at + lane,
            fma(splat(factor), load(source, start + lane), load(target, at + lane)),
        )
