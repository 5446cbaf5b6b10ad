"""`compare --fair`: each model's gaps, an audit of the best, and what each remedy would do."""

from dataclasses import dataclass, replace
from typing import Any

from workings.cli.fair_options import Request
from workings.cli.inputs import Lesson
from workings.cli.terminal import notice, progress
from workings.comparison.result import Comparison
from workings.fairness.auditing import audit_out_of_fold
from workings.fairness.criteria import CRITERIA
from workings.fairness.result import Audit, plain
from workings.fairness.trade_offs import Remedies, try_remedies
from workings.steps.blocks import Block, Cell, Step, Table, Text
from workings.steps.expressions import Number
from workings.steps.working import Working

_HEADER = "model", "accuracy", "parity", "opportunity", "odds", "predictive"


@dataclass(frozen=True)
class Fairness:
    best_name: str
    audits: dict[str, Audit]
    remedies: Remedies | None

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"model": name, "accuracy": audit.accuracy}
            | {criterion.name: audit.gap(criterion.name) for criterion in CRITERIA}
            for name, audit in self.audits.items()
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": list(map(plain, self._records())),
            "audit": self.audits[self.best_name].to_dict(),
            "remedies": self.remedies and self.remedies.to_records(),
        }

    def added_to(self, document: Working) -> Working:
        best = self.audits[self.best_name]
        rows: list[list[Cell]] = [
            [name, Number(accuracy, 1), *map(Number, gaps)]
            for name, accuracy, *gaps in map(dict.values, self._records())
        ]
        names = ", ".join(criterion.label for criterion in CRITERIA)
        gaps: list[Block] = [Text(f"Out of fold, the gaps in {names}."), Table(_HEADER, rows)]
        steps = [
            Step(f"Each model's gaps, by {best.breakdown().grouping.title}", gaps),
            *best.steps(f"Fairness of {self.best_name}"),
            *([self.remedies.step(self.best_name)] if self.remedies else []),
        ]
        return replace(document, steps=[*document.steps, *steps])


def check(lesson: Lesson) -> None:
    assert lesson.y is not None
    if (count := lesson.y.drop_nulls().n_unique()) != 2:
        raise ValueError(
            f"compare --fair is for two classes, and {lesson.y.name!r} has {count}. To audit one "
            "against the rest, save a model and use `workings audit` with --positive."
        )


def study(result: Comparison, lesson: Lesson, request: Request, has_budget: bool) -> Fairness:
    winner, (columns, options) = result.winner, request
    assert winner.trial.positive is not None
    audits = {
        name: audit_out_of_fold(evaluation, columns, winner.trial.positive, lesson.X)
        for name, evaluation in result.evaluations.items()
        if name in result.finalists
    }
    if has_budget:
        notice("The remedies were not tried, since they would not fit in the budget.")
        return Fairness(result.best_name, audits, None)
    with progress("trying remedies") as tell:
        remedies = try_remedies(
            winner, result.best, lesson.X, columns, options, lambda name: tell(name, 0, None)
        )
    return Fairness(result.best_name, audits, remedies)
