"""Rows past the end of a series, whose own forecasts stand in for their targets."""

from typing import Any

import numpy as np

from workings.engines.threads import stop_if_cancelled
from workings.notices import counted, warn
from workings.preparation.columns import Columns
from workings.preparation.history import NO_ROW
from workings.preparation.lagged import is_known
from workings.preparation.lags import LagFeatures

CARRIED = "Past a series' last target, each row's forecast stands in for its target in later lags."


def _forecasts(lags: LagFeatures, model: Any, given: Columns, target: int, steps: Any) -> list[Any]:
    """The targets, with a forecast for each row that is some `steps` past the last of them."""
    plan, history, names = lags.plan_, lags.history(given), lags.get_feature_names_out().tolist()
    # The extra value is for NO_ROW.
    values = np.array([*given[target].to_list(), None], object)
    values[:-1][~is_known(given[target])] = None
    earlier = list(map(history.earlier, plan.lags))
    ahead = np.flatnonzero(steps)
    for step in range(1, steps.max() + 1):
        stop_if_cancelled()
        rows = ahead[steps[ahead] == step]
        columns = [given.gathered(at, rows) for at in plan.known]
        columns += [
            given.listed(values[own[rows]].tolist())
            if at == target
            else given.gathered(at, own[rows])
            for at in plan.columns
            for own in earlier
        ]
        values[rows] = model.predict(given.frame(names, columns)).tolist()
    return values[:-1].tolist()


def carried_forward(
    lags: LagFeatures, model: Any, table: Any, target: int, n_beyond: int = 0
) -> Any:
    """The table itself, unless one of its rows, or `n_beyond` more, needs an earlier forecast."""
    given, schema = lags.own_columns(table, as_frame=True), lags.schema_
    if target not in lags.plan_.columns or (has_target := is_known(given[target])).all():
        return table
    if not has_target.any():
        raise ValueError(
            f"No row has a value of {schema.name(target)!r} to forecast from. "
            "Put the latest rows that have one in the same table."
        )
    history = lags.history(given)
    steps, previous = history.steps_past(has_target), history.earlier(lags.plan_.lags[0])
    has_value = has_target | (steps > 0)
    if n_blind := int((~has_target & ((previous == NO_ROW) | ~has_value[previous])).sum()):
        warn(
            f"The earlier {schema.name(target)!r} is missing too for {counted(n_blind, 'row')} "
            "without one, so there is little to forecast from."
        )
    if steps.max() + n_beyond <= lags.plan_.lags[0]:
        return table
    columns = [given[at] for at in range(schema.n_columns)]
    columns[target] = given.listed(_forecasts(lags, model, given, target, steps))
    return given.assembled(list(map(schema.name, range(schema.n_columns))), columns)
