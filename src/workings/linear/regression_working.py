"""The workings of least squares, ridge and the lasso."""

from typing import Any

import numpy as np

from workings.base.features import design_conventions, design_steps
from workings.engines.compiling import Array
from workings.engines.linear.cross_products import CrossProducts, Observations
from workings.linear import descent_working
from workings.linear import working as shared
from workings.linear.descent import Descent
from workings.linear.training import Training, scaled_weights
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number, chain
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_EQUATIONS = 7
_NAMES = {"LinearRegression": "Least squares", "Ridge": "Ridge regression", "Lasso": "The lasso"}


def _name(model: Any) -> str:
    return next(_NAMES[kind.__name__] for kind in type(model).__mro__ if kind.__name__ in _NAMES)


def _cost_conventions(model: Any) -> list[str]:
    on_squares, on_sizes = model._penalties()
    penalty = f" + λ/(2N)·Σw², with λ = {on_squares:.4g}" * bool(
        on_squares
    ) + f" + λ·Σ|w|, with λ = {on_sizes:.4g}" * bool(on_sizes)
    return [
        "The output is y = w·x + b, and the target is t.",
        f"The cost is J = 1/(2N)·Σ(y − t)²{penalty}.",
    ]


def _products(training: Training, columns: list[int], targets: Array) -> CrossProducts:
    data = Observations.of(training.matrix[:, columns], targets, training.masses)
    return CrossProducts.about(np.zeros(len(columns) + 1), data, None)


def _one_column(training: Training, alpha: float, weight: float, bias: float) -> list[Block]:
    """With one column, the equations solve to the familiar formulas."""
    (xx, x, xt), (_, n, t) = _products(training, [0], training.targets).sums[:2]
    if n * (xx + alpha) - x * x <= 1e-6 * n * xx:
        return []
    squares = Number(xx) + alpha if alpha else Number(xx)
    slope = (Number(n) * xt - Number(x) * t) / (Number(n) * squares - Number(x) ** 2)
    return [
        Formula("w", slope, shared.precise(weight)),
        Formula("b", (Number(t) - shared.precise(weight) * x) / n, Number(bias)),
    ]


def _normal_equations(model: Any, training: Training) -> Step:
    (weights,), (bias,) = scaled_weights(model._line)
    alpha = model._penalties()[0]
    shown = list(range(min(len(weights), _MOST_EQUATIONS)))
    sums = _products(training, shown, training.targets).sums
    names = [training.design.names[at] for at in shown]
    sums *= np.abs(sums) > 1e-13 * np.sqrt(np.outer(sums.diagonal(), sums.diagonal()))
    sums[shown, shown] += alpha
    names += ["1"] * training.has_intercept
    rows: list[list[Cell]] = [
        [name, *map(Number, sums[at, : len(names)]), Number(sums[at, -1])]
        for at, name in enumerate(names)
    ]
    matrix = "(XᵀX + λI)" if alpha else "XᵀX"
    constant = (
        " X has a column of 1s, whose weight is b" + ", which is not penalised" * bool(alpha) + "."
    )
    blocks: list[Block] = [
        Text(f"J is least where {matrix}·w = Xᵀt." + constant * training.has_intercept),
        Table([matrix, *names, "Xᵀt"], rows),
        *left_out(len(weights), len(shown), "features"),
    ]
    if len(weights) == 1 and training.has_intercept:
        blocks += _one_column(training, alpha, weights[0], bias)
    if len(weights) == len(shown) and not len(model.cost_history_) and names:
        solution = np.append(weights, bias)
        blocks.append(Text("The weights satisfy each equation:"))
        blocks += [
            Formula(
                f"Σ {name}·t" if at < len(shown) else "Σ t",
                shared.weighted_sum(
                    solution[: len(names)], sums[at, : len(names)], None, range(len(names))
                ),
                Number(sums[at, -1]),
            )
            for at, name in enumerate(names)
        ]
    return Step("The normal equations", blocks)


def _lasso_conditions(model: Any, training: Training, residuals: Array) -> Step:
    (weights,), _ = scaled_weights(model._line)
    shown = largest(np.abs(weights) * training.design.feature_deviations, shared.MOST_TERMS)
    pulls = _products(training, shown, residuals).sums[: len(shown), -1] / training.total_mass
    rows: list[list[Cell]] = [
        [training.design.names[at], shared.precise(pull), shared.precise(weights[at])]
        for at, pull in zip(shown, pulls, strict=True)
    ]
    rule = Text(
        "Coordinate descent moves one weight at a time to its best value. "
        "It ends when each feature's pull, the mean of x·(t − y), "
        "is ±λ if its weight is not 0, and between −λ and λ if it is."
    )
    kept = Text(f"{np.count_nonzero(weights):,} of the {len(weights):,} weights are not 0.")
    return Step(
        "Which weights are 0",
        [
            rule,
            Table(["feature", "pull", "weight"], rows),
            *left_out(len(weights), len(shown), "features"),
            kept,
        ],
    )


def _path_step(model: Any) -> Step:
    alphas, errors, best = model.alphas_, model.mse_path_, int(model.mse_path_.argmin())
    shown = sorted({best, *np.linspace(0, len(alphas) - 1, 10).round().astype(int).tolist()})
    rows: list[list[Cell]] = [
        [shared.precise(alphas[at]), Number(errors[at], 1), "← best" * (at == best)] for at in shown
    ]
    how = f"{model.folds or 5}-fold validation"
    if model.folds is None and model._penalties()[0]:
        how = "leaving each row out, whose error is then (y − t)/(1 − h), where h is its leverage"
    table = Table(["λ", "mean squared error", ""], rows)
    return Step(
        "Choosing λ",
        [
            Text(f"By {how}. A tie goes to the larger λ."),
            table,
            *left_out(len(alphas), len(shown), "penalties"),
        ],
    )


def _errors_step(model: Any, data: TrainingData, training: Training, fitted: Array) -> Step:
    errors = fitted - training.targets
    numbers = data.row_numbers
    shown = range(min(data.n_rows, shared.MOST_ROWS))
    rows: list[list[Cell]] = [
        [Number(numbers[at]), Number(fitted[at]), Number(training.targets[at]), Number(errors[at])]
        for at in shown
    ]
    squares = errors**2 * (1 if training.masses is None else training.masses)
    (on_squares, on_sizes) = model._penalties()
    (weights,) = scaled_weights(model._line)[0]
    total: Expression = Number(squares.sum())
    if len(shown) == data.n_rows:
        terms = [Number(error) ** 2 for error in errors]
        if training.masses is not None:
            terms = [Number(mass) * term for mass, term in zip(training.masses, terms, strict=True)]
        total = chain("+", terms)
    cost: Expression = (
        total + shared.precise(on_squares) * (weights @ weights) if on_squares else total
    ) / (Number(2) * training.total_mass)
    if on_sizes:
        cost += shared.precise(on_sizes) * np.abs(weights).sum()
    value = (squares.sum() + on_squares * weights @ weights) / (
        2 * training.total_mass
    ) + on_sizes * np.abs(weights).sum()
    table = Table(["row", "y", "t", "y − t"], rows)
    return Step(
        "The errors",
        [table, *left_out(data.n_rows, len(rows), "rows"), Formula("J", cost, Number(value))],
    )


def fit_working(model: Any, data: TrainingData, descent: Descent | None) -> Working:
    training, fitted = model._training_of(data), model.predict_encoded(data.table)
    conventions = _cost_conventions(model)
    steps = design_steps(model.design_)
    if len(getattr(model, "alphas_", ())):
        steps.append(_path_step(model))
    if descent is not None:
        conventions += descent_working.conventions(model)
        steps += descent_working.descent_steps(model, descent, training, data.row_numbers)
    elif model._penalties()[1]:
        steps.append(_lasso_conditions(model, training, training.targets - fitted))
    else:
        steps.append(_normal_equations(model, training))
    conventions += shared.weights_convention(training.masses) + design_conventions(model.design_)
    steps += [shared.weights_step(model), _errors_step(model, data, training, fitted)]
    return Working(shared.fit_title(model, _name(model), data), conventions, steps)


def row_working(model: Any, row: Encoded) -> Working:
    title = f"{_name(model)}: predicting {model.target_name_} for one row"
    return Working(title, shared.units_convention(model), shared.score_steps(model, row, "y")[0])
