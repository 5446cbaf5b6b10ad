"""The workings of logistic regression, the linear SVM, and any linear prediction of a class."""

from typing import Any

import numpy as np

from workings.base.features import design_conventions, design_steps
from workings.engines.compiling import Array
from workings.linear import descent_working
from workings.linear import working as shared
from workings.linear.descent import Descent
from workings.linear.losses import mean_losses
from workings.linear.training import scaled_weights
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_LOSS_NAMES = {
    "zero_one": "0-1",
    "squared": "squared",
    "cross_entropy": "cross-entropy",
    "hinge": "hinge",
}
_SAFE_POWER = 200  # exp of any more might overflow.


def _losses_step(model: Any, data: TrainingData, masses: Array | None) -> Step:
    scores, labels = model._line.scores(data.table), data.target.values
    predicted = model.predict_encoded(data.table)
    numbers = data.row_numbers
    is_single = model._n_outputs == 1
    rows: list[list[Cell]] = []
    for at in range(min(data.n_rows, shared.MOST_ROWS)):
        own = mean_losses(scores[at : at + 1], predicted[at : at + 1], labels[at : at + 1], None)
        score = scores[at, 0 if is_single else labels[at]]
        rows.append(
            [
                str(numbers[at]),
                str(model.classes_[labels[at]]),
                Number(score),
                *map(Number, own.values()),
            ]
        )
    means = mean_losses(scores, predicted, labels, masses)
    table = Table(
        ["row", "class", "z" if is_single else "its z", *_LOSS_NAMES.values()],
        [*rows, ["mean", "", "", *map(Number, means.values())]],
    )
    formulas = (
        "With y = ±1: squared is ½(z − y)², cross-entropy is ln(1 + exp(−y·z)), "
        "and hinge is max(0, 1 − y·z)."
        if is_single
        else "Cross-entropy is −ln of the softmax of the row's class. Squared, ½(z − y)², "
        "and hinge, max(0, 1 − y·z), "
        "are summed over the classes, with y = 1 for the row's own and −1 for the others."
    )
    return Step("The losses", [Text(formulas), table, *left_out(data.n_rows, len(rows), "rows")])


def fit_working(
    model: Any,
    name: str,
    data: TrainingData,
    conventions: list[str],
    steps: list[Step],
    last: list[Step],
) -> Working:
    """`steps` lead up to the weights, and `last` follow them."""
    title = shared.fit_title(model, name, data)
    if data.n_classes == 1:
        return Working(title, [], [Step("One class", [Text(f"Every row is {model.classes_[0]}.")])])
    losses = _losses_step(model, data, masses := model._training_of(data).masses)
    conventions = [*conventions, *shared.weights_convention(masses)]
    steps = [*design_steps(model.design_), *steps, shared.weights_step(model), *last, losses]
    return Working(title, [*conventions, *design_conventions(model.design_)], steps)


def signs_convention(model: Any) -> str:
    if model._n_outputs > 1:
        return (
            "Each class has a score z = w·x + b, with y = 1 for its own rows and −1 for the rest."
        )
    return (
        "The score is z = w·x + b, "
        f"with y = 1 for {model.classes_[-1]} and −1 for {model.classes_[0]}."
    )


def logistic_working(model: Any, data: TrainingData, descent: Descent | None) -> Working:
    penalty = f" + 1/(2CN)·Σw², with C = {model.C:g}" if model._is_penalised else ""
    output = (
        "Each class has a score z = w·x + b and an output y = exp(z)/Σ exp(z). "
        "Its target t is 1 for its own rows, and otherwise 0."
        if model._n_outputs > 1
        else "The score is z = w·x + b, and y = 1/(1 + exp(−z)) is the probability of "
        f"{model.classes_[-1]}, whose target t is 1."
    )
    conventions = [output, f"The cost is J = mean cross-entropy{penalty}, in natural logs."]
    if descent is not None:
        conventions += descent_working.conventions(model)
        steps = descent_working.descent_steps(
            model, descent, model._training_of(data), data.row_numbers
        )
    else:
        costs = shared.costs_step(model.cost_history_, "step", "steps")
        how = Text(
            "From zero weights, each step is −H⁻¹·∇J, with H the Hessian or an estimate of it. "
            "For steps to follow by hand, use solver='gd'."
        )
        steps = [
            Step(
                costs.title,
                [
                    how,
                    *costs.blocks,
                    *map(Text, model._summary_notes()[1:] * bool(model._is_separated)),
                ],
            )
        ]
    return fit_working(model, "Logistic regression", data, conventions, steps, [])


def _margin_blocks(
    model: Any, data: TrainingData, output: int, name: str, scores: Array
) -> list[Block]:
    weights = scaled_weights(model._line)[0][output]
    if not weights.any():
        return [Text("Every weight is 0, so there is no boundary.")]
    squares = (
        [shared.precise(w) ** 2 for w in weights]
        if len(weights) <= shared.MOST_TERMS
        else [Number(weights @ weights, 2)]
    )
    width = Formula(
        shared.labelled("margin", name),
        Number(2) / call("sqrt", chain("+", squares)),
        Number(model.margin_[output]),
    )
    signs = np.where(data.target.values == output + (model._n_outputs == 1), 1, -1)
    inside, numbers = np.flatnonzero(signs * scores < 1), data.row_numbers
    slacks: list[Block] = [
        Formula(
            f"ξ(row {numbers[at]})",
            Number(1) - Number(signs[at]) * scores[at],
            Number(1 - signs[at] * scores[at]),
            "wrong side" * bool(signs[at] * scores[at] <= 0),
        )
        for at in inside[: shared.MOST_ROWS // min(model._n_outputs, 3)]
    ]
    return [width, *slacks, *left_out(len(inside), len(slacks), "rows with slack")]


def margin_working(model: Any, data: TrainingData) -> Working:
    scores = model._line.scores(data.table)
    names = shared.output_names(model)[: shared.MOST_OUTPUTS]
    blocks: list[Block] = [
        Text("The margin is 2/‖w‖ wide. A row with y·z below 1 has the slack ξ = 1 − y·z.")
    ]
    for output, name in enumerate(names):
        blocks += _margin_blocks(model, data, output, name, scores[:, output])
    bias = " + b²" if model.intercept_scaling == 1 else f" + (b/{model.intercept_scaling:g})²"
    cost = (
        f"It minimises ½(Σw²{bias * model.fit_intercept}) + C·Σξ{'²' * (model.loss != 'hinge')}, "
        f"with C = {model.C:g}."
    )
    return fit_working(
        model,
        "Linear SVM",
        data,
        [signs_convention(model), cost],
        [],
        [Step("Margin and slacks", blocks)],
    )


def _probabilities(
    model: Any, row: Encoded, scores: Array, outputs: list[int], winner: int
) -> list[Block]:
    shares, notes = model.probabilities_encoded(row)[0], list[Block]()
    expressions: list[Expression]
    if len(scores) == 1:
        z, outputs = Number(scores[0]), [0, 1]
        # The form that cannot overflow.
        expressions = [
            Number(1) / (Number(1) + call("exp", power))
            if power.evaluate() < _SAFE_POWER
            else call("exp", -power)
            for power in (z, -z)
        ]
    else:
        top = scores.max() * (np.abs(scores).max() > _SAFE_POWER)
        notes += [Text("The largest score is first taken from each, to keep exp in range.")] * bool(
            top
        )
        powers = [call("exp", Number(scores[k] - top)) for k in outputs]
        rest = [Number(np.exp(np.delete(scores, outputs) - top).sum(), 1)] * (
            len(outputs) < len(scores)
        )
        expressions = [power / chain("+", [*powers, *rest]) for power in powers]
    return notes + [
        Formula(
            f"P({model.classes_[k]} | row)",
            expression,
            Number(shares[k], 1),
            "chosen" * (k == winner),
        )
        for k, expression in zip(outputs, expressions, strict=True)
    ]


def row_working(model: Any, row: Encoded) -> Working:
    steps, scores, outputs = shared.score_steps(model, row, "z")
    classes = model.classes_
    winner = int(model.predict_encoded(row)[0])
    blocks = list[Block]()
    if len(classes) > 2:
        rule = "The highest score wins, and a tie goes to the first class."
    elif hasattr(model, "threshold"):
        rule = f"{classes[-1]} is predicted if its probability is above {model.threshold:g}."
    else:
        rule = (
            f"sign(z) decides: {classes[-1]} if z {'≥' if model._threshold else '>'} 0, "
            f"and otherwise {classes[0]}."
        )
    if hasattr(model, "predict_proba") and len(classes) > 1:
        blocks += _probabilities(model, row, scores, outputs, winner)
    blocks.append(Text(f"Prediction: {model.target_name_} = {classes[winner]}."))
    title = f"{type(model).__name__}: predicting {model.target_name_} for one row"
    return Working(
        title,
        [*shared.units_convention(model), rule],
        [*steps, Step("The class", blocks)],
    )
