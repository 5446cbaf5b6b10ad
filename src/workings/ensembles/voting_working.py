"""The working of a vote among different models."""

from typing import Any

import numpy as np

from workings.ensembles.members import name_of
from workings.ensembles.working import (
    MOST_MEMBERS,
    MOST_ROWS,
    ballot_steps,
    choices,
    column_list,
    fit_title,
    prediction_title,
    score_formula,
    scored_rows,
    value_cell,
    wording_of,
)
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_SIDE_BY_SIDE = 4


def _rule(model: Any) -> str:
    if not hasattr(model, "classes_"):
        return "The prediction is the weighted mean of the members' predictions."
    if model.is_soft:
        return "The class with the highest weighted mean probability wins. On a tie, the first."
    return "Each member gives its weight to one class, and the most wins. On a tie, the first."


def of_fit(model: Any, data: TrainingData) -> Working:
    wording, names = wording_of(model), model.member_names
    members: list[list[Cell]] = [
        [name, name_of(member), Number(weight)]
        for name, member, weight in zip(names, model.estimators_, model.member_weights, strict=True)
    ]
    rows, note = scored_rows(data)
    ballots, truth = model.ballots(data.table.take(rows)), data.target.values[rows]
    together = choices(model.average(ballots), wording)
    apart = [choices(ballot, wording) for ballot in ballots]

    # The rows on which the members differ are those that the vote decides.
    is_unanimous = np.all([own == together for own in apart], axis=0)
    shown = np.sort(np.argsort(is_unanimous, kind="stable")[:MOST_ROWS])
    columns = [truth, *apart[:_MOST_SIDE_BY_SIDE], together]
    votes = Table(
        ["row", wording.target, *names[:_MOST_SIDE_BY_SIDE], "together"],
        [
            [str(data.given(rows[at]) + 1), *(value_cell(wording, own[at]) for own in columns)]
            for at in shown
        ],
    )
    weights = None if data.weights is None else data.weights[rows]
    scores: list[Block] = [
        score_formula(name, truth, own, weights, bool(data.n_classes))
        for name, own in [*zip(names[:MOST_MEMBERS], apart, strict=False), ("together", together)]
    ]
    caution = Text(f"The members learned from these rows{note}, so the scores flatter them.")
    table = Table(["member", "model", "weight"], members[:MOST_MEMBERS])
    return Working(
        fit_title("Voting", data),
        [
            f"Each member learns from every row, with the columns {column_list(model)}.",
            _rule(model),
        ],
        [
            Step("The members", [table, *left_out(len(names), MOST_MEMBERS, "members")]),
            Step(
                "The votes on the training rows",
                [
                    votes,
                    *left_out(data.n_rows, len(shown), "rows, unanimous ones first"),
                    *left_out(len(names), _MOST_SIDE_BY_SIDE, "members"),
                ],
            ),
            Step("Training scores", [caution, *scores]),
        ],
    )


def of_prediction(model: Any, row: Encoded) -> Working:
    ballots = model.ballots(row)
    steps = ballot_steps(
        wording_of(model),
        model.member_names,
        np.vstack(ballots),
        model.member_weights,
        model.average(ballots)[0],
        model.is_soft,
    )
    return Working(prediction_title("Voting", model), [_rule(model)], steps)
