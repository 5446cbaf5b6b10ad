"""Classes whose probabilities differ only by rounding are tied, and the first of them wins."""

import numpy as np

from workings.engines.compiling import Array, kernel

_TOLERANCE = 1e-12


@kernel
def _level_leaders(shares: Array, winners: Array) -> None:
    for row in range(len(shares)):
        own, best = shares[row], 0.0
        for share in own:
            best = share if share > best else best
        for label in range(len(own) - 1, -1, -1):
            if own[label] >= best - _TOLERANCE:
                own[label], winners[row] = best, label


def settle_ties(shares: Array) -> Array:
    """Make each row's tied leaders exactly equal, in place. Returns the first of them."""
    winners = np.zeros(len(shares), np.int32)
    _level_leaders(shares, winners)
    return winners
