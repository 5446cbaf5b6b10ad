"""The working of a row's nearest neighbours, and of a score that is their distance."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from workings.anomalies.proximity import NeighbourDetector
from workings.base.space_working import distance_blocks, space_conventions, space_steps
from workings.engines.compiling import Array
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Expression, Number, chain
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

if TYPE_CHECKING:
    from workings.anomalies.distance import DistanceOutliers

MOST_NEIGHBOURS = 20


def neighbour_conventions(model: NeighbourDetector) -> list[str]:
    return [
        *space_conventions(model.space_),
        f"k = {model.n_neighbors_}. Rows that tie for the last places share them. In a row that "
        "serves as a neighbour, a gap is the column's median or commonest level.",
    ]


def neighbours_table(
    model: NeighbourDetector, points: Array, counts: Array, columns: dict[str, Array]
) -> list[Block]:
    """`counts` are how many rows each point stands for, and are shown unless all are 1."""
    columns = ({} if (counts == 1).all() else {"counts as": counts}) | columns
    rows: list[list[Cell]] = [
        [Number(model.crowd_.rows[point] + 1), *(Number(values[at]) for values in columns.values())]
        for at, point in enumerate(points[:MOST_NEIGHBOURS])
    ]
    return [Table(["neighbour", *columns], rows), *left_out(len(points), len(rows), "neighbours")]


def weighted_total(counts: Array, values: Array) -> Expression:
    """Σ count·value, with the terms that are not shown added into one."""
    terms: Sequence[Expression] = [
        Number(value) if count == 1 else Number(count) * value
        for count, value in zip(counts[:MOST_NEIGHBOURS], values, strict=False)
    ]
    rest = float(counts[MOST_NEIGHBOURS:] @ values[MOST_NEIGHBOURS:])
    return chain("+", [*terms, *[rest] * bool(rest or not terms)])


def one_distance(
    model: NeighbourDetector, row: Encoded, name: str, point: int, distance: float
) -> list[Block]:
    values, crowd = model.space_.values(row)[0], model.crowd_
    if np.isnan(values).all():
        return [Text("The row has no values, so it is taken to be typical in every column.")]
    names = name, f"row {crowd.rows[point] + 1}"
    return distance_blocks(model.space_, values, crowd.values[point], names, distance)


def distance_conventions(model: "DistanceOutliers") -> list[str]:
    is_largest = model.fitted_params_["method"] == "largest"
    score = "distance to the k-th nearest" if is_largest else "mean distance to the k nearest"
    return [f"A row's score is its {score} of the other rows.", *neighbour_conventions(model)]


def distance_steps(
    model: "DistanceOutliers", row: Encoded, name: str, oddness: float
) -> list[Step]:
    circles, (own,) = model.circles_of(model.neighbours_of(row))
    points, distances, counts = circles.members(0)
    if own:
        counts[distances == 0] *= 1 - own / counts[distances == 0].sum()
        points, distances, counts = (part[counts > 1e-9] for part in (points, distances, counts))
    blocks = neighbours_table(model, points, counts, {"distance": distances})
    blocks += [Text("One row at distance 0 is taken to be itself, and is passed over.")] * bool(own)
    if len(points):
        blocks += one_distance(model, row, name, points[-1], distances[-1])
    score: Expression = Number(oddness)
    if model.fitted_params_["method"] == "mean":
        score = weighted_total(counts, distances) / max(counts.sum(), 1)
    blocks.append(Formula(f"score({name})", score, Number(oddness)))
    return [Step(f"The neighbours of {name}", blocks)]


def distance_fit_steps(model: "DistanceOutliers", data: TrainingData, oddness: Array) -> list[Step]:
    row = np.array([oddness.argmax()])
    name = f"row {data.row_numbers[row[0]]}"
    return space_steps(model.space_) + distance_steps(
        model, data.table.take(row), name, oddness.max()
    )
