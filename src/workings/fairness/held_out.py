"""Scores from fits that did not see the rows, and whether a fit on every row would score alike."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation.outcomes import Answers
from workings.fairness.parity import Parity
from workings.table.encoded import Encoded

_LARGE_TIE, _FEWEST_TIED, _MUCH_TIED = 0.01, 3, 0.25


class Scored(NamedTuple):
    rows: Array
    scores: Array  # The higher, the more positive.
    usual: float  # The threshold that the classifier would use itself.

    @classmethod
    def of(
        cls, member: Any, table: Encoded, rows: Array, classes: Array, positive: int
    ) -> "Scored":
        _, votes, confidence, has_probabilities = Answers.of(member, table, rows, classes)
        if confidence is None:
            return cls(rows, 1.0 * (votes == positive), 0.5)
        return cls(rows, np.nan_to_num(confidence[:, positive]), 0.5 * has_probabilities)


class HeldOut(NamedTuple):
    """The rows that the thresholds were chosen on."""

    parity: Parity
    rows: Array
    scores: Array
    method: str  # For the working.


def has_own_ties(folds: Sequence[Scored]) -> bool:
    """Whether many rows share a few scores that only the first fit gives, as in a small tree.

    A threshold cannot be carried from such a fit to another: a whole leaf may land on either side.
    """
    scores = folds[0].scores
    values, counts = np.unique(scores, return_counts=True)
    is_large = counts >= max(_LARGE_TIE * len(scores), _FEWEST_TIED)
    others = np.concatenate([np.empty(0), *(fold.scores for fold in folds[1:])])
    is_own = ~np.isin(values[is_large], others)
    return bool(counts[is_large][is_own].sum() > _MUCH_TIED * len(scores))
