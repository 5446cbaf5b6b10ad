"""The working of k-means: each assignment and each update."""

from typing import Any, NamedTuple

import numpy as np

from workings.base.features import design_steps, row_steps
from workings.clustering.coordinates import in_original_units, measurable_points, point_conventions
from workings.clustering.working import (
    MOST_CLUSTERS,
    MOST_ROWS,
    MOST_TERMS,
    assignment_table,
    bounded_sum,
    by_cluster_table,
    fit_title,
    members_table,
    sum_of,
)
from workings.engines.clustering.centres import squares_to_all, squares_to_own
from workings.engines.clustering.lloyd import Cloud, Run, nearest_centres
from workings.engines.compiling import Array
from workings.notices import counted, listed
from workings.steps.blocks import Block, Formula, Step, Text, largest, left_out
from workings.steps.expressions import Number, call
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

MOST_ROUNDS = 6
_MOST_MEANS = 24
_TIE_RULE = "A row equally near two centres goes to the first."


class Record(NamedTuple):
    cloud: Cloud
    run: Run
    starting_rows: Array | None
    inertias: list[float]  # Of every start.


def _start_step(model: Any, record: Record, numbers: Array) -> Step:
    how = "The centres are given."
    if record.starting_rows is not None:
        drawn = {"k-means++": "drawn far apart by k-means++", "random": "drawn at random"}
        source = drawn[model.init] if isinstance(model.init, str) else "as given"
        how = (
            f"The centres are rows {listed(numbers[record.starting_rows].tolist(), 12)}, {source}."
        )
    if len(record.inertias) > 1:
        ends = listed([float(f"{inertia:.6g}") for inertia in record.inertias], 10)
        how += f" This was the best of {len(record.inertias)} starts, whose inertias were {ends}."
    centres = by_cluster_table("feature", model.design_.names, record.run.trail[0])
    return Step("The start", [Text(how), *centres])


def _mean_formulas(names: list[str], cloud: Cloud, labels: Array, centres: Array) -> list[Block]:
    blocks: list[Block] = []
    for label, centre in enumerate(centres):
        if not len(own := np.flatnonzero(labels == label)):
            blocks.append(Text(f"Cluster {label} has no rows, so its centre stays."))
            continue
        weights = cloud.weights[own] if len(cloud.weights) else None
        size = len(own) if weights is None else weights.sum()
        for name, values, mean in zip(names, cloud.rows[own].T, centre, strict=True):
            blocks.append(
                Formula(f"c{label}({name})", sum_of(values, weights) / size, Number(mean))
            )
    return blocks


def _round_steps(names: list[str], record: Record, numbers: Array, index: int) -> list[Step]:
    cloud, outcome = record.cloud, record.run.rounds[index]
    before, after = record.run.trail[index : index + 2]
    labels = nearest_centres(cloud.rows, before, None)
    distances = np.sqrt(squares_to_all(cloud.rows[:MOST_ROWS], before))
    headings = [f"to c{label}" for label in range(len(before))]
    blocks = assignment_table(numbers, headings, distances, labels)
    if index:
        moved = f"{counted(outcome.n_moved, 'row')} changed cluster."
        blocks.append(Text(moved if outcome.n_moved else "No row changed cluster."))
    for label, row in list(outcome.relocated.items())[:MOST_CLUSTERS]:
        blocks.append(
            Text(
                f"Cluster {label} is empty, so it takes row {numbers[row]}, "
                "the farthest from its centre."
            )
        )
    labels[list(outcome.relocated.values())] = list(outcome.relocated)
    steps = [Step(f"Round {index + 1}: each row goes to its nearest centre", blocks)]
    if outcome.n_moved or outcome.relocated:
        is_small = len(labels) <= MOST_ROWS and after.size <= _MOST_MEANS
        means = (
            _mean_formulas(names, cloud, labels, after)
            if is_small
            else by_cluster_table("feature", names, after)
        )
        steps.append(Step(f"Round {index + 1}: each centre moves to the mean of its rows", means))
    return steps


def _result_step(model: Any, record: Record, numbers: Array) -> Step:
    cloud, run = record.cloud, record.run
    reason = "the centres had stopped moving"
    if run.rounds[-1].squared_moves:
        reason = (
            "the centres moved less than tol allows"
            if run.has_converged
            else "max_iter was reached"
        )
    squares = squares_to_own(cloud.rows, run.centres, run.labels)
    weights = cloud.weights if len(cloud.weights) else None
    terms, what = sum_of(squares, weights), "row's squared distance to its centre"
    if len(squares) > MOST_ROWS:
        terms = sum_of(np.bincount(run.labels, squares if weights is None else squares * weights))
        what = "cluster's squared distances to its centre"
    centres = in_original_units(model.design_, run.centres)
    return Step(
        "The result",
        [
            *left_out(len(run.rounds), len(run.trail) - 1, "rounds"),
            Text(f"It ended after {counted(len(run.rounds), 'round')}, when {reason}."),
            *members_table(numbers, run.labels),
            Text("The centres, in the original units:"),
            *by_cluster_table("feature", model.design_.names, centres),
            Text(f"The inertia adds up each {what}."),
            Formula("inertia", terms, Number(run.inertia)),
        ],
    )


def of_fit(model: Any, data: TrainingData, record: Record) -> Working:
    design, numbers = model.design_, data.row_numbers
    steps = [*design_steps(design), _start_step(model, record, numbers)]
    for index in range(len(record.run.trail) - 1):
        steps += _round_steps(design.names, record, numbers, index)
    return Working(
        fit_title("k-means", model.n_clusters, data.n_rows),
        [*point_conventions(design), _TIE_RULE],
        [*steps, _result_step(model, record, numbers)],
    )


def distance_formulas(point: Array, centres: Array, names: list[str]) -> list[Block]:
    """From a point of shape (1, features) to the nearest few centres."""
    squares, blocks = squares_to_all(point, centres)[0], []
    for label in largest(-squares, MOST_CLUSTERS):
        parts = (point[0] - centres[label]) ** 2
        shown = largest(parts, MOST_TERMS)
        terms = [(Number(point[0, at]) - centres[label, at]) ** 2 for at in shown]
        root = call("sqrt", bounded_sum(terms, np.delete(parts, shown).sum()))
        note = "nearest" * bool(squares[label] == squares.min())
        blocks.append(Formula(f"d(row, {names[label]})", root, Number(squares[label] ** 0.5), note))
    lumped = [Text(f"All but the {MOST_TERMS} largest terms are added into one.")]
    return [
        *lumped * (centres.shape[1] > MOST_TERMS),
        *blocks,
        *left_out(len(centres), len(blocks), "centres, the farthest"),
    ]


def of_prediction(model: Any, row: Encoded) -> Working:
    design, centres = model.design_, model._centres
    names = [f"c{label}" for label in range(len(centres))]
    distances = distance_formulas(measurable_points(design, row), centres, names)
    return Working(
        "k-means: the cluster of a row",
        [*point_conventions(design), _TIE_RULE],
        [
            *row_steps(design, row),
            Step("Distances to the centres", distances),
            model._verdict_step(row),
        ],
    )
