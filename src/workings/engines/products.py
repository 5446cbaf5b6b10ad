"""Matrix products for use inside kernels.

BLAS would bring threads of its own, and sums whose order depends on how many. Here each entry is
summed in order, whatever the shape around it. All arrays are contiguous, and the widths of `out`
and `right` are whole numbers of vectors (see `padded`).
"""

from typing import Any

from workings.engines.compiling import Array, inline, subroutine
from workings.engines.instructions import element, fma, set_element
from workings.engines.simd import LANES, load, splat, store, sum_each

_TILE_ROWS = 4
_TILE_WIDTH = 3 * LANES  # Twelve sums, three operands and a multiplier fill sixteen registers.
_DEPTH = 128  # So much of a strip of `right` stays in the fastest cache.

Triple = tuple[Any, Any, Any]  # Three vectors, side by side.


@inline
def _load_strip(array: Array, at: int, n_vectors: int) -> Triple:
    first = load(array, at)
    second = load(array, at + LANES) if n_vectors > 1 else first
    return first, second, load(array, at + 2 * LANES) if n_vectors > 2 else first


@inline
def _store_strip(array: Array, at: int, n_vectors: int, strip: Triple) -> None:
    store(array, at, strip[0])
    if n_vectors > 1:
        store(array, at + LANES, strip[1])
    if n_vectors > 2:
        store(array, at + 2 * LANES, strip[2])


@inline
def _add_multiple(sums: Triple, factor: float, strip: Triple) -> Triple:
    times = splat(factor)
    return (
        fma(times, strip[0], sums[0]),
        fma(times, strip[1], sums[1]),
        fma(times, strip[2], sums[2]),
    )


@inline
def _add_tile(
    out: Array,
    left: Array,
    steps: tuple[int, int],
    right: Array,
    row: int,
    column: int,
    terms: tuple[int, int],
    n_vectors: int,
) -> None:
    """Four rows of `out` by `n_vectors`. Past the last row, that row is worked out again."""
    last, width = len(out) - 1, out.shape[1]
    row_step, term_step = steps
    second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
    a = _load_strip(out, row * width + column, n_vectors)
    b = _load_strip(out, second * width + column, n_vectors)
    c = _load_strip(out, third * width + column, n_vectors)
    d = _load_strip(out, fourth * width + column, n_vectors)
    for term in range(terms[0], terms[1]):
        strip, at = _load_strip(right, term * right.shape[1] + column, n_vectors), term * term_step
        a = _add_multiple(a, element(left, at + row * row_step), strip)
        b = _add_multiple(b, element(left, at + second * row_step), strip)
        c = _add_multiple(c, element(left, at + third * row_step), strip)
        d = _add_multiple(d, element(left, at + fourth * row_step), strip)
    _store_strip(out, row * width + column, n_vectors, a)
    _store_strip(out, second * width + column, n_vectors, b)
    _store_strip(out, third * width + column, n_vectors, c)
    _store_strip(out, fourth * width + column, n_vectors, d)


@subroutine
def _add_tiles(
    out: Array, left: Array, steps: tuple[int, int], right: Array, only_upper: bool
) -> None:
    """`steps` lead through `left` from one row of `out` to the next, and from term to term."""
    width = out.shape[1]
    for first in range(0, len(right), _DEPTH):
        terms = first, min(first + _DEPTH, len(right))
        for strip in range(0, width, _TILE_WIDTH):
            end = min(strip + _TILE_WIDTH, width)
            for row in range(0, min(end, len(out)) if only_upper else len(out), _TILE_ROWS):
                column = max(strip, row) if only_upper else strip
                if end - column == 3 * LANES:
                    _add_tile(out, left, steps, right, row, column, terms, 3)
                elif end - column == 2 * LANES:
                    _add_tile(out, left, steps, right, row, column, terms, 2)
                else:
                    _add_tile(out, left, steps, right, row, column, terms, 1)


@inline
def add_product(out: Array, left: Array, right: Array) -> None:
    """out += left · right. Any rows and columns of `left` beyond those needed are not read."""
    _add_tiles(out, left, (left.shape[1], 1), right, False)


@inline
def add_transposed_product(out: Array, left: Array, right: Array) -> None:
    """out += leftᵀ · right"""
    _add_tiles(out, left, (1, left.shape[1]), right, False)


@inline
def add_symmetric_product(out: Array, left: Array, right: Array) -> None:
    """out += leftᵀ · right, on and above the diagonal. What is below it is not to be used."""
    _add_tiles(out, left, (1, left.shape[1]), right, True)


@subroutine
def dot_rows(out: Array, matrix: Array, vector: Array) -> None:
    """out = matrix · vector, for the first len(out) rows."""
    last, width = len(out) - 1, matrix.shape[1]
    for row in range(0, len(out), _TILE_ROWS):
        second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        a = b = c = d = splat(0.0)
        for column in range(0, width, LANES):
            part = load(vector, column)
            a = fma(load(matrix, row * width + column), part, a)
            b = fma(load(matrix, second * width + column), part, b)
            c = fma(load(matrix, third * width + column), part, c)
            d = fma(load(matrix, fourth * width + column), part, d)
        sums = sum_each(a, b, c, d)
        set_element(out, row, sums[0])
        set_element(out, second, sums[1])
        set_element(out, third, sums[2])
        set_element(out, fourth, sums[3])


@subroutine
def add_rows(out: Array, factors: Array, matrix: Array) -> None:
    """out += Σ factors[row] · matrix[row]"""
    last, width = len(factors) - 1, matrix.shape[1]
    for row in range(0, len(factors), _TILE_ROWS):
        second, third, fourth = min(row + 1, last), min(row + 2, last), min(row + 3, last)
        a = splat(element(factors, row))
        b = splat(element(factors, second) * (second > row))
        c = splat(element(factors, third) * (third > second))
        d = splat(element(factors, fourth) * (fourth > third))
        for column in range(0, width, LANES):
            pair = fma(
                a, load(matrix, row * width + column), b * load(matrix, second * width + column)
            )
            other = fma(
                c, load(matrix, third * width + column), d * load(matrix, fourth * width + column)
            )
            store(out, column, load(out, column) + (pair + other))
