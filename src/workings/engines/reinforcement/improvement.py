"""Policy iteration, and where value iteration may safely start."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.reinforcement.bellman import action_values
from workings.engines.reinforcement.dynamics import Dynamics, as_chances, expected, first_of
from workings.engines.reinforcement.evaluation import policy_values
from workings.engines.reinforcement.routes import finite_policy, resting_actions

_NOISE = 1e-12


class Round(NamedTuple):
    policy: Array  # A chance for each state and action.
    values: Array
    q: Array
    improved: Array  # An action for each state.
    changed: Array  # The states whose action that changes.
    is_exact: bool


def rounds(dynamics: Dynamics, discount: float, policy: Array) -> Iterator[Round]:
    """Evaluate and improve until no action changes. A tie keeps the action, so this ends."""
    resting = resting_actions(dynamics) if discount == 1 else np.full(len(policy), -1)
    values = None
    while True:
        values, is_exact = policy_values(dynamics, policy, discount, values)
        q = action_values(dynamics, discount, values)
        noise = _NOISE * np.abs(values).max()
        is_best = np.isfinite(q) & (q >= q.max(axis=1, keepdims=True) - noise)
        kept = is_best & (policy > 0)
        improved = np.where(kept.any(axis=1), first_of(kept), first_of(is_best))
        if kept.any(axis=1)[improved >= 0].all():
            # With no discount, one backup cannot see that earning nothing beats a costly end.
            improved = np.where((resting >= 0) & (values < -noise), resting, improved)
        next_policy = as_chances(improved, dynamics.n_actions)
        # Where every action that it takes is best, a random policy may rely on chance to end.
        is_optimal_mixture = (kept == (policy > 0)).all(axis=1) & (kept.sum(axis=1) > 1)
        is_optimal_mixture &= (resting < 0) | (values >= -noise)
        next_policy[is_optimal_mixture] = policy[is_optimal_mixture]
        changed = np.flatnonzero((next_policy != policy).any(axis=1))
        yield Round(policy, values, q, improved, changed, is_exact)
        if not len(changed):
            return
        policy = next_policy


def starting_values(dynamics: Dynamics, discount: float) -> Array:
    """Zeros, if sweeps from there are sure to reach the best values. Raises if there are none."""
    zeros = np.zeros((len(dynamics.bounds) - 1) // dynamics.n_actions)
    if discount < 1:
        return zeros
    policy = as_chances(finite_policy(dynamics, discount), dynamics.n_actions)
    rewards = expected(dynamics, dynamics.rewards)
    if may_loop := ((rewards > 0) & (expected(dynamics, dynamics.ends) == 0)).any():
        for _ in rounds(dynamics, discount, policy):  # Finds any loop that pays for ever.
            pass
    if not rewards.min() < 0 < rewards.max():
        return zeros
    # A loop that breaks even would keep an early value that ignores a later cost.
    can_rest = resting_actions(dynamics) >= 0
    if not (may_loop or can_rest.any()):
        return zeros
    values = policy_values(dynamics, policy, discount)[0]
    return np.where(can_rest, np.maximum(values, 0), values)
