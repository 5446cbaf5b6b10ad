"""The working of agglomerative clustering: the table of distances at each merge."""

from typing import Any

import numpy as np

from workings.clustering.separation import separation
from workings.clustering.working import (
    distance_table,
    fit_title,
    members_table,
    row_set,
)
from workings.engines.clustering.centres import squares_to_all
from workings.engines.clustering.dendrogram import cut
from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Block, Formula, Step, Text, left_out
from workings.steps.expressions import Expression, Number, call
from workings.steps.working import Working
from workings.table.training import TrainingData

_MOST_ROWS, _MOST_CLUSTERS = 12, 6
_DEFINITIONS = {
    "single": "the least distance between their rows",
    "complete": "the greatest distance between their rows",
    "average": "the sum of the distances between their rows, over the number of those pairs",
    "centroid": "the distance between their means",
    "ward": "√(2·|A|·|B|/(|A| + |B|)) times the distance between their means",
}
_TIE_RULES = {
    True: "Tied pairs merge in the order that a spanning tree from the first row reaches them.",
    False: "Of tied pairs, the one whose first rows come earliest is merged.",
}


class _Tables:
    """Distances between the last few clusters, and between their unions, by the definitions."""

    def __init__(self, model: Any, data: TrainingData, points: Array, labels: Array) -> None:
        self.method, self.sizes = model.linkage, np.bincount(labels, data.weights)
        if model._takes_means:
            shares = (1 if data.weights is None else data.weights) / self.sizes[labels]
            self.means = np.zeros((len(self.sizes), points.shape[1]))
            np.add.at(self.means, labels, (points - points[0]) * shares[:, None])
        else:
            self.pairs = separation(
                model.space_.metric, points, labels, data.weights, model._threads
            )

    def distance(self, first: Array, second: Array) -> Expression:
        block, (a, b) = np.ix_(first, second), (self.sizes[part].sum() for part in (first, second))
        if self.method == "single":
            return Number(self.pairs.least[block].min())
        if self.method == "complete":
            return Number(self.pairs.greatest[block].max())
        if self.method == "average":
            return Number(self.pairs.total[block].sum()) / (Number(a) * b)
        here, there = (
            self.sizes[first] @ self.means[first] / a,
            self.sizes[second] @ self.means[second] / b,
        )
        apart = Number(squares_to_all(here[None], there[None])[0, 0] ** 0.5)
        return (
            call("sqrt", Number(2) * a * b / (Number(a) + b)) * apart
            if self.method == "ward"
            else apart
        )


def _merge_blocks(
    tables: _Tables, numbers: Array, finest: Array, before: Array, after: Array, height: float
) -> list[Block]:
    groups = [np.unique(finest[before == label]) for label in range(before.max() + 1)]
    names = [row_set(numbers[before == label], 4) for label in range(len(groups))]
    values = np.array([[tables.distance(a, b).evaluate() for b in groups] for a in groups])
    becomes = after[np.unique(before, return_index=True)[1]]
    a, b = np.flatnonzero(becomes == np.bincount(becomes).argmax())
    distance = tables.distance(groups[a], groups[b])
    merged = Formula(
        f"d({names[a]}, {names[b]})", distance, Number(height), "closest, so they merge"
    )
    return [distance_table(names, values), merged]


def of_fit(model: Any, data: TrainingData, labels: Array, points: Array, matrix: Array) -> Working:
    n_rows, numbers, steps = data.n_rows, data.row_numbers, model._distance_steps()
    n_shown = n_rows if n_rows <= _MOST_ROWS else _MOST_CLUSTERS
    finest = cut(matrix, n_shown)
    tables = _Tables(model, data, points, finest)
    if n_shown < n_rows:
        steps.append(Step("The first merges", left_out(n_rows - 1, n_shown - 1, "merges")))
    for n_left in range(n_shown, 1, -1):
        before, after, done = cut(matrix, n_left), cut(matrix, n_left - 1), n_rows - n_left
        blocks = _merge_blocks(tables, numbers, finest, before, after, matrix[done, 2])
        steps.append(Step(f"Merge {done + 1:,}", blocks))
    n_clusters = model.n_clusters_
    stop = Text(f"The clusters are those after {counted(n_rows - n_clusters, 'merge')}.")
    return Working(
        fit_title(f"{model.linkage.capitalize()} linkage", n_clusters, n_rows),
        [
            *model._distance_conventions(),
            f"The distance between two clusters is {_DEFINITIONS[model.linkage]}.",
            _TIE_RULES[model.linkage == "single"],
        ],
        [*steps, Step("The result", [stop, *members_table(numbers, labels)])],
    )
