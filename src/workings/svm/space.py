"""How a machine compares rows: its kernel function, and an origin that keeps their digits."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.engines.svm import similarity
from workings.engines.svm.points import Points, squared_norms
from workings.engines.svm.similarity import KernelFunction
from workings.notices import warn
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
_MOST_EXPONENT_FOR_DOTS = 1e6  # Of γ·‖x‖². ‖x‖² + ‖z‖² − 2·x·z then leaves K right to 1e-9 or so.
_MOST_CELLS_TO_DENSIFY = 1 << 25
_MOST_DIGITS = 140  # Of a kernel value, whose square must be finite.
_FEATURES_PER_COLUMN_IF_SPARSE, _LEAST_FEATURES_IF_SPARSE = 4, 48


def gamma_for(gamma: Any, design: Design) -> float:
    """For "scale", 1/(features × the variance of all cells), as in scikit-learn.

    That variance counts the differences between the columns' means. Where those swamp the rest,
    as a timestamp's does, they are left out: they would make every row look alike.
    """
    if not isinstance(gamma, str):
        return float(gamma)
    count = max(design.n_features, 1)
    if gamma == "auto" or not design.n_features:
        return 1 / count
    means = design.feature_means
    within = float(np.square(design.feature_deviations).sum()) / count
    between = float(np.square(means - means.sum() / count).sum()) / count
    variance = within if between > _OFFSETS_DOMINATE * within > 0 else within + between
    return 1 / (count * variance) if variance else 1.0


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
        cls, function: KernelFunction, features: Any, design: Design, may_move: bool
    ) -> tuple["Space", Any, Points]:
        """Also gives the features, made dense if their digits need it, and their points."""
        is_dense = isinstance(features, np.ndarray)
        space = cls(function, design.feature_means if may_move and is_dense else np.empty(0))
        moved = space.moved(features)
        points = Points.of(function, moved)
        if function.kind == similarity.POLY:
            _check_size(function, float(squared_norms(moved).max()))
        if function.kind != similarity.RBF:
            return space, features, points
        if function.gamma * points.norms.max() <= _MOST_EXPONENT_FOR_DOTS:
            return space, features, points
        if not is_dense and math.prod(features.shape) > _MOST_CELLS_TO_DENSIFY:
            warn("Some sparse rows are so far from 0 that their distances lose digits. Scale them.")
            return space, features, points
        features = features if is_dense else features.toarray()
        space = cls(function._replace(kind=similarity.RBF_BY_DIFFERENCES), np.empty(0))
        return space, features, space.points(features)

    def moved(self, features: Any) -> Any:
        return features - self.origin if len(self.origin) else features

    def points(self, features: Any) -> Points:
        return Points.of(self.function, self.moved(features))


def _check_size(function: KernelFunction, squared_norm: float) -> None:
    base = function.gamma * squared_norm + abs(function.coef0)
    if base > 1 and (digits := function.degree * math.log10(base)) > _MOST_DIGITS:
        raise ValueError(
            f"The polynomial kernel reaches 1e{digits:.0f} on these rows, which is too large. "
            "Use scale=True, or a smaller gamma or degree."
        )


def query_features(design: Design, table: Encoded, rows: slice, keep_sparse: bool) -> Any:
    if not (table.is_sparse and keep_sparse and not design.indicators and not design.is_centred):
        return design.matrix(table, rows)
    part = table if rows == EVERY_ROW else table.take(np.arange(rows.start, rows.stop))
    return canonical(design.sparse_matrix(part))
