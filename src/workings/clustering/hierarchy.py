"""What the models that build a whole hierarchy share."""

from dataclasses import replace

import numpy as np
from sklearn.base import ClusterMixin

from workings.base.estimator import State
from workings.base.features import FeatureModel, design_steps, row_steps
from workings.base.saving import saved_array
from workings.base.space import Space, SpaceModel
from workings.base.space_working import space_conventions, space_steps
from workings.clustering.coordinates import (
    learn_cloud,
    measurable_points,
    point_conventions,
    restore_design,
)
from workings.clustering.exemplars import CELLS_PER_BLOCK, Exemplars
from workings.clustering.model import Grouping
from workings.engines.clustering.dendrogram import as_linkage, cut, with_rows_added
from workings.engines.clustering.lloyd import Cloud
from workings.engines.compiling import Array, frozen
from workings.engines.threads import spans
from workings.steps.blocks import Step
from workings.steps.working import Working
from workings.table.encoded import Encoded
from workings.table.schema import Schema
from workings.table.training import TrainingData


class Hierarchy(ClusterMixin, Grouping, SpaceModel, FeatureModel):
    """A method that takes means of rows has a `design_`, and measures between its features."""

    _matrix: Array
    _rows: Exemplars

    @property
    def linkage_matrix_(self) -> Array:
        if "_matrix" not in vars(self):
            raise AttributeError("linkage_matrix_ needs a fit that builds the whole hierarchy.")
        return self._matrix.copy()

    @property
    def _takes_means(self) -> bool:
        return "design_" in vars(self)

    def _forget_fit(self) -> None:
        """Another method's fit may have left attributes that this one does not set."""
        for name in ("design_", "space_", "_matrix", "_rows", "_bisections"):
            self.__dict__.pop(name, None)

    def _learn_means(self, data: TrainingData, method: str) -> Cloud:
        if self.metric not in ("auto", "euclidean", "l2", "minkowski") or self.p != 2:
            raise ValueError(f"{method} takes means of rows, so its metric must be Euclidean.")
        return learn_cloud(self, data)

    def _learn_distances(self, data: TrainingData) -> Array:
        points = self._learn_space(data)
        if self.space_.name == "precomputed":
            for rows in spans(len(points), max(16, CELLS_PER_BLOCK // len(points))):
                if not np.allclose(points[rows], points[:, rows].T, 1e-6, 0):
                    raise ValueError("Precomputed distances must be the same in both directions.")
        return points

    def _feature_table(self, points: Array) -> Encoded:
        # With no feature at all, every row is at one point.
        points = points if points.shape[1] else np.zeros((len(points), 1))
        schema = Schema(points.shape[1], tuple(self.design_.names) or None)
        return Encoded(schema, len(points), points, True)

    def _measured(self, table: Encoded) -> Encoded:
        return (
            self._feature_table(measurable_points(self.design_, table))
            if self._takes_means
            else table
        )

    def _keep_hierarchy(
        self, data: TrainingData, points: Array, merges: Array, n_clusters: int
    ) -> Array:
        """Returns the linkage matrix of the rows of `data`."""
        matrix = self._matrix = as_linkage(merges)
        self.labels_ = cut(matrix, n_clusters)
        if data.kept is not None:
            self._matrix = with_rows_added(matrix, data.kept, data.n_given)
        self._keep_rows(data, points)
        return matrix

    def _keep_rows(self, data: TrainingData, points: Array) -> None:
        if self._takes_means:
            data = replace(data, table=self._feature_table(points))
            self.space_ = Space.learn(data, "euclidean", scale=False)[0]
        self._rows = Exemplars.of(
            self.space_, data, np.arange(data.n_rows), frozen(self.labels_.copy())
        )

    def _nearest_groups(self, table: Encoded) -> Array:
        return self._rows.place(self._measured(table), self._threads)

    def _distance_conventions(self) -> list[str]:
        return (
            point_conventions(self.design_) if self._takes_means else space_conventions(self.space_)
        )

    def _distance_steps(self) -> list[Step]:
        return design_steps(self.design_) if self._takes_means else space_steps(self.space_)

    def _prediction_working(self, row: Encoded) -> Working:
        rule = "A new row joins the cluster of the nearest training row, or the first of several."
        steps = row_steps(self.design_, row) if self._takes_means else []
        return Working(
            "Hierarchical clustering: the cluster of a row",
            [*self._distance_conventions(), rule],
            [
                *steps,
                *self._rows.steps(self._measured(row), "training row"),
                self._verdict_step(row),
            ],
        )

    def _groups_state(self) -> dict[str, Array]:
        design = self._design_state() if self._takes_means else {}
        return design | self._rows.state() | {"linkage": self._matrix}

    def _restore_groups(self, state: State) -> int:
        schema, n_rows = self.schema_, state["labels"].size
        if "means" in state:
            schema = self._feature_table(
                np.empty((0, restore_design(self, state).n_features))
            ).schema
        self.space_ = Space.restore(schema, state)
        self._rows = Exemplars.restore(self.space_, state, n_rows)
        self._matrix = saved_array(state, "linkage", (n_rows - 1, 4), 0)
        nodes, made = self._matrix[:, :2], n_rows + np.arange(n_rows - 1)
        is_each_used_once = np.array_equal(np.sort(nodes, None), np.arange(2 * n_rows - 2))
        if not is_each_used_once or (nodes >= made[:, None]).any():
            raise ValueError("its merges do not form a tree")
        return int(self._rows.labels.max()) + 1
