"""The working of the local outlier factor: reachability, densities, and their ratio."""

from typing import TYPE_CHECKING

import numpy as np

from workings.anomalies.detector import MOST_ROWS, oddest
from workings.anomalies.factors import Training
from workings.anomalies.proximity_working import (
    neighbour_conventions,
    neighbours_table,
    one_distance,
    weighted_total,
)
from workings.base.space_working import space_steps
from workings.engines.compiling import Array
from workings.steps.blocks import Formula, Step, left_out
from workings.steps.expressions import Number
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

if TYPE_CHECKING:
    from workings.anomalies.density import LocalOutlierFactor

_ROWS_OF_A_LARGE_TABLE = 2


def conventions(model: "LocalOutlierFactor") -> list[str]:
    has_copies = (model.crowd_.copies - 1 > model.n_neighbors_ / 2).any()
    return [
        "A row's k-distance is to its k-th nearest other row. Its reach to a neighbour is the "
        "larger of their distance and the neighbour's k-distance. Its local reachability density, "
        "lrd, is 1 over its mean reach. Its LOF is its neighbours' mean lrd over its own.",
        *neighbour_conventions(model),
        *["A k-distance is at least half the distance to the (k/2)-th different row."]
        * bool(has_copies),
    ]


def _factor_step(
    model: "LocalOutlierFactor",
    members: tuple[Array, Array, Array],
    lrd: float,
    lof: float,
    name: str,
) -> Step:
    points, distances, counts = members
    k_distances, densities = (part[points] for part in model.densities_)
    reaches, size = np.maximum(distances, k_distances), counts.sum()
    columns = {
        "distance": distances,
        "its k-distance": k_distances,
        "reach": reaches,
        "its lrd": densities,
    }
    density, factor = Number(lrd), Number(lof)
    formulas = [
        Formula(f"lrd({name})", Number(size) / weighted_total(counts, reaches), density),
        Formula(
            f"LOF({name})", weighted_total(counts, densities) / (Number(size) * density), factor
        ),
    ]
    return Step(
        f"The factor of {name}", [*neighbours_table(model, points, counts, columns), *formulas]
    )


def row_steps(model: "LocalOutlierFactor", row: Encoded, name: str) -> list[Step]:
    circles = model.circles_of(model.neighbours_of(row))
    members, ((lrd,), (lof,)) = circles.members(0), model.densities_.of_new(circles)
    blocks = one_distance(model, row, name, members[0][-1], members[1][-1])
    return [
        Step("The distance to the last neighbour", blocks),
        _factor_step(model, members, lrd, lof, name),
    ]


def fit_steps(
    model: "LocalOutlierFactor",
    data: TrainingData,
    training: Training,
    places: Array,
    factors: Array,
) -> list[Step]:
    """Every row of a small table, and the oddest of a large one."""
    is_small = data.n_rows <= MOST_ROWS
    shown = range(data.n_rows) if is_small else oddest(factors, _ROWS_OF_A_LARGE_TABLE)
    steps = space_steps(model.space_)
    for row in shown:
        name, cells = f"row {data.row_numbers[row]}", data.table.take(np.array([row]))
        if len(model.rows_with_gaps(cells)):
            steps += row_steps(model, cells, name)[1:]
        else:
            members, lrd = training.members(places[row]), model.densities_.lrd[places[row]]
            steps.append(_factor_step(model, members, lrd, factors[row], name))
    rest = left_out(data.n_rows, len(shown), "rows' factors")
    return [*steps[:-1], Step(steps[-1].title, [*steps[-1].blocks, *rest])]
