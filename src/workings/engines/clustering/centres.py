"""Exact squared distances from rows to centres."""

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, subroutine
from workings.engines.instructions import fma
from workings.engines.simd import LANES, load, load_up_to, splat, sum_lanes
from workings.engines.threads import parallel_map, spans

TIE = 1e-12  # Distances or costs that differ by less than this share are equal.
_PRODUCTS_PER_TASK = 1 << 21


@inline
def squared_distance(rows: Array, row: int, centres: Array, centre: int) -> float:
    width, total = rows.shape[1], splat(0.0)
    here, there, whole = row * width, centre * width, width - width % LANES
    for column in range(0, whole, LANES):
        gap = load(rows, here + column) - load(centres, there + column)
        total = fma(gap, gap, total)
    rest = width - whole
    if rest:
        gap = load_up_to(rows, here + whole, rest) - load_up_to(centres, there + whole, rest)
        total = fma(gap, gap, total)
    return sum_lanes(total)


@subroutine
def two_nearest(rows: Array, row: int, centres: Array) -> tuple[int, float, float]:
    """The nearest centre, or the first of several, and the two least squared distances."""
    nearest, least, second = 0, np.inf, np.inf
    for centre in range(len(centres)):
        square = squared_distance(rows, row, centres, centre)
        if square < least * (1 - TIE):
            nearest, least, second = centre, square, least
        elif square < second:
            second = square
    return nearest, least, second


@kernel
def _measure(rows: Array, centres: Array, labels: Array, squares: Array) -> None:
    """To the centre of each row's label or, with no labels, to every centre."""
    for row in range(len(rows)):
        for place in range(squares.shape[1]):
            centre = labels[row] if len(labels) else place
            squares[row, place] = squared_distance(rows, row, centres, centre)


def _squares(rows: Array, centres: Array, labels: Array, width: int, n_jobs: int | None) -> Array:
    rows, centres, labels = frozen(rows), frozen(centres), frozen(labels, np.int32)
    squares = np.empty((len(rows), width))
    parallel_map(
        lambda span: _measure(rows[span], centres, labels[span], squares[span]),
        spans(len(rows), _PRODUCTS_PER_TASK // (width * (rows.shape[1] + LANES))),
        n_jobs,
    )
    return squares


def squares_to_all(rows: Array, centres: Array, n_jobs: int | None = None) -> Array:
    """Shape (rows, centres)."""
    return _squares(rows, centres, np.empty(0), len(centres), n_jobs)


def squares_to_own(rows: Array, centres: Array, labels: Array, n_jobs: int | None = None) -> Array:
    return _squares(rows, centres, labels, 1, n_jobs)[:, 0]
