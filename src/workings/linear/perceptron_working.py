"""The perceptron's working: the same run again, a row at a time."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.linear import perceptron
from workings.linear import classifier_working
from workings.linear import working as shared
from workings.linear.training import Training
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.training import TrainingData

_MOST_VISITS, _MOST_WEIGHTS, _MOST_OUTPUTS = 40, 6, 4


class Run(NamedTuple):
    """All that fixes the course of a fit."""

    training: Training
    labels: Array
    rule: perceptron.Rule
    start: Array
    seed: int

    def learner(self, averages: bool = False) -> perceptron.Learner:
        return perceptron.start_from(self.start, len(self.labels), self.seed, averages)

    def advance(self, learner: perceptron.Learner, n_visits: int, mistakes: Array) -> None:
        training = self.training
        perceptron.advance(
            learner,
            training.rows,
            self.labels,
            training.kernel_masses,
            self.rule,
            int(n_visits),
            mistakes,
        )


def _updates(
    run: Run, name: str, row: int, values: Array, before: Array, after: Array
) -> list[Block]:
    training, bias = run.training, len(values)
    step = run.rule.rate * (1 if training.masses is None else training.masses[row])
    sign = np.sign((after - before)[: bias + 1] @ np.append(values, 1))
    changed = np.flatnonzero(values)
    blocks: list[Block] = [
        Formula(
            shared.labelled("new w", name, training.design.names[at]),
            Number(before[at]) + Number(step) * sign * values[at],
            Number(after[at]),
        )
        for at in changed[:_MOST_WEIGHTS]
    ]
    if training.has_intercept:
        blocks.append(
            Formula(
                shared.labelled("new b", name),
                Number(before[bias]) + Number(step) * sign,
                Number(after[bias]),
            )
        )
    return blocks + left_out(len(changed), _MOST_WEIGHTS, "weights that change")


def _visit(
    model: Any, run: Run, learner: perceptron.Learner, mistakes: Array, numbers: Array
) -> list[Block]:
    before = learner.weights.copy()
    n_mistakes = mistakes.sum()
    position = learner.visits[0] % len(run.labels)
    run.advance(learner, 1, mistakes)
    row, names = learner.order[position], shared.output_names(model)
    values, label = shared.dense_rows(run.training.matrix, [row])[0], run.labels[row]
    used = (
        np.arange(len(values))
        if len(values) <= _MOST_WEIGHTS
        else np.flatnonzero(values)[:_MOST_WEIGHTS]
    )
    is_updated = (learner.weights != before).any(axis=1)
    outputs = largest(is_updated + 2.0 * (np.arange(len(names)) == label), _MOST_OUTPUTS)
    verdict = f"{model.classes_[label]}: {'a mistake' if mistakes.sum() > n_mistakes else 'right'}"
    blocks: list[Block] = [
        Formula(
            shared.labelled("z", f"row {numbers[row]}", names[k]),
            shared.weighted_sum(
                before[k, : len(values)],
                values,
                before[k, len(values)] if run.rule.constant else None,
                used.tolist(),
            ),
            Number(learner.scores[k]),
            verdict * (k == outputs[-1]),
        )
        for k in outputs
    ]
    for k in np.flatnonzero(is_updated)[:_MOST_OUTPUTS]:
        blocks += _updates(run, names[k], row, values, before[k], learner.weights[k])
    return blocks


def _pass_steps(model: Any, run: Run, numbers: Array) -> list[Step]:
    learner = run.learner()
    mistakes = np.zeros(model.n_iter_, np.int64)
    n_rows = len(run.labels)
    n_visits = min(model.n_iter_ * n_rows, _MOST_VISITS // min(model._n_outputs, _MOST_OUTPUTS))
    steps = [
        Step(
            f"Pass {first // n_rows + 1}",
            [
                block
                for _ in range(min(n_rows, n_visits - first))
                for block in _visit(model, run, learner, mistakes, numbers)
            ],
        )
        for first in range(0, n_visits, n_rows)
    ]
    rows: list[list[Cell]] = [
        [Number(at + 1), Number(model.mistakes_[at])] for at in shared.spread_out(model.n_iter_)
    ]
    ending = "No pass was clean." if model.mistakes_[-1] else f"Pass {model.n_iter_:,} was clean."
    if model.average:
        ending += (
            f" The weights kept are the mean over all {counted(model.n_iter_ * n_rows, 'visit')} "
            "to a row."
        )
    blocks = [
        *left_out(model.n_iter_ * n_rows, n_visits, "visits to a row"),
        Table(["pass", "mistakes"], rows),
        Text(ending),
    ]
    return [*steps, Step("Mistakes in each pass", blocks)]


def fit_working(model: Any, data: TrainingData, run: Run | None) -> Working:
    rule = (
        "A row is a mistake if y·z ≤ 0."
        if model.zero == "mistake"
        else "A row is a mistake if its sign is wrong, where z = 0 counts as positive."
    )
    if run is not None and run.rule.is_joint:
        tie = "or ties with it" if model.zero == "mistake" else "or ties with it and comes first"
        rule = (
            f"A row is a mistake if another class scores above its own, {tie}. "
            "Only its own class and the best other one change."
        )
    order = "shuffled for each pass" if model.shuffle else "taken in order"
    conventions = [
        classifier_working.signs_convention(model),
        rule,
        f"Then w ← w + rate·y·x and b ← b + rate·y, with a rate of {model.eta0:g}.",
        f"Rows are {order}.",
    ]
    steps = [] if run is None else _pass_steps(model, run, data.row_numbers)
    return classifier_working.fit_working(model, "Perceptron", data, conventions, steps, [])
