"""Running the three methods of planning, and saying what went wrong in the world's own terms."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from workings.base.convergence import warn_unconverged
from workings.engines.compiling import Array
from workings.engines.reinforcement import bellman, improvement, routes
from workings.engines.reinforcement.dynamics import as_chances
from workings.engines.reinforcement.evaluation import policy_values
from workings.notices import counted
from workings.reinforcement.mdp import MDP

VALUE_ITERATION, POLICY_ITERATION = "value iteration", "policy iteration"
POLICY_EVALUATION = "policy evaluation"
TOLERANCE, MOST_SWEEPS = 1e-10, 100_000

Watcher = Callable[[Any], None]


class Settings(NamedTuple):
    discount: float
    method: str
    tol: float
    max_iter: int
    n_sweeps: int | None


class Solved(NamedTuple):
    values: Array
    q: Array
    choices: Array
    n_iter: int
    converged: bool
    last_values: Array  # Those from which `q` was backed up.


def _by_sweeps(world: MDP, policy: Array | None, settings: Settings, watch: Watcher) -> Solved:
    model, discount, is_counted = world.dynamics, settings.discount, bool(settings.n_sweeps)
    start = np.zeros(len(world.states))
    if not is_counted:
        start = improvement.starting_values(model, discount)
    policy = bellman.BEST_ACTION if policy is None else policy
    sweeps, count = bellman.sweeps(model, policy, discount, start, settings.tol), 0
    for sweep in islice(sweeps, settings.n_sweeps or settings.max_iter):
        watch(sweep)
        count += 1
        if sweep.is_settled and not is_counted:
            break
    if not (sweep.is_settled or is_counted):
        warn_unconverged(
            f"Value iteration stopped after {counted(count, 'sweep')}, with a value still changing "
            f"by {sweep.change:.3g}. Raise max_iter, or use policy iteration."
        )
    choices = routes.greedy(model, sweep.q, discount)
    return Solved(sweep.values, sweep.q, choices, count, bool(sweep.is_settled), sweep.before)


def _by_rounds(world: MDP, policy: Array | None, settings: Settings, watch: Watcher) -> Solved:
    model, count = world.dynamics, 0
    if policy is None:
        policy = as_chances(routes.finite_policy(model, settings.discount), model.n_actions)
    for last in islice(improvement.rounds(model, settings.discount, policy), settings.max_iter):
        watch(last)
        count += 1
    if not (converged := last.is_exact and not len(last.changed)):
        warn_unconverged(
            f"Policy iteration had not settled after {counted(count, 'round')}. Raise max_iter."
        )
    choices = routes.greedy(model, last.q, settings.discount)
    return Solved(last.values, last.q, choices, count, converged, last.values)


def _by_equations(world: MDP, policy: Array, discount: float) -> Solved:
    values, is_exact = policy_values(world.dynamics, policy, discount)
    if not is_exact:
        warn_unconverged("The policy's values had not settled. Use a lower discount.")
    q = bellman.action_values(world.dynamics, discount, values)
    return Solved(values, q, routes.greedy(world.dynamics, q, discount), 0, is_exact, values)


def solve(world: MDP, policy: Array | None, settings: Settings, watch: Watcher) -> Solved:
    try:
        if settings.method == POLICY_ITERATION:
            return _by_rounds(world, policy, settings, watch)
        if policy is None or settings.n_sweeps:
            return _by_sweeps(world, policy, settings, watch)
        return _by_equations(world, policy, settings.discount)
    except routes.EndlessError as error:
        raise ValueError(
            f"State {world.states[error.state]!r} has no finite value: from there the rewards go "
            "on for ever, and a discount of 1 does not shrink them. Use a discount below 1, or "
            f"{'add a way to end' if policy is None else 'a policy that ends'}."
        ) from None
