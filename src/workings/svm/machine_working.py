"""The parts of a fit's working that are the same for any one solved problem."""

from typing import Any

import numpy as np

from workings.base.features import MOST_FEATURES_SHOWN
from workings.engines.compiling import Array
from workings.engines.svm.solution import Ending, Solution
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Table, Text, left_out
from workings.steps.expressions import Expression, Number, call
from workings.svm import wording
from workings.svm.wording import MOST_TERMS, dot_product, largest, partial_sum, tidy
from workings.table.training import TrainingData

_MOST_ROWS = 12


class MachineWorking:
    """One solved problem. Arrays have an entry for each of its rows that the working may need."""

    def __init__(
        self, model: Any, data: TrainingData, position: int, solution: Solution, own_rows: Array
    ) -> None:
        self.model = model
        self.position = position
        self.solution = solution
        self.n_rows = len(own_rows)
        self.rows = own_rows if len(own_rows) <= _MOST_ROWS else np.sort(solution.support)
        self.numbers = 1 + data.given(self.rows)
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

    def intercept_blocks(self, aims: Array, rule: str, is_raised: bool = False) -> list[Block]:
        """`aims` are what f(x) must be at a row on the margin."""
        result, free = tidy(self.intercept), np.flatnonzero(self.is_free)
        if not len(free):
            reason = (
                "No row is held on the margin, so b is the middle of the range that is optimal."
            )
            return [Text(reason), Formula("b", result, result)]
        sums = self.decisions[free] - self.intercept
        shown = np.arange(min(len(free), MOST_TERMS))
        terms = [Number(aims[free[at]]) - tidy(sums[at]) for at in shown]
        total, note = partial_sum(terms, aims[free] - sums, shown)
        mean = total / len(free) if len(free) > 1 else total
        if is_raised:
            mean += Number(self.decisions[free].mean())
        return [Text(rule), Formula("b", mean, result, note)]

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
        count = int(np.count_nonzero(self.slacks))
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
