"""The working of a fit: the dual solution, and what follows from it."""

import math
from typing import Any

import numpy as np

from workings.base.features import design_steps
from workings.engines.svm.solution import Solution
from workings.notices import counted
from workings.steps.blocks import Block, Formula, Step, Text, left_out
from workings.steps.expressions import Number, call
from workings.steps.working import Working
from workings.svm import wording
from workings.svm.machine_working import MachineWorking
from workings.svm.pairs import class_pairs
from workings.svm.wording import MOST_MACHINES, tidy
from workings.table.training import TrainingData

_GAMMAS = {
    "scale": "γ is 1/(the number of features × their variance) = 1/({count} × {variance:.4g}).",
    "auto": "γ is 1/(the number of features) = 1/{count}.",
}


def _working(model: Any, title: str, problem: str, steps: list[Step]) -> Working:
    stop = f"SMO stops once the conditions for an optimum hold to within {model.tol:g}."
    features = [] if model.kernel == "precomputed" else design_steps(model.design_)
    rules = wording.conventions(model)
    if model.kernel not in ("linear", "precomputed") and model.gamma in _GAMMAS:
        count, variance = model.design_.n_features, 1 / model.gamma_
        rules.append(_GAMMAS[model.gamma].format(count=count, variance=variance / max(count, 1)))
    return Working(title, [*rules, problem, stop], [*features, *steps])


def _pair_steps(model: Any, data: TrainingData, pair: int, solution: Solution) -> list[Step]:
    codes, classes = data.target.values, class_pairs(data.n_classes)[pair]
    machine = MachineWorking(model, data, pair, solution, np.flatnonzero(np.isin(codes, classes)))
    signs = np.where(codes[machine.rows] == classes[0], 1.0, -1.0)
    alphas = np.abs(machine.betas)
    columns = {"y": signs, "α": alphas, "f(x)": machine.decisions, "slack ξ": machine.slacks}
    places = "beyond the margin", "on the margin", "α at its limit"
    rule = "A row on the margin has f(x) = y, so b is the mean of y − w·x over those rows."
    width = Number(model.margin_width_[pair])
    has_width = math.isfinite(width.value)
    margin = [
        machine.norm_formula(),
        Formula(
            "margin width",
            Number(2) / call("sqrt", solution.squared_norm) if has_width else width,
            width,
            "2/‖w‖",
        ),
        *machine.slack_blocks(
            [Number(1) - Number(signs[at]) * tidy(machine.decisions[at]) for at in machine.worst]
        ),
        machine.objective_formula(alphas.sum(), "Σ α − ½‖w‖²"),
    ]
    boundary = machine.weight_blocks() + machine.intercept_blocks(signs, rule)
    name = "{} (y = +1) against {} (y = −1)".format(*wording.sides(model, pair))
    return [
        Step(f"The dual solution for {name}", machine.solution_blocks(columns, places)),
        Step("Its boundary, f(x) = w·x + b = 0", boundary),
        Step("Its margin and slacks", margin),
    ]


def of_classifier(model: Any, data: TrainingData, solutions: list[Solution]) -> Working:
    shown = list(enumerate(solutions[:MOST_MACHINES]))
    steps = [step for pair, solution in shown for step in _pair_steps(model, data, pair, solution)]
    if len(solutions) != 1:
        text = "Each pair of classes has a machine, and a new row goes to the class that wins most."
        steps.append(Step("The vote", [Text(text), *left_out(len(solutions), len(shown), "pairs")]))
    if len(model._slopes):
        text = "A machine's odds are exp(A·f(x)). A is fitted to rows held out in up to 5 folds."
        slopes: list[Block] = [
            Formula("A({}, {})".format(*wording.sides(model, pair)), slope, slope)
            for pair, slope in enumerate(map(Number, model._slopes[:MOST_MACHINES]))
        ]
        steps.append(Step("Probabilities", [Text(text), *slopes]))
    limit = "α ≥ 0, a hard margin" if math.isinf(model.C) else f"0 ≤ α ≤ C = {model.C:g}"
    is_weighted = data.weights is not None or model.class_weight is not None
    problem = (
        f"Each row has a multiplier α. They maximise Σ α − ½‖w‖², with Σ α·y = 0 and {limit}"
        f"{' times its weight' * (is_weighted and math.inf > model.C)}. "
        "The rows with α > 0 are the support vectors."
    )
    title = f"SVC: learning {model.target_name_} from {counted(data.n_rows, 'row')}"
    return _working(model, title, problem, steps)


def of_regressor(model: Any, data: TrainingData, solution: Solution) -> Working:
    machine = MachineWorking(model, data, 0, solution, np.arange(data.n_rows))
    unit = model._target_unit(data)
    epsilon = unit * model.epsilon
    targets = data.target.values[machine.rows]
    betas = machine.betas
    fitted = machine.decisions
    columns = {"y": targets, "β": betas, "f(x)": fitted, "slack ξ": machine.slacks}
    places = "inside the tube", "on its edge", "β at its limit"
    rule = "A row on the tube's edge has f(x) = y ∓ ε, so b is the mean of y ∓ ε − w·x over those."
    function = machine.weight_blocks()
    function += machine.intercept_blocks(targets - epsilon * np.sign(betas), rule)
    ends = np.sort([targets, fitted], axis=0)
    slacks = machine.slack_blocks(
        [Number(ends[1, at]) - ends[0, at] - epsilon for at in machine.worst]
    )
    gain = (betas * targets - epsilon * np.abs(betas)).sum()
    objective = machine.objective_formula(gain, "Σ (β·y − ε·|β|) − ½‖w‖²")
    problem = (
        "Each row has a multiplier β = α − α*. They maximise Σ (β·y − ε·|β|) − ½‖w‖², with "
        f"ε = {epsilon:g}, Σ β = 0 and |β| ≤ C = {unit * model.C:g}"
        f"{' times its weight' * (data.weights is not None)}."
    )
    if model.design_.is_scaled:
        problem += f" Both are as given, times the target's standard deviation, {unit:g}."
    steps = [
        Step("The dual solution", machine.solution_blocks(columns, places)),
        Step("The function, f(x) = w·x + b", function),
        Step("Flatness and slacks", [machine.norm_formula(), *slacks, objective]),
    ]
    title = f"SVR: learning {model.target_name_} from {counted(data.n_rows, 'row')}"
    return _working(model, title, problem, steps)


def of_one_class(model: Any, data: TrainingData, solution: Solution) -> Working:
    machine = MachineWorking(model, data, 0, solution, np.arange(data.n_rows))
    columns = {"α": machine.betas, "f(x)": machine.decisions, "slack ξ": machine.slacks}
    places = "inside the boundary", "on the boundary", "α at its limit"
    rule = (
        "A row on the boundary has f(x) = 0, so b is the mean of 0 − w·x over those rows, "
        "plus just enough that none of them counts as an outlier."
    )
    boundary = machine.weight_blocks()
    boundary += machine.intercept_blocks(np.zeros(len(machine.rows)), rule, is_raised=True)
    slacks = machine.slack_blocks([Number(0) - machine.decisions[at] for at in machine.worst])
    limit = "1" if data.weights is None else "its weight"
    problem = (
        f"Each row has a multiplier α. They minimise ½‖w‖², with 0 ≤ α ≤ {limit} and "
        f"Σ α = ν·n = {solution.betas.sum():g}."
    )
    steps = [
        Step("The dual solution", machine.solution_blocks(columns, places)),
        Step("The boundary, f(x) = w·x + b = 0", boundary),
        Step("Slacks", [machine.norm_formula(), *slacks]),
    ]
    title = f"One-class SVM: learning from {counted(data.n_rows, 'row')}"
    return _working(model, title, problem, steps)
