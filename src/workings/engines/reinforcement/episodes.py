"""Three sources of steps for one update: a model, an outside environment, and a log."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import typeof

from workings.engines.compiling import Array, frozen, inline, kernel, subroutine, unsigned
from workings.engines.references import by_reference
from workings.engines.reinforcement.agent import GOES_ON, NEXT_ACTION, TERMINATED, TRUNCATED, Agent
from workings.engines.reinforcement.dynamics import Dynamics
from workings.engines.reinforcement.exploration import choose, uniform
from workings.engines.reinforcement.updates import forget_traces, update

_widened: Any = np.int64  # So that each step compiles for one type of state.


class Transitions(NamedTuple):
    """A log. An unknown next action is -1."""

    states: Array
    actions: Array
    rewards: Array
    next_states: Array
    next_actions: Array
    endings: Array
    weights: Array


def running_totals(chances: Array) -> Array:
    return frozen(np.append(0.0, np.cumsum(chances)))


@inline
def _draw(agent: Agent, totals: Array, low: int, high: int) -> int:
    """One of the outcomes from `low` up to `high`, by bisecting the running totals of chances."""
    if high - low == 1:
        return low
    base = totals[unsigned(low)]
    point = base + uniform(agent) * (totals[unsigned(high)] - base)
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if totals[unsigned(middle)] <= point else (low, middle)
    return low


@inline
def _follow_schedules(agent: Agent, stage: int) -> None:
    progress = agent.progress[0]
    progress.rate = agent.rates[min(stage, len(agent.rates) - 1)]
    progress.exploration = agent.explorations[min(stage, len(agent.explorations) - 1)]


@subroutine
def _begin(agent: Agent, state: int) -> None:
    progress = agent.progress[0]
    forget_traces(agent)
    _follow_schedules(agent, progress.episode)
    # A value that looks h steps ahead forgets its start as visits^(−c/h), so c must exceed h.
    patience = 2 * progress.n_earlier_steps / max(progress.episode, 1)
    progress.patience = min(max(patience, agent.rule.least_patience), agent.rule.most_patience)
    progress.state, progress.action = state, choose(agent, state)


@subroutine
def _respond(agent: Agent, reward: float, next_state: int, ending: int) -> int:
    """Learn from what the last action led to, and choose the next: -1 if the episode is over."""
    progress = agent.progress[0]
    progress.n_steps += 1
    progress.total += reward
    if ending == GOES_ON and progress.n_steps >= agent.rule.most_steps:
        ending = TRUNCATED
    # Sarsa's update needs the next action. The others choose it by the updated values.
    chooses_first = agent.rule.target == NEXT_ACTION and ending != TERMINATED
    next_action = choose(agent, next_state) if chooses_first else -1
    update(agent, progress.state, progress.action, reward, next_state, next_action, ending, 1.0)
    if ending == GOES_ON:
        progress.state = next_state
        progress.action = next_action if chooses_first else choose(agent, next_state)
        return progress.action
    episode = progress.episode
    agent.returns[episode], agent.lengths[episode] = progress.total, progress.n_steps
    agent.endings[episode] = ending
    progress.n_earlier_steps += progress.n_steps
    progress.episode, progress.n_steps, progress.total = episode + 1, 0, 0.0
    return -1


@kernel
def simulate(
    learner: Agent, model: Dynamics, totals: Array, starts: Array, start_totals: Array, n_steps: int
) -> None:
    """Take so many more steps in a model, or stop after the last episode."""
    agent, progress = by_reference(learner), learner.progress[0]
    for _ in range(n_steps):
        if progress.episode == len(learner.returns):
            return
        if progress.n_steps == 0:
            _begin(agent, starts[_draw(agent, start_totals, 0, len(starts))])
        pair = progress.state * model.n_actions + progress.action
        low, high = model.bounds[unsigned(pair)], model.bounds[unsigned(pair + 1)]
        outcome = unsigned(_draw(agent, totals, low, high))
        ending = TERMINATED if model.ends[outcome] else GOES_ON
        _respond(agent, model.rewards[outcome], _widened(model.targets[outcome]), ending)


@kernel
def _observe(learner: Agent, is_start: bool, reward: float, state: int, ending: int) -> int:
    """Take in what an outside environment did. Returns the action, or -1 after an episode."""
    agent = by_reference(learner)
    if not is_start:
        return _respond(agent, reward, state, ending)
    _begin(agent, state)
    return learner.progress[0].action


def observer(agent: Agent) -> Callable[[Agent, bool, float, int, int], int]:
    """`_observe` for this agent. Looking up types at each call would cost more than the step."""
    dispatcher: Any = _observe
    return dispatcher.compile(tuple(map(typeof, (agent, True, 0.0, 0, 0))))


@kernel
def replay(learner: Agent, log: Transitions, first: int, last: int, pass_number: int) -> None:
    """Learn from some rows of a log. Schedules go by pass."""
    agent = by_reference(learner)
    _follow_schedules(agent, pass_number)
    for row in range(first, last):
        if row == 0 or log.endings[row - 1] != GOES_ON:
            forget_traces(agent)
        update(
            agent,
            log.states[row],
            log.actions[row],
            log.rewards[row],
            log.next_states[row],
            log.next_actions[row],
            log.endings[row],
            log.weights[row],
        )
