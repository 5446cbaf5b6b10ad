"""Bisecting k-means: split the cluster with the largest sum of squares in two, again and again."""

from typing import NamedTuple

import numpy as np

from workings.engines.clustering.centres import squares_to_own
from workings.engines.clustering.lloyd import Cloud, nearest_centres, run_lloyd
from workings.engines.clustering.seeding import spread_rows
from workings.engines.compiling import Array, frozen

_N_STARTS, _MOST_ROUNDS, _TOLERANCE = 3, 1000, 1e-4


class Bisections(NamedTuple):
    """Split i leaves its first half in cluster `parents[i]`. The second becomes cluster i + 1."""

    parents: Array
    centres: Array  # Shape (splits, 2, features).
    squares: Array  # Shape (splits, 3): the sums of squares of the whole and of the halves.

    def place(self, points: Array, n_jobs: int | None) -> Array:
        labels = np.zeros(len(points), np.int32)
        for step, parent in enumerate(self.parents):
            if len(rows := np.flatnonzero(labels == parent)):
                labels[rows[nearest_centres(points[rows], self.centres[step], n_jobs) == 1]] = (
                    step + 1
                )
        return labels


def bisect(
    cloud: Cloud, k: int, random: np.random.RandomState, n_jobs: int | None
) -> tuple[Bisections, Array]:
    """Also gives the labels. There are fewer than k clusters if the rows of each are identical."""
    labels, width = np.zeros(len(cloud.rows), np.int32), cloud.rows.shape[1]
    weights = cloud.weights if len(cloud.weights) else np.ones(len(labels))
    splits = Bisections(
        np.zeros(k - 1, np.int32), np.empty((k - 1, 2, width)), np.empty((k - 1, 3))
    )
    squares, n_made = np.zeros(k), 0
    squares[0] = cloud.variance * weights.sum()
    while n_made < k - 1 and squares.any():
        rows = np.flatnonzero(labels == (parent := int(squares.argmax())))
        points, own = frozen(cloud.rows[rows]), frozen(weights[rows])
        mean = np.average(points, axis=0, weights=own)
        whole = (squares_to_own(points, mean[None], np.zeros(len(rows)), n_jobs) * own).sum()
        part = Cloud(points, own, mean, float(whole / own.sum()))
        starts = (points[spread_rows(part, 2, random, n_jobs)] for _ in range(_N_STARTS))
        runs = (run_lloyd(part, start, _MOST_ROUNDS, _TOLERANCE, n_jobs) for start in starts)
        run, squares[parent] = min(runs, key=lambda run: run.inertia), 0
        if run.sizes.all():
            halves = np.bincount(
                run.labels, own * squares_to_own(points, run.centres, run.labels, n_jobs)
            )
            splits.parents[n_made], splits.centres[n_made] = parent, run.centres
            splits.squares[n_made], n_made = (whole, *halves), n_made + 1
            labels[rows[run.labels == 1]], squares[[parent, n_made]] = n_made, halves
    return Bisections(*(part[:n_made] for part in splits)), labels
