"""What a distance is.

In each column, two rows differ by δ = min(|a − b|·factor, cap). Subtracting before scaling means
that a column's offset costs no digits, and that equal differences stay exactly equal. A matched
column, such as a nominal one, has a huge factor and a cap of 1, so δ is 0 or 1 however many
levels it has.

A gap leaves its column out, and a sum over the m columns that remain is multiplied by columns/m,
as in R's `daisy`. Two rows that share no column, for which `daisy` has no answer, are as far
apart as two training rows can be.
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen

EUCLIDEAN = 0  # √Σδ²
COSINE = 1  # ½Σδ², which is 1 − cos θ between the rows that `directions` gives.
MANHATTAN = 2  # Σδ
GOWER = 3  # The mean δ. With every column matched, this is Hamming's distance.
CHEBYSHEV = 4  # The largest δ.
MINKOWSKI = 5  # (Σδᵖ)^(1/p)
PRECOMPUTED = 6  # A point is its distances to the training rows.

# Distances whose ratio is within this differ only by rounding, and count as tied.
TIE = 1 + 1e-12
TOO_FAR = "A row is so far from the training rows that its distance overflows."

_MATCHING_FACTOR = np.finfo(np.float64).max


class Metric(NamedTuple):
    """Make one with `Metric.of`. A kernel takes it as an argument, and passes it `by_reference`."""

    kind: int
    p: float
    factors: Array
    caps: Array
    has_caps: bool
    key_apart: float  # The key (see `measuring`) of two rows that share no column.

    @classmethod
    def of(
        cls,
        kind: int,
        n_columns: int,
        p: float = 2.0,
        factors: Array | None = None,
        is_matched: Array | None = None,
        ranges: Array | None = None,
    ) -> "Metric":
        """By default columns are taken as given, as in `Metric.of(EUCLIDEAN, points.shape[1])`.

        The columns' `ranges` matter only to rows that share no column.
        """
        factors = np.ones(n_columns) if factors is None else factors
        caps, widest = np.full(n_columns, np.inf), factors if ranges is None else ranges * factors
        if has_caps := is_matched is not None and bool(is_matched.any()):
            factors = np.where(is_matched, _MATCHING_FACTOR, factors)
            caps[is_matched], widest = 1, np.where(is_matched, 1, widest)
        apart = _key_of_differences(kind, p, widest)
        return cls(kind, float(p), frozen(factors), frozen(caps), has_caps, apart)

    @property
    def is_matched(self) -> Array:
        return self.caps == 1

    @property
    def is_euclidean(self) -> bool:
        """Whether, gaps aside, keys are sums of squared differences."""
        return self.kind <= COSINE and not self.has_caps

    def key_of(self, distance: float) -> float:
        """The inverse of `measuring.distance_of`, but for rounding."""
        if self.kind == EUCLIDEAN:
            return distance * distance
        return distance * {COSINE: 2, GOWER: len(self.factors)}.get(self.kind, 1)


def _key_of_differences(kind: int, p: float, differences: Array) -> float:
    if kind == GOWER:
        return float(len(differences))
    if kind in (EUCLIDEAN, COSINE):
        return float(differences @ differences)
    if kind == MANHATTAN:
        return float(differences.sum())
    largest = float(differences.max())
    if kind == MINKOWSKI and largest:
        return largest * math.pow(((differences / largest) ** p).sum(), 1 / p)
    return largest


def directions(rows: Array) -> Array:
    """Rows cut to length 1, for COSINE. A row of zeros points along an extra, last column."""
    largest = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    unit = np.empty((len(rows), rows.shape[1] + 1))
    unit[:, -1] = largest == 0
    np.divide(rows, (largest + unit[:, -1])[:, None], out=unit[:, :-1])
    unit /= np.sqrt(np.einsum("ij,ij->i", unit, unit))[:, None]
    return unit
