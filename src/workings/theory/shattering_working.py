"""The points, their labellings and the verdict, as a `Working`."""

from collections.abc import Sequence

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Step, Table, Text, left_out
from workings.steps.figures import Axis, Figure, Mark, Points
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.theory.families import Failure, point_name

_MOST_COLUMNS_SHOWN = 6


def signs(is_positive: Array) -> str:
    return " ".join(np.where(is_positive, "+", "−"))


def shattering_working(
    name: str,
    conventions: Sequence[str],
    table: Encoded,
    labellings: Sequence[Block],
    failure: Failure | None,
) -> Working:
    steps = [Step("Points", _point_blocks(table))]
    steps += [Step("Labellings", labellings)] * bool(labellings)
    if failure is None:
        verdict = Text(f"All {2**table.n_rows:,} labellings can be had.")
        steps.append(Step("Shattered", [verdict, _figure(table, None)]))
    else:
        labels = enumerate(signs(failure.is_positive).split())
        verdict = Text(
            f"This labelling fails: {', '.join(f'{point_name(p)} {s}' for p, s in labels)}."
        )
        steps.append(Step("Not shattered", [verdict, *failure.reasons, _figure(table, failure)]))
    return Working(f"Shattering {counted(table.n_rows, 'point')} with {name}", conventions, steps)


def _point_blocks(table: Encoded) -> list[Block]:
    schema = table.schema
    columns = range(min(schema.n_columns, _MOST_COLUMNS_SHOWN))
    rows = [
        [point_name(row), *(schema.describe_value(at, table.column(at)[row]) for at in columns)]
        for row in range(table.n_rows)
    ]
    header = ["point", *map(schema.name, columns)]
    return [Table(header, rows), *left_out(schema.n_columns, len(columns), "columns")]


def _axis(table: Encoded, at: int) -> tuple[Array, Axis]:
    if at >= table.schema.n_columns:
        return np.zeros(table.n_rows), Axis(names=[""])
    values, column = table.column(at).astype(float), table.schema[at]
    if column.has_levels or np.isnan(values).all():
        return values, Axis(table.schema.name(at), column.levels or None)
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = (high - low or abs(high) or 1) / 5  # Room for the points' names and the legend.
    return values, Axis(table.schema.name(at), limits=(low - margin, high + 1.5 * margin))


def _figure(table: Encoded, failure: Failure | None) -> Figure:
    (x, x_axis), (y, y_axis) = _axis(table, 0), _axis(table, 1)
    groups = {"": np.ones(table.n_rows, bool)}
    marks: list[Mark] = []
    if failure is not None:
        groups = {"+": failure.is_positive, "−": ~failure.is_positive}
        marks += failure.guides
    marks += [
        Points(sign, x[rows], y[rows], [point_name(row) for row in np.flatnonzero(rows)])
        for sign, rows in groups.items()
        if rows.any()
    ]
    title = "The points" if failure is None else "The labelling that fails"
    caption = "Only the first two columns are drawn." * (table.schema.n_columns > 2)
    return Figure(title, marks, x_axis, y_axis, caption)
