"""Tell from random walks that there are very many sets, without listing them.

A walk adds one item after another while its set stays frequent. A set of k items can be reached in
k! orders, so if it counts as 1/(k! × the chance of the walk so far), a walk's total is on average
the number of sets (after Knuth 1975).
"""

import numpy as np

from workings.engines.baskets.state import ALL, CLOSED, Goal
from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.lanes import count_bits
from workings.engines.randomness import next_uniform

_CLAIMS = np.outer(10.0 ** np.arange(1, 19), [1, 1.2, 1.5, 2, 3, 5, 7]).ravel()
_STAKES = np.array([0.5, 0.1, 0.02, 0.004])[:, None]
_CONVINCING = np.log(len(_STAKES) * 1e12)
_LARGEST, _COST_OF_WALK, _COST_OF_ITEM = 1e30, 30_000, 20


@inline
def _narrow(bits: Array, words: Array, places: Array, n_words: int) -> int:
    """Keep the baskets that are in `bits`. Returns how many words still have any."""
    kept = 0
    for at in range(n_words):
        place = places[unsigned(at)]
        word = words[unsigned(at)] & bits[place]
        words[unsigned(kept)], places[unsigned(kept)] = word, place
        kept += word != 0
    return kept


@inline
def _count_with(bits: Array, words: Array, places: Array, n_words: int) -> int:
    count = 0
    for at in range(n_words):
        count += count_bits(words[unsigned(at)] & bits[places[unsigned(at)]])
    return count


@kernel
def _walk(
    bits: Array, goal: Goal, seed: int, items: Array, counts: Array, words: Array, places: Array
) -> tuple[float, int]:
    """The walk's total, and its work. An item's chance goes by how many baskets it would keep."""
    n_items, n_words = bits.shape
    mass, total, worth, work = counts.sum(), 0.0, 1.0, 0
    for size in range(1, goal.max_size + 1):
        seed, share = next_uniform(seed)
        chosen, left = 0, share * mass - counts[0]
        while left >= 0 and chosen < n_items - 1:
            chosen += 1
            left -= counts[chosen]
        count = counts[chosen]
        worth *= mass / (count * size)
        n_words = _narrow(bits[items[chosen]], words, places, n_words)
        work += n_items * (n_words + _COST_OF_ITEM)
        items[chosen] = items[n_items - 1]
        n_open, mass, is_closed = 0, 0, True
        for at in range(n_items - 1):
            tally = _count_with(bits[items[at]], words, places, n_words)
            if tally >= goal.min_count:
                items[n_open], counts[n_open] = items[at], tally
                n_open, mass, is_closed = n_open + 1, mass + tally, is_closed and tally < count
        n_items = n_open
        if goal.kind == ALL or (goal.kind == CLOSED and is_closed) or not n_items:
            total += worth
        if not n_items:
            break
    return total, work


class Walker:
    """Walks are skewed, so their mean is not to be trusted. Instead, bet on each against a claim.

    If there are no more sets than claimed, the bets are at best fair, and the chance that they ever
    multiply the purse by 10¹² is under 10⁻¹² (Ville 1939).
    """

    def __init__(self, bits: Array, counts: Array, goal: Goal) -> None:
        self._bits, self._counts, self._goal = bits.reshape(len(counts), -1), counts, goal
        self._random = np.random.default_rng(0)
        self._log_purses = np.zeros((len(_STAKES), len(_CLAIMS)))
        self.work = 0

    def walk(self) -> float:
        n_items, n_words = self._bits.shape
        seed = unsigned(self._random.integers(2**64, dtype=np.uint64))
        baskets = np.full(n_words, -1), np.arange(n_words, dtype=np.uint32)
        choices = np.arange(n_items), self._counts.copy()
        total, work = _walk(self._bits, self._goal, seed, *choices, *baskets)
        self.work += work + _COST_OF_WALK
        return min(total, _LARGEST)

    def fewest_sets(self, most_work: float) -> float:
        """Walk on until that much work is done in all, and say how many sets there are at least."""
        while self.work < most_work:
            self._log_purses += np.log1p(_STAKES * (self.walk() / _CLAIMS - 1))
        return float(_CLAIMS[self._log_purses.max(axis=0) > _CONVINCING].max(initial=0))
