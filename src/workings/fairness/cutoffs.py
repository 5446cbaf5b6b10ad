"""The most accurate thresholds under which the groups' rates are within a gap of each other.

By mixing thresholds, a group can reach any point under the convex hull of its ROC curve. Accuracy
and the rates are linear in the mixture, so the best one solves a small linear programme (Hardt,
Price and Srebro). A group keeps a mixture only if no single threshold does nearly as well.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from workings.engines.compiling import Array
from workings.evaluation.ranking import Sweep
from workings.fairness.parity import Parity

_NEGLIGIBLE = 1e-9


class Choices(NamedTuple):
    """For one group, at each threshold from the top down. A score above it is chosen."""

    thresholds: Array
    rates: Array  # Shape (rates, thresholds). It is 0 for a rate that is left free.
    right: Array  # The weight of the rows that are predicted rightly.
    corners: Array  # The positions of those on the convex hull.

    @classmethod
    def of(cls, parity: Parity, scores: Array, group: int) -> "Choices":
        rows = np.flatnonzero(parity.groups == group)
        tops, hits, alarms = Sweep.of(parity.is_positive[rows], scores[rows], parity.weights[rows])
        counts = np.column_stack([alarms[-1] - alarms, alarms, hits[-1] - hits, hits])
        rates = [rate.of(counts) for rate in parity.criterion.rates]
        # Along the hull the share of positives only falls, which is isotonic regression.
        sizes = np.diff(hits + alarms).clip(np.finfo(float).tiny)
        pooled = optimize.isotonic_regression(
            np.diff(hits) / sizes, weights=sizes, increasing=False
        )
        middles = tops[1:-1] / 2 + tops[2:] / 2
        return cls(
            np.concatenate(
                [[np.inf], np.where(middles < tops[1:-1], middles, tops[2:]), [-np.inf]]
            ),
            np.where(parity.sizes[:, [group]] > 0, rates, 0),
            counts[:, 0] + hits,
            pooled.blocks,
        )


def _best_mixtures(parity: Parity, choices: list[Choices]) -> tuple[list[Array], Array]:
    """Each group's shares of its corners, and the floor of the band that each rate lies in."""
    n_rates, n_groups = parity.sizes.shape
    is_held = parity.sizes.T.ravel() > 0
    rates = sparse.block_diag([one.rates[:, one.corners] for one in choices])
    floors = -np.tile(np.eye(n_rates), (n_groups, 1))
    totals = sparse.block_diag([np.ones((1, len(one.corners))) for one in choices])
    right = np.concatenate([*(one.right[one.corners] for one in choices), np.zeros(n_rates)])
    solved = optimize.milp(
        -right / parity.weights.mean(),
        constraints=[
            (sparse.hstack([rates, floors]).tocsr()[is_held], 0, parity.max_gap),
            (sparse.hstack([totals, np.zeros((n_groups, n_rates))]), 1, 1),
        ],
    )
    *shares, lowest = np.split(solved.x, np.cumsum([len(one.corners) for one in choices]))
    return shares, lowest


def _simplest(parity: Parity, group: int, one: Choices, shares: Array, floors: Array) -> Array:
    """Shape (2, thresholds): the group's thresholds from the top down, and their shares."""
    slack = np.nan_to_num(parity.half_rows[:, [group]], nan=np.inf) + _NEGLIGIBLE
    above = one.rates - floors[:, None]
    fits = ((above >= -slack) & (above <= parity.max_gap + slack)).all(axis=0)
    best = int(np.where(fits, one.right, -np.inf).argmax())
    # A mixture's lead is taken for luck if it is within a standard error of the accuracy.
    weights = parity.weights[parity.groups == group]
    luck = 0.5 * weights.sum() / math.sqrt(weights.clip(1).sum())
    if fits[best] and one.right[best] >= shares @ one.right[one.corners] - luck:
        return np.array([[one.thresholds[best]], [1.0]])
    is_used = shares > _NEGLIGIBLE
    return np.array([one.thresholds[one.corners[is_used]], shares[is_used] / shares[is_used].sum()])


def choose_thresholds(parity: Parity, scores: Array, usual: float) -> tuple[Array, Array]:
    """Thresholds and their shares, with a row for each group and a last for rows with none."""
    mixtures = [np.array([[usual], [1.0]])]
    if choices := [Choices.of(parity, scores, at) for at in range(len(parity.grouping))]:
        shares, floors = _best_mixtures(parity, choices)
        mixtures[:0] = [
            _simplest(parity, at, one, shares[at], floors) for at, one in enumerate(choices)
        ]
    width = max(own.shape[1] for own in mixtures)
    thresholds = [np.pad(own[0], (0, width - own.shape[1]), "edge") for own in mixtures]
    return np.array(thresholds), np.array(
        [np.pad(own[1], (0, width - own.shape[1])) for own in mixtures]
    )
