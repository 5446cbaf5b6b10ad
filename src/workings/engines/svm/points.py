"""Rows made ready for a kernel function to compare."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.svm.panels import Rows
from workings.engines.svm.similarity import PRECOMPUTED, RBF, RBF_IN_SINGLES, KernelFunction

# In multiplications: the time that a kernel function takes, and a product with a sparse cell.
_WORK_OF_FUNCTION, _WORK_OF_SPARSE_CELL = 24, 3

_SINGLE_ROUNDING = 2.0**-24
_LEAST_COLUMNS_FOR_SINGLES = 32
_MOST_GAMMA_FOR_SINGLES = 1e20  # Or its inverse. Beyond, the numbers may not fit in singles.


def squared_norms(matrix: Any) -> Array:
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,ij->i", matrix, matrix)
    return np.asarray(matrix.multiply(matrix).sum(axis=1), np.float64).ravel()


class Points(NamedTuple):
    """The rows of a matrix that `picks` names, in that order."""

    function: KernelFunction
    rows: Rows
    offsets: Array  # Added to each row's dot products.
    work: int  # Of one value of K.
    picks: Array

    @classmethod
    def of(cls, function: KernelFunction, matrix: Any) -> "Points":
        """The matrix is an array, or CSR with no cell stored twice."""
        n_rows, length = matrix.shape
        if not isinstance(matrix, np.ndarray):
            length = _WORK_OF_SPARSE_CELL * matrix.nnz // max(n_rows, 1)
        work = _WORK_OF_FUNCTION + (0 if function.kind == PRECOMPUTED else length)
        offsets = squared_norms(matrix) / -2 if function.kind == RBF else np.zeros(n_rows)
        return cls(function, Rows.of(matrix), frozen(offsets), work, np.arange(n_rows))

    def take(self, rows: Array) -> "Points":
        return Points(self.function, self.rows, self.offsets, self.work, self.picks[rows])

    @property
    def lengths(self) -> Array:
        """‖x‖, under the radial kernel."""
        return np.sqrt(-2 * self.offsets[self.picks])

    @property
    def suit_singles(self) -> bool:
        function, is_dense = self.function, not len(self.rows.starts)
        fits = 1 / _MOST_GAMMA_FOR_SINGLES < function.gamma < _MOST_GAMMA_FOR_SINGLES
        is_wide = self.rows.n_columns >= _LEAST_COLUMNS_FOR_SINGLES
        return function.kind == RBF and is_dense and is_wide and fits

    @property
    def single_error(self) -> float:
        """In singles, ln K(x, z) is off by at most this times ‖x‖·‖z‖.

        A product is rounded with each factor, at each of d/2 additions, and as the halves join.
        """
        return 2 * self.function.gamma * (self.rows.n_columns / 2 + 5) * _SINGLE_ROUNDING

    def in_singles(self) -> "Points":
        """The same points, with two columns to a cell."""
        width = self.rows.n_columns
        singles = np.zeros((len(self.offsets), width + width % 2), np.float32)
        singles[:, :width] = self.rows.values.reshape(-1, width)
        function, rows = self.function._replace(kind=RBF_IN_SINGLES), Rows.of(singles.view(float))
        return Points(function, rows, self.offsets, _WORK_OF_FUNCTION + rows.n_columns, self.picks)
