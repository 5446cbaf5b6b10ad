"""The workings of `GroupThresholds`."""

from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.ensembles.members import name_of
from workings.ensembles.working import fit_title, prediction_title
from workings.fairness.groups import NO_GROUP
from workings.fairness.held_out import HeldOut
from workings.fairness.parity import MOST_GROUPS_SHOWN, Parity
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Number, Ratio
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_COLUMNS_NAMED = 12


def _precise(score: float) -> Number:
    """A probability near 1 needs more digits to be told from it."""
    return Number(score, min(1 - int(np.log10(1 - score)), 12) if 0 < score < 1 else 1)


def _threshold_cell(threshold: float) -> Cell:
    return _precise(threshold) if np.isfinite(threshold) else "never" if threshold > 0 else "always"


def threshold_blocks(model: Any, groups: list[int] | None = None) -> list[Block]:
    n_groups, notes = len(model._grouping), list[Block]()
    if groups is None:
        groups = [*range(min(n_groups, MOST_GROUPS_SHOWN)), NO_GROUP]
        notes = left_out(n_groups, MOST_GROUPS_SHOWN, "groups")
    rows: list[list[Cell]] = [
        [
            "any other" if at == NO_GROUP else model._grouping.name(at),
            _threshold_cell(cut),
            Number(share),
        ]
        for at in groups
        for cut, share in zip(model._thresholds[at], model._shares[at], strict=True)
        if share
    ]
    return [Table(["group", "threshold", "share of its rows"], rows), *notes]


def _rule(model: Any) -> str:
    label, member = model.classes_[model._positive], model._members[0]
    score = f"probability of {label}" if member._has_probabilities else f"score for {label}"
    return (
        f"A row is predicted {label} if {name_of(member)}'s {score} is above its group's "
        f"threshold. A tie goes to {model.classes_[0]}."
    )


def _outcome_step(title: str, parity: Parity, chosen: Array) -> Step:
    right = Ratio(parity.weights[chosen == parity.is_positive].sum(), parity.weights.sum())
    return Step(
        title, [*parity.blocks(chosen), Formula("accuracy", right, Number(right.evaluate(), 1))]
    )


def fit_working(model: Any, data: TrainingData, held: HeldOut, chosen: Array) -> Working:
    parity, usual, schema = held.parity, model._thresholds[NO_GROUP, 0], model.schema_
    names = list(map(schema.name, range(min(schema.n_columns, _MOST_COLUMNS_NAMED))))
    scoring: list[Block] = [
        Text(f"{name_of(model._members[0])} learns from {', '.join(names)}."),
        *left_out(schema.n_columns, len(names), "columns"),
    ]
    steps = [Step("The scores", scoring)]
    if parity.grouping:
        scoring.append(Text(held.method))
        how = Text(
            "Of all thresholds that meet the constraint on those scores, these get most rows "
            "right. A group has several only if no single one does nearly as well."
        )
        steps += [
            _outcome_step(f"With one threshold, {usual:g}", parity, held.scores > usual),
            Step("The thresholds", [how, *threshold_blocks(model)]),
            _outcome_step("With those thresholds", parity, chosen),
        ]
    else:
        steps.append(Step("The thresholds", [*parity.blocks(chosen), *threshold_blocks(model)]))
    conventions = [_rule(model), parity.demand(model.classes_[parity.positive])]
    return Working(fit_title("Group thresholds", data), conventions, steps)


def prediction_working(model: Any, row: Encoded) -> Working:
    (group,), (score,), (cutoff,) = model._weighed(row)
    blocks = threshold_blocks(model, [group])
    if model._shares[group, 0] < 1:
        draw = model._lottery.draw(row, np.arange(1))[0]
        said = (
            "The row's values and the seed fix its draw, which picks among those by their shares."
        )
        blocks += [Text(said), Formula("draw", Number(draw), Number(draw))]
    margin, own, cut = (
        Number(model.decisions_encoded(row)[0], 1),
        _precise(score),
        _precise(cutoff),
    )
    lead = f"margin({model.classes_[-1]})"
    last = Formula(lead, own - cut if model._positive else cut - own, margin)
    if np.isinf(cutoff) or len(model.classes_) == 1:
        last = Formula(lead, margin, margin, "whatever the score")
    predicted = model.classes_[model.predict_encoded(row)[0]]
    verdict = Text(f"Prediction: {model.target_name_} = {predicted}.")
    steps = [
        Step(f"The threshold, by {model._grouping.title}", blocks),
        Step("The class", [Formula("score", own, own), last, verdict]),
    ]
    return Working(prediction_title("Group thresholds", model), [_rule(model)], steps)
