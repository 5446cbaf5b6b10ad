"""The temporal-difference update: δ = r + γ·future − Q, then Q ← Q + α·δ.

The future is 0 at a true end. A time limit is not one: the next state is still worth something.
"""

import numpy as np

from workings.engines.compiling import inline, subroutine, unsigned
from workings.engines.reinforcement.agent import BEST, EXPECTATION, STATE_VALUE, TERMINATED, Agent
from workings.engines.reinforcement.exploration import best_of, policy_row

FAINTEST_TRACE = 1e-10


@inline
def _future(agent: Agent, state: int, action: int) -> float:
    """A log may have no action for a state, or not say which came next."""
    q, target = agent.known[unsigned(state)], agent.rule.target
    if target == STATE_VALUE:
        return q[0]
    if target != BEST and target != EXPECTATION and action >= 0:
        return q[unsigned(action)]
    best = best_of(q)
    if best == -np.inf:
        return 0.0
    if target == BEST:
        return best
    chances, mean = agent.policy[policy_row(agent, state, q, agent.progress[0].exploration)], 0.0
    for other in range(unsigned(len(q))):
        mean += chances[other] * q[other] if chances[other] > 0 else 0.0
    return mean


@inline
def _step_size(agent: Agent, weight: float, earlier: float) -> float:
    """α for an update that counts as `weight` visits, after `earlier` ones."""
    rate, patience = agent.progress[0].rate, agent.progress[0].patience
    return rate * (patience * weight / (patience * weight + earlier) if patience else weight)


@subroutine
def _spread(agent: Agent, state: int, error: float) -> None:
    """TD(λ): fade each trace e by γλ and raise this state's. Then each V ← V + α·e·δ."""
    progress, traces, traced = agent.progress[0], agent.traces, agent.traced
    n_kept = 0
    for place in range(progress.n_traces):
        other = traced[place]
        traces[other, 0] *= agent.rule.discount * agent.rule.trace_decay
        if traces[other, 0] < FAINTEST_TRACE:
            traces[other, 0] = 0
        else:
            traced[n_kept], n_kept = other, n_kept + 1
    if traces[state, 0] == 0:
        traced[n_kept], n_kept = state, n_kept + 1
    traces[state, 0] = 1 if agent.rule.replaces_traces else traces[state, 0] + 1
    progress.n_traces = n_kept
    for place in range(n_kept):
        other = traced[place]
        agent.q[other, 0] += _step_size(agent, traces[other, 0], traces[other, 1]) * error
        traces[other, 1] += traces[other, 0]


@inline
def forget_traces(agent: Agent) -> None:
    for place in range(agent.progress[0].n_traces):
        agent.traces[agent.traced[place], 0] = 0
    agent.progress[0].n_traces = 0


@subroutine
def update(
    agent: Agent,
    state: int,
    action: int,
    reward: float,
    next_state: int,
    next_action: int,
    ending: int,
    weight: float,
) -> None:
    row, column = unsigned(state), unsigned(0 if agent.rule.target == STATE_VALUE else action)
    old = agent.q[row, column]
    future = 0.0 if ending == TERMINATED else _future(agent, next_state, next_action)
    error = reward + agent.rule.discount * future - old
    rate = _step_size(agent, weight, agent.visits[row, column])
    agent.visits[row, column] += weight
    if agent.rule.trace_decay:
        _spread(agent, state, error)
    else:
        agent.q[row, column] = old + rate * error

    last = agent.last[0]
    last.state, last.action, last.reward, last.ending = state, action, reward, ending
    last.next_state, last.next_action = next_state, next_action
    last.old, last.future, last.error, last.rate = old, future, error, rate
    last.exploration = agent.progress[0].exploration
