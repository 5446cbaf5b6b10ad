"""Bootstrap samples. A row drawn several times is one entry with that much mass."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, kernel, unsigned
from workings.engines.randomness import next_uniform
from workings.engines.trees.records import ENTRY


class Lottery(NamedTuple):
    """How rows are drawn. With equal chances, both arrays are empty."""

    n_rows: int
    n_draws: int
    cumulative: Array  # The chance of drawing this row or an earlier one.
    guide: Array  # For each 1/n of the unit interval, the first row that it can draw.

    @classmethod
    def of(cls, n_rows: int, n_draws: int, weights: Array | None) -> "Lottery":
        if weights is None:
            return cls(n_rows, n_draws, np.empty(0), np.empty(0, np.int64))
        cumulative = np.cumsum(weights)
        cumulative /= cumulative[-1]
        return cls(n_rows, n_draws, cumulative, cumulative.searchsorted(np.arange(n_rows) / n_rows))


@kernel
def _draw(
    lottery: Lottery, seeds: Array, classes: Array, times: Array, entries: Array, lengths: Array
) -> None:
    filled = 0
    for tree in range(len(seeds)):
        state = seeds[tree]
        for _ in range(lottery.n_draws):
            state, uniform = next_uniform(state)
            row = int(uniform * lottery.n_rows)
            if len(lottery.guide):
                row = lottery.guide[unsigned(row)]
                while lottery.cumulative[unsigned(row)] <= uniform:
                    row += 1
            times[unsigned(row)] += 1
        start = filled
        for row in range(lottery.n_rows):
            entry = entries[unsigned(filled)]
            entry.row, entry.lane, entry.mass = row, classes[row] if len(classes) else 0, times[row]
            filled += times[row] > 0
            times[row] = 0
        lengths[tree] = filled - start


def draw_samples(lottery: Lottery, seeds: Array, classes: Array) -> tuple[Array, Array]:
    """The entries of a sample for each seed, end to end, and the number in each."""
    entries = np.empty(len(seeds) * min(lottery.n_rows, lottery.n_draws) + 1, ENTRY)
    lengths = np.empty(len(seeds), np.int64)
    _draw(
        lottery,
        np.array(seeds, np.uint64),
        classes,
        np.zeros(lottery.n_rows, np.int32),
        entries,
        lengths,
    )
    return entries[: lengths.sum()], lengths
