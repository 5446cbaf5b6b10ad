"""Minimise a logistic cost while the groups' rates stay within a gap of each other.

A rate counts rows with z > 0, which has no slope. So the solver sees σ(z/τ) for each row, moved by
however much that differs from the true count. The constraints rᵢ − rⱼ ≤ gap, for each pair of
groups, go into an augmented Lagrangian, whose multipliers rise each round until they hold:

    J(w) + 1/(2ρ)·Σ max(0, λᵢⱼ + ρ·(rᵢ − rⱼ − gap))²
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from workings.engines.compiling import Array
from workings.engines.linear.cost import Cost
from workings.engines.linear.curvature import Solver
from workings.engines.linear.quasi_newton import Goal, minimise
from workings.engines.threads import stop_if_cancelled
from workings.fairness.criteria import TN, TP
from workings.fairness.parity import Parity

_SOFTNESS = 0.2  # τ, as a share of the scores' mean distance from their mean.
_FIRST_STIFFNESS, _STIFFENING, _MOST_ROUNDS = 4.0, 1.5, 25
_AIM = 0.7  # The rates close in from outside, so the solver aims for this share of the gap.


class Round(NamedTuple):
    weights: Array
    cost: float  # Without the constraint's term.
    gap: float
    n_steps: int


@dataclass(frozen=True)
class ConstrainedCost(Cost):
    matrix: Any
    shares: Any  # Sparse, of shape (rates, rows): each row's share in each constrained rate.
    are_compared: Array  # For each pair of rates.
    softness: float
    aim: float
    offsets: Array
    multipliers: Array
    stiffness: float

    def scores(self, weights: Array) -> Array:
        own = weights[: self.size, 0]
        return self.matrix @ own[:-1] - self.problem.origin[: self.size] @ own

    def _on_weights(self, on_features: Array, totals: Any) -> Array:
        """Slopes along the matrix's columns, as slopes along the weights and the bias."""
        slopes = -np.multiply.outer(totals, self.problem.origin[: self.size])
        slopes[..., :-1] += on_features
        return slopes

    def soft_choices(self, weights: Array) -> Array:
        return expit(self.scores(weights) / self.softness)

    def pulls(self, soft: Array) -> Array:
        rates = self.shares @ soft + self.offsets
        excess = rates[:, None] - rates - self.aim
        return np.maximum(self.multipliers + self.stiffness * excess, 0) * self.are_compared

    def at(self, weights: Array) -> tuple[float, Array]:
        value, gradient = super().at(weights)
        pulls = self.pulls(soft := self.soft_choices(weights))
        on_rows = (pulls.sum(axis=1) - pulls.sum(axis=0)) @ self.shares
        on_rows *= soft * (1 - soft) / self.softness
        gradient[: self.size, 0] += self._on_weights(on_rows @ self.matrix, on_rows.sum())
        return value + float((pulls**2).sum()) / (2 * self.stiffness), gradient

    def hessians(self, weights: Array) -> Array:
        """Gauss and Newton's: it leaves out how the rates bend, and so stays positive."""
        is_taut = self.pulls(soft := self.soft_choices(weights)) > 0
        links = 1.0 * is_taut + is_taut.T
        on_rows = self.shares.multiply(soft * (1 - soft) / self.softness).tocsr()
        on_features = on_rows @ self.matrix
        on_features = on_features.toarray() if sparse.issparse(on_features) else on_features
        slopes = self._on_weights(on_features, on_rows.sum(axis=1))
        bends = slopes.T @ (np.diag(links.sum(axis=1)) - links) @ slopes
        return super().hessians(weights) + self.stiffness * bends


def _shares(parity: Parity) -> tuple[Any, Array]:
    """The rows' shares in each constrained rate, and which of those rates are compared."""
    kinds, groups = parity.sizes.nonzero()
    outcomes = np.where(parity.is_positive, TP, TN)
    counted = [np.isin(outcomes, rate.whole) for rate in parity.criterion.rates]
    members = [
        np.flatnonzero(counted[kind] & (parity.groups == group))
        for kind, group in zip(kinds, groups, strict=True)
    ]
    values = np.concatenate([parity.weights[rows] / parity.weights[rows].sum() for rows in members])
    layout = values, np.concatenate(members), np.cumsum([0, *map(len, members)])
    return sparse.csr_array(layout, (len(members), len(outcomes))), kinds[:, None] == kinds


def constrained_rounds(
    cost: Cost, matrix: Any, start: Round, parity: Parity, rough: Solver, goal: Goal
) -> tuple[list[Round], bool]:
    """From the unconstrained fit onwards, and whether the last round meets the constraint."""
    shares, are_compared = _shares(parity)
    fair = ConstrainedCost(
        *(cost.problem, cost.penalties, cost.n_jobs, matrix, shares, are_compared),
        softness=1,
        aim=_AIM * parity.max_gap,
        offsets=np.zeros(len(are_compared)),
        multipliers=np.zeros(are_compared.shape),
        stiffness=_FIRST_STIFFNESS,
    )
    rounds, weights, n_steps = list[Round](), start.weights, start.n_steps
    while True:
        stop_if_cancelled()
        scores = fair.scores(weights)
        chosen = (scores > 0) == parity.positive
        rounds.append(Round(weights, cost.at(weights)[0], parity.gap(chosen), n_steps))
        if (is_met := parity.is_met(chosen, parity.half_rows)) or len(rounds) > _MOST_ROUNDS:
            return rounds, is_met
        distances = np.abs(scores - np.average(scores, weights=parity.weights))
        fair = replace(fair, softness=_SOFTNESS * np.average(distances, weights=parity.weights))
        fair = replace(fair, offsets=shares @ ((scores > 0) - fair.soft_choices(weights)))
        weights, costs, _ = minimise(fair, weights, rough, goal, False)
        n_steps, pulls = len(costs) - 1, fair.pulls(fair.soft_choices(weights))
        fair = replace(fair, multipliers=pulls, stiffness=fair.stiffness * _STIFFENING)
