"""Earlier rows as columns."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from workings.base.estimator import State
from workings.base.parameters import NONE, Rule, whole
from workings.engines.compiling import Array
from workings.preparation import lag_working
from workings.preparation.columns import Columns, position_of, positions_of
from workings.preparation.history import History
from workings.preparation.lag_working import Plan
from workings.preparation.transformer import COLUMN, COLUMNS, TableTransformer
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.encoding import match_table
from workings.table.sources import one_row
from workings.table.training import TrainingData

_LONGEST_LAG, _MOST_COLUMNS = 10**9, 20_000
_LAG = Rule("a whole number from 1 up", lambda lag: whole(1).accepts(lag) and lag <= _LONGEST_LAG)
LAG_RULES = {
    "lags": _LAG
    | Rule(
        "a list of them",
        lambda v: isinstance(v, list | tuple | np.ndarray) and len(v) and all(map(_LAG.accepts, v)),
    ),
    "columns": NONE | COLUMNS,
    "time": NONE | COLUMN,
    "group": NONE | COLUMN,
    "known": NONE | COLUMNS,
}


class LagFeatures(TableTransformer):
    """Describe each row by the rows before it, in columns such as `rain_lag1`.

    The rows stay in the order given. A lag that reaches before the first row is missing, since
    nothing is kept from the training rows.

    Parameters
    ----------
    lags : int or list of int, default=1
        How many rows to look back, or exactly which, such as [1, 7]. They count rows, not days.
    columns : list of names or positions, optional
        The columns to lag, of any kind. By default, all but the time and the group.
    time : name or position, optional
        The column that orders the rows. By default they are in order already.
    group : name or position, optional
        The column that tells several series apart. No lag crosses from one to another.
    known : list of names or positions, optional
        Columns known in advance, such as a holiday. Only these are kept from the row itself.

    Examples
    --------
    >>> import workings as wk
    >>> wk.LagFeatures(2).fit_transform({"sky": ["sun", "rain", "fog"]}).rows()
    [(None, None), ('sun', None), ('rain', 'sun')]
    """

    _rules = LAG_RULES
    lags: Any
    columns: Any
    time: Any
    group: Any
    known: Any

    def __init__(
        self,
        lags: Any = 1,
        *,
        columns: Any = None,
        time: Any = None,
        group: Any = None,
        known: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    def fit(self, X: Any, y: Any = None) -> Self:  # type: ignore[override]
        """Learn the table's columns. `y` is there for pipelines, and is not used."""
        return super().fit(X, y)

    def _training_data(
        self, X: Any, y: Any, sample_weight: Any, extend: bool = False
    ) -> TrainingData:
        if sample_weight is not None:
            raise ValueError("LagFeatures takes no sample_weight, since it only moves values.")
        return super()._training_data(X, y, None)

    def _planned(self) -> Plan:
        schema = self.schema_
        time, group = (
            None if (column := getattr(self, name)) is None else position_of(column, schema, name)
            for name in ("time", "group")
        )
        if time is not None and time == group:
            raise ValueError("The time and the group must be different columns.")
        columns = [at for at in range(schema.n_columns) if at not in (time, group)]
        if self.columns is not None:
            columns = positions_of(self.columns, schema, "columns")
        lags = sorted(set(map(int, self.lags))) if np.ndim(self.lags) else range(1, self.lags + 1)
        if not 0 < (count := len(lags) * len(columns)) <= _MOST_COLUMNS:
            raise ValueError(
                f"These lags and columns make {count:,} new columns. "
                f"There must be from 1 to {_MOST_COLUMNS:,}."
            )
        known = [] if self.known is None else positions_of(self.known, schema, "known")
        return Plan(list(lags), columns, known, time, group)

    def _learn(self, data: TrainingData) -> None:
        self.plan_ = self._planned()

    def _names_out(self, names: list[str]) -> list[str]:
        return self.plan_.names(names)

    def history(self, given: Columns) -> History:
        time, group = self.plan_.time, self.plan_.group
        times, groups = (None if at is None else given[at] for at in (time, group))
        return History(given.n_rows, times, groups, self.schema_.name(time or 0))

    def columns_from(self, given: Columns, rows_back: Callable[[int], Array]) -> list[Any]:
        """The lagged columns, where `rows_back` gives the rows for each lag."""
        rows = list(map(rows_back, self.plan_.lags))
        return [given.gathered(at, own) for at in self.plan_.columns for own in rows]

    def transformed(self, given: Columns, history: History) -> Any:
        columns = [given[at] for at in self.plan_.known] + self.columns_from(given, history.earlier)
        return given.assembled(self.get_feature_names_out().tolist(), columns)

    def transform(self, X: Any) -> Any:
        """The columns known in advance, and then each column's lags."""
        given = self.own_columns(X)
        return self.transformed(given, self.history(given))

    def show_prediction(self, row: Any) -> Working:
        """Where the features of a table's last row come from."""
        self.require_fitted()
        table = match_table(one_row(row), self.schema_, type(self).__name__, learn_levels=True)
        return self._prediction_working(table)

    def saved_state(self) -> State:
        return {}

    def restore_state(self, state: State) -> None:
        self.plan_ = self._planned()

    def _fit_working(self, data: TrainingData, record: None) -> Working:
        return lag_working.of_table(self.plan_, data.table)

    def _prediction_working(self, row: Encoded) -> Working:
        return lag_working.of_last_row(self.plan_, row)
