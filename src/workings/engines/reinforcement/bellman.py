"""Bellman backups: Q(s, a) = Σ p·(r + γ·V(s')), and V(s) is the best Q or the policy's mean."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen, inline, kernel, unsigned
from workings.engines.reinforcement.dynamics import Dynamics, allowed_actions, expected

BEST_ACTION = np.zeros((0, 0))  # In place of a policy.
_ROUNDING = 1e-15
_TOO_LARGE = "The values are too large to hold. Scale the rewards down."


class Sweep(NamedTuple):
    """`q` is −∞ where an action cannot be taken. The next sweep overwrites the arrays."""

    before: Array
    q: Array
    values: Array
    change: float
    is_settled: bool


class Settling:
    """Says when values are within `tol` of their limit, relative to the largest of them.

    If each change is at most c times the last, then those to come add up to change·c/(1 − c).
    With a discount c is γ. Without one it is estimated from the last two changes.
    """

    def __init__(self, discount: float, tol: float) -> None:
        self._discount, self._tol = discount, tol
        self._change, self._n_reached = np.inf, 0

    def is_settled(self, change: float, size: float, n_reached: int) -> bool:
        """`n_reached` values are not 0. A reward that is still spreading matters, however small."""
        is_spreading = n_reached > self._n_reached
        ratio = self._discount if self._discount < 1 else max(change / self._change, 0.5)
        self._change, self._n_reached = change or np.inf, n_reached
        allowed = max(self._tol * (1 - ratio), _ROUNDING) * size
        return change * ratio <= allowed and not is_spreading


class _Backup(NamedTuple):
    """What every sweep shares, so that Q(s, a) = reward + Σ weight·V(target)."""

    rewards: Array  # Σ p·r for each state and action, or −∞ if it cannot be taken.
    bounds: Array
    targets: Array
    weights: Array  # γ·p, or 0 for an end.


def _prepared(dynamics: Dynamics, discount: float) -> _Backup:
    rewards = np.where(allowed_actions(dynamics), expected(dynamics, dynamics.rewards), -np.inf)
    weights = discount * dynamics.chances * ~dynamics.ends
    return _Backup(rewards, dynamics.bounds, dynamics.targets.view(np.uint32), weights)


@inline
def _mean(q: Array, policy: Array, state: int) -> float:
    mean = 0.0
    for action in range(unsigned(policy.shape[1])):
        mean += policy[state, action] * q[state, action] if policy[state, action] else 0.0
    return mean


@kernel
def _back_up(
    backup: _Backup, policy: Array, before: Array, q: Array, values: Array
) -> tuple[float, float, int]:
    rewards, bounds, targets, weights = backup
    change, size, n_reached = 0.0, 0.0, 0
    pair = outcome = unsigned(0)
    for state in range(unsigned(len(values))):
        first, value = outcome, -np.inf
        for action in range(unsigned(q.shape[1])):
            pair += unsigned(1)
            total, last = rewards[state, action], unsigned(bounds[pair])
            while outcome < last:
                total += weights[outcome] * before[targets[outcome]]
                outcome += unsigned(1)
            q[state, action] = total
            value = total if total > value else value
        if len(policy) or outcome == first:
            value = _mean(q, policy, state)
        values[state], moved = value, abs(value - before[state])
        change = moved if moved > change else change
        size = abs(value) if abs(value) > size else size
        n_reached += value != 0
    return change, size, n_reached


def sweeps(
    dynamics: Dynamics, policy: Array, discount: float, start: Array, tol: float
) -> Iterator[Sweep]:
    """Back up every state from the last sweep's values, again and again."""
    before, values = np.array(start, float), np.empty(len(start))
    q, policy = np.empty((len(start), dynamics.n_actions)), frozen(policy, float)
    backup, settling = _prepared(dynamics, discount), Settling(discount, tol)
    while True:
        change, size, n_reached = _back_up(backup, policy, before, q, values)
        if size == np.inf:
            raise ValueError(_TOO_LARGE)
        yield Sweep(before, q, values, change, settling.is_settled(change, size, n_reached))
        before, values = values, before


def action_values(dynamics: Dynamics, discount: float, values: Array) -> Array:
    if not np.isfinite(values).all():
        raise ValueError(_TOO_LARGE)
    return next(sweeps(dynamics, BEST_ACTION, discount, values, 0)).q
