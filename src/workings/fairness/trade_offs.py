"""`compare_remedies`: what each remedy costs in accuracy, and what it does to the gap."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from workings.base.members import is_ours, task_of
from workings.ensembles.repeats import warning_once
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.fairness.auditing import audit_out_of_fold
from workings.fairness.criteria import FEWEST_ROWS, Criterion, criterion_named, find_positive
from workings.fairness.groups import sensitive_positions
from workings.fairness.logistic import FairLogisticRegression
from workings.fairness.result import Audit, frame_of, plain
from workings.fairness.reweighing import Reweighing
from workings.fairness.thresholds import GroupThresholds
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text
from workings.steps.expressions import Number
from workings.steps.figures import Axis, Figure, Line, Points
from workings.steps.shown import Shown
from workings.steps.working import Working
from workings.table.decoding import decoded
from workings.table.encoded import Encoded, Origin

if TYPE_CHECKING:
    import polars as pl

NO_REMEDY, DROPPING = "no remedy", "dropping the column"


@dataclass(frozen=True, repr=False)
class Remedies(Shown):
    """The result of `compare_remedies`. `plot` draws accuracy against the gap.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each remedy: its accuracy, and the gap with its 95% interval.
    audits : dict of Audit
        By remedy, of its out-of-fold predictions.
    """

    audits: Mapping[str, Audit]
    criterion: Criterion
    caveats: Mapping[str, str]

    def to_records(self) -> list[dict[str, Any]]:
        records = []
        for name, audit in self.audits.items():
            gap = audit.breakdown().gaps[self.criterion.name]
            own = {"gap": gap.value, "low": gap.low, "high": gap.high}
            records.append(plain({"remedy": name, "accuracy": audit.accuracy} | own))
        return records

    @cached_property
    def table(self) -> "pl.DataFrame":
        return frame_of(self.to_records())

    def _caution(self) -> str:
        """Why a gap on unseen rows can be far past the limit that a remedy kept."""
        said = (
            "These gaps are on unseen rows, so chance can take them past a remedy's limit. An "
            "interval that starts at 0 could be chance alone."
        )
        breakdown = self.audits[NO_REMEDY].breakdown()
        sizes = np.min([rate.wholes(breakdown.sizes) for rate in self.criterion.rates], axis=0)
        if not len(sizes):
            return said
        name, rows = breakdown.grouping.name(int(sizes.argmin())), counted(int(sizes.min()), "row")
        return (
            f"{said} Small groups add most to it, and the least certain rate, for {name}, rests "
            f"on {rows}. A rate with under {FEWEST_ROWS} training rows is not constrained at all."
        )

    def step(self, model: str = "the model") -> Step:
        by = self.audits[NO_REMEDY].breakdown().grouping.title
        rows, marks = list[list[Cell]](), list[Any]()
        for name, audit in self.audits.items():
            value, low, high, _ = audit.breakdown().gaps[self.criterion.name]
            interval = f"{low:.3f} to {high:.3f}" if value == value else ""
            rows.append([name, Number(audit.accuracy, 1), Number(value), interval])
            marks += [
                Line("", [low, high], [audit.accuracy] * 2, is_guide=True),
                Points(name, [value], [audit.accuracy]),
            ]
        what = f"gap in {self.criterion.label}"
        blocks: list[Block] = [
            Text(
                f"The {what} by {by}, on the same folds. Fair logistic is a model of its own, and "
                f"the others are applied to {model}."
            ),
            Table(["remedy", "accuracy", "gap", "95% interval"], rows),
            Text(self._caution()),
            *(Text(f"{name.capitalize()}: {caveat}") for name, caveat in self.caveats.items()),
            Figure(
                "Accuracy against the gap",
                marks,
                Axis(what),
                Axis("accuracy", is_share=True),
                "Higher and further left is better. The dashes are 95% intervals for the gap.",
            ),
        ]
        return Step("Remedies", blocks)

    def document(self) -> Working:
        first = self.audits[NO_REMEDY]
        said = f"The positive class is {first.positive}. Figures are by {first.method}."
        return Working(f"Fairer predictions of {first.target}", [said], [self.step()])


def _blinded(trial: Trial, sensitive: Any, model: Any) -> Trial:
    """A column that never varies says nothing, yet a pipeline that names it still finds it."""
    table = trial.data.table
    columns = [table.column(at) for at in range(table.schema.n_columns)]
    for at in sensitive_positions(sensitive, table.schema):
        columns[at] = np.full_like(columns[at], np.fmax.reduce(columns[at]))
    blind = Encoded(table.schema, table.n_rows, columns)
    if table.origin is not None and not is_ours(model):
        blind = blind.with_origin(Origin(decoded(blind, table.origin.table), None))
    blinded = copy.copy(trial)
    blinded.data = replace(trial.data, table=blind)
    return blinded


def try_remedies(
    evaluation: Evaluation,
    model: Any,
    X: Any,
    sensitive: Any,
    options: Mapping[str, Any],
    report: Callable[[str], object] = lambda name: None,
) -> Remedies:
    """`evaluation` is of the model as it is. `options` are for the two constrained remedies."""
    trial = evaluation.trial
    positive = find_positive(trial.data.target, options["positive"])
    label = np.asarray(trial.data.target.classes).tolist()[positive]
    shared = {**options, "sensitive": sensitive, "positive": label}  # The same in every fold.
    seeded: dict[str, Any] = {"random_state": trial.plan.random_state}
    attempts = {
        DROPPING: (_blinded(trial, sensitive, model), model),
        "reweighing": (trial, Reweighing(model, sensitive=sensitive, **seeded)),
    }
    if trial.data.n_classes == 2:
        attempts["fair logistic"] = trial, FairLogisticRegression(scale=True, **shared)
        attempts["thresholds"] = trial, GroupThresholds(model, **shared, **seeded)

    def attempt(name: str) -> Evaluation:
        report(name)
        own, remedy = attempts[name]
        return Evaluation(trial, own.run(remedy, score_training=False))

    tried = warning_once(lambda: {name: attempt(name) for name in attempts})
    results = {NO_REMEDY: evaluation} | tried
    return Remedies(
        {name: audit_out_of_fold(one, sensitive, positive, X) for name, one in results.items()},
        criterion_named(options["constraint"]),
        {name: one.caveat for name, one in results.items() if one.caveat},
    )


def compare_remedies(
    model: Any,
    X: Any,
    y: Any,
    sensitive: Any,
    *,
    constraint: str = "demographic_parity",
    max_gap: float = 0.01,
    cv: Any = 5,
    positive: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Remedies:
    """Cross-validate a classifier as it is, without the sensitive columns, and with each remedy.

    Parameters
    ----------
    model : classifier
        Ours or scikit-learn's. It stays as it is.
    sensitive, constraint, max_gap, positive
        As for `FairLogisticRegression`. With over two classes, only `Reweighing` can be tried.
    X, y, cv, groups, sample_weight, random_state, n_jobs
        As for `evaluate`.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("body_mass_g"), penguins["body_mass_g"] > 4000
    >>> wk.compare_remedies(wk.NaiveBayes(), X, y, "sex").table["remedy"].to_list()
    ['no remedy', 'dropping the column', 'reweighing', 'fair logistic', 'thresholds']
    """
    if task_of(model) != "classification":
        raise ValueError(
            f"The remedies are for classifiers, and {type(model).__name__} is not one."
        )
    options = {"constraint": constraint, "max_gap": max_gap, "positive": positive}
    GroupThresholds(model, sensitive=sensitive, **options).check_parameters()
    plan = Plan(
        cv, None, groups, sample_weight=sample_weight, random_state=random_state, n_jobs=n_jobs
    )
    trial = Trial.of(model, X, y, plan)
    if trial.data.table.is_sparse or not trial.has_table:
        raise TypeError("The remedies need a dense table, with the sensitive columns in it.")
    sensitive_positions(sensitive, trial.data.table.schema)
    find_positive(trial.data.target, positive)
    evaluation = Evaluation(trial, trial.run(model, score_training=False))
    return try_remedies(evaluation, model, X, sensitive, options)
