"""Weighted sums of x·xᵀ over rows: the matrix of the normal equations, and every Hessian."""

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, subroutine, unsigned
from workings.engines.instructions import element, set_element
from workings.engines.linear.rows import IN_ORDER, Rows, cells_of, pack
from workings.engines.linear.scoring import block_for
from workings.engines.products import add_symmetric_product
from workings.engines.references import by_reference
from workings.engines.simd import LANES, load, splat, store

NO_TARGETS = frozen(np.empty(0))
_EQUAL_FACTORS = frozen(np.empty((0, 1)))


@inline
def _scale_rows(scaled: Array, block: Array, factors: Array, first: int, which: int) -> None:
    width = block.shape[1]
    for position in range(len(block)):
        factor = splat(factors[first + position, which])
        for at in range(position * width, (position + 1) * width, LANES):
            store(scaled, at, factor * load(block, at))


@subroutine
def _add_sparse_row(
    gram: Array, rows: Rows, row: int, factor: float, extras: tuple[float, float]
) -> None:
    """`extras` are the constant and the target, which follow the columns."""
    values, columns, constant = rows.values, rows.columns, rows.n_columns
    end = unsigned(rows.starts[row + 1])
    for cell in cells_of(rows, row):
        line, scaled = gram[columns[cell]], factor * values[cell]
        for other in range(cell, end):
            line[unsigned(columns[other])] += scaled * values[other]
        line[constant] += scaled * extras[0]
        line[constant + 1] += scaled * extras[1]
    gram[constant, constant] += factor * extras[0] * extras[0]
    gram[constant, constant + 1] += factor * extras[0] * extras[1]
    gram[constant + 1, constant + 1] += factor * extras[1] * extras[1]


@kernel
def _add_grams(
    grams: Array,
    given: Rows,
    origin: Array,
    order: Array,
    span: tuple[int, int],
    targets: Array,
    factors: Array,
    blocks: Array,
) -> None:
    rows, start, spot = by_reference(given), span[0], given.n_columns + 1
    if len(given.starts):
        for which in range(len(grams)):
            for position in range(span[1] - start):
                factor = factors[position, which] if len(factors) else 1.0
                target = targets[position] - origin[spot] if len(targets) else 0.0
                if factor != 0:
                    _add_sparse_row(
                        grams[which], rows, start + position, factor, (-origin[spot - 1], target)
                    )
        return
    for first in range(0, span[1] - start, blocks.shape[1]):
        count = min(blocks.shape[1], span[1] - start - first)
        block, scaled = blocks[0][:count], blocks[1][:count]
        pack(block, rows, origin, order, start + first)
        for position in range(count if len(targets) else 0):
            target = element(targets, first + position) - element(origin, spot)
            set_element(block, position * block.shape[1] + spot, target)
        for which in range(len(grams)):
            if len(factors):
                _scale_rows(scaled, block, factors, first, which)
            add_symmetric_product(grams[which], scaled if len(factors) else block, block)


def upper_grams(
    rows: Rows, span: slice, origin: Array, factors: Array | None, targets: Array = NO_TARGETS
) -> Array:
    """Σ factor·z·zᵀ with z = (x, 1, target) − origin, for each column of `factors`.

    `factors` and `targets` are those of the span. Pass the sum of the spans to `mirrored`.
    """
    factors = _EQUAL_FACTORS if factors is None else frozen(factors)
    grams = np.zeros((factors.shape[1], len(origin), len(origin)))
    blocks, ends = np.empty((2, *block_for(rows, 64).shape)), (span.start, span.stop)
    _add_grams(grams, rows, origin, IN_ORDER, ends, frozen(targets), factors, blocks)
    return grams


def gram_work(rows: Rows) -> float:
    """For each row, in multiplications by dense vectors. A sparse one takes as long as eight."""
    return (rows.cells_per_row + 6) ** 2 * (4 if rows.is_sparse else 0.5)


@kernel
def _mirror(grams: Array, size: int) -> None:
    for which in range(len(grams)):
        gram = grams[which]
        for row in range(unsigned(size)):
            for column in range(row):
                gram[row, column] = gram[column, row]


def mirrored(grams: Array, size: int) -> Array:
    """The first rows and columns, once the part above the diagonal is copied below it."""
    _mirror(grams, size)
    return grams[:, :size, :size]
