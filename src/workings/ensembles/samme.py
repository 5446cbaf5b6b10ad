"""From the votes of AdaBoost's members to scikit-learn's decisions and probabilities."""

import numpy as np

from workings.engines.compiling import Array
from workings.engines.ties import settle_ties


def settled(votes: Array, total: float) -> tuple[Array, Array]:
    """Each class's share of the total say, and each row's winner."""
    shares = votes / total if total else np.full(votes.shape, 1 / votes.shape[1])
    return shares, settle_ties(shares)


def decisions(shares: Array) -> Array:
    n_classes = shares.shape[1]
    if n_classes == 2:
        return 2 * (shares[:, 1] - shares[:, 0])
    return (n_classes * shares - 1) / max(n_classes - 1, 1)


def score_per_share(n_classes: int) -> float:
    """Probabilities are the softmax of decision/(K − 1): this times the share, less a constant."""
    return n_classes / max(n_classes - 1, 1) ** 2


def probabilities(shares: Array) -> Array:
    powers = np.exp(score_per_share(shares.shape[1]) * shares)
    powers /= np.einsum("ij->i", powers)[:, None]
    return powers
