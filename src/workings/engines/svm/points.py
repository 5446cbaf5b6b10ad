"""Rows made ready for a kernel function to compare."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.svm.panels import Rows
from workings.engines.svm.similarity import PRECOMPUTED, RBF, KernelFunction

# In multiplications: the time that a kernel function takes, and a product with a sparse cell.
_WORK_OF_FUNCTION, _WORK_OF_SPARSE_CELL = 24, 3

_NO_NORMS = frozen(np.empty(0))


def squared_norms(matrix: Any) -> Array:
    if isinstance(matrix, np.ndarray):
        return np.einsum("ij,ij->i", matrix, matrix)
    return np.asarray(matrix.multiply(matrix).sum(axis=1), np.float64).ravel()


class Points(NamedTuple):
    """The rows of a matrix that `picks` names, in that order."""

    function: KernelFunction
    rows: Rows
    norms: Array
    work: int  # Of one value of K.
    picks: Array

    @classmethod
    def of(cls, function: KernelFunction, matrix: Any) -> "Points":
        """The matrix is an array, or CSR with no cell stored twice."""
        n_rows, length = matrix.shape
        if not isinstance(matrix, np.ndarray):
            length = _WORK_OF_SPARSE_CELL * matrix.nnz // max(n_rows, 1)
        work = _WORK_OF_FUNCTION + (0 if function.kind == PRECOMPUTED else length)
        norms = frozen(squared_norms(matrix)) if function.kind == RBF else _NO_NORMS
        return cls(function, Rows.of(matrix), norms, work, np.arange(n_rows))

    def take(self, rows: Array) -> "Points":
        return Points(self.function, self.rows, self.norms, self.work, self.picks[rows])
