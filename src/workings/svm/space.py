"""How a machine compares rows: its kernel function, and an origin that keeps their digits."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.engines.svm import similarity
from workings.engines.svm.points import Points, squared_norms
from workings.engines.svm.similarity import KernelFunction
from workings.table.design import Design
from workings.table.encoded import EVERY_ROW, Encoded

KINDS = {
    "linear": similarity.LINEAR,
    "poly": similarity.POLY,
    "rbf": similarity.RBF,
    "sigmoid": similarity.SIGMOID,
    "precomputed": similarity.PRECOMPUTED,
}

_OFFSETS_DOMINATE = 100  # Times the variance within columns.
# A distance from dot products leaves K with an error of about 1e-16 times γ·‖x‖², the exponent.
_MOST_EXPONENT, _MOST_SPARSE_EXPONENT = 1e5, 1e10
_MOST_CELLS_TO_DENSIFY = 1 << 25
_MOST_DIGITS = 140  # Of a kernel value, whose square must be finite.
_FEATURES_PER_COLUMN_IF_SPARSE, _LEAST_FEATURES_IF_SPARSE = 4, 48


class Spread(NamedTuple):
    """Where the training rows lie."""

    means: Array
    variance: float  # Summed over the features.

    @classmethod
    def of(cls, design: Design) -> "Spread":
        if not design.is_scaled and not design.indicators:
            return cls(design.means, _squared_length(design.deviations))
        return cls(design.feature_means, _squared_length(design.feature_deviations))

    def gamma(self, setting: Any) -> float:
        """For "scale", 1/(features × the variance of all cells), as in scikit-learn.

        That variance counts the differences between the columns' means. Where those swamp the
        rest, as a timestamp's does, they are left out: they would make every row look alike.
        """
        if not isinstance(setting, str):
            return float(setting)
        count = max(len(self.means), 1)
        if setting == "auto":
            return 1 / count
        between = _squared_length(self.means - self.means.sum() / count)
        is_swamped = between > _OFFSETS_DOMINATE * self.variance > 0
        total = self.variance if is_swamped else self.variance + between
        return 1 / total if total else 1.0

    @property
    def origin(self) -> Array:
        """The mean, or nothing if the rows are about 0 already, which saves a copy of them."""
        return self.means if _squared_length(self.means) > self.variance / 4 else np.empty(0)


def _squared_length(vector: Array) -> float:
    return float(np.einsum("i,i", vector, vector))


def canonical(matrix: Any) -> Any:
    """CSR of floats with no cell stored twice, leaving the user's own matrix as it is."""
    matrix = sparse.csr_array(matrix, dtype=np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def training_features(design: Design, table: Encoded) -> Any:
    """Sparse if the table is, or if most features are the indicators of levels."""
    least = max(_FEATURES_PER_COLUMN_IF_SPARSE * table.schema.n_columns, _LEAST_FEATURES_IF_SPARSE)
    if table.is_sparse or design.n_features >= least:
        return canonical(design.sparse_matrix(table))
    return design.matrix(table)


@dataclass(frozen=True)
class Space:
    """The origin moves only for dense rows, and only where that changes no answer."""

    function: KernelFunction
    origin: Array  # Empty if it has not moved.

    @classmethod
    def learn(
        cls, function: KernelFunction, features: Any, spread: Spread, may_move: bool
    ) -> tuple["Space", Any, Points]:
        """Also gives the features, made dense if their digits need it, and their points."""
        is_dense = isinstance(features, np.ndarray)
        space = cls(function, spread.origin if may_move and is_dense else np.empty(0))
        moved = space.moved(features)
        points = Points.of(function, moved)
        if function.kind == similarity.POLY:
            _check_size(function, float(squared_norms(moved).max()))
        if function.kind != similarity.RBF:
            return space, features, points
        exponent = function.gamma * -2 * points.offsets.min()
        must_be_sparse = not is_dense and math.prod(features.shape) > _MOST_CELLS_TO_DENSIFY
        if exponent <= (_MOST_SPARSE_EXPONENT if must_be_sparse else _MOST_EXPONENT):
            return space, features, points
        if must_be_sparse:
            raise ValueError(
                "Some sparse rows are so far from 0 that rounding hides the distances between "
                "them. Subtract the mean from columns such as timestamps, or use a smaller gamma."
            )
        features = features if is_dense else features.toarray()
        space = cls(function._replace(kind=similarity.RBF_BY_DIFFERENCES), np.empty(0))
        return space, features, space.points(features)

    def moved(self, features: Any) -> Any:
        return features - self.origin if len(self.origin) else features

    def points(self, features: Any) -> Points:
        return Points.of(self.function, self.moved(features))


def _check_size(function: KernelFunction, squared_norm: float) -> None:
    base = function.gamma * squared_norm + abs(function.coef0)
    if base > 1 and function.degree * math.log10(base) > _MOST_DIGITS:
        raise ValueError(
            f"The polynomial kernel exceeds 1e{_MOST_DIGITS} on these rows. "
            "Use scale=True, or a smaller gamma or degree."
        )


def query_features(design: Design, table: Encoded, rows: slice, keep_sparse: bool) -> Any:
    if not (table.is_sparse and keep_sparse and not design.indicators and not design.is_centred):
        return design.matrix(table, rows)
    part = table if rows == EVERY_ROW else table.take(np.arange(rows.start, rows.stop))
    return canonical(design.sparse_matrix(part))
