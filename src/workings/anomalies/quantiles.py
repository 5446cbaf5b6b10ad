"""Quantiles of weighted values, equal to NumPy's on the values repeated."""

import numpy as np
from numpy.typing import ArrayLike

from workings.engines.compiling import Array
from workings.table.training import TrainingData


def copies_of(data: TrainingData) -> Array:
    """How many rows each row stands for. Weights that average under 1 are scaled up to that."""
    if data.weights is None:
        return np.ones(data.n_rows)
    return data.weights / min(data.weights.mean(), 1)


def outer_share(n_rows: float) -> float:
    """A tenth or, of few rows, up to a quarter: so that an outlier stays beyond that quantile."""
    return min(max(2 / max(n_rows - 1, 1), 0.1), 0.25)


def group_quantiles(
    values: Array, copies: Array, groups: Array, n_groups: int, shares: ArrayLike
) -> Array:
    """Of shape (shares, groups), over the values that are there. NaN for a group with none."""
    known = np.flatnonzero(values == values)
    order = known[np.argsort(values[known])]
    if n_groups > 1:
        order = order[np.argsort(groups[order].astype(np.min_scalar_type(n_groups)), kind="stable")]
    sizes = np.bincount(groups[order], minlength=n_groups)
    stops = sizes.cumsum()
    starts = stops - sizes
    before = np.append(0, copies[order].cumsum())
    ordered = np.append(values[order], np.nan)

    def value_of_copy(number: Array) -> Array:
        place = before.searchsorted(before[starts] + number, "right") - 1
        return ordered[np.where(sizes > 0, np.clip(place, starts, stops - 1), -1)]

    wanted = np.multiply.outer(shares, np.maximum(before[stops] - before[starts] - 1, 0))
    below, above = value_of_copy(np.floor(wanted)), value_of_copy(np.floor(wanted) + 1)
    return below + (above - below) * (wanted % 1)


def quantiles(values: Array, copies: Array, shares: ArrayLike) -> Array:
    return group_quantiles(values, copies, np.zeros(len(values), np.intp), 1, shares)[..., 0]
