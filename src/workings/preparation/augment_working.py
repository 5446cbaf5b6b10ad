"""The working of augmentation: how many rows each class gets, and how the first were made."""

from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.space_working import MOST_COLUMNS_SHOWN, distance_blocks, space_conventions
from workings.notices import counted
from workings.preparation.augmenting import DAY, Recipe, Trail
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number
from workings.steps.working import Working
from workings.table.schema import CONTINUOUS, Kind, Schema

_MOST_ROWS, _MOST_CLASSES = 3, 20


def _conventions(model: Any, recipe: Recipe) -> list[str]:
    rules = ["A new row starts as a copy of a training row, its base, and has the same class."]
    if recipe.space is not None:
        rules[0] += (
            f" Its neighbour is drawn from the base's {model.n_neighbors:,} nearest rows of that "
            "class, the earlier winning a tie, and t from 0 to 1. A number moves from the base's "
            "a to a + t·(b − a). A label, or a number where either row has a gap, becomes the "
            "neighbour's with chance t."
        )
        rules += space_conventions(recipe.space)
    if recipe.noise:
        rules.append(
            f"Noise adds {recipe.noise:g}·s·z to a number, where s is its standard deviation in "
            f"the class and z is a standard normal draw. With chance {recipe.noise:g}, it swaps a "
            "label for that of a random row of the class."
        )
    rules.append(
        "Whole numbers and whole days are rounded, and numbers stay within the column's range. "
        "An ordinal value is its position, counted from 0, and a date is seconds since 1970."
    )
    return rules


def _counts(model: Any, recipe: Recipe) -> Step:
    data = recipe.data
    given = np.bincount(data.target.values, minlength=data.n_classes)
    rows: list[list[Cell]] = [
        [str(label), Number(old), Number(new), Number(old + new)]
        for label, old, new in zip(
            model.classes_[:_MOST_CLASSES], given, model.n_new_rows_, strict=False
        )
    ]
    size = "the size of the largest" if data.weights is None else "the weight of the heaviest"
    goal = f"{size} class" if model.balance else "its own size"
    rule = Text(f"Each class grows to {1 + model.growth:g} times {goal}, to the nearest row.")
    table = Table([model.target_name_, "given", "new", "in all"], rows)
    return Step("How many rows", [rule, table, *left_out(len(given), len(rows), "classes")])


def _cell(schema: Schema, column: int, value: float) -> Cell:
    is_number = schema[column] == CONTINUOUS and value == value
    return Number(value) if is_number else schema.describe_value(column, value)


def _arithmetic(recipe: Recipe, row: int, column: int, trail: Trail) -> list[Block]:
    table, noisy, final = recipe.data.table, trail.noisy[row], trail.final[row]
    name, values = table.schema.name(column), table.column(column)
    if table.schema[column].kind == Kind.NOMINAL:
        swap = Text(f"Noise takes {name} from a random row of the class.")
        return [swap] * bool(trail.draws[row])
    if noisy != noisy:
        return []
    a, b = float(values[recipe.bases[row]]), float(values[recipe.partners[row]])
    value: Expression = Number(trail.moved[row])
    if recipe.shares[row] and a == a and b == b:
        value = Number(a) + Number(recipe.shares[row]) * (Number(b) - a)
    if recipe.noise:
        value = value + Number(recipe.noise) * trail.spreads[row] * trail.draws[row]
    is_rounded = abs(final - noisy) <= trail.grain / 2
    rounding = "rounded to a day" if trail.grain == DAY and final else "rounded"
    note = (rounding if is_rounded else "kept within the range") * bool(final != noisy)
    return [Formula(name, value, Number(noisy), note)]


def _new_row(model: Any, recipe: Recipe, row: int, trails: list[Trail]) -> Step:
    data, schema, space = recipe.data, recipe.data.table.schema, recipe.space
    parents = np.array(list(dict.fromkeys((recipe.bases[row], recipe.partners[row]))))
    names = [f"row {number:,}" for number in data.given(parents) + 1]
    blocks: list[Block] = [Text(f"The base is {names[0]}.")]
    if space is not None and len(parents) > 1:
        share = Number(recipe.shares[row]).written(3)
        blocks = [Text(f"The base is {names[0]}, the neighbour is {names[1]}, and t = {share}.")]
        base, partner = space.values(data.table.take(parents))
        if not row:
            distance = recipe.distances[row]
            blocks += distance_blocks(space, base, partner, (names[0], names[1]), distance)
    rows: list[list[Cell]] = []
    for column, trail in enumerate(trails):
        blocks += _arithmetic(recipe, row, column, trail)
        values = [*data.table.column(column)[parents].tolist(), trail.final[row]]
        rows.append([schema.name(column), *(_cell(schema, column, value) for value in values)])
    blocks.append(Table(["column", *names, "new row"], rows))
    blocks += left_out(schema.n_columns, len(rows), "columns")
    return Step(f"New row {row + 1:,}, of class {model.classes_[recipe.labels[row]]}", blocks)


def of_fit(model: Any, recipe: Recipe) -> Working:
    data, n_new = recipe.data, len(recipe.bases)
    trails = list(map(recipe.trail, range(data.table.schema.n_columns)[:MOST_COLUMNS_SHOWN]))
    firsts = np.unique(recipe.labels, return_index=True)[1]
    shown = sorted([*firsts, *np.setdiff1d(range(min(n_new, _MOST_ROWS)), firsts)][:_MOST_ROWS])
    name = type(getattr(model._member, "foreign", model._member)).__name__
    last = Text(f"{name} is fitted on all {counted(data.n_rows + n_new, 'row')}.")
    steps = [
        _counts(model, recipe),
        *(_new_row(model, recipe, int(row), trails) for row in shown),
        Step("The classifier", [*left_out(n_new, len(shown), "new rows"), last]),
    ]
    title = f"Augmentation: learning {model.target_name_} from {counted(data.n_rows, 'row')}"
    return Working(title, _conventions(model, recipe), steps)


def with_reminder(model: Any, working: Working) -> Working:
    """The classifier's own working of a prediction, whose counts include the new rows."""
    made = counted(model.n_new_rows_.sum(), "new row")
    reminder = f"Augmentation added {made} to the training rows. It leaves this row as it is."
    return replace(working, conventions=[reminder, *working.conventions])
