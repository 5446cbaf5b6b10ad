"""The working of k-medoids: the start, and what each swap would cost."""

from typing import Any, NamedTuple

import numpy as np

from workings.base.space_working import space_conventions, space_steps
from workings.clustering.working import (
    MOST_CLUSTERS,
    MOST_ROWS,
    assignment_table,
    fit_title,
    members_table,
    row_set,
    sum_of,
)
from workings.engines.clustering.swapping import Medoids, Swap
from workings.engines.compiling import Array
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.panels import Panels
from workings.notices import counted, listed
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, left_out
from workings.steps.expressions import Number
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_MOST_SWAPS = 6
_RULES = {
    "pam": "PAM makes the swap that lowers the cost most, until none does.",
    "fasterpam": "FasterPAM makes good swaps as it finds them, until none lowers the cost.",
    "sampled": "FasterPAM makes good swaps within a sample, until none lowers its cost.",
}
_TIE_RULE = "A row equally near two medoids goes to the first."


class Search(NamedTuple):
    method: str
    rows: Array  # Those searched. The start, additions and swaps are positions among them.
    start: Array
    additions: list[Swap]
    swaps: list[Swap]
    n_passes: int
    has_converged: bool
    medoids: Array


class Record(NamedTuple):
    points: Array
    weights: Array
    search: Search
    costs: list[float]  # Over all rows, of each sample's medoids.


class _Replay:
    """The search again, with only the distances that are shown."""

    def __init__(self, model: Any, data: TrainingData, record: Record) -> None:
        self.metric, self.points, self.rows = model.space_.metric, record.points, record.search.rows
        self.numbers, start = data.row_numbers[self.rows], record.search.start
        self.is_weighted = data.weights is not None
        self.medoids = Medoids(start, self.distances(start), record.weights[self.rows], None)

    def distances(self, picks: Array) -> Array:
        panels = Panels.of(self.metric, self.points, self.rows[picks])
        return pairwise(self.metric, self.points[self.rows], panels)

    def cost(self, result: float) -> Formula:
        medoids = self.medoids
        terms = sum_of(medoids.two_least[:, 0], medoids.weights if self.is_weighted else None)
        return Formula(f"cost{row_set(self.numbers[medoids.rows])}", terms, Number(result))

    def prices(self, chosen: Swap | None) -> list[Block]:
        others = np.delete(np.arange(len(self.rows)), self.medoids.rows)
        shown = others[:MOST_ROWS]
        if chosen is not None:
            shown = np.union1d(shown, [chosen.row])
        if not len(shown):
            return []
        prices = self.medoids.all_prices(self.distances(shown))[:, :MOST_CLUSTERS]
        dropped = [
            f"for row {number}" for number in self.numbers[self.medoids.rows[:MOST_CLUSTERS]]
        ]
        rows: list[list[Cell]] = [
            [f"row {number}", *map(Number, own)]
            for number, own in zip(self.numbers[shown], prices, strict=True)
        ]
        return [
            Text("The cost after each possible swap:"),
            Table(["bring in", *dropped], rows),
            *left_out(len(others), len(shown), "candidates"),
            *left_out(len(self.medoids.rows), MOST_CLUSTERS, "medoids"),
        ]

    def swap(self, swap: Swap) -> list[Block]:
        blocks, dropped = self.prices(swap), self.numbers[self.medoids.rows[swap.slot]]
        self.medoids.put(swap.slot, swap.row, self.distances(np.array([swap.row]))[:, 0])
        return [
            *blocks,
            Text(f"Row {self.numbers[swap.row]} replaces row {dropped}."),
            self.cost(swap.cost),
        ]


def _start_step(record: Record, replay: _Replay) -> Step:
    search, blocks = record.search, list[Block]()
    if search.method == "sampled":
        costs = listed([float(f"{cost:.6g}") for cost in record.costs])
        blocks.append(
            Text(
                f"Over all the rows, the samples' medoids cost {costs}. This is the best sample, "
                f"of {counted(len(search.rows), 'row')}. Each starts from the best "
                f"medoids before it."
            )
        )
    if search.additions:
        rows: list[list[Cell]] = [
            [f"row {replay.numbers[added.row]}", Number(added.cost)]
            for added in search.additions[:MOST_ROWS]
        ]
        blocks += [
            Text("Each medoid in turn is the row that leaves the lowest cost."),
            Table(["medoid", "cost"], rows),
            *left_out(len(search.additions), len(rows), "medoids"),
        ]
    return Step("The start", [*blocks, replay.cost(replay.medoids.cost)])


def _result_step(model: Any, data: TrainingData, labels: Array, record: Record) -> Step:
    numbers, metric = data.row_numbers, model.space_.metric
    headings = [f"to row {number}" for number in model.medoid_indices_ + 1]
    panels = Panels.of(metric, record.points, record.search.medoids)
    first = pairwise(metric, record.points[:MOST_ROWS], panels)
    by_cluster = np.bincount(
        labels, model._medoids.nearest(record.points, None)[1] * record.weights
    )
    return Step(
        "The result",
        [
            Text(
                f"The medoids are rows {listed((model.medoid_indices_ + 1).tolist(), MOST_ROWS)}."
            ),
            *assignment_table(numbers, headings, first, labels),
            *members_table(numbers, labels),
            Text("The cost adds up each cluster's distances to its medoid."),
            Formula("cost", sum_of(by_cluster), Number(model.inertia_)),
        ],
    )


def of_fit(model: Any, data: TrainingData, labels: Array, record: Record) -> Working:
    search, replay = record.search, _Replay(model, data, record)
    steps = [*space_steps(model.space_), _start_step(record, replay)]
    for count, swap in enumerate(search.swaps[:_MOST_SWAPS], 1):
        steps.append(Step(f"Swap {count}", replay.swap(swap)))
    ending = left_out(len(search.swaps), _MOST_SWAPS, "swaps") or replay.prices(None)
    reason = "No swap lowers the cost." if search.has_converged else "max_iter was reached."
    steps.append(Step("The end of the search", [*ending, Text(reason)]))
    cost = (
        "The cost is the sum of each row's distance to its nearest medoid"
        + f", with the rows after the first {MOST_ROWS} as one term" * (data.n_rows > MOST_ROWS)
    )
    return Working(
        fit_title("k-medoids", model.n_clusters, data.n_rows),
        [*space_conventions(model.space_), f"{cost}. {_RULES[search.method]}", _TIE_RULE],
        [*steps, _result_step(model, data, labels, record)],
    )


def of_prediction(model: Any, row: Encoded) -> Working:
    return Working(
        "k-medoids: the cluster of a row",
        [*space_conventions(model.space_), _TIE_RULE],
        [*model._medoids.steps(row, "medoid"), model._verdict_step(row)],
    )
