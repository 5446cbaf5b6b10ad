"""How much a label would tell. For each measure, the higher, the more."""

import numpy as np
from scipy.special import entr

from workings.engines.compiling import Array


def least_confidence(probabilities: Array) -> Array:
    """1 − P(likeliest class)."""
    return 1 - probabilities.max(axis=1)


def margin(probabilities: Array) -> Array:
    """1 − (P(likeliest class) − P(next likeliest))."""
    if probabilities.shape[1] == 2:
        return 1 - np.abs(probabilities[:, 0] - probabilities[:, 1])
    ordered = np.sort(probabilities, axis=1)
    return 1 - (ordered[:, -1] - ordered[:, -2])


def entropy(probabilities: Array) -> Array:
    """−Σ P·log₂ P. The terms are sorted, so that rounding cannot break a tie."""
    return entr(np.sort(probabilities, axis=1)).sum(axis=1) / np.log(2)


# A committee's shares of the vote take the place of probabilities.
DOUBTS = {
    "least_confidence": least_confidence,
    "margin": margin,
    "entropy": entropy,
    "committee": entropy,
}
STRATEGIES = (*DOUBTS, "random")
