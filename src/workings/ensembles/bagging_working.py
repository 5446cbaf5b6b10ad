"""The working of bagging: what each member drew, and how they vote."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.ensembles.bags import Bags
from workings.ensembles.members import name_of
from workings.ensembles.working import (
    MOST_MEMBERS,
    MOST_ROWS,
    ballot_steps,
    choices,
    column_list,
    fit_title,
    prediction_title,
    value_cell,
    wording_of,
)
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, Ratio
from workings.steps.working import Working
from workings.table.training import TrainingData

_MOST_SIDE_BY_SIDE = 10


def _how_drawn(model: Any, bags: Bags) -> str:
    rows = f"{counted(bags.n_row_draws, 'row')} drawn with{'out' * (not bags.repeats_rows)}"
    weighted = ", with chances in proportion to their weights" * (bags.chances is not None)
    columns = "the columns"
    if bags.repeats_columns or bags.n_column_draws < bags.n_columns:
        columns = f"{bags.n_column_draws:,} drawn with{'out' * (not bags.repeats_columns)}"
        columns += " replacement from the columns"
    return (
        f"Each member is a {name_of(model.estimator_)}, fitted on {rows} replacement{weighted}, "
        f"and on {columns} {column_list(model)}."
    )


def _draw_steps(model: Any, data: TrainingData, draws: Sequence[tuple[Bags, int]]) -> list[Step]:
    drawn = [bags.draw(seed) for bags, seed in draws[:MOST_MEMBERS]]
    bags = draws[-1][0]
    has_columns = bags.repeats_columns or bags.n_column_draws < bags.n_columns
    sizes: list[list[Cell]] = [
        [
            *map(Number, (number, int((times > 0).sum()), int((times == 0).sum()))),
            *[column_list(model, columns.tolist(), 4)] * has_columns,
        ]
        for number, (times, columns) in enumerate(drawn, 1)
    ]
    blocks: list[Block] = [
        Table(["member", "distinct rows", "out of bag", *["columns"] * has_columns], sizes),
        *left_out(len(draws), len(drawn), "members"),
    ]
    if bags.repeats_rows and bags.chances is None:
        chance = (Number(1) - Ratio(1, bags.n_rows)) ** bags.n_row_draws
        blocks.append(Formula("P(a row is out of a bag)", chance, Number(chance.evaluate())))
    some = [times for times, _ in drawn[:_MOST_SIDE_BY_SIDE]]
    counts: list[list[Cell]] = [
        [str(number), *(Number(times[row]) for times in some)]
        for row, number in enumerate(data.row_numbers[: min(MOST_ROWS, *map(len, some))])
    ]
    table = Table(["row", *(f"#{number}" for number in range(1, len(some) + 1))], counts)
    omitted = left_out(data.n_rows, len(counts), "rows") + left_out(
        len(draws), len(some), "members"
    )
    return [
        Step("The bags", blocks),
        Step("How often each member drew each row", [table, *omitted]),
    ]


def _out_of_bag_step(model: Any, data: TrainingData, outputs: Array) -> Step:
    wording, outputs = wording_of(model), outputs[data.given_positions].reshape(data.n_rows, -1)
    rows = np.flatnonzero(~np.isnan(outputs[:, 0]))
    truth, guesses = data.target.values[rows], choices(outputs[rows], wording)
    cells: list[list[Cell]] = [
        [str(data.given(row) + 1), value_cell(wording, actual), value_cell(wording, guess)]
        for row, actual, guess in zip(rows[:MOST_ROWS], truth, guesses, strict=False)
    ]
    score = Number(model.oob_score_, 1)
    expression: Expression = score
    if len(rows) > 1 and data.n_classes:
        expression = Ratio((truth == guesses).sum(), len(rows))
    elif len(rows) > 1 and (spread := truth.var() * len(rows)):
        expression = Number(1) - Number(np.square(truth - guesses).sum()) / spread
    return Step(
        "Out of bag",
        [
            Text("Each row is predicted by the members that never drew it."),
            Table(["row", wording.target, "predicted"], cells),
            *left_out(len(rows), len(cells), "rows"),
            Formula("accuracy" if data.n_classes else "R²", expression, score),
        ],
    )


def of_fit(
    model: Any, data: TrainingData, draws: Sequence[tuple[Bags, int]], out_of_bag: Array | None
) -> Working:
    steps = _draw_steps(model, data, draws) if draws else []
    if out_of_bag is not None:
        steps.append(_out_of_bag_step(model, data, out_of_bag))
    return Working(fit_title("Bagging", data), [_how_drawn(model, Bags.of(model, data))], steps)


def of_prediction(model: Any, ballots: Array, outputs: Array, is_soft: bool) -> Working:
    wording, count = wording_of(model), len(ballots)
    rule = "The prediction is the mean of the members' predictions."
    if wording.classes is not None:
        most = "the highest mean probability" if is_soft else "the most votes"
        rule = f"The class with {most} wins. On a tie, the first."
    names = [f"#{number}" for number in range(1, count + 1)]
    steps = ballot_steps(wording, names, ballots, [1.0] * count, outputs, is_soft)
    return Working(prediction_title("Bagging", model), [rule], steps)
