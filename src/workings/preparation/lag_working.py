"""Which earlier row each lagged value comes from."""

from collections.abc import Sequence
from typing import NamedTuple

from workings.notices import listed
from workings.preparation.history import NO_ROW, History
from workings.steps.blocks import Step, Table, Text, left_out
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Kind

_MOST_ROWS, _MOST_COLUMNS, _MOST_LAGS = 12, 8, 7


class Plan(NamedTuple):
    """Columns are given by position."""

    lags: list[int]
    columns: list[int]
    known: list[int]
    time: int | None
    group: int | None

    def names(self, names: Sequence[str]) -> list[str]:
        """A column that is known in advance may already have the name of a lag."""
        taken = dict.fromkeys(names[at] for at in self.known)
        for name in (f"{names[at]}_lag{lag}" for at in self.columns for lag in self.lags):
            while name in taken:
                name += "'"
            taken[name] = None
        return list(taken)


def _history(plan: Plan, table: Encoded) -> History:
    times, groups = (None if at is None else table.column(at) for at in (plan.time, plan.group))
    if plan.time is not None and table.schema[plan.time].kind == Kind.NOMINAL:
        times = table.column(plan.time).astype(str)  # So that it is refused as text.
    return History(table.n_rows, times, groups, table.schema.name(plan.time or 0))


def _cell(table: Encoded, position: int, row: int) -> str:
    return (
        "" if row == NO_ROW else table.schema.describe_value(position, table.column(position)[row])
    )


def _conventions(plan: Plan, table: Encoded) -> list[str]:
    name = table.schema.name
    order = "the order given" if plan.time is None else f"order of {name(plan.time)}"
    within = "" if plan.group is None else f", for each {name(plan.group)} apart"
    known = f"Only {listed(list(map(name, plan.known)))}" if plan.known else "Nothing"
    return [
        f"Rows are taken in {order}{within}, and numbered from 1 as they were given. Lag k is the "
        f"value k rows earlier, and is missing if there is no such row. {known} is taken from the "
        "row itself."
    ]


def of_table(plan: Plan, table: Encoded) -> Working:
    history, name, lags = _history(plan, table), table.schema.name, plan.lags[:_MOST_LAGS]
    shown, steps = history.order[:_MOST_ROWS].tolist(), []
    sources = [history.earlier(lag) for lag in lags]
    keys = [at for at in (plan.group, plan.time) if at is not None]
    for position in plan.columns[:_MOST_COLUMNS]:
        header = ["row", *map(name, keys), name(position), *(f"lag {lag}" for lag in lags)]
        rows = [
            [
                str(row + 1),
                *(_cell(table, at, row) for at in (*keys, position)),
                *(_cell(table, position, source[row]) for source in sources),
            ]
            for row in shown
        ]
        steps.append(Step(name(position), [Table(header, rows)]))
    names = plan.names(list(map(name, range(table.schema.n_columns))))
    blocks = [
        *left_out(table.n_rows, len(shown), "rows"),
        *left_out(len(plan.columns), _MOST_COLUMNS, "columns"),
        *left_out(len(plan.lags), len(lags), "lags"),
        Text(f"The new table has {listed(names, 12)}."),
    ]
    conventions = _conventions(plan, table)
    return Working("Earlier rows as columns", conventions, [*steps, Step("Result", blocks)])


def of_last_row(plan: Plan, table: Encoded) -> Working:
    history, last = _history(plan, table), table.n_rows - 1
    names = plan.names(list(map(table.schema.name, range(table.schema.n_columns))))
    most = _MOST_COLUMNS * _MOST_LAGS
    earlier = [int(history.earlier(lag)[last]) for lag in plan.lags[:most]]
    sources = [(at, last) for at in plan.known]
    sources += [(at, row) for at in plan.columns[:most] for row in earlier]
    rows = [
        [name, "none" if row == NO_ROW else str(row + 1), _cell(table, at, row) or "missing"]
        for name, (at, row) in zip(names[:most], sources, strict=False)
    ]
    blocks = [Table(["column", "from row", "value"], rows), *left_out(len(names), most, "columns")]
    step = Step(f"The features of row {table.n_rows:,}", blocks)
    return Working("A row's lags", _conventions(plan, table), [step])
