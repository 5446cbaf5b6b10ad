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

_CLEARLY_INDEPENDENT, _SURELY_DEPENDENT = 1e-7, 1e-13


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


def row_space(matrix: Any, centres: Array, n_jobs: int | None) -> RowSpace:
    if is_dense := isinstance(matrix, np.ndarray):
        shifted = np.subtract(matrix.T, centres[:, None], order="C").T
        shift = 0 * centres
        columns = Observations.of(shifted.T, shift, None)
        products = CrossProducts.about(np.zeros(len(matrix) + 1), columns, n_jobs).sums[:-2, :-2]
    else:
        shifted, shift = matrix, centres
        along = shifted @ shift
        products = (shifted @ shifted.T).toarray() - along - along[:, None] + shift @ shift
    least = (_CLEARLY_INDEPENDENT if is_dense else _SURELY_DEPENDENT) * products.diagonal().max()
    factor, pivots, rank, _ = lapack.dpstrf(products, least, lower=True)
    if not rank:
        return RowSpace(
            np.zeros((len(products), 1)), lambda v: np.zeros((len(centres), *v.shape[1:]))
        )
    if is_dense and rank < len(products) - centres.any():
        return _by_qr(shifted)
    lower = np.tril(factor[:, :rank])

    def to_weights(rotated: Array) -> Array:
        by_row = np.zeros((len(products), *rotated.shape[1:]))
        by_row[pivots[:rank] - 1] = linalg.solve_triangular(lower[:rank], rotated, "T", lower=True)
        return shifted.T @ by_row - np.multiply.outer(shift, by_row.sum(axis=0))

    return RowSpace(lower[np.argsort(pivots)], to_weights)
