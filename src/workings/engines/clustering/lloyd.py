"""Lloyd's algorithm for k-means, a round at a time."""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.clustering.assignment import (
    COUNT,
    QUEUE,
    Centres,
    Members,
    assign,
    move_centres,
)
from workings.engines.clustering.centres import squares_to_own
from workings.engines.clustering.screening import Screen, new_panel
from workings.engines.compiling import Array, frozen
from workings.engines.counts import UNWEIGHTED
from workings.engines.threads import parallel_reduce, spans

# Work is counted in products of a row's feature with a centre's.
_WORK_WORTH_THREADS, _MOST_WORK_PER_TASK = 6e6, 4e8
_WORK_TO_SKIP, _WORK_TO_LOAD = 16, 24
_FEWEST_TASKS = 4
_NO_TALLIES = np.empty((0, 0))


class Cloud(NamedTuple):
    """Rows to be clustered, with an origin near their middle and the sum of their variances."""

    rows: Array
    weights: Array
    origin: Array
    variance: float

    @classmethod
    def of(cls, rows: Array, weights: Array | None, means: Array, deviations: Array) -> "Cloud":
        # An origin with few digits keeps the sums of whole numbers exact, and so their ties.
        grain = np.ldexp(1.0, np.frexp(deviations)[1] - 1)
        origin = np.where(deviations > 0, np.rint(means / grain) * grain, means)
        weights = UNWEIGHTED if weights is None else weights
        return cls(frozen(rows), frozen(weights, float), origin, float(deviations @ deviations))

    def total(self, values: Array) -> float:
        """The weighted sum of a value for each row."""
        return float((values * self.weights if len(self.weights) else values).sum())


class Round(NamedTuple):
    n_moved: int
    squared_moves: float  # Of the centres, summed.
    relocated: dict[int, int]  # The row that each empty cluster was given.


class Lloyd:
    def __init__(self, cloud: Cloud, start: Array, n_jobs: int | None) -> None:
        (n_rows, width), k = cloud.rows.shape, len(start)
        self.cloud, self.n_jobs = cloud, n_jobs
        self.centres, self.labels = np.array(start, float, order="C"), np.full(n_rows, -1, np.int32)
        unit = max(math.sqrt(cloud.variance), np.abs(start - cloud.origin).max(initial=0)) or 1.0
        self._state = Centres(self.centres, Screen.empty(k, cloud.origin, unit), np.zeros(k))
        self._members = Members(
            cloud.rows, cloud.weights, self.labels, np.zeros(n_rows, np.float32)
        )
        self.tallies, self._moves = np.zeros((k, width + 2)), np.empty(k)
        self._work_per_row, self._n_seen = (k + _WORK_TO_LOAD) * (width + 4), n_rows
        work = n_rows * self._work_per_row
        n_tasks = _FEWEST_TASKS * math.ceil(work / _MOST_WORK_PER_TASK / _FEWEST_TASKS)
        self._spans = spans(n_rows, -(-n_rows // n_tasks) if work > _WORK_WORTH_THREADS else n_rows)
        move_centres(self._state, self.tallies, self._moves)

    def assign(self, tally: bool = True) -> int:
        """Give each row its nearest centre. Returns how many rows moved."""
        work = self._n_seen * self._work_per_row + len(self.labels) * _WORK_TO_SKIP
        n_moved = self._n_seen = 0

        def label(span: slice) -> tuple[int, int, Array]:
            changes = np.zeros(self.tallies.shape) if tally else _NO_TALLIES
            queue, panel = np.empty(QUEUE, np.int64), new_panel(self.centres.shape[1])
            ends = span.start, span.stop
            return *assign(self._members, self._state, ends, queue, panel, changes), changes

        def collect(result: tuple[int, int, Array]) -> None:
            nonlocal n_moved
            n_moved, self._n_seen = n_moved + result[0], self._n_seen + result[1]
            if tally and result[0]:
                self.tallies += result[2]

        parallel_reduce(
            label, self._spans, collect, self.n_jobs if work > _WORK_WORTH_THREADS else 1
        )
        return n_moved

    def advance(self) -> Round:
        n_moved = self.assign()
        relocated = {} if self.tallies[:, COUNT].all() else self._fill_empty_clusters()
        return Round(n_moved, move_centres(self._state, self.tallies, self._moves), relocated)

    def squares(self) -> Array:
        """From each row to its own centre."""
        return squares_to_own(self.cloud.rows, self.centres, self.labels, self.n_jobs)

    def _fill_empty_clusters(self) -> dict[int, int]:
        """Each takes the row farthest from its centre, of those that are not alone there."""
        cloud, squares, relocated = self.cloud, self.squares(), {}
        rounding = 1e-28 * (cloud.variance + cloud.origin @ cloud.origin)
        for empty in np.flatnonzero(self.tallies[:, COUNT] == 0).tolist():
            squares[self.tallies[self.labels, COUNT] < 2] = 0
            if squares[row := int(squares.argmax())] <= rounding:
                break
            weight = cloud.weights[row] if len(cloud.weights) else 1.0
            self.tallies[empty] = *weight * (cloud.rows[row] - cloud.origin), weight, 1
            self.tallies[self.labels[row]] -= self.tallies[empty]
            self.labels[row], self._members.limits[row], relocated[empty] = empty, 0, row
        return relocated


class Run(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    sizes: Array  # Rows in each cluster.
    rounds: list[Round]
    trail: list[Array]  # The centres at the start, and after each of the first rounds.
    has_converged: bool


def run_lloyd(
    cloud: Cloud, start: Array, max_iter: int, tol: float, n_jobs: int | None, trail_length: int = 0
) -> Run:
    """Until no row moves, or the centres' squared moves sum to `tol` of the mean variance."""
    lloyd, rounds, trail = Lloyd(cloud, start, n_jobs), [], [start]
    enough = tol * cloud.variance / max(len(cloud.origin), 1)
    for _ in range(max_iter):
        rounds.append(last := lloyd.advance())
        if len(trail) <= trail_length:
            trail.append(lloyd.centres.copy())
        if last.squared_moves <= enough:
            break
    # The labels must be those of the final centres.
    is_still = last.squared_moves == 0 or lloyd.assign() == 0
    has_converged = is_still or last.squared_moves <= enough
    inertia, sizes = cloud.total(lloyd.squares()), lloyd.tallies[:, COUNT]
    return Run(lloyd.centres, lloyd.labels, inertia, sizes, rounds, trail, has_converged)


def nearest_centres(rows: Array, centres: Array, n_jobs: int | None) -> Array:
    """A tie goes to the first."""
    cloud = Cloud(frozen(rows), frozen(UNWEIGHTED, float), centres.sum(axis=0) / len(centres), 0.0)
    lloyd = Lloyd(cloud, centres, n_jobs)
    lloyd.assign(tally=False)
    return lloyd.labels
