"""Fewer coordinates for rows that have more columns than there are rows.

A rotation changes neither a fit nor Σw², so least squares and ridge can be solved in these.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg
from scipy.linalg import lapack

from workings.engines.compiling import Array
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.engines.threads import spans

_CLEARLY_INDEPENDENT, _SURELY_DEPENDENT = 1e-7, 1e-13
_COLUMNS_AT_ONCE = 256


class RowSpace(NamedTuple):
    coordinates: Array  # Of the rows less the centres, with no more columns than rows.
    to_weights: Callable[[Array], Array]  # From weights for the coordinates.


def _by_qr(centred: Array) -> RowSpace:
    # With the largest first, small columns keep their digits.
    order = np.argsort(-np.abs(centred).max(axis=0), kind="stable")
    basis, triangle, pivots = linalg.qr(centred[:, order].T, mode="economic", pivoting=True)
    sizes = np.abs(triangle.diagonal())
    rank = max(int((sizes > sizes[0] * _SURELY_DEPENDENT).sum()), 1)
    return RowSpace(
        triangle[:rank].T[np.argsort(pivots)], lambda v: (basis[:, :rank] @ v)[np.argsort(order)]
    )


class _CentredRows(NamedTuple):
    """The rows less the centres. That is never held whole, since it would be a copy, or dense."""

    matrix: Any
    centres: Array

    def _columns(self, span: slice) -> Array:
        return np.subtract(self.matrix[:, span].T, self.centres[span, None], order="C")

    def products(self, n_jobs: int | None) -> Array:
        """Of each row with each other."""
        matrix, centres = self
        if isinstance(matrix, np.ndarray):
            columns = Observations(self._columns, 0 * centres, None)
            return CrossProducts.about(np.zeros(len(matrix) + 1), columns, n_jobs).sums[:-2, :-2]
        along = matrix @ centres
        return (matrix @ matrix.T).toarray() - along - along[:, None] + centres @ centres

    def combined(self, by_row: Array) -> Array:
        if isinstance(self.matrix, np.ndarray):
            parts = spans(len(self.centres), _COLUMNS_AT_ONCE)
            return np.concatenate([by_row @ (self.matrix[:, p] - self.centres[p]) for p in parts])
        return self.matrix.T @ by_row - self.centres * by_row.sum()


def row_space(matrix: Any, centres: Array, n_jobs: int | None) -> RowSpace:
    rows, is_dense = _CentredRows(matrix, centres), isinstance(matrix, np.ndarray)
    products, n_rows = rows.products(n_jobs), matrix.shape[0]
    least = (_CLEARLY_INDEPENDENT if is_dense else _SURELY_DEPENDENT) * products.diagonal().max()
    factor, pivots, rank, _ = lapack.dpstrf(products, least, lower=True)
    if not rank:
        return RowSpace(np.zeros((n_rows, 1)), lambda _: 0 * centres)
    if is_dense and rank < n_rows - centres.any():
        return _by_qr(matrix - centres)
    coordinates, chosen = np.tril(factor[:, :rank])[np.argsort(pivots)], pivots[:rank] - 1

    def to_weights(rotated: Array) -> Array:
        by_row = np.zeros(n_rows)
        by_row[chosen] = linalg.solve_triangular(coordinates[chosen], rotated, "T", lower=True)
        return rows.combined(by_row)

    return RowSpace(coordinates, to_weights)
