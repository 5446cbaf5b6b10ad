"""Exact search for the nearest points."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.distances.brute import BruteForce
from workings.engines.distances.candidates import NO_ROWS, UNWEIGHTED, Candidates, Goal, settle
from workings.engines.distances.duplicates import Copies, Distinct, runs
from workings.engines.distances.metrics import COSINE, PRECOMPUTED, Metric
from workings.engines.distances.tree import Tree, build_tree
from workings.engines.distances.tree_search import NO_TAPE, districts, search_tree
from workings.engines.threads import parallel_map, stop_if_cancelled

_NO_MOST = 1 << 40
_QUERIES_PER_SCAN, _LEAST_QUERIES_PER_DESCENT, _MOST_QUERIES_PER_DESCENT = 240, 512, 8192
_LEAST_TO_SORT = 4096


class Nearest(NamedTuple):
    """Of shape (queries, k), nearest first. At equal distances the earlier row comes first."""

    distances: Array
    rows: Array


class Neighbourhoods(NamedTuple):
    """Query q's neighbours are from starts[q] to starts[q + 1], in the order of `Nearest`."""

    starts: Array
    distances: Array
    rows: Array


def suits_tree(metric: Metric, n_rows: int, n_columns: int) -> bool:
    """A tree prunes little unless there are many more than 2^columns rows."""
    if metric.kind == PRECOMPUTED:
        return False
    if metric.kind <= COSINE and not metric.has_caps:  # Brute force is then at its quickest.
        return n_columns <= max(4, math.log2(n_rows) - 8)
    return n_columns <= (4 if metric.has_caps else 1) * math.log2(n_rows + 16)


class Index:
    """Points made ready for searching. `algorithm` is "auto", "kd_tree" or "brute".

    In each search, `queries=None` means the points themselves, with each left out of its own
    result. The answers do not depend on the algorithm or the number of threads.
    """

    def __init__(
        self,
        metric: Metric,
        points: Array,
        algorithm: str = "auto",
        leaf_size: int = 30,
        n_jobs: int | None = None,
    ) -> None:
        self.metric, self.points = metric, frozen(points, np.float64)
        self._settings = algorithm, leaf_size
        if metric.kind == PRECOMPUTED and algorithm == "kd_tree":
            raise ValueError("A KD-tree needs columns, not distances. Use algorithm='brute'.")
        distinct = None if metric.kind == PRECOMPUTED else Distinct.if_many(self.points)
        self.copies = None if distinct is None else Copies.of(distinct)
        rows = np.arange(len(points)) if distinct is None else distinct.firsts
        self.tree: Tree | None = None
        if algorithm == "kd_tree" or (algorithm == "auto" and suits_tree(metric, *points.shape)):
            self.tree = build_tree(metric, self.points, rows, min(int(leaf_size), len(rows)))
        else:
            self._brute_force = BruteForce(metric, self.points, rows, n_jobs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Built again when unpickled, since a copy's arrays would be unaligned or read-only."""
        return _rebuilt, (tuple(self.metric), self.points, *self._settings)

    def nearest(self, queries: Array | None, k: int, n_jobs: int | None = None) -> Nearest:
        """Exactly k points for each query. There must be that many."""
        shape = (len(self.points if queries is None else queries), k)
        nearest = Nearest(np.empty(shape), np.empty(shape, np.intp))

        def keep(picks: Array, found: Neighbourhoods) -> None:
            nearest.distances[picks] = found.distances.reshape(-1, k)
            nearest.rows[picks] = found.rows.reshape(-1, k)

        self.each_block(queries, self.goal(k)._replace(most_rows=int(k)), keep, n_jobs)
        return nearest

    def neighbourhoods(
        self, queries: Array | None, k: int, weights: Array | None = None, n_jobs: int | None = None
    ) -> Neighbourhoods:
        """The nearest points whose `weights` reach k, and all that tie with the last of them.

        If the weights never reach k, that is every point. Copies of a point all tie, so merge
        them first with `duplicates.Distinct`, and pass their counts as the weights.
        """
        return self.gather(queries, self.goal(k, weights), n_jobs)

    def within(
        self, queries: Array | None, radius: float, n_jobs: int | None = None
    ) -> Neighbourhoods:
        """All the points at no more than this distance."""
        return self.gather(queries, self.radius_goal(radius), n_jobs)

    def goal(self, k: float, weights: Array | None = None) -> Goal:
        enough = math.ceil(k)
        if weights is not None and weights.min() < 1:
            enough = int(np.sort(weights).cumsum().searchsorted(k)) + 1
        weights = UNWEIGHTED if weights is None else frozen(weights, np.float64)
        n_tracked = enough if enough < len(self.points) else 0
        return Goal(float(k), weights, math.inf, _NO_MOST, True, n_tracked, math.inf)

    def radius_goal(self, radius: float) -> Goal:
        limit = self.metric.key_of(float(radius))
        return Goal(math.inf, UNWEIGHTED, float(radius), _NO_MOST, True, 0, limit)

    def gather(
        self, queries: Array | None, goal: Goal, n_jobs: int | None = None, tape: Array = NO_TAPE
    ) -> Neighbourhoods:
        """`search_tree` describes the tape."""
        blocks: list[tuple[Array, Neighbourhoods]] = []

        def keep(picks: Array, found: Neighbourhoods) -> None:
            blocks.append((picks, Neighbourhoods(*(part.copy() for part in found))))

        self.each_block(queries, goal, keep, n_jobs, tape)
        starts = np.zeros(len(self.points if queries is None else queries) + 1, np.intp)
        for picks, found in blocks:
            starts[picks + 1] = np.diff(found.starts)
        starts = starts.cumsum()
        whole = Neighbourhoods(starts, np.empty(starts[-1]), np.empty(starts[-1], np.intp))
        while blocks:
            picks, found = blocks.pop()
            places = runs(starts[picks], np.diff(found.starts))
            whole.distances[places], whole.rows[places] = found.distances, found.rows
        return whole

    def each_block(
        self,
        queries: Array | None,
        goal: Goal,
        use: Callable[[Array, Neighbourhoods], object],
        n_jobs: int | None = None,
        tape: Array = NO_TAPE,
    ) -> None:
        """Call `use` with some queries' numbers and their neighbours, until all have had a turn.

        Calls come from several threads, in any order, and the neighbours last only for the call.
        """
        asked = self.points if queries is None else frozen(queries, np.float64)
        if queries is None and goal.n_tracked:
            goal = goal._replace(n_tracked=goal.n_tracked + 1)

        def search(picks: Array) -> None:
            if self.tree is None:
                blocks = self._brute_force.search(goal, asked, picks)
            else:
                blocks = search_tree(self.metric, self.tree, goal, asked, picks, tape)
            for done, found in blocks:
                use(done, self._settled(goal, found, frozen(done) if queries is None else NO_ROWS))
                stop_if_cancelled()

        parallel_map(search, self._tasks(asked), n_jobs)

    def _tasks(self, queries: Array) -> list[Array]:
        count, size = len(queries), _QUERIES_PER_SCAN
        if self.tree is not None:
            size = min(max(count // 16, _LEAST_QUERIES_PER_DESCENT), _MOST_QUERIES_PER_DESCENT)
        if self.tree is not None and min(count, len(self.tree.rows)) >= _LEAST_TO_SORT:
            order = districts(self.tree, queries).argsort(kind="stable")
        else:
            order = np.arange(count)
        return [order[start : start + size] for start in range(0, count, size)]

    def _settled(self, goal: Goal, found: Candidates, own_rows: Array) -> Neighbourhoods:
        if self.copies is not None:
            found = self.copies.spread(found, goal.most_rows + 1)
        starts = np.empty(len(found.firsts) + 1, np.intp)
        if settle(self.metric, goal, found, own_rows, starts) == math.inf:
            raise ValueError("A row is so far from the training rows that its distance overflows.")
        return Neighbourhoods(starts, found.keys[: starts[-1]], found.rows[: starts[-1]])


def _rebuilt(fields: tuple[Any, ...], points: Array, algorithm: str, leaf_size: int) -> Index:
    metric = Metric(*(frozen(f) if isinstance(f, np.ndarray) else f for f in fields))
    return Index(metric, points, algorithm, leaf_size)
