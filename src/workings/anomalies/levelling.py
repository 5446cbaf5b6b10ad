"""Make columns comparable, so that a long tail or a rare tick is not taken for an outlier."""

import math

import numpy as np

from workings.anomalies.norms import SMALLEST_SPREAD, standardised
from workings.anomalies.quantiles import outer_share
from workings.engines.compiling import Array
from workings.inspection.wild import wild_values
from workings.table.encoded import Encoded
from workings.table.moments import first_extreme, too_extreme
from workings.table.schema import Column, Kind

_GREATEST_SKEW = 20.0
_ERROR_OF_LOG_SKEW = 1.9  # Over the root of the rows, for a normal column.
_FEW_STEPS = 3
_GREATEST_STEP = 10  # Times the median.
_WILDEST = 3  # In interdecile ranges from the median: nearly 8σ for a normal column.


def _deciles(known: Array) -> Array:
    """The first, the median and the last."""
    share = outer_share(len(known))
    return np.quantile(known, [share, 0.5, 1 - share])


def _without_skew(values: Array, is_usual: Array) -> Array:
    """Pull in a column's longer side by a logarithm, such as would make a lognormal one normal.

    The skew is how much farther from the median one outer decile is than the other, so outliers
    do not affect it.
    """
    known = values[is_usual]
    low, median, high = _deciles(known)
    shorter, longer = sorted([median - low, high - median])
    skew = longer / max(shorter, longer / _GREATEST_SKEW, SMALLEST_SPREAD)
    skew /= math.exp(_ERROR_OF_LOG_SKEW / math.sqrt(len(known)))
    if skew <= 1.01:
        return values
    side, bend = (1 if high - median > median - low else -1), longer / (skew - 1)
    along = side * (values - median)
    return side * np.where(along > 0, bend * np.log1p(np.abs(along) / bend), along)


def _least_spread(known: Array, median: float) -> float:
    """One step of a count or a price is no surprise, unless it dwarfs the usual value itself."""
    step = float(np.diff(np.unique(known)).min())
    return min(step, abs(median) * _GREATEST_STEP or step)


def _scaled(values: Array, is_usual: Array, name: str) -> Array:
    """Over the standard deviation. That ignores wild values, or one would hide the rest."""
    known = values[is_usual]
    with np.errstate(over="ignore", invalid="ignore"):
        low, median, high = _deciles(known)
        reach = _WILDEST * (high - low) or np.inf
        deviation = np.clip(known - median, -reach, reach).std(keepdims=True)
    if not deviation or first_extreme(deviation) is not None:
        raise too_extreme(name)
    return standardised(values, median, np.maximum(deviation, _least_spread(known, median)))


def _are_ticks(known: Array, distinct: Array) -> bool:
    """Two like numbers, or one that nearly every row has and others a few steps from it."""
    low, median, high = _deciles(known)
    with np.errstate(over="ignore"):
        reach = np.abs(distinct - median).max()
    if len(distinct) > 2 and low < high:
        return False
    return bool(reach <= _FEW_STEPS * _least_spread(distinct, median) * (1 + 1e-9))


def levelled(table: Encoded, removes_skew: bool = True) -> Encoded:
    """Numbers are scaled, and a column of ticks becomes nominal."""
    columns, ticks = [], {}
    for position in range(table.schema.n_columns):
        values, name = table.column(position), table.schema.name(position)
        if table.schema[position].kind not in (Kind.NOMINAL, Kind.EMPTY):
            values = values.astype(float)
            distinct = np.unique(known := values[values == values])
            if len(distinct) > 1 and _are_ticks(known, distinct):
                names = tuple(table.schema.describe_value(position, value) for value in distinct)
                ticks[position] = Column(Kind.NOMINAL, names)
                codes = np.where(values == values, distinct.searchsorted(values), np.nan)
                values = codes.astype(np.float32)
            elif len(distinct) > 1:
                is_usual = (values == values) & ~wild_values(values)
                values = _scaled(values, is_usual, name)
                if removes_skew and np.ptp(_deciles(values[is_usual])):
                    values = _scaled(_without_skew(values, is_usual), is_usual, name)
        columns.append(values)
    return Encoded(table.schema.with_columns(ticks), table.n_rows, columns)
