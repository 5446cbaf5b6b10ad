"""Weigh each query's neighbours, and add up their classes or average their targets."""

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.distances.candidates import Neighbourhoods, reach
from workings.engines.elementary import exp
from workings.engines.lanes import smaller

UNIFORM, INVERSE_DISTANCE, GAUSSIAN = range(3)

_LARGE = 1e300


@inline
def gaussian(distance: float, nearest: float, per_width: float) -> float:
    """exp(−d²/Kw²) over that of the nearest, so that however far the query, not all are 0."""
    return exp((nearest - distance) * per_width * smaller((nearest + distance) * per_width, _LARGE))


@inline
def _closeness(weighting: int, distance: float, nearest: float, width: float) -> float:
    """As a multiple of the nearest's. By 1/d, rows at no distance have all the weight."""
    if weighting == UNIFORM or distance == nearest:
        return 1.0
    if weighting == INVERSE_DISTANCE:
        return nearest / distance
    return gaussian(distance, nearest, 1 / width)


@kernel
def weigh(
    found: Neighbourhoods, weights: Array, k: float, weighting: int, width: float, votes: Array
) -> None:
    """Each neighbour's vote. It is 0 beyond the first k and their ties."""
    distances, rows = found.distances, found.rows
    for query in range(len(found.starts) - 1):
        first, stop = found.starts[query], found.starts[query + 1]
        end = reach(distances, rows, weights, first, stop, k)
        for at in range(first, end):
            vote = _closeness(weighting, distances[unsigned(at)], distances[first], width)
            votes[unsigned(at)] = vote * weights[rows[at]] if len(weights) else vote
        for at in range(end, stop):
            votes[at] = 0.0


@kernel
def tally(found: Neighbourhoods, votes: Array, labels: Array, picks: Array, shares: Array) -> None:
    """shares[picks[query]] = each class's share of the votes."""
    for query in range(len(picks)):
        own, total = shares[picks[query]], 0.0
        for label in range(len(own)):
            own[label] = 0.0
        for at in range(unsigned(found.starts[query]), unsigned(found.starts[query + 1])):
            own[unsigned(labels[unsigned(found.rows[at])])] += votes[at]
            total += votes[at]
        for label in range(len(own)):
            own[label] /= total


@kernel
def average(
    found: Neighbourhoods, votes: Array, targets: Array, picks: Array, means: Array
) -> None:
    """means[picks[query]] = Σ vote·target / Σ vote"""
    for query in range(len(picks)):
        weighted = total = 0.0
        for at in range(unsigned(found.starts[query]), unsigned(found.starts[query + 1])):
            weighted += votes[at] * targets[unsigned(found.rows[at])]
            total += votes[at]
        means[picks[query]] = weighted / total
