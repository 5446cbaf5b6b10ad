"""An agent at work. A fit asks a run for many steps at a time, and a working for one."""

import math
from abc import ABC, abstractmethod

import numpy as np

from workings.engines.compiling import frozen
from workings.engines.reinforcement import episodes
from workings.engines.reinforcement.agent import GOES_ON, TERMINATED, TRUNCATED, Agent
from workings.engines.reinforcement.bellman import Settling
from workings.engines.threads import stop_if_cancelled
from workings.notices import report_progress
from workings.reinforcement.environments import Environment
from workings.reinforcement.mdp import MDP
from workings.reinforcement.spaces import Space

_WORK_A_CALL = 1 << 23  # Values looked at, between chances to see Ctrl-C.
_OUTSIDE_STEPS_A_CALL = 20_000
_BATCH_TOLERANCE = 1e-10


class Run(ABC):
    unit = "episode"

    def __init__(self, agent: Agent, space: Space) -> None:
        self.agent, self.space = agent, space

    @abstractmethod
    def advance(self, n_steps: int) -> None: ...

    @property
    def n_done(self) -> int:
        """Whole episodes, or passes."""
        return int(self.agent.progress["episode"][0])

    @property
    def is_done(self) -> bool:
        return self.n_done == len(self.agent.returns)

    @property
    def steps_a_call(self) -> int:
        return max(_WORK_A_CALL // (8 + len(self.space.actions) + len(self.agent.traced)), 1)

    def finish(self) -> None:
        while not self.is_done:
            stop_if_cancelled()
            self.advance(self.steps_a_call)
            report_progress(f"{self.unit} {self.n_done:,}")


class Simulation(Run):
    """Wholly in compiled code."""

    def __init__(self, agent: Agent, model: MDP) -> None:
        super().__init__(agent, model.space)
        self.model, starts = model, frozen(np.flatnonzero(model.start_chances), np.int64)
        self._draws = (
            episodes.running_totals(model.dynamics.chances),
            starts,
            episodes.running_totals(model.start_chances[starts]),
        )

    def advance(self, n_steps: int) -> None:
        episodes.simulate(self.agent, self.model.dynamics, *self._draws, n_steps)


class Interaction(Run):
    """With an environment that runs in Python."""

    def __init__(self, agent: Agent, environment: Environment, seed: int) -> None:
        super().__init__(agent, environment.space)
        self._environment, self._action = environment, -1
        self._seed: int | None = seed
        self._observe = episodes.observer(agent)

    @property
    def steps_a_call(self) -> int:
        return _OUTSIDE_STEPS_A_CALL

    def advance(self, n_steps: int) -> None:
        agent, action, observe = self.agent, self._action, self._observe
        env, state_of = self._environment.env, self._environment.state_of
        actions = self._environment.actions
        for _ in range(n_steps):
            if action < 0:
                if self.is_done:
                    break
                observation, _ = env.reset(seed=self._seed)
                action, self._seed = observe(agent, True, 0.0, state_of(observation), GOES_ON), None
            observation, reward, terminated, truncated, _ = env.step(actions[action])
            if not math.isfinite(reward):
                raise ValueError(f"The environment gave a reward of {reward}.")
            ending = TERMINATED if terminated else TRUNCATED if truncated else GOES_ON
            action = observe(agent, False, float(reward), state_of(observation), ending)
        self._action = action


class Replay(Run):
    """Passes over a log, row by row."""

    unit = "pass"

    def __init__(self, agent: Agent, space: Space, rows: episodes.Transitions, most: int) -> None:
        super().__init__(agent, space)
        self.rows, self.most_passes = rows, most
        self._row = self._n_passes = 0

    @property
    def n_done(self) -> int:
        return self._n_passes

    @property
    def is_done(self) -> bool:
        return self._n_passes == self.most_passes

    @property
    def last_row(self) -> int:
        return self._row - 1

    def advance(self, n_steps: int) -> None:
        last = min(self._row + n_steps, len(self.rows.states))
        episodes.replay(self.agent, self.rows, self._row, last, self._n_passes)
        self._row = last % len(self.rows.states)
        self._n_passes += not self._row


class Batches(Replay):
    """Each pass makes every value the mean of its targets, which come from the last pass.

    So the order of the rows does not matter, and the values settle on those of the log's own model.
    """

    def __init__(self, agent: Agent, space: Space, rows: episodes.Transitions, most: int) -> None:
        super().__init__(agent._replace(known=agent.q.copy()), space, rows, most)
        self._settling = Settling(agent.rule.discount, _BATCH_TOLERANCE)
        self._learned = np.flatnonzero(np.isfinite(agent.q))
        self.is_settled = False

    @property
    def is_done(self) -> bool:
        return self.is_settled or super().is_done

    def advance(self, n_steps: int) -> None:
        agent = self.agent
        if not self._row:
            agent.known[:], agent.visits[:] = agent.q, 0
        super().advance(n_steps)
        if not self._row:
            before, after = agent.known.take(self._learned), agent.q.take(self._learned)
            change, size = np.abs(after - before).max(), np.abs(after).max()
            n_reached = int(np.count_nonzero(after))
            self.is_settled = self._settling.is_settled(change, size, n_reached)
