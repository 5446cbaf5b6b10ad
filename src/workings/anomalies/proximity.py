"""What the detectors that look at a row's nearest neighbours share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workings.anomalies.detector import DETECTOR_RULES, Detector
from workings.anomalies.quantiles import copies_of, quantiles
from workings.base.estimator import State
from workings.base.parameters import N_JOBS, one_of, whole
from workings.base.saving import saved_array
from workings.base.space import SPACE_RULES, Space, SpaceModel
from workings.engines.compiling import Array, frozen
from workings.engines.distances.duplicates import Distinct
from workings.engines.distances.search import Index, Neighbourhoods
from workings.engines.threads import spans
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

NEIGHBOUR_RULES = (
    DETECTOR_RULES
    | SPACE_RULES
    | {
        "n_neighbors": whole(1),
        "algorithm": one_of("auto", "kd_tree", "brute"),
        "leaf_size": whole(1),
        "n_jobs": N_JOBS,
    }
)
_CELLS_PER_BLOCK = 1 << 22


@dataclass(frozen=True)
class Crowd:
    """The distinct training rows, with gaps filled.

    Left open, a gap would put its row beside every outlier in that column, and so hide them.
    """

    space: Space
    values: Array
    copies: Array
    rows: Array  # Where the first copy of each was in the user's table.
    algorithm: str
    leaf_size: int
    n_jobs: int | None

    @cached_property
    def index(self) -> Index:
        points = self.space.points_of(self.values)
        return Index(self.space.metric, points, self.algorithm, self.leaf_size, self.n_jobs)

    def points_of(self, values: Array) -> Array:
        """A row with no value at all is taken to be typical. Other rows keep their gaps."""
        if np.isnan(values.min()) and (is_empty := np.isnan(values).all(axis=1)).any():
            columns = range(values.shape[1])
            typical = [_typical(self.space, self.values, self.copies, at) for at in columns]
            values = np.where(np.c_[is_empty], typical, values)
        return self.space.points_of(values)


def _typical(space: Space, values: Array, copies: Array, at: int) -> float:
    """A column's median or, if it is nominal, the first of its commonest levels."""
    is_known = values[:, at] == values[:, at]
    known, copies = values[is_known, at], copies[is_known]
    if not len(known):
        return 0.0
    if space.is_matched[at]:
        levels, places = np.unique(known, return_inverse=True)
        return float(levels[np.bincount(places, copies).argmax()])
    return float(quantiles(known, copies, 0.5))


def _distinct(space: Space, values: Array) -> Distinct:
    if space.name == "precomputed":
        return Distinct(np.arange(len(values)), np.arange(len(values)))
    return Distinct.of(values)


class NeighbourDetector(Detector, SpaceModel):
    n_neighbors: int
    algorithm: str
    leaf_size: int
    n_neighbors_: int
    crowd_: Crowd

    @abstractmethod
    def _oddness_among(self, found: Neighbourhoods) -> Array: ...

    @property
    def _rows_sought(self) -> int:
        return self.n_neighbors_

    def _learn_crowd(self, data: TrainingData) -> Array:
        """Returns the place of each training row in the crowd."""
        values, copies = self._learn_space(data), copies_of(data)
        if self.space_.name == "cosine":
            values = self.space_.values(data.table)
        elif not data.table.is_complete and np.isnan(values.min()):
            values = values.copy()
            for at in np.flatnonzero(np.isnan(values.min(axis=0))).tolist():
                values[np.isnan(values[:, at]), at] = _typical(self.space_, values, copies, at)
        distinct = _distinct(self.space_, values)
        rows = data.given(distinct.firsts)
        self._adopt(values[distinct.firsts], distinct.totals(copies), rows)
        return distinct.positions

    def _adopt(self, values: Array, copies: Array, rows: Array) -> None:
        self.crowd_ = Crowd(
            self.space_, frozen(values), copies, rows, self.algorithm, self.leaf_size, self._threads
        )
        self.n_neighbors_ = max(1, min(int(self.n_neighbors), int(copies.sum() + 1e-6) - 1))

    def neighbours_of(self, row: Encoded) -> Neighbourhoods:
        crowd = self.crowd_
        point = crowd.points_of(self.space_.values(row))
        return crowd.index.neighbourhoods(point, self._rows_sought, crowd.copies)

    def _oddness_of_values(self, values: Array) -> Array:
        crowd, distinct = self.crowd_, _distinct(self.space_, values)
        values = values if len(distinct.firsts) == len(values) else values[distinct.firsts]
        points, oddness = crowd.points_of(values), np.empty(len(values))

        def score(picks: Array, found: Neighbourhoods) -> None:
            oddness[picks] = self._oddness_among(found)

        goal = crowd.index.goal(self._rows_sought, crowd.copies)
        crowd.index.each_block(points, goal, score, self._threads)
        return oddness[distinct.positions]

    def oddness_encoded(self, table: Encoded) -> Array:
        blocks = spans(table.n_rows, _CELLS_PER_BLOCK // self.n_features_in_)
        return np.concatenate(
            [self._oddness_of_values(self.space_.values(table, rows)) for rows in blocks]
        )

    def saved_state(self) -> State:
        crowd = self.crowd_
        own = {"values": crowd.values, "copies": crowd.copies, "rows": crowd.rows.astype(float)}
        return own | self.space_.state() | self._cutoff_state()

    def restore_state(self, state: State) -> None:
        space = self._restore_space(state)
        values = space.saved_values(state, "values")
        copies, rows = (saved_array(state, key, (len(values),), 0) for key in ("copies", "rows"))
        is_square = space.name != "precomputed" or len(values) == values.shape[1]
        if np.isnan(values).any() or not is_square or not 0 < copies.min() <= copies.sum() < 1e100:
            raise ValueError("its training rows are not valid")
        self._adopt(values, copies, np.minimum(rows, 2**53).astype(np.intp))
        self._restore_cutoff(state)
