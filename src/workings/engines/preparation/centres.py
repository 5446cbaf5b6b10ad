"""Bins around the centres that k-means finds in one column."""

from typing import NamedTuple

import numpy as np

from workings.engines.clustering.lloyd import Cloud, run_lloyd
from workings.engines.compiling import Array
from workings.engines.preparation.cuts import Cuts, rounding_error

MOST_ROUNDS = 300
_TOLERANCE, _ROUNDS_KEPT = 1e-4, 6


class Centring(NamedTuple):
    cuts: Cuts
    trail: list[Array]  # The centres at the start, and after each of the first rounds.
    n_moved: list[int]  # Distinct values, in each round.
    centres: Array  # At the end, in order, of the bins that have rows.
    has_converged: bool


def around_centres(values: Array, masses: Array, n_bins: int, seeds: Array | None) -> Centring:
    """For distinct values in order. By default, the seeds are the middles of equal-width bins."""
    ends = values[[0, -1], None] if len(values) else np.zeros((2, 1))
    if len(values) <= (n_bins if seeds is None else 1):
        cuts = Cuts.between(np.array([len(values[1:])]), ends, values[:-1], values[1:])
        return Centring(cuts, [], [], values.copy(), True)
    # Dividing by a power of two is exact, and keeps the squares in range.
    unit = np.ldexp(1.0, np.frexp(np.abs(ends).max())[1] - 1)
    points = values / unit
    if seeds is None:
        start = points[0] + (points[-1] - points[0]) * (np.arange(n_bins) + 0.5) / n_bins
    else:
        start = (seeds / unit).clip(-1e100, 1e100)
    mean = np.average(points, weights=masses, keepdims=True)
    deviation = np.sqrt(np.average((points - mean) ** 2, weights=masses, keepdims=True))
    cloud = Cloud.of(points[:, None], masses, mean, deviation)
    run = run_lloyd(cloud, start[:, None], MOST_ROUNDS, _TOLERANCE, 1, _ROUNDS_KEPT)
    centres = np.unique(run.centres[run.sizes > 0]) * unit
    middles = centres[:-1] / 2 + centres[1:] / 2
    slack = rounding_error(centres[:-1], centres[1:], centres[1:] / 2 - middles / 2)
    places = values.searchsorted(middles + slack, "right").clip(1, len(values) - 1)
    places, firsts = np.unique(places, return_index=True)
    lows, highs = values[places - 1], values[places]
    cuts = Cuts.between(np.array([len(places)]), ends, lows, highs, middles[firsts])
    trail = [step[:, 0] * unit for step in run.trail]
    return Centring(cuts, trail, [one.n_moved for one in run.rounds], centres, run.has_converged)
