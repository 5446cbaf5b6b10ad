"""The working of a network's prediction: one row's forward pass, unit by unit."""

from typing import Any

from workings.base.features import row_steps
from workings.engines.compiling import Array
from workings.engines.neural.activations import SIGMOID
from workings.engines.neural.prediction import units_for_row
from workings.neural.unit_working import (
    DECIMALS,
    Layout,
    activated,
    forward_blocks,
    has_scaled_target,
    share_of,
)
from workings.steps.blocks import Block, Formula, Step, Text, left_out
from workings.steps.expressions import Expression, Number
from workings.steps.working import Working
from workings.table.encoded import Encoded


def forward_steps(model: Any, row: Encoded) -> tuple[Layout, list[Array], Array, list[Step]]:
    """Also gives each level's values, and the output layer's sums."""
    network, features = model._network(), model.design_.matrix(row)
    sums, outputs = ([layer[0] for layer in part] for part in units_for_row(network, features))
    layout = Layout(model, network, ranking=outputs[-1])
    values = [features[0], *outputs]
    weights, steps = network.matrices(network.weights), row_steps(model.design_, row)
    for level in layout.levels:
        below, own = values[level - 1], values[level]
        blocks = forward_blocks(layout, level, weights[level - 1], below, sums[level - 1], own)
        blocks += left_out(len(own), len(layout.shown[level]), "units")
        if level == layout.last:
            blocks += left_out(layout.last, len(layout.levels), "layers, the middle ones")
        steps.append(Step(layout.layer_name(level).capitalize(), blocks))
    return layout, values, sums[-1], steps


def prediction_working(model: Any, row: Encoded) -> Working:
    layout, values, sums, steps = forward_steps(model, row)
    if hasattr(model, "classes_"):
        steps.append(Step("Probabilities", _probabilities(layout, row, sums, values[-1])))
    else:
        steps.append(Step("Prediction", [_amount(model, row, values[-1][0])]))
    title = f"Neural network: predicting {model.target_name_} for one row"
    return Working(title, layout.conventions(), steps, DECIMALS)


def _probabilities(layout: Layout, row: Encoded, sums: Array, outputs: Array) -> list[Block]:
    model, labels = layout.model, layout.shown[-1]
    probabilities = model.probabilities_encoded(row)[0]
    shares: list[Expression] = [Number(outputs[label]) for label in labels]
    if len(probabilities) == 2:
        labels, shares = [0, 1], [activated(SIGMOID, -sums[0]), *shares]
    elif layout.activation(layout.last) == SIGMOID:
        shares = [share_of(outputs, label, labels) for label in labels]
    winner = int(probabilities.argmax())
    blocks: list[Block] = [
        Formula(f"P({model.classes_[k]})", share, Number(probabilities[k]), "best" * (k == winner))
        for k, share in zip(labels, shares, strict=True)
    ]
    is_tied = (probabilities == probabilities.max()).sum() > 1
    tie = ", the first of the tied classes" * bool(is_tied)
    return [*blocks, Text(f"Prediction: {model.target_name_} = {model.classes_[winner]}{tie}.")]


def _amount(model: Any, row: Encoded, output: float) -> Formula:
    amount: Expression = Number(output)
    if has_scaled_target(model):
        amount = Number(model.target_centre_) + Number(model.target_unit_) * Number(output, 2)
    return Formula(model.target_name_, amount, Number(model.predict_encoded(row)[0]))
