"""The features that are 1 or 0: a nominal column's levels, and whether a value is missing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workings.engines.compiling import Array
from workings.table.schema import Kind, Schema

NO_FEATURE = -1


@dataclass(frozen=True)
class Indicators:
    """One column's indicators, of which at most one is 1 in any row.

    `feature_of` has an entry for each level and then one for a missing value. A column of numbers
    counts as having one level. `shares` are the indicators' means over the training rows.
    """

    column: int
    is_nominal: bool
    feature_of: Array
    shares: Array

    @classmethod
    def learn(
        cls,
        schema: Schema,
        column: int,
        values: Array,
        weights: Array | None,
        drop_first: bool,
        most_levels: int | None,
    ) -> "Indicators":
        is_nominal = schema[column].kind == Kind.NOMINAL
        n_levels = len(schema[column].levels) if is_nominal else 1
        counts = np.bincount(_slots(values, is_nominal, n_levels), weights, n_levels + 1)
        has_own = counts > 0
        has_own[0] &= not (drop_first or n_levels <= 2)
        is_pooled = np.zeros(n_levels + 1, bool)
        if most_levels is not None and n_levels > most_levels:
            # Levels tied at the limit all go, so that their names cannot matter.
            is_pooled[:-1] = counts[:-1] <= np.sort(counts[:-1])[-most_levels]
            has_own &= ~is_pooled
        feature_of = np.where(has_own, np.cumsum(has_own) - 1, NO_FEATURE)
        feature_of[is_pooled] = has_own.sum()
        shares = np.bincount(feature_of + 1, counts)[1:] / counts.sum()
        return cls(column, is_nominal, feature_of, shares)

    @property
    def knows_gaps(self) -> bool:
        return bool(self.feature_of[-1] != NO_FEATURE)

    @cached_property
    def n_pooled(self) -> int:
        """How many rare levels share the last feature."""
        count = int((self.feature_of == len(self.shares) - 1).sum())
        return count if count > 1 and len(self.shares) else 0

    def slots(self, values: Array) -> Array:
        """Each value's entry in `feature_of`."""
        return _slots(values, self.is_nominal, len(self.feature_of) - 1)

    def effects(self, weights: Array) -> Array:
        """For each entry of `feature_of`, these features times their weights, which are rows."""
        effects = np.vstack([weights, np.zeros(weights.shape[1])])[self.feature_of]
        if not self.knows_gaps:
            effects[-1] = self.shares @ weights
        return effects

    def write(self, values: Array, zeros: Array) -> None:
        """Fill in an array of shape (rows, these features)."""
        slots = self.slots(values)
        features = self.feature_of[slots]
        rows = np.flatnonzero(features != NO_FEATURE)
        zeros[rows, features[rows]] = 1
        if not self.knows_gaps:
            zeros[slots == len(self.feature_of) - 1] = self.shares

    def names(self, schema: Schema) -> list[str]:
        name, levels = schema.name(self.column), schema[self.column].levels
        names = [""] * len(self.shares)
        for slot in np.flatnonzero(self.feature_of[:-1] != NO_FEATURE).tolist():
            names[self.feature_of[slot]] = f"{name} = {levels[slot]}"
        if self.knows_gaps:
            names[self.feature_of[-1]] = f"{name} is missing"
        if self.n_pooled:
            names[-1] = f"{name} is one of {self.n_pooled:,} rare levels"
        return names


def _slots(values: Array, is_nominal: bool, n_levels: int) -> Array:
    return (np.fmin(values, n_levels) if is_nominal else values != values).astype(np.intp)
