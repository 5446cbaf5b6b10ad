"""The working of divisive clustering: each split, by DIANA or by 2-means."""

from typing import Any

import numpy as np

from workings.base.features import row_steps
from workings.clustering.coordinates import measurable_points
from workings.clustering.kmeans_working import distance_formulas
from workings.clustering.working import (
    MOST_ROWS,
    by_cluster_table,
    distance_table,
    fit_title,
    members_table,
    row_set,
    sum_of,
)
from workings.engines.clustering.lloyd import nearest_centres
from workings.engines.clustering.splitting import Split
from workings.engines.compiling import Array
from workings.engines.distances.metrics import Metric
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.panels import Panels
from workings.notices import counted
from workings.steps.blocks import Block, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

MOST_SPLITS = 9
_MOST_IN_TABLE, _MOST_MOVES = 10, 6
_DIANA = (
    "The cluster with the largest diameter is split. The row farthest on average from the others "
    "starts a splinter group. A row's gain is its mean distance to the rest less that to the "
    "group, and the row with most gain moves, while any is positive. Ties go to the first row."
)
_BISECTING = (
    "The cluster with the largest sum of squares is split by 2-means, the best of three starts. "
    "A row equally near both centres goes to the first."
)


def _gain_blocks(table: Array, names: list[str], weights: Array, order: Array) -> list[Block]:
    """Every row's gain before each move, for a cluster small enough to show whole."""
    has_moved, columns = np.zeros(len(table), bool), []
    for place in [*order, None][: len(table) - 1]:
        rest, group = weights * ~has_moved, weights * has_moved
        others = ~np.eye(len(table), dtype=bool) @ rest
        gains = table @ rest / others - table @ group / (group.sum() or 1)
        columns.append(
            ["moved" if gone else Number(gain) for gone, gain in zip(has_moved, gains, strict=True)]
        )
        if place is not None:
            has_moved[place] = True
    header = ["row", "mean to others", *(f"gain {turn}" for turn in range(1, len(columns)))]
    return [distance_table(names, table), Table(header, list(zip(names, *columns, strict=True)))]


def _split_blocks(
    metric: Metric, points: Array, numbers: Array, weights: Array, split: Split
) -> list[Block]:
    members, diameter = split.members, Number(split.diameter)
    blocks: list[Block] = [
        Formula(f"diameter{row_set(numbers[members])}", diameter, diameter, "the widest")
    ]
    if len(members) <= _MOST_IN_TABLE:
        table = pairwise(metric, points[members], Panels.of(metric, points, members))
        names = list(map(str, numbers[members]))
        blocks += _gain_blocks(table, names, weights[members], members.searchsorted(split.moved))
    for turn, row in enumerate(split.moved[:_MOST_MOVES]):
        to_rest, to_group = map(Number, split.means[turn])
        if turn:
            gain = Number(to_rest.value - to_group.value)
            blocks.append(Formula(f"gain(row {numbers[row]})", to_rest - to_group, gain, "moves"))
        else:
            blocks.append(
                Formula(f"mean to others(row {numbers[row]})", to_rest, to_rest, "starts the group")
            )
    parts = np.sort(split.moved), np.setdiff1d(members, split.moved)
    outcome = Text(f"It splits into {row_set(numbers[parts[0]])} and {row_set(numbers[parts[1]])}.")
    return [*blocks, *left_out(len(split.moved), _MOST_MOVES, "moves"), outcome]


def of_diana(
    model: Any, data: TrainingData, labels: Array, points: Array, splits: list[Split]
) -> Working:
    numbers, steps = data.row_numbers, model._distance_steps()
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    for count, split in enumerate(splits, 1):
        blocks = _split_blocks(model.space_.metric, points, numbers, weights, split)
        steps.append(Step(f"Split {count}", blocks))
    result = [
        *left_out(data.n_rows - 1, len(splits), "splits"),
        Text(f"The clusters are those after {counted(model.n_clusters - 1, 'split')}."),
        *members_table(numbers, labels),
    ]
    if splits and splits[0].diameter:
        share = sum_of(model.last_diameters_) / data.n_rows / splits[0].diameter
        lumped = f", with the rows after the first {MOST_ROWS} as one term" * (
            data.n_rows > MOST_ROWS
        )
        result += [
            Text(f"The coefficient uses the diameter of each row's last cluster{lumped}."),
            Formula("divisive coefficient", Number(1) - share, Number(model.divisive_coefficient_)),
        ]
    conventions = [*model._distance_conventions(), _DIANA]
    return Working(
        fit_title("DIANA", model.n_clusters, data.n_rows),
        conventions,
        [*steps, Step("The result", result)],
    )


def of_bisecting(model: Any, data: TrainingData, labels: Array) -> Working:
    splits, steps = model._bisections, model._distance_steps()
    for step, parent in enumerate(splits.parents[:MOST_SPLITS]):
        whole, first, second = map(Number, splits.squares[step])
        fall = Number(whole.value - first.value - second.value)
        blocks = [
            Text("The centres of the halves:"),
            *by_cluster_table(
                "feature", model.design_.names, splits.centres[step], [parent, step + 1]
            ),
            Formula("fall in the sum of squares", whole - (first + second), fall),
        ]
        steps.append(
            Step(f"Split {step + 1}: cluster {parent} gives up cluster {step + 1}", blocks)
        )
    result = [
        *left_out(len(splits.parents), MOST_SPLITS, "splits"),
        *members_table(data.row_numbers, labels),
    ]
    conventions = [*model._distance_conventions(), _BISECTING]
    return Working(
        fit_title("Bisecting k-means", labels.max() + 1, data.n_rows),
        conventions,
        [*steps, Step("The result", result)],
    )


def of_descent(model: Any, row: Encoded) -> Working:
    splits, point, label, steps = model._bisections, measurable_points(model.design_, row), 0, []
    for step, (parent, centres) in enumerate(zip(splits.parents, splits.centres, strict=True)):
        if parent == label:
            blocks = distance_formulas(point, centres, [f"c{parent}", f"c{step + 1}"])
            steps.append(Step(f"Split {step + 1}", blocks))
            label = step + 1 if nearest_centres(point, centres, 1)[0] else label
    if omitted := left_out(len(steps), MOST_SPLITS, "splits that it follows"):
        steps = [Step("The first splits", omitted), *steps[-MOST_SPLITS:]]
    return Working(
        "Bisecting k-means: the cluster of a row",
        [*model._distance_conventions(), _BISECTING],
        [*row_steps(model.design_, row), *steps, model._verdict_step(row)],
    )
