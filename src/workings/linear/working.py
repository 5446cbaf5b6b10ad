"""What the workings of all linear models share."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.features import row_steps
from workings.engines.compiling import Array
from workings.linear.training import scaled_weights
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, chain
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

MOST_ROWS, MOST_TERMS, MOST_OUTPUTS = 12, 12, 6
_MOST_WEIGHTS, _COSTS_SHOWN = 24, 12


def precise(value: float) -> Number:
    """With four digits, since a small weight may multiply a large value."""
    return Number(value, min(3, -math.floor(math.log10(abs(value)))) if 0 < abs(value) < 0.1 else 0)


def fit_title(model: Any, name: str, data: TrainingData) -> str:
    return f"{name}: learning {model.target_name_} from {counted(data.n_rows, 'row')}"


def output_names(model: Any) -> list[str]:
    """What tells the outputs apart, if there are several."""
    return [str(label) for label in model.classes_] if model._n_outputs > 1 else [""]


def labelled(symbol: str, *parts: str) -> str:
    inner = ", ".join(filter(None, parts))
    return f"{symbol}({inner})" if inner else symbol


def dense_rows(matrix: Any, rows: Any) -> Array:
    return matrix[rows] if isinstance(matrix, np.ndarray) else matrix[rows].toarray()


def weighted_sum(
    weights: Array, values: Array, bias: float | None, shown: Sequence[int]
) -> Expression:
    """Σ w·x + b, with the terms that are not shown added into one."""
    terms: list[Expression] = [precise(weights[at]) * precise(values[at]) for at in shown]
    if rest := np.delete(weights * values, list(shown)).sum():
        terms.append(Number(rest))
    return chain("+", [*terms, *([] if bias is None else [Number(bias)])])


def weights_step(model: Any) -> Step:
    line, outputs = model._line, output_names(model)[:MOST_OUTPUTS]
    scaled, biases = scaled_weights(line)
    shown = largest(np.abs(scaled).max(axis=0) * line.design.feature_deviations, _MOST_WEIGHTS)
    tables = [(line.weights, line.intercepts)]
    header = ["feature", *(name or "weight" for name in outputs)]
    if line.design.is_scaled and len(outputs) == 1:
        tables = [(scaled, biases), *tables]
        header = ["feature", "weight, scaled", "in original units"]
    rows: list[list[Cell]] = [
        [
            line.design.names[at],
            *(precise(w) for table, _ in tables for w in table[: len(outputs), at]),
        ]
        for at in shown
    ]
    rows.append(["bias b", *(precise(b) for _, table in tables for b in table[: len(outputs)])])
    blocks: list[Block] = [Table(header, rows)]
    if line.design.is_scaled and len(outputs) > 1:
        blocks.append(Text("These are in the original units."))
    blocks += left_out(line.design.n_features, len(shown), "weights, those with least effect")
    return Step("The weights", blocks + left_out(model._n_outputs, len(outputs), "classes"))


def spread_out(count: int, most: int = _COSTS_SHOWN) -> list[int]:
    """Positions that start one by one, and then thin out to the last."""
    return (
        list(range(count))
        if count <= most
        else sorted({0, *np.geomspace(1, count - 1, most - 1).round().astype(int).tolist()})
    )


def costs_step(costs: Array, unit: str, plural: str) -> Step:
    shown = spread_out(len(costs))
    rows: list[list[Cell]] = [[Number(at), Number(costs[at], 3)] for at in shown]
    return Step(
        f"The cost after each {unit}",
        [Table([unit, "cost"], rows), *left_out(len(costs), len(shown), plural)],
    )


def weights_convention(masses: Array | None) -> list[str]:
    return (
        []
        if masses is None
        else [f"Each row's term counts by its weight, and N is their sum, {masses.sum():g}."]
    )


def units_convention(model: Any) -> list[str]:
    return ["A prediction uses the weights in the original units."] * model.design_.is_scaled


def score_steps(model: Any, row: Encoded, symbol: str) -> tuple[list[Step], Array, list[int]]:
    """The steps to a row's scores; those scores; and which of them are shown."""
    line, names = model._line, output_names(model)
    scores = line.scores(row)[0]
    design = replace(line.design, is_scaled=False, is_centred=False)
    values, outputs = design.matrix(row)[0], largest(scores, MOST_OUTPUTS)
    effects = np.abs(line.weights[outputs] * (values - design.unscaled_means)).max(axis=0)
    used = np.flatnonzero((values != 0) | (len(values) <= len(design.means) <= MOST_TERMS))
    shown = used[largest(effects[used], MOST_TERMS)].tolist()
    intercepts = line.intercepts if model.fitted_params_["fit_intercept"] else [None] * len(names)
    blocks: list[Block] = [
        Formula(
            labelled(symbol, names[k]),
            weighted_sum(line.weights[k], values, intercepts[k], shown),
            Number(scores[k]),
        )
        for k in outputs
    ]
    notes: list[Block] = []
    if len(shown) < len(used):
        notes.append(
            Text(
                f"The {len(used) - len(shown):,} features with least effect are added into "
                "one term."
            )
        )
    notes += left_out(len(scores), len(outputs), "classes, those with the lowest scores")
    return (
        [*row_steps(design, row, shown), Step(f"{symbol} = w·x + b", [*notes, *blocks])],
        scores,
        outputs,
    )
