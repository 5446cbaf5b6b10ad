"""The local outlier factor (Breunig, Kriegel, Ng and Sander, 2000).

reach(p, o) = max(k-distance(o), d(p, o))
lrd(p) = 1/(the mean of reach(p, o) over p's k nearest rows o)
LOF(p) = (the mean of lrd(o) over those rows)/lrd(p)
"""

from typing import NamedTuple

import numpy as np

from workings.anomalies.proximity import Crowd
from workings.anomalies.quantiles import quantiles
from workings.engines.anomalies.reachability import Circles
from workings.engines.compiling import Array
from workings.engines.distances.search import Neighbourhoods

LEAST_DISTANCE = 1e-300


class Densities(NamedTuple):
    """For each point of the crowd."""

    k_distances: Array
    lrd: Array

    def of_new(self, circles: Circles) -> tuple[Array, Array]:
        """The lrd and LOF of rows that are not among the points."""
        with np.errstate(over="ignore", divide="ignore"):
            lrd = circles.sizes / circles.totals(self.k_distances, reaches=True)
            return lrd, circles.totals(self.lrd, reaches=False) / circles.sizes / lrd


class Training(NamedTuple):
    densities: Densities
    factors: Array
    own: Array  # How many of each point's nearest rows are its own copies.
    blocks: list[tuple[Array, Circles]]  # Some of the points, and their circles.

    def members(self, point: int) -> tuple[Array, Array, Array]:
        """As `Circles.members` gives, with the point's own copies first."""
        picks, circles = next(block for block in self.blocks if point in block[0])
        others = circles.members(int(np.argmax(picks == point)))
        if not self.own[point]:
            return others
        points, distances, counts = map(np.append, (point, 0, self.own[point]), others)
        return points, distances, counts


def learn_factors(crowd: Crowd, k: int) -> Training:
    copies, blocks = crowd.copies, []
    own = np.clip(copies - 1, len(copies) == 1, k)
    k_distances, sizes, lrd, factors = np.empty((4, len(copies)))

    def draw_circles(picks: Array, found: Neighbourhoods) -> None:
        circles = Circles.of(found, copies, k - own[picks])
        k_distances[picks], sizes[picks] = circles.radii, circles.sizes + own[picks]
        if (own[picks] > k / 2).any():  # Copies alone must not make a density infinite.
            halfway = Circles.of(found, copies, np.full(len(picks), k / 2)).radii
            k_distances[picks] = np.maximum(circles.radii, halfway / 2)
        blocks.append((picks, circles))

    crowd.index.each_block(None, crowd.index.goal(k, copies), draw_circles, crowd.n_jobs)
    if (is_zero := k_distances < LEAST_DISTANCE).any():  # One point, or others at no distance.
        usual = quantiles(np.where(is_zero, np.nan, k_distances), copies, 0.5)
        k_distances[is_zero] = np.nan_to_num(usual, nan=1)
    for picks, circles in blocks:
        reaches = circles.totals(k_distances, reaches=True) + own[picks] * k_distances[picks]
        lrd[picks] = sizes[picks] / reaches
    for picks, circles in blocks:
        factors[picks] = (circles.totals(lrd, reaches=False) / lrd[picks] + own[picks]) / sizes[
            picks
        ]
    return Training(Densities(k_distances, lrd), factors, own, blocks)
