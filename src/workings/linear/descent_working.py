"""The working of gradient descent: each step's errors, gradient and new weights."""

from typing import Any

import numpy as np

from workings.engines import losses
from workings.engines.compiling import Array
from workings.engines.linear.rows import Rows
from workings.engines.linear.scoring import probabilities, scores_of
from workings.linear import working as shared
from workings.linear.descent import Descent, Move
from workings.linear.training import Training
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, call, chain

_MOST_WEIGHTS, _MOST_OUTPUTS, _MOST_ROWS = 5, 3, 8
_KINDS = {"gd": "all the rows", "minibatch": "a batch of rows", "sgd": "one row"}


def conventions(model: Any) -> list[str]:
    order = "shuffled for each pass" if model.shuffle else "taken in order"
    penalty = ", plus the slope of the penalty" * bool(model._is_penalised)
    return [
        f"Each step is w ← w − rate·∂J/∂w, and uses {_KINDS[model.solver]}.",
        f"∂J/∂w is the mean of (y − t)·x{penalty}.",
        *[f"Rows are {order}."] * (model.solver != "gd"),
    ]


def _outputs(descent: Descent, matrix: Any, weights: Array) -> tuple[Array, Array]:
    """Some rows' scores z, and their outputs y."""
    problem, rows = descent.cost.problem, Rows.of(matrix)
    scores = scores_of(rows, slice(0, rows.n_rows), problem.origin, weights)
    if problem.loss == losses.SQUARED:
        return scores, scores
    probabilities(scores.copy(), 0.0, shares := np.empty((rows.n_rows, max(problem.n_outputs, 2))))
    return scores, shares[:, -problem.n_outputs :]


def _update(descent: Descent, move: Move, at: int, output: int) -> Expression:
    stepped = shared.precise(move.before[at, output]) - shared.precise(move.rate) * shared.precise(
        move.gradient[at, output]
    )
    if not descent.limit or at == descent.cost.size - 1:
        return stepped
    towards_zero = shared.precise(move.rate) * shared.precise(descent.limit)
    return (
        call("max", stepped - towards_zero, 0)
        if stepped.evaluate() >= 0
        else -call("max", -stepped - towards_zero, 0)
    )


def _move_blocks(
    model: Any, descent: Descent, training: Training, move: Move, numbers: Array
) -> list[Block]:
    cost, names = descent.cost, shared.output_names(model)[:_MOST_OUTPUTS]
    batch = np.arange(len(training.targets)) if move.rows is None else move.rows
    rows, is_single = batch[:_MOST_ROWS], cost.problem.n_outputs == 1
    features = shared.dense_rows(training.matrix, rows)
    is_linear = cost.problem.loss == losses.SQUARED
    scores, outputs = _outputs(descent, training.matrix[rows], move.before)
    targets = (
        training.targets[rows, None]
        if is_single
        else training.targets[rows, None] == np.arange(outputs.shape[1])
    )
    errors = outputs - targets
    columns = (
        {"y": outputs, "t": targets, "y − t": errors}
        if is_linear
        else {"z": scores, "y": outputs, "t": targets, "y − t": errors}
    )
    cells: list[list[Cell]] = [
        [
            Number(numbers[row]),
            *(
                Number(float(values[at, k]))
                for k in range(len(names))
                for values in columns.values()
            ),
        ]
        for at, row in enumerate(rows)
    ]
    header = ["row", *(shared.labelled(symbol, name) for name in names for symbol in columns)]
    blocks: list[Block] = [
        Table(header, cells),
        *left_out(len(batch), len(rows), "rows of this step"),
    ]

    shown = [*range(min(cost.size - 1, _MOST_WEIGHTS)), *[cost.size - 1] * training.has_intercept]
    slopes: list[Block] = []
    updates: list[Block] = []
    for k, name in enumerate(names):
        for at in shown:
            is_bias, slope = at == cost.size - 1, shared.precise(move.gradient[at, k])
            symbol = (
                shared.labelled("b", name)
                if is_bias
                else shared.labelled("w", name, training.design.names[at])
            )
            expression: Expression = slope
            if len(rows) == len(batch):
                terms: list[Expression] = list(map(Number, errors[:, k]))
                if not is_bias:
                    terms = [term * x for term, x in zip(terms, features[:, at], strict=True)]
                if training.masses is not None:
                    terms = [
                        Number(mass) * term
                        for mass, term in zip(training.masses[rows], terms, strict=True)
                    ]
                divisor = cost.total_mass / len(training.targets) * len(rows)
                expression = chain("+", terms) if divisor == 1 else chain("+", terms) / divisor
                if cost.penalties[at]:
                    expression += shared.precise(cost.penalties[at]) * shared.precise(
                        move.before[at, k]
                    )
            slopes.append(Formula(f"∂J/∂{symbol}", expression, slope))
            updates.append(
                Formula(symbol, _update(descent, move, at, k), shared.precise(move.after[at, k]))
            )
    total = (cost.size - 1 + training.has_intercept) * cost.problem.n_outputs
    return [
        *blocks,
        *slopes,
        Text("The new weights:"),
        *updates,
        *left_out(total, len(updates), "weights"),
    ]


def descent_steps(model: Any, descent: Descent, training: Training, numbers: Array) -> list[Step]:
    steps = [
        Step(f"Step {number}", _move_blocks(model, descent, training, move, numbers))
        for number, move in enumerate(descent.moves, 1)
    ]
    costs = shared.costs_step(np.array(descent.costs), "pass", "passes")
    later = descent.n_steps - len(steps)
    note: list[Block] = [Text(f"Not shown: {counted(later, 'later step')}.")] if later else []
    return [*steps, Step(costs.title, [*note, *costs.blocks])]
