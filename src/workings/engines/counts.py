"""Counts and moments by class, each in one pass. A missing value (NaN) is left out."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.instructions import select
from workings.engines.simd import LANES, load, load_up_to, padded, splat, store, where_known

UNWEIGHTED = frozen(np.empty(0))


class SparseRows(NamedTuple):
    """The three arrays of a CSR matrix."""

    starts: Array
    columns: Array
    values: Array

    @classmethod
    def of(cls, starts: Array, columns: Array, values: Array) -> "SparseRows":
        kind = np.int64 if values.dtype == np.int64 else np.float64
        return cls(frozen(starts, np.int64), frozen(columns, np.int32), frozen(values, kind))

    @classmethod
    def of_dense(cls, block: Array) -> "SparseRows":
        n_rows, n_columns = block.shape
        columns = np.tile(np.arange(n_columns, dtype=np.int32), n_rows)
        return cls.of(np.arange(n_rows + 1) * n_columns, columns, block.ravel())


class Moments(NamedTuple):
    """Arrays of shape (classes, columns)."""

    weights: Array
    means: Array
    squares: Array  # Σ w·(x − mean)²

    @classmethod
    def zeros(cls, n_classes: int, n_columns: int) -> "Moments":
        return cls(*np.zeros((3, n_classes, n_columns)))

    @classmethod
    def of_sums(cls, origin: Array, weight: Array, first: Array, second: Array) -> "Moments":
        """From Σw, Σw·d and Σw·d², where d is measured from the origin."""
        seen = weight > 0
        shift = first / np.where(seen, weight, 1)
        return cls(weight, np.where(seen, origin + shift, 0), np.maximum(second - shift * first, 0))

    def merged(self, other: "Moments") -> "Moments":
        """The moments of both sets of rows together (Chan's formula)."""
        weights = self.weights + other.weights
        share = other.weights / np.where(weights > 0, weights, 1)
        gap = other.means - self.means
        between = self.weights * share * gap * gap
        return Moments(weights, self.means + share * gap, self.squares + other.squares + between)

    def pooled(self) -> "Moments":
        """All classes as one."""
        weights = self.weights.sum(axis=0, keepdims=True)
        # Measured from one class's mean, so that a constant column has no spread at all.
        origin = self.means[self.weights.argmax(axis=0), np.arange(self.means.shape[1])][None]
        gaps = np.where(self.weights > 0, self.means - origin, 0)
        shift = (self.weights * gaps).sum(axis=0) / np.where(weights > 0, weights, 1)
        squares = (self.squares + self.weights * (gaps - shift) ** 2).sum(axis=0, keepdims=True)
        return Moments(weights, origin + shift, squares)


@inline
def _weight_of(weights: Array, row: int) -> float:
    return weights[row] if len(weights) else 1.0


@kernel
def _add_moments(block: Array, classes: Array, weights: Array, sums: Array) -> None:
    """For each class and four columns, `sums` holds an origin, Σw, Σw·d and Σw·d².

    Here d is measured from the origin, the first value met, so a large offset costs no precision.
    """
    n_rows, n_columns = block.shape
    zero = splat(0.0)
    for row in range(n_rows):
        weight = splat(_weight_of(weights, row))
        at = classes[row] * sums.shape[1] * 4 * LANES
        for column in range(0, n_columns, LANES):
            values = load_up_to(block, row * n_columns + column, n_columns - column)
            origin = load(sums, at)
            origin = where_known(origin, origin, values)
            gap = where_known(values, values - origin, zero)
            store(sums, at, origin)
            store(sums, at + LANES, load(sums, at + LANES) + where_known(values, weight, zero))
            store(sums, at + 2 * LANES, load(sums, at + 2 * LANES) + weight * gap)
            store(sums, at + 3 * LANES, load(sums, at + 3 * LANES) + weight * gap * gap)
            at += 4 * LANES


def class_moments(block: Array, classes: Array | None, n_classes: int, weights: Array) -> Moments:
    n_columns = block.shape[1]
    classes = np.zeros(len(block), np.int32) if classes is None else classes
    sums = np.zeros((n_classes, padded(n_columns) // LANES, 4, LANES))
    sums[:, :, 0] = np.nan
    _add_moments(frozen(block), frozen(classes), frozen(weights), sums)
    by_column = sums.transpose(2, 0, 1, 3).reshape(4, n_classes, -1)
    return Moments.of_sums(*by_column[..., :n_columns])


@kernel
def _add_sparse_moments(matrix: SparseRows, weights: Array, sums: Array) -> None:
    """For each column, `sums` holds an origin, Σw, Σw·d, Σw·d², the gaps' Σw and the cells."""
    starts, columns, values = matrix
    for row in range(len(starts) - 1):
        weight = _weight_of(weights, row)
        for cell in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            own, value = sums[unsigned(columns[cell])], values[cell]
            own[5] += 1
            if value != value:
                own[4] += weight
                continue
            own[0] = select(own[1] > 0, own[0], float(value))
            own[1] += weight
            own[2] += weight * (value - own[0])
            own[3] += weight * (value - own[0]) ** 2


def sparse_moments(matrix: Any, weights: Array) -> Moments:
    """Of a CSR matrix with no repeated cells, as one class."""
    n_rows, n_columns = matrix.shape
    sums = np.zeros((n_columns, 6))
    _add_sparse_moments(
        SparseRows.of(matrix.indptr, matrix.indices, matrix.data), frozen(weights), sums
    )
    origin, weight, first, second, of_gaps, n_cells = sums.T[:, None]
    total = weights.sum() if len(weights) else n_rows
    of_zeros = np.maximum(total - weight - of_gaps, 0) * (n_cells < n_rows)
    with np.errstate(over="ignore", invalid="ignore"):
        stored = Moments.of_sums(origin, weight, first, second)
        return stored.merged(Moments(of_zeros, 0 * origin, 0 * origin))


@kernel
def _add_levels(codes: Array, classes: Array, weights: Array, counts: Array) -> None:
    for row in range(len(codes)):
        if codes[row] == codes[row]:
            counts[unsigned(np.int64(codes[row])), unsigned(classes[row])] += _weight_of(
                weights, row
            )


def level_counts(
    codes: Array, n_levels: int, classes: Array, n_classes: int, weights: Array
) -> Array:
    """The weight of the rows with each level and class, with shape (levels, classes)."""
    counts = np.zeros((n_levels, n_classes))
    _add_levels(frozen(codes, np.float32), frozen(classes), frozen(weights), counts)
    return counts


@kernel
def _add_sparse_rows(
    matrix: SparseRows, rows: Array, classes: Array, weights: Array, totals: Array
) -> int:
    starts, columns, values = matrix
    negative_at = -1
    for row in rows:
        weight, of_class = _weight_of(weights, row), totals[classes[row]]
        for cell in range(unsigned(starts[row]), unsigned(starts[row + 1])):
            if values[cell] > 0:
                of_class[unsigned(columns[cell])] += weight * values[cell]
            elif values[cell] < 0:
                negative_at = columns[cell]
    return negative_at


def add_sparse_rows(
    matrix: SparseRows, rows: Array, classes: Array, weights: Array, totals: Array
) -> int:
    """Add some rows of counts to the totals of their classes, of shape (classes, columns).

    Returns a column that has a negative count, or -1.
    """
    return _add_sparse_rows(matrix, rows, frozen(classes), frozen(weights), totals)


def class_totals(classes: Array, n_classes: int, weights: Array) -> Array:
    return np.bincount(classes, weights if len(weights) else None, n_classes).astype(float)
