"""The working of a fit: the dual solution, and what follows from it."""

import math
from typing import Any

import numpy as np

from workings.base.features import MOST_FEATURES_SHOWN, design_steps
from workings.engines.compiling import Array
from workings.engines.svm.solution import Ending, Solution
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, call
from workings.steps.working import Working
from workings.svm import wording
from workings.svm.pairs import class_pairs
from workings.svm.wording import MOST_MACHINES, MOST_TERMS, dot_product, largest, partial_sum, tidy
from workings.table.training import TrainingData

_MOST_ROWS = 12


class _Machine:
    """One solved problem. Arrays have an entry for each of its rows that the working may need."""

    def __init__(
        self, model: Any, data: TrainingData, position: int, solution: Solution, own_rows: Array
    ) -> None:
        self.model, self.position, self.solution, self.n_rows = (
            model,
            position,
            solution,
            len(own_rows),
        )
        self.rows = own_rows if len(own_rows) <= _MOST_ROWS else np.sort(solution.support)
        self.numbers = 1 + (self.rows if data.kept is None else data.kept[self.rows])
        self.betas, self.slacks, self.limits = np.zeros((3, len(self.rows)))
        at = self.rows.searchsorted(solution.support)
        self.betas[at], self.slacks[at] = solution.betas, solution.slacks
        self.limits[at] = solution.limits
        self.is_free = (self.betas != 0) & (np.abs(self.betas) < self.limits)
        self.intercept, self.decisions = float(model.intercept_[position]), np.empty(0)
        if len(self.rows):
            self.decisions = model._map_decisions(data.table.take(self.rows), lambda f: f[position])

    def solution_blocks(self, columns: dict[str, Any], places: tuple[str, ...]) -> list[Block]:
        """`places` names where a row is if its β is 0, between its limits, or at a limit."""
        solution, shown = self.solution, range(min(len(self.rows), _MOST_ROWS))
        verdict = "converged" if solution.ending == Ending.CONVERGED else "had not converged"
        summary = (
            f"After {counted(solution.steps, 'step')} SMO {verdict}, with "
            f"{counted(len(solution.support), 'support vector')} among the {self.n_rows:,} rows."
        )
        place = (self.betas != 0) * (2 - self.is_free)
        rows: list[list[Cell]] = [
            [str(self.numbers[at]), *(tidy(c[at]) for c in columns.values()), places[place[at]]]
            for at in shown
        ]
        table = [Table(["row", *columns, "place"], rows)] * bool(rows)
        return [Text(summary), *table, *left_out(len(self.rows), len(rows), "support vectors")]

    def weight_blocks(self) -> list[Block]:
        model, term = self.model, wording.coefficient(self.model)
        if wording.kernel_name(model) != "linear":
            return [Text(f"w·x stands for Σ {term}·K(xᵢ, x), over the support vectors xᵢ.")]
        rows, columns = model._expansion.members(self.position)
        weights, betas = model.coef_[self.position], model.dual_coef_[rows, columns]
        shown = largest(weights, MOST_FEATURES_SHOWN)
        vectors = wording.dense_vectors(model, columns, shown)
        blocks: list[Block] = []
        for feature, values in zip(shown, vectors.T, strict=True):
            expression, note = dot_product(betas, values)
            result = tidy(weights[feature], np.abs(weights).max())
            blocks.append(Formula(f"w({model.design_.names[feature]})", expression, result, note))
        rest = left_out(len(weights), len(shown), "weights, the smallest")
        return [Text(f"w = Σ {term}·xᵢ, over the support vectors xᵢ."), *blocks, *rest]

    def intercept_blocks(self, aims: Array, rule: str) -> list[Block]:
        """`aims` are what f(x) must be at a row on the margin."""
        result, free = tidy(self.intercept), np.flatnonzero(self.is_free)
        if not len(free):
            reason = (
                "No row is held on the margin, so b is the middle of the range that is optimal."
            )
            return [Text(reason), Formula("b", result, result)]
        sums, shown = self.decisions[free] - self.intercept, np.arange(min(len(free), MOST_TERMS))
        terms = [Number(aims[free[at]]) - tidy(sums[at]) for at in shown]
        total, note = partial_sum(terms, aims[free] - sums, shown)
        return [
            Text(rule),
            Formula("b", total / len(free) if len(free) > 1 else total, result, note),
        ]

    def norm_formula(self) -> Formula:
        if wording.kernel_name(self.model) == "linear":
            weights = self.model.coef_[self.position]
            shown = largest(weights)
            terms = [tidy(weights[at], np.abs(weights).max()) ** 2 for at in shown]
            expression, note = partial_sum(terms, weights**2, shown)
        else:
            used, term = self.betas != 0, wording.coefficient(self.model)
            expression, note = dot_product(self.betas[used], self.decisions[used] - self.intercept)
            note = f"Σ {term}·(w·xᵢ)" + f"; {note}" * bool(note)
        return Formula("‖w‖²", expression, Number(self.solution.squared_norm), note)

    def slack_blocks(self, shortfalls: list[Expression]) -> list[Block]:
        """`shortfalls` are those of the rows at `self.worst`."""
        total = self.slacks.sum()
        if not total:
            return [Text("No row has any slack.")]
        formulas = [
            Formula(
                f"ξ(row {self.numbers[at]})", call("max", 0, shortfall), Number(self.slacks[at])
            )
            for at, shortfall in zip(self.worst, shortfalls, strict=True)
        ]
        count = np.count_nonzero(self.slacks)
        return [
            *formulas,
            *left_out(count, len(formulas), "rows with slack, those with least"),
            Formula("Σ ξ", Number(total), Number(total)),
        ]

    @property
    def worst(self) -> list[int]:
        return [at for at in largest(self.slacks) if self.slacks[at] > 1e-9]

    def objective_formula(self, gain: float, note: str) -> Formula:
        expression = Number(gain) - Number(self.solution.squared_norm) / 2
        return Formula("dual objective", expression, Number(self.solution.objective), note)


def _working(model: Any, title: str, problem: str, steps: list[Step]) -> Working:
    stop = f"SMO stops once the conditions for an optimum hold to within {model.tol:g}."
    features = [] if model.kernel == "precomputed" else design_steps(model.design_)
    return Working(title, [*wording.conventions(model), problem, stop], [*features, *steps])


def _pair_steps(model: Any, data: TrainingData, pair: int, solution: Solution) -> list[Step]:
    codes, classes = data.target.values, class_pairs(data.n_classes)[pair]
    machine = _Machine(model, data, pair, solution, np.flatnonzero(np.isin(codes, classes)))
    signs, alphas = np.where(codes[machine.rows] == classes[0], 1.0, -1.0), np.abs(machine.betas)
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
    machine, epsilon = _Machine(model, data, 0, solution, np.arange(data.n_rows)), model.epsilon
    targets, betas, fitted = data.target.values[machine.rows], machine.betas, machine.decisions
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
        f"ε = {epsilon:g}, Σ β = 0 and |β| ≤ C = {model.C:g}"
        f"{' times its weight' * (data.weights is not None)}."
    )
    steps = [
        Step("The dual solution", machine.solution_blocks(columns, places)),
        Step("The function, f(x) = w·x + b", function),
        Step("Flatness and slacks", [machine.norm_formula(), *slacks, objective]),
    ]
    title = f"SVR: learning {model.target_name_} from {counted(data.n_rows, 'row')}"
    return _working(model, title, problem, steps)


def of_one_class(model: Any, data: TrainingData, solution: Solution) -> Working:
    machine = _Machine(model, data, 0, solution, np.arange(data.n_rows))
    columns = {"α": machine.betas, "f(x)": machine.decisions, "slack ξ": machine.slacks}
    places = "inside the boundary", "on the boundary", "α at its limit"
    rule = "A row on the boundary has f(x) = 0, so b is the mean of 0 − w·x over those rows."
    boundary = machine.weight_blocks()
    boundary += machine.intercept_blocks(np.zeros(len(machine.rows)), rule)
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
