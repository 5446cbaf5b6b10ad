"""One machine for each pair of classes, and their vote."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen
from workings.engines.svm.dual import Dual
from workings.engines.svm.votes import count_votes


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """Each machine's positive class and its negative one, as scikit-learn has them."""
    return [(1, 0)] if n_classes == 2 else list(combinations(range(n_classes), 2))


def separation(signs: Array, limits: Array) -> Dual:
    """Maximise Σ α − ½‖w‖², with 0 ≤ αᵢ ≤ its limit and Σ yᵢαᵢ = 0."""
    is_positive = signs > 0
    lower = np.where(is_positive, 0.0, -limits)
    upper = np.where(is_positive, limits, 0.0)
    return Dual(np.zeros(len(signs)), signs.copy(), lower, upper, 0.0)


class Poll(NamedTuple):
    """Both have shape (classes, rows)."""

    votes: Array
    total_leads: Array  # The sum of a class's decision values, each signed in its favour.

    @classmethod
    def of(cls, decisions: Array, n_classes: int) -> "Poll":
        votes, total_leads = np.zeros((2, n_classes, decisions.shape[1]))
        count_votes(frozen(-decisions if n_classes == 2 else decisions), votes, total_leads)
        return cls(votes, total_leads)

    @property
    def scores(self) -> Array:
        """The votes, plus the leads squeezed to under a third of a vote, so as to break ties."""
        return self.votes + self.total_leads / (3 * (np.abs(self.total_leads) + 1))


def winners(decisions: Array, n_classes: int, break_ties: bool) -> Array:
    if n_classes == 2:
        return (decisions[0] > 0).astype(np.intp)
    poll = Poll.of(decisions, n_classes)
    return (poll.scores if break_ties else poll.votes).argmax(axis=0)
