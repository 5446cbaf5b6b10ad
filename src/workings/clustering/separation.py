"""The distances within and between clusters, measured a block of rows at a time.

Labels here run from 0, with none unused.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workings.clustering.exemplars import CELLS_PER_BLOCK
from workings.engines.compiling import Array
from workings.engines.distances.metrics import Metric
from workings.engines.distances.pairwise import pairwise
from workings.engines.distances.panels import Panels
from workings.engines.threads import parallel_reduce, spans


class _Grouped:
    """The columns of each block of distances are in the order of their labels."""

    def __init__(self, labels: Array) -> None:
        self.order, self.sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
        self.starts, self.column_of = self.sizes.cumsum() - self.sizes, np.argsort(self.order)

    def scan(
        self,
        metric: Metric,
        points: Array,
        summarise: Callable[[slice, Array], Any],
        collect: Callable[[Any], object],
        n_jobs: int | None,
    ) -> None:
        panels = Panels.of(metric, points, self.order)

        def measure(rows: slice) -> Any:
            block = pairwise(metric, points[rows], panels, 1)
            block[np.arange(len(block)), self.column_of[rows]] = 0
            return summarise(rows, block)

        blocks = spans(len(points), max(8, 2 * CELLS_PER_BLOCK // len(points)))
        parallel_reduce(measure, blocks, collect, n_jobs)


def silhouettes(metric: Metric, points: Array, labels: Array, n_jobs: int | None) -> Array:
    """(b − a)/max(a, b), from a row's mean distances to its own cluster and to the next nearest."""
    grouped, parts = _Grouped(labels), list[Array]()

    def summarise(rows: slice, block: Array) -> Array:
        sums, own = np.add.reduceat(block, grouped.starts, axis=1), labels[rows]
        mine, n_fellows = (np.arange(len(block)), own), grouped.sizes[own] - 1
        inner, sums[mine] = sums[mine] / np.maximum(n_fellows, 1), np.inf
        outer = (sums / grouped.sizes).min(axis=1)
        larger = np.maximum(inner, outer)
        return np.where(n_fellows > 0, outer - inner, 0) / np.where(larger > 0, larger, 1)

    grouped.scan(metric, points, summarise, parts.append, n_jobs)
    return np.concatenate(parts)


class Separation(NamedTuple):
    """Of shape (clusters, clusters), over pairs of different rows."""

    least: Array
    total: Array  # Weighted by both rows. A pair within a cluster counts twice.
    greatest: Array


def separation(
    metric: Metric, points: Array, labels: Array, weights: Array | None, n_jobs: int | None
) -> Separation:
    grouped = _Grouped(labels)
    shape, starts = (len(grouped.sizes),) * 2, grouped.starts
    result = Separation(np.full(shape, np.inf), np.zeros(shape), np.zeros(shape))

    def summarise(rows: slice, block: Array) -> tuple[Array, ...]:
        weighted = (
            block if weights is None else block * weights[rows, None] * weights[grouped.order]
        )
        totals, greatest = (
            np.add.reduceat(weighted, starts, 1),
            np.maximum.reduceat(block, starts, 1),
        )
        block[np.arange(len(block)), grouped.column_of[rows]] = np.inf
        return labels[rows], np.minimum.reduceat(block, starts, 1), totals, greatest

    def collect(part: tuple[Array, ...]) -> None:
        combiners = np.minimum, np.add, np.maximum
        for combine, whole, own in zip(combiners, result, part[1:], strict=True):
            combine.at(whole, part[0], own)

    grouped.scan(metric, points, summarise, collect, n_jobs)
    return result
