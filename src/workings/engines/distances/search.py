"""Exact search for the nearest points."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.distances.metrics import TIE, Metric
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.panels import Panels
from workings.engines.threads import spans


class Nearest(NamedTuple):
    """Of shape (queries, k), nearest first. At equal distances the earlier row comes first."""

    distances: Array
    rows: Array


class Neighbourhoods(NamedTuple):
    """Query q's neighbours are from starts[q] to starts[q + 1], in the order of `Nearest`."""

    starts: Array
    distances: Array
    rows: Array


class Index:
    """Points made ready for searching. `algorithm` is "auto", "kd_tree" or "brute".

    In each search, `queries=None` means the points themselves, with each left out of its own
    result. The answers do not depend on the algorithm or the number of threads.
    """

    def __init__(
        self, metric: Metric, points: Array, algorithm: str = "auto", leaf_size: int = 30
    ) -> None:
        self.metric, self.points = metric, frozen(points, np.float64)
        self._panels = Panels.of(metric, points)

    def nearest(self, queries: Array | None, k: int, n_jobs: int | None = None) -> Nearest:
        """Exactly k points for each query. There must be that many."""
        found = self.neighbourhoods(queries, k, None, n_jobs)
        picks = found.starts[:-1, None] + np.arange(k)
        return Nearest(found.distances[picks], found.rows[picks])

    def neighbourhoods(
        self, queries: Array | None, k: int, weights: Array | None = None, n_jobs: int | None = None
    ) -> Neighbourhoods:
        """The nearest points whose `weights` reach k, and all that tie with the last of them.

        If the weights never reach k, that is every point. Copies of a point all tie, so merge
        them first with `duplicates.Distinct`, and pass their counts as the weights.
        """
        weights = np.ones(len(self.points)) if weights is None else weights
        return self._search(queries, k, weights, np.inf, n_jobs)

    def within(
        self, queries: Array | None, radius: float, n_jobs: int | None = None
    ) -> Neighbourhoods:
        """All the points at no more than this distance."""
        return self._search(queries, np.inf, np.ones(len(self.points)), radius, n_jobs)

    def _search(
        self, queries: Array | None, k: float, weights: Array, radius: float, n_jobs: int | None
    ) -> Neighbourhoods:
        asked, distances, rows = self.points if queries is None else queries, [], []
        for block in spans(len(asked), 64):
            table = pairwise(self.metric, asked[block], self._panels, n_jobs)
            for query, own in enumerate(table, block.start):
                order = np.argsort(own, kind="stable")
                order = order[order != query] if queries is None else order
                last = own[order[np.cumsum(weights[order]) * TIE >= k][:1]]
                rows.append(order[own[order] <= (last[0] * TIE if len(last) else radius)])
                distances.append(own[rows[-1]])
        starts = np.cumsum([0, *map(len, rows)])
        return Neighbourhoods(starts, np.concatenate(distances), np.concatenate(rows))
