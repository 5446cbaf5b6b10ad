"""Exact search for the nearest points."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.distances.brute import BruteForce
from workings.engines.distances.candidates import (
    NO_ROWS,
    UNWEIGHTED,
    Candidates,
    Goal,
    copy_out,
    settle,
)
from workings.engines.distances.candidates import Neighbourhoods as Neighbourhoods
from workings.engines.distances.choice import tree_if_quicker
from workings.engines.distances.duplicates import Copies, Distinct
from workings.engines.distances.metrics import PRECOMPUTED, TOO_FAR, Metric
from workings.engines.distances.tree import Tree, build_tree
from workings.engines.distances.tree_search import search_tree, tree_order
from workings.engines.threads import parallel_map, stop_if_cancelled

_QUERIES_PER_SCAN, _LEAST_QUERIES_PER_DESCENT, _MOST_QUERIES_PER_DESCENT = 240, 512, 8192
_LEAST_TO_SORT = 4096


class Nearest(NamedTuple):
    """Of shape (queries, k), nearest first. At equal distances the earlier row comes first."""

    distances: Array
    rows: Array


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
        if algorithm == "kd_tree":
            self.tree = build_tree(metric, self.points, rows, leaf_size)
        elif algorithm == "auto":
            self.tree = tree_if_quicker(metric, self.points, rows, leaf_size)
        if self.tree is None:
            self._brute_force = BruteForce(metric, self.points, rows, n_jobs)

    def __reduce__(self) -> tuple[Any, ...]:
        """Built again when unpickled, since a copy's arrays would be unaligned or read-only."""
        return _rebuilt, (self.metric, self.points, *self._settings)

    def nearest(self, queries: Array | None, k: int, n_jobs: int | None = None) -> Nearest:
        """Exactly k points for each query. There must be that many."""
        shape = (len(self.points if queries is None else queries), k)
        nearest = Nearest(np.empty(shape), np.empty(shape, np.intp))

        def keep(picks: Array, found: Neighbourhoods) -> None:
            copy_out(found, picks * k, nearest.distances.ravel(), nearest.rows.ravel())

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
        """That of `neighbourhoods`, for `gather` or `each_block`."""
        enough = math.ceil(k)
        if weights is not None and weights.min() < 1:
            enough = int(np.sort(weights).cumsum().searchsorted(k)) + 1
        weights = UNWEIGHTED if weights is None else frozen(weights, np.float64)
        n_tracked = enough if enough < len(self.points) else 0
        return Goal(float(k), n_tracked, weights)

    def radius_goal(self, radius: float) -> Goal:
        limit = self.metric.key_of(float(radius))
        return Goal(math.inf, 0, radius=float(radius), first_limit=limit)

    def gather(
        self, queries: Array | None, goal: Goal, n_jobs: int | None = None
    ) -> Neighbourhoods:
        blocks: list[tuple[Array, Neighbourhoods]] = []

        def keep(picks: Array, found: Neighbourhoods) -> None:
            blocks.append((picks, Neighbourhoods(*(part.copy() for part in found))))

        self.each_block(queries, goal, keep, n_jobs)
        starts = np.zeros(len(self.points if queries is None else queries) + 1, np.intp)
        for picks, found in blocks:
            starts[picks + 1] = np.diff(found.starts)
        starts = starts.cumsum()
        whole = Neighbourhoods(starts, np.empty(starts[-1]), np.empty(starts[-1], np.intp))
        while blocks:
            picks, found = blocks.pop()
            copy_out(found, starts[picks], whole.distances, whole.rows)
        return whole

    def each_block(
        self,
        queries: Array | None,
        goal: Goal,
        use: Callable[[Array, Neighbourhoods], object],
        n_jobs: int | None = None,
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
                blocks = search_tree(self.metric, self.tree, goal, asked, picks)
            for done, found in blocks:
                use(done, self._settled(goal, found, frozen(done) if queries is None else NO_ROWS))
                stop_if_cancelled()

        parallel_map(search, self._tasks(asked, n_jobs), n_jobs)

    def _tasks(self, queries: Array, n_jobs: int | None) -> list[Array]:
        count, size = len(queries), _QUERIES_PER_SCAN
        if self.tree is not None:
            size = min(max(count // 16, _LEAST_QUERIES_PER_DESCENT), _MOST_QUERIES_PER_DESCENT)
        if self.tree is not None and min(count, len(self.tree.rows)) >= _LEAST_TO_SORT:
            order = tree_order(self.tree, queries, n_jobs)
        else:
            order = np.arange(count)
        return [order[start : start + size] for start in range(0, count, size)]

    def _settled(self, goal: Goal, found: Candidates, own_rows: Array) -> Neighbourhoods:
        if self.copies is not None:
            found = self.copies.spread(found, goal.most_rows + 1)
        starts = np.empty(len(found.firsts) + 1, np.intp)
        if settle(self.metric, goal, found, own_rows, starts) == math.inf:
            raise ValueError(TOO_FAR)
        return Neighbourhoods(starts, found.keys[: starts[-1]], found.rows[: starts[-1]])


def _rebuilt(metric: Metric, points: Array, algorithm: str, leaf_size: int) -> Index:
    metric = metric._replace(factors=frozen(metric.factors), caps=frozen(metric.caps))
    return Index(metric, points, algorithm, leaf_size)
