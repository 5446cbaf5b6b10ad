"""The working of kernel regression: each row's weight, and the mean or line that they give."""

from typing import TYPE_CHECKING

import numpy as np

from workings.base.space_working import MOST_COLUMNS_SHOWN, space_conventions
from workings.engines.compiling import Array
from workings.engines.distances.smoothing import LocalFit
from workings.neighbours import search_working
from workings.neighbours.search_working import MOST_ROWS_SHOWN, ROW_NUMBERS
from workings.neighbours.weight_working import RULES, Weighed
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number, chain
from workings.steps.working import Working
from workings.table.encoded import Encoded

if TYPE_CHECKING:
    from workings.neighbours.kernel_regression import KernelRegression


def _working(model: "KernelRegression", steps: list[Step]) -> Working:
    rule = RULES["gaussian"].format(width=model.kernel_width_)
    title = f"Kernel regression, by a {'local line' if len(model._inputs) else 'weighted mean'}"
    return Working(title, [*space_conventions(model.space_), rule, ROW_NUMBERS], steps)


def of_fit(model: "KernelRegression") -> Working:
    return _working(model, search_working.memory_steps(model._examples, None))


def of_prediction(model: "KernelRegression", row: Encoded) -> Working:
    examples, values, name = model._examples, model.space_.values(row), model.target_name_
    smoothed = model._smoothed(values)
    order = smoothed.distances[0].argsort(kind="stable")
    shown, distances = order[:MOST_ROWS_SHOWN].tolist(), smoothed.distances[0, order]
    weighed = Weighed(
        [examples.name(own) for own in shown],
        distances,
        examples.row_weights[order],
        smoothed.weights[0, order],
        "gaussian",
        model.kernel_width_,
    )
    steps = [search_working.distance_step(examples, row, shown, distances[: len(shown)])]
    steps += weighed.steps()
    mean, result = weighed.mean(examples.targets[order]), Number(smoothed.predictions[0])
    if not len(model._inputs):
        steps.append(Step("Prediction", [*weighed.lumped(), Formula(name, mean, result)]))
        return _working(model, steps)
    level = Number(smoothed.fit.anchors[0, -1] + smoothed.fit.means[0, -1])
    steps.append(Step("Weighted mean", [*weighed.lumped(), Formula(f"mean {name}", mean, level)]))
    steps.append(_line_step(model, smoothed.fit, values[0, model._inputs], level, result))
    return _working(model, steps)


def _line_step(
    model: "KernelRegression", fit: LocalFit, inputs: Array, level: Number, result: Number
) -> Step:
    means, slopes, steps = (fit.anchors + fit.means)[0], fit.slopes[0], fit.steps(inputs)[0]
    shown = largest(np.abs(slopes * steps), MOST_COLUMNS_SHOWN)
    rows: list[list[Cell]] = [
        [
            model.schema_.name(model.space_.columns[model._inputs[at]]),
            "missing" if np.isnan(inputs[at]) else Number(inputs[at]),
            *map(Number, (means[at], steps[at], slopes[at])),
        ]
        for at in shown
    ]
    rest = [np.delete(slopes * steps, shown).sum()] * (len(shown) < len(slopes))
    line = chain("+", [level, *(Number(slopes[at]) * steps[at] for at in shown), *rest])
    blocks: list[Block] = [
        Text(
            "The line passes through the weighted means, with the slopes that make Σ w·error² "
            "least. A missing number is taken to be its weighted mean."
        ),
        Table(["column", "query", "weighted mean", "difference", "slope"], rows),
        *left_out(len(slopes), len(shown), "columns, which make the last term"),
        Formula(model.target_name_, line, result),
    ]
    return Step("The local line", blocks)
