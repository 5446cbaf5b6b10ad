"""Choosing actions while learning. Actions that tie for best are equally likely."""

import math

import numpy as np

from workings.engines.compiling import Array, inline, kernel, subroutine, unsigned
from workings.engines.randomness import next_uniform
from workings.engines.references import by_reference
from workings.engines.reinforcement.agent import EPSILON_GREEDY, GIVEN_POLICY, SOFTMAX, Agent

_LOWEST = float(np.finfo(float).min)  # Only an action that cannot be taken is worth less.


@inline
def uniform(agent: Agent) -> float:
    progress = agent.progress[0]
    progress.seed, number = next_uniform(progress.seed)
    return number


@inline
def best_of(q: Array) -> float:
    best = -np.inf
    for value in q:
        best = max(best, value)
    return best


@inline
def _count_from(q: Array, least: float) -> int:
    count = 0
    for value in q:
        count += value >= least
    return count


@subroutine
def policy_row(agent: Agent, state: int, q: Array, exploration: float) -> int:
    """The row of `agent.policy` that has each action's chance, once this has worked them out.

    ε-greedy shares ε among all actions and 1 − ε among the best. Softmax is ∝ exp(Q/temperature).
    """
    if agent.rule.behaviour == GIVEN_POLICY:
        return state
    chances, best = agent.policy[0], best_of(q)
    if agent.rule.behaviour == SOFTMAX:
        total = 0.0
        for action in range(unsigned(len(q))):
            chances[action] = math.exp((q[action] - best) / exploration)
            total += chances[action]
        for action in range(unsigned(len(q))):
            chances[action] /= total
        return 0
    for_any, for_best = exploration / _count_from(q, _LOWEST), 1 - exploration
    for_best /= _count_from(q, best)
    for action in range(unsigned(len(q))):
        chances[action] = for_any * (q[action] >= _LOWEST) + for_best * (q[action] >= best)
    return 0


@inline
def _epsilon_greedy(agent: Agent, q: Array) -> int:
    """Draws as from `policy_row`, without working them out."""
    least = _LOWEST if uniform(agent) < agent.progress[0].exploration else best_of(q)
    place, seen, chosen = int(uniform(agent) * _count_from(q, least)), 0, 0
    for action in range(len(q) - 1):
        seen += q[unsigned(action)] >= least
        chosen += seen <= place
    return chosen


@subroutine
def choose(agent: Agent, state: int) -> int:
    q = agent.q[unsigned(state)]
    if agent.rule.behaviour == EPSILON_GREEDY:
        return _epsilon_greedy(agent, q)
    chances = agent.policy[policy_row(agent, state, q, agent.progress[0].exploration)]
    left, chosen = uniform(agent), 0
    for action in range(len(chances)):
        if chances[unsigned(action)] > 0 and left >= 0:
            chosen, left = action, left - chances[unsigned(action)]
    return chosen


@kernel
def write_chances(learner: Agent, state: int, q: Array, exploration: float, out: Array) -> None:
    chances = learner.policy[policy_row(by_reference(learner), state, q, exploration)]
    for action in range(len(out)):
        out[action] = chances[action]
