"""The normal distribution that each class has in each continuous column."""

from typing import NamedTuple

import numpy as np

from workings.bayes.tallies import column_variances
from workings.engines.compiling import Array
from workings.engines.counts import Moments
from workings.table.schema import Schema


class Normals(NamedTuple):
    """Of the columns that vary. A constant column says nothing about the class."""

    columns: Array
    means: Array  # Shape (classes, those columns).
    variances: Array
    floors: Array  # By column: the part of each variance that smoothing added.

    @classmethod
    def of(cls, moments: Moments, schema: Schema, var_smoothing: float, ddof: int) -> "Normals":
        """Two cases have no estimate of their own, and borrow from the column as a whole.

        A class with no values takes the overall mean and variance. One whose n values are all
        equal takes 1/n of the overall variance: with 0, that column would overrule all the others.
        """
        overall = column_variances(moments, schema)
        columns = np.flatnonzero(overall)
        weights, means, squares = (array[:, columns] for array in moments)
        overall, seen = overall[columns], weights > 0
        if not seen.all():
            means = np.where(seen, means, moments.pooled().means[:, columns])
        divisors = np.where(weights > ddof, weights - ddof, np.where(seen, weights, 1))
        floors = np.maximum(var_smoothing * overall, 1e-300)
        variances = np.where(squares > 0, squares / divisors, overall / np.maximum(weights, 1))
        return cls(columns, means, variances + floors, floors)

    def by_column(self, moments: Moments) -> tuple[Array, Array]:
        """Means and variances for every column, with NaN where there are no numbers."""
        means, variances = np.where(moments.weights > 0, [moments.means, 0 * moments.means], np.nan)
        means[:, self.columns], variances[:, self.columns] = self.means, self.variances
        return means, variances
