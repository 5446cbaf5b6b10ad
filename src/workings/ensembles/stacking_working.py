"""The working of a stack: the out-of-fold table, and then the final model's own working."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.ensembles.members import name_of
from workings.ensembles.stack import Stack
from workings.ensembles.working import (
    MOST_MEMBERS,
    MOST_ROWS,
    column_list,
    fit_title,
    prediction_title,
    score_formula,
    value_cell,
    wording_of,
)
from workings.steps.blocks import Block, Cell, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.training import TrainingData

_MOST_ANSWERS, _WIDTH_OF_ANSWERS = 30, 54


class OutOfFold(NamedTuple):
    how: str
    rows: Array
    folds: Array  # Counted from 1. All 0 if the rows were not split.
    answers: Array
    stacked: TrainingData
    final_record: Any


def _as_final(working: Working) -> list[Step]:
    return [Step(f"The final model · {step.title}", step.blocks) for step in working.steps]


def _groups(headings: list[str]) -> list[list[int]]:
    """The first columns, in groups that fit across a page."""
    groups: list[list[int]] = []
    room = 0
    for at, heading in enumerate(headings[:MOST_MEMBERS]):
        if (room := room - max(len(heading), 8) - 2) < 0:
            groups.append([])
            room = _WIDTH_OF_ANSWERS - max(len(heading), 8)
        groups[-1].append(at)
    return groups


def _table_blocks(model: Any, stack: Stack, data: TrainingData, found: OutOfFold) -> list[Block]:
    wording, rows, is_split = wording_of(model), found.rows[:MOST_ROWS], bool(found.folds.any())
    blocks: list[Block] = []
    for group in _groups(stack.headings):
        cells: list[list[Cell]] = [
            [
                str(data.given(row) + 1),
                *[Number(found.folds[at])] * is_split,
                value_cell(wording, data.target.values[row]),
                *(Number(round(value, 8)) for value in found.answers[at, group]),
            ]
            for at, row in enumerate(rows)
        ]
        header = [
            "row",
            *["fold"] * is_split,
            wording.target,
            *(stack.headings[at] for at in group),
        ]
        blocks.append(Table(header, cells))
    omitted = left_out(len(stack.headings), MOST_MEMBERS, "columns")
    return blocks + left_out(len(found.rows), len(rows), "rows") + omitted


def _scores(model: Any, stack: Stack, data: TrainingData, found: OutOfFold) -> list[Block]:
    truth, blocks = data.target.values[found.rows], []
    parts = np.split(found.answers, np.cumsum(stack.widths)[:-1], axis=1)
    for name, method, own in zip(model.member_names, stack.methods, parts, strict=True):
        guesses = own[:, 0] if method == "predict" else own.argmax(axis=1)
        if method != "predict" and data.n_classes == 2:
            guesses = own[:, 0] > 0.5 * (method == "predict_proba")
        weights = found.stacked.weights
        blocks.append(score_formula(name, truth, guesses, weights, bool(data.n_classes)))
    return [*blocks[:MOST_MEMBERS], *left_out(len(blocks), MOST_MEMBERS, "members")]


def _final_convention(model: Any, stack: Stack) -> str:
    also = " and the table's own columns" * stack.passthrough
    coded = hasattr(model, "classes_") and "predict" in stack.methods
    return (
        f"The final model is a {name_of(model.final_estimator_)} of the members' answers{also}."
        + " A predicted class is its position, counted from 0." * coded
    )


def of_fit(
    model: Any, stack: Stack, data: TrainingData, found: OutOfFold, final: Working
) -> Working:
    members = zip(model.member_names, model.estimators_, stack.methods, strict=True)
    cells: list[list[Cell]] = [[name, name_of(member), method] for name, member, method in members]
    title, how = "What the members say", f"{found.how}, so the members answer as they are."
    if found.folds.any():
        title = "The out-of-fold table"
        how = (
            f"By {found.how}, each row gets its answers from copies of the members that never "
            "saw it. The members that are kept then learn from every row."
        )
    table = Table(["member", "model", "answers by"], cells[:MOST_MEMBERS])
    return Working(
        fit_title("Stacking", data),
        [
            f"The members use the columns {column_list(model)}.",
            _final_convention(model, stack),
            *final.conventions,
        ],
        [
            Step("The members", [table, *left_out(len(cells), MOST_MEMBERS, "members")]),
            Step(title, [Text(how), *_table_blocks(model, stack, data, found)]),
            Step("How good those answers are", _scores(model, stack, data, found)),
            *_as_final(final),
        ],
    )


def of_prediction(
    model: Any, stack: Stack, answers: Array, final: Working | None, predicted: float
) -> Working:
    """`final` is the final model's working, if it shows one."""
    pairs = zip(stack.headings[:_MOST_ANSWERS], answers, strict=False)
    table = Table(["answer", "value"], [[heading, Number(value, 1)] for heading, value in pairs])
    steps = [
        Step("What each member says", [table, *left_out(len(answers), _MOST_ANSWERS, "answers")])
    ]
    if final is None:
        wording = wording_of(model)
        said = f"{predicted:.6g}" if wording.classes is None else wording.label(int(predicted))
        steps.append(Step("The final model", [Text(f"Prediction: {wording.target} = {said}.")]))
    conventions = [_final_convention(model, stack), *(final.conventions if final else ())]
    steps += _as_final(final) if final else []
    return Working(prediction_title("Stacking", model), conventions, steps)
