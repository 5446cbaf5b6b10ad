"""A block of rows against one normal distribution: their densities, and their moments.

A gap is filled with its expected value given the rest of the row. With the precision matrix Λ,
missing columns m and known columns o, that is −Λₘₘ⁻¹·Λₘₒ·xₒ from the mean, with covariance Λₘₘ⁻¹.
The filled row has the same Mahalanobis distance as its known part has on its own.
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, subroutine
from workings.engines.instructions import fma
from workings.engines.products import add_product, add_symmetric_product
from workings.engines.simd import LANES, load, padded, splat, store, sum_lanes, where_known

BLOCK = 64
LOG_TWO_PI = math.log(2 * math.pi)


class Normals(NamedTuple):
    """By component. Rows of numbers are padded to whole vectors."""

    means: Array
    factors: Array  # U, with U·Uᵀ = Λ. If covariances are diagonal, so is this: one row.
    precisions: Array  # Λ, or its diagonal.
    log_scales: Array  # ln of the density at the mean.
    is_diagonal: bool


class Room(NamedTuple):
    block: Array  # Rows of numbers, with NaN for a gap.
    n_gaps: Array
    centred: Array
    product: Array
    gaps: Array  # One row's missing columns,
    spread: Array  # their covariance given the rest,
    pulls: Array  # and Λₘₒ·xₒ.

    @classmethod
    def of(cls, width: int, has_gaps: bool) -> "Room":
        block, centred, product = np.zeros((3, BLOCK, padded(width)))
        spread = np.empty((width * has_gaps,) * 2)
        n_gaps, gaps = np.zeros(BLOCK, np.int64), np.empty(width, np.int64)
        return cls(block, n_gaps, centred, product, gaps, spread, np.empty(width))


@subroutine
def load_block(room: Room, rows: Array) -> None:
    block = room.block
    for row in range(len(rows)):
        n_gaps = 0
        for column in range(rows.shape[1]):
            value = block[row, column] = rows[row, column]
            n_gaps += value != value
        room.n_gaps[row] = n_gaps


@inline
def _invert(matrix: Array, size: int) -> float:
    """In place, by Gauss–Jordan. Returns the log of the determinant that it had."""
    log_determinant = 0.0
    for pivot in range(size):
        divisor, matrix[pivot, pivot] = matrix[pivot, pivot], 1.0
        log_determinant += math.log(divisor)
        for column in range(size):
            matrix[pivot, column] /= divisor
        for row in range(size):
            if row != pivot:
                factor, matrix[row, pivot] = matrix[row, pivot], 0.0
                for column in range(size):
                    matrix[row, column] -= factor * matrix[pivot, column]
    return log_determinant


@subroutine
def _fill_gaps(normals: Normals, component: int, room: Room, row: int, place: int) -> float:
    """Returns what to add to the filled row's log density, to get that of its known part."""
    precision, centred, gaps = normals.precisions[component], room.centred[place], room.gaps
    n_gaps, log_determinant = 0, 0.0
    for column in range(len(gaps)):
        if room.block[row, column] != room.block[row, column]:
            gaps[n_gaps], n_gaps = column, n_gaps + 1
    if normals.is_diagonal:
        for gap in range(n_gaps):
            log_determinant += math.log(precision[0, gaps[gap]])
        return (n_gaps * LOG_TWO_PI - log_determinant) / 2
    for gap in range(n_gaps):
        pull = 0.0
        for column in range(len(gaps)):
            pull += precision[gaps[gap], column] * centred[column]
        room.pulls[gap] = pull
        for other in range(n_gaps):
            room.spread[gap, other] = precision[gaps[gap], gaps[other]]
    log_determinant = _invert(room.spread, n_gaps)
    for gap in range(n_gaps):
        for other in range(n_gaps):
            centred[gaps[gap]] -= room.spread[gap, other] * room.pulls[other]
    return (n_gaps * LOG_TWO_PI - log_determinant) / 2


@inline
def _centre(normals: Normals, component: int, room: Room, row: int, place: int) -> float:
    block, means, centred, width = room.block, normals.means, room.centred, room.block.shape[1]
    for column in range(0, width, LANES):
        gap = load(block, row * width + column) - load(means, component * width + column)
        store(centred, place * width + column, where_known(gap, gap, splat(0.0)))
    return _fill_gaps(normals, component, room, row, place) if room.n_gaps[row] else 0.0


@subroutine
def add_log_densities(normals: Normals, component: int, room: Room, logs: Array) -> None:
    """To one column of `logs`: ln N(x) = ln scale − ½‖(x − mean)·U‖²."""
    factor, width, n_rows = normals.factors[component], room.block.shape[1], len(logs)
    centred, product, is_diagonal = room.centred, room.product, normals.is_diagonal
    for row in range(n_rows):
        logs[row, component] += normals.log_scales[component] + _centre(
            normals, component, room, row, row
        )
    if not is_diagonal:
        for at in range(0, n_rows * width, LANES):
            store(product, at, splat(0.0))
        add_product(product[:n_rows], centred, factor)
    for row in range(n_rows):
        squares = splat(0.0)
        for column in range(0, width, LANES):
            at = row * width + column
            whitened = (
                load(centred, at) * load(factor, column) if is_diagonal else load(product, at)
            )
            squares = fma(whitened, whitened, squares)
        square = sum_lanes(squares)
        logs[row, component] -= (square if square < 1e300 else 1e300) / 2


@subroutine
def add_moments(
    normals: Normals, component: int, room: Room, shares: Array, sums: Array, squares: Array
) -> None:
    """Add the rows' offsets from the mean, and their products, weighted by a column of `shares`."""
    centred, product, width, n_used = room.centred, room.product, room.block.shape[1], 0
    is_diagonal, gaps = normals.is_diagonal, room.gaps
    for row in range(len(shares)):
        share = shares[row, component]
        if share == 0:
            continue
        _centre(normals, component, room, row, n_used)
        for column in range(0, width, LANES):
            offset = load(centred, n_used * width + column)
            weighted = splat(share) * offset
            store(sums, column, load(sums, column) + weighted)
            if is_diagonal:
                store(squares, column, fma(weighted, offset, load(squares, column)))
            else:
                store(product, n_used * width + column, weighted)
        for gap in range(room.n_gaps[row]):
            if is_diagonal:
                squares[0, gaps[gap]] += share / normals.precisions[component, 0, gaps[gap]]
            else:
                for other in range(room.n_gaps[row]):
                    squares[gaps[gap], gaps[other]] += share * room.spread[gap, other]
        n_used += 1
    if not is_diagonal:
        add_symmetric_product(squares, product, centred[:n_used])
