"""The working of an autoencoder on one row: through to its code, and back."""

from typing import Any

from workings.base.features import MOST_FEATURES_SHOWN
from workings.engines.compiling import Array
from workings.neural.prediction_working import forward_steps
from workings.neural.rebuilding import rebuilt_table
from workings.neural.unit_working import DECIMALS, rest_note, squared_differences
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import CONTINUOUS


def _cell(row: Encoded, column: int) -> Cell:
    value = float(row.column(column)[0])
    is_number = row.schema[column] == CONTINUOUS and value == value
    return Number(value) if is_number else row.schema.describe_value(column, value)


def _comparison(model: Any, row: Encoded, outputs: Array) -> list[Block]:
    schema, rebuilt = model.schema_, rebuilt_table(model.design_, outputs[None])
    columns = range(schema.n_columns)[:MOST_FEATURES_SHOWN]
    rows = [[schema.name(at), _cell(row, at), _cell(rebuilt, at)] for at in columns]
    table = Table(["column", "given", "rebuilt"], rows)
    return [table, *left_out(schema.n_columns, len(rows), "columns")]


def rebuilding_working(model: Any, row: Encoded, error: float) -> Working:
    layout, values, _, steps = forward_steps(model, row)
    features, outputs, shown = values[0], values[-1], layout.shown[-1]
    blocks = _comparison(model, row, outputs)
    if len(features):
        mean = squared_differences(outputs, features, shown) / len(features)
        blocks.append(Formula("error", mean, Number(error)))
        if note := rest_note(len(features), shown, "feature"):
            blocks.append(Text(f"In the sum, {note}, added up."))
    depth, names = model._code_depth, model.get_feature_names_out()
    code: list[Block] = [
        Formula(names[unit], value, value, f"a({layout.name(depth, unit)})")
        for unit in layout.shown[depth]
        for value in [Number(values[depth][unit])]
    ]
    steps += [
        Step("The row, rebuilt", blocks),
        Step("The code, which transform gives", code + left_out(len(names), len(code), "units")),
    ]
    conventions = [*layout.conventions(), "Noise is only for training, so nothing is hidden here."]
    return Working("Autoencoder: encoding and rebuilding one row", conventions, steps, DECIMALS)
