"""Placing a new row in the cluster of the nearest of some training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workings.base.estimator import State
from workings.base.space import Space
from workings.base.space_working import distance_blocks
from workings.clustering.model import saved_whole
from workings.clustering.working import MOST_CLUSTERS
from workings.engines.compiling import Array
from workings.engines.distances.metrics import TIE
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.panels import Panels
from workings.engines.threads import parallel_map, spans
from workings.steps.blocks import Cell, Step, Table, left_out
from workings.steps.expressions import Number
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

CELLS_PER_BLOCK = 1 << 17


@dataclass(frozen=True)
class Exemplars:
    space: Space
    values: Array  # Their rows of `Space.values`. Precomputed distances need none.
    positions: Array  # In the user's table.
    labels: Array

    @classmethod
    def of(cls, space: Space, data: TrainingData, rows: Array, labels: Array) -> "Exemplars":
        values = np.empty((len(rows), 0))
        if space.name != "precomputed":
            values = space.values(data.table.take(rows))
        return cls(space, values, data.given(rows), labels)

    @cached_property
    def _panels(self) -> Panels:
        space = self.space
        if space.name == "precomputed":
            return Panels.of(space.metric, self.values, space.columns.searchsorted(self.positions))
        return Panels.of(space.metric, space.points_of(self.values))

    def distances(self, table: Encoded, n_jobs: int | None = None) -> Array:
        return pairwise(self.space.metric, self.space.points(table), self._panels, n_jobs)

    def nearest(self, points: Array, n_jobs: int | None) -> tuple[Array, Array]:
        """Which exemplar is nearest to each point, or the first of several, and how far it is."""
        found, least = np.empty(len(points), np.intp), np.empty(len(points))
        metric, panels = self.space.metric, self._panels

        def search(rows: slice) -> None:
            distances = pairwise(metric, points[rows], panels, 1)
            least[rows] = distances.min(axis=1)
            found[rows] = (distances <= least[rows, None] * TIE).argmax(axis=1)

        parallel_map(search, spans(len(points), max(8, CELLS_PER_BLOCK // panels.n_rows)), n_jobs)
        if np.isinf(least).any():
            raise ValueError(
                f"Row {least.argmax() + 1} is too far from the training rows to measure."
            )
        return found, least

    def place(self, table: Encoded, n_jobs: int | None) -> Array:
        return self.labels[self.nearest(self.space.points(table), n_jobs)[0]]

    def steps(self, row: Encoded, what: str) -> list[Step]:
        """The working of `place`. `what` says what an exemplar is, such as "medoid"."""
        distances, best = self.distances(row)[0], self.nearest(self.space.points(row), 1)[0][0]
        shown = np.argsort(distances, kind="stable")[:MOST_CLUSTERS]
        rows: list[list[Cell]] = [
            [f"row {self.positions[at] + 1}", Number(distances[at]), Number(self.labels[at])]
            for at in shown
        ]
        listing = [
            Table([what, "distance", "cluster"], rows),
            *left_out(len(distances), len(rows), f"{what}s, the farthest"),
        ]
        names = "new row", f"row {self.positions[best] + 1}"
        own = self.space.values(row)[0]
        arithmetic = distance_blocks(self.space, own, self.values[best], names, distances[best])
        return [Step(f"Distances to the {what}s", listing), Step(f"The nearest {what}", arithmetic)]

    def state(self) -> dict[str, Array]:
        return self.space.state() | {
            "exemplars": self.values,
            "exemplar_positions": self.positions.astype(float),
            "exemplar_labels": self.labels.astype(float),
        }

    @classmethod
    def restore(cls, space: Space, state: State, n_clusters: int) -> "Exemplars":
        is_given = space.name == "precomputed"
        count = state["exemplar_labels"].size
        values = np.empty((count, 0)) if is_given else space.saved_values(state, "exemplars")
        positions = saved_whole(state, "exemplar_positions", (len(values),)).astype(np.intp)
        if not count or (is_given and not np.isin(positions, space.columns).all()):
            raise ValueError("its rows do not match its columns")
        labels = saved_whole(state, "exemplar_labels", (len(values),), 0, n_clusters)
        return cls(space, values, positions, labels)
