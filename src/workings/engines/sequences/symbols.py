"""Emissions from a table of probabilities. The code after the last symbol's means missing."""

import numpy as np

from workings.engines.compiling import Array, frozen, kernel, unsigned
from workings.engines.instructions import element, set_element
from workings.engines.sequences.chain import CELLS_PER_SEGMENT, Evidence, Tallies, cumulated, log
from workings.engines.simd import padded


@kernel
def _count(codes: Array, shares: Array, counts: Array) -> None:
    n_states = shares.shape[1]
    for row in range(len(codes)):
        at = codes[unsigned(row)] * n_states
        for state in range(n_states):
            share = element(shares, row * n_states + state)
            set_element(counts, at + state, element(counts, at + state) + share)


class Symbols:
    def __init__(self, probabilities: Array) -> None:
        self.probabilities = probabilities  # By state and symbol.
        self._tables: dict[bool, Array] = {}

    def segment_length(self) -> int:
        """At least the number of symbols, so that a segment's counts are worth clearing."""
        n_states, n_symbols = self.probabilities.shape
        return max(CELLS_PER_SEGMENT // padded(n_states), n_symbols)

    def evidence(self, values: Array, in_logs: bool) -> Evidence:
        n_states, n_symbols = self.probabilities.shape
        if 2 * len(values) < n_symbols:  # A sentence need not pay for the whole vocabulary.
            table = self.probabilities.take(values, axis=1, mode="clip").T
            table[values == n_symbols] = 1.0
            return Evidence(
                frozen(log(table) if in_logs else table), frozen(np.arange(len(values)))
            )
        if in_logs not in self._tables:
            table = np.ones((n_symbols + 1, n_states))
            table[:-1] = self.probabilities.T
            self._tables[in_logs] = frozen(log(table) if in_logs else table)
        return Evidence(self._tables[in_logs], values)

    def tally(self, values: Array, shares: Array) -> Tallies:
        """The expected count of each symbol, by state."""
        counts = np.zeros((self.probabilities.shape[1] + 1, shares.shape[1]))
        _count(values, shares, counts)
        return (counts[:-1].T,)

    def draw(self, state: int, count: int, random: np.random.Generator) -> Array:
        return cumulated(self.probabilities[state]).searchsorted(random.random(count), "right")
