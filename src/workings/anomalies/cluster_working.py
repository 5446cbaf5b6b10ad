"""The working of cluster outliers: the clusters, and a row's distance to the nearest large one."""

from typing import TYPE_CHECKING

import numpy as np

from workings.anomalies.detector import MOST_COLUMNS, MOST_ROWS
from workings.base.features import design_conventions, design_steps
from workings.base.features import row_steps as feature_steps
from workings.steps.blocks import Block, Cell, Formula, Step, Table, largest, left_out
from workings.steps.expressions import Number, Ratio, call, chain
from workings.table.encoded import Encoded

if TYPE_CHECKING:
    from workings.anomalies.clusters import ClusterOutliers

_MOST_FEATURES = 6


def conventions(model: "ClusterOutliers") -> list[str]:
    share = model.fitted_params_["small_share"]
    return [
        "A row's score is its Euclidean distance to the nearest centre of a large k-means cluster. "
        f"The small clusters hold at most {100 * share:g}% of the rows between them.",
        *design_conventions(model.design_),
    ]


def fit_steps(model: "ClusterOutliers") -> list[Step]:
    names, sizes = model.design_.names[:_MOST_FEATURES], model.cluster_sizes_
    rows: list[list[Cell]] = [
        [
            Number(at + 1),
            Number(sizes[at]),
            "large" if at < model.n_large_clusters_ else "small",
            *map(Number, centre[: len(names)]),
        ]
        for at, centre in enumerate(model.cluster_centers_[:MOST_ROWS])
    ]
    blocks: list[Block] = [Table(["cluster", "rows", "", *names], rows)]
    blocks += left_out(len(sizes), len(rows), "clusters")
    blocks += left_out(model.design_.n_features, len(names), "features")
    return [*design_steps(model.design_), Step("The clusters and their centres", blocks)]


def row_steps(model: "ClusterOutliers", row: Encoded, oddness: float) -> list[Step]:
    distances, point = model.distances_of(row)[0], model.points_of(row)[0]
    near = largest(-distances, MOST_ROWS)
    table = Table(["cluster", "distance"], [[Number(at + 1), Number(distances[at])] for at in near])
    centre = model.large_centres[distances.argmin()]
    squares, known = np.nan_to_num((point - centre) ** 2), np.flatnonzero(point == point)
    shown = known[largest(squares[known], MOST_COLUMNS)].tolist()
    rest = [np.delete(squares, shown).sum()] * (len(shown) < len(known) or not shown)
    total = chain("+", [*((Number(point[at]) - centre[at]) ** 2 for at in shown), *rest])
    note = f"to cluster {distances.argmin() + 1}"
    if len(known) < len(point):
        total, note = Ratio(len(point), len(known)) * total, f"{note}, scaled up for the gaps"
    blocks = [table, *left_out(len(distances), len(near), "large clusters")]
    blocks.append(Formula("score", call("sqrt", total), Number(oddness), note))
    return [*feature_steps(model.design_, row, shown), Step("The nearest large cluster", blocks)]
