"""k-medoids by swaps: PAM (Kaufman and Rousseeuw), and FasterPAM (Schubert and Rousseeuw).

A row is at d₁ from its medoid, d₂ from the next and d from a candidate. With the candidate added
it costs min(d, d₁), and if its medoid is also dropped it costs min(d, d₂). So one pass over the
rows prices the swap of a candidate with every medoid. Ties go to the first row, then medoid.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.clustering.centres import TIE
from workings.engines.compiling import Array, frozen, kernel, unsigned, vectorised_kernel
from workings.engines.threads import parallel_sum, spans

_BATCH, _SHORTLIST = 512, 24
_CELLS_PER_TASK = 1 << 19


class Swap(NamedTuple):
    slot: int
    row: int
    cost: float  # After it.


@vectorised_kernel
def _price(
    table: Array, first: int, weights: Array, slots: Array, two_least: Array, prices: Array
) -> None:
    """By candidate from `first`: the extra for dropping each medoid, and last the cost with all."""
    added = prices[len(prices) - 1]
    for row in range(len(table)):
        distances, extra = table[row, first:], prices[slots[row]]
        least, second, weight = two_least[row, 0], two_least[row, 1], weights[row]
        for candidate in range(unsigned(len(added))):
            distance = distances[candidate]
            kept = distance if distance < least else least
            added[candidate] += weight * kept
            extra[candidate] += weight * ((distance if distance < second else second) - kept)


@kernel
def _rank(
    to_medoids: Array, changed: int, weights: Array, slots: Array, two_least: Array, old: Array
) -> float:
    """Find each row's two nearest medoids, after one changed from the distances `old`."""
    cost = 0.0
    for row in range(len(to_medoids)):
        if min(old[row], to_medoids[row, changed]) <= two_least[row, 1]:
            nearest, least, second = 0, np.inf, np.inf
            for slot in range(to_medoids.shape[1]):
                distance = to_medoids[row, slot]
                second = min(second, max(least, distance))
                if distance < least:
                    nearest, least = slot, distance
            slots[row], two_least[row, 0], two_least[row, 1] = nearest, least, second
        cost += weights[row] * two_least[row, 0]
    return cost


class Medoids:
    """Some medoids, known by every row's distances to them. An empty slot's are infinite."""

    def __init__(self, rows: Array, to_medoids: Array, weights: Array, n_jobs: int | None) -> None:
        self.rows, self.to_medoids = np.array(rows), np.ascontiguousarray(to_medoids)
        self.weights, self.n_jobs = frozen(weights, float), n_jobs
        self.slots, self.two_least = np.zeros(len(weights), int), np.full((len(weights), 2), np.inf)
        self.put(0, self.rows[0], self.to_medoids[:, 0])

    def put(self, slot: int, row: int, distances: Array) -> Swap:
        old = self.to_medoids[:, slot].copy()
        self.rows[slot], self.to_medoids[:, slot] = row, distances
        self.cost = _rank(self.to_medoids, slot, self.weights, self.slots, self.two_least, old)
        return Swap(slot, int(row), self.cost)

    def prices(self, table: Array, candidates: slice) -> Array:
        """The cost after each swap, of shape (candidates, slots). Candidates are columns."""

        def price(rows: slice) -> Array:
            part = np.zeros((len(self.rows) + 1, width))
            own = self.weights[rows], self.slots[rows], self.two_least[rows]
            _price(table[rows], candidates.start, *own, part)
            return part

        table, width = frozen(table), candidates.stop - candidates.start
        total = parallel_sum(price, spans(len(table), _CELLS_PER_TASK // width), self.n_jobs)
        return (total[:-1] + total[-1]).T

    def all_prices(self, table: Array) -> Array:
        return np.concatenate([self.prices(table, part) for part in spans(table.shape[1], _BATCH)])

    def swap_best(self, table: Array, candidates: Array) -> Swap | None:
        """Make the best swap with the rows that are the table's columns, if it lowers the cost."""
        prices = self.all_prices(table)
        best, slot = divmod(_first_least(prices.ravel()), len(self.rows))
        if prices[best, slot] >= self.cost * (1 - TIE) or candidates[best] in self.rows:
            return None
        return self.put(slot, candidates[best], table[:, best])


def _first_least(costs: Array) -> int:
    return int((costs <= costs.min() * (1 + TIE)).argmax())


def build(table: Array, k: int, weights: Array, n_jobs: int | None) -> tuple[Medoids, list[Swap]]:
    """PAM's start: add the row that lowers the cost most, k times."""
    medoids = Medoids(np.full(k, -1), np.full((len(table), k), np.inf), weights, n_jobs)
    additions = []
    for slot in range(k):
        costs = medoids.all_prices(table)[:, slot]
        costs[medoids.rows[:slot]] = np.inf
        additions.append(medoids.put(slot, row := _first_least(costs), table[:, row]))
    return medoids, additions


def swap_steepest(medoids: Medoids, table: Array, max_iter: int) -> tuple[list[Swap], int, bool]:
    """PAM: one swap a pass, the best. Gives the swaps, the passes, and whether none is left."""
    swaps: list[Swap] = []
    while len(swaps) < max_iter and (swap := medoids.swap_best(table, np.arange(len(table)))):
        swaps.append(swap)
    return swaps, min(len(swaps) + 1, max_iter), len(swaps) < max_iter


def swap_eagerly(medoids: Medoids, table: Array, max_iter: int) -> tuple[list[Swap], int, bool]:
    """FasterPAM, a batch of candidates at a time: its most promising are swapped in at once."""
    batches, swaps, n_fruitless = spans(len(table), _BATCH), list[Swap](), 0
    for turn in range(max_iter * len(batches)):
        batch, n_before = batches[turn % len(batches)], len(swaps)
        prices = medoids.prices(table, batch)
        leaders, least = prices.argmin(axis=0), prices.min(axis=0)
        best_slots = least.argsort(kind="stable")[:_SHORTLIST]
        best_slots = best_slots[least[best_slots] < medoids.cost * (1 - TIE)]
        if len(best_slots):
            shortlist = batch.start + np.unique(leaders[best_slots])
            columns = table.take(shortlist, axis=1)
            while swap := medoids.swap_best(columns, shortlist):
                swaps.append(swap)
        n_fruitless = n_fruitless + 1 if len(swaps) == n_before else 0
        if n_fruitless == len(batches):
            return swaps, turn // len(batches) + 1, True
    return swaps, max_iter, False
