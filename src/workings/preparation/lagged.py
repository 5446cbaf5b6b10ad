"""A series as a table to learn from: each row's target, and only what was known before it."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import _safe_indexing

from workings.engines.compiling import Array
from workings.preparation.columns import position_of
from workings.preparation.history import NO_ROW, History
from workings.preparation.lags import LagFeatures
from workings.table.columns import read_column


class Lagged(NamedTuple):
    """Of the rows that can be learned from, in the order given."""

    X: Any
    y: Any
    times: Any  # For splits in time. With no time column, each row's place in its group.
    previous: Any  # The target at the shortest lag: the forecast that nothing changes.
    rows: Array  # Their positions in the table.
    features: LagFeatures  # Fitted.


def is_known(column: Any) -> Array:
    _, values, labels = read_column(column)
    return values == values if labels is None else values >= 0


def _rows_to_learn_from(has_target: Array, history: History, lags: list[int]) -> Array:
    """Those with a target at every lag, since filled-in lags would bend a line's weights.

    If that would lose most of them, the shortest lag is enough.
    """
    has_lags = ((rows != NO_ROW) & has_target[rows] for rows in map(history.earlier, lags))
    usable = has_target & next(has_lags)
    complete = reduce(np.logical_and, has_lags, usable)
    return np.flatnonzero(complete if 2 * complete.sum() >= usable.sum() else usable)


def lagged_table(
    table: Any,
    target: Any,
    lags: Any = 1,
    time: Any = None,
    group: Any = None,
    known: Any = None,
    columns: Any = None,
) -> Lagged:
    """The table includes the target. The other arguments are those of `LagFeatures`."""
    features = LagFeatures(lags, columns=columns, time=time, group=group, known=known).fit(table)
    plan, position = features.plan_, position_of(target, features.schema_, "target")
    name = features.schema_.name(position)
    if position in (*plan.known, plan.time, plan.group):
        raise ValueError(f"The target {name!r} cannot be the time, the group or known in advance.")
    given = features.own_columns(table, as_frame=True)
    history = features.history(given)
    y, earlier = given[position], history.earlier(plan.lags[0])
    rows = _rows_to_learn_from(is_known(y), history, plan.lags)
    if not len(rows):
        raise ValueError(f"No row has both a value of {name!r} and an earlier one to learn from.")
    X = _safe_indexing(features.transformed(given, history), rows)
    times = history.ages if plan.time is None else given[plan.time]
    previous = _safe_indexing(y, earlier[rows]).rename(f"the previous {name}")
    y = _safe_indexing(y, rows).rename(name)
    if given.is_pandas:
        previous.index = y.index
    return Lagged(X, y, _safe_indexing(times, rows), previous, rows, features)
