"""How long an agent learns, and by what schedules, when it is not told.

Where outcomes are a matter of chance, close actions are told apart only by many trials, even in
states that a good policy avoids. A small model can afford those, so it gets a long run.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workings.engines.reinforcement.agent import BEST
from workings.reinforcement.mdp import MDP
from workings.reinforcement.playing import World, start_playing
from workings.reinforcement.settings import AUTO, is_word
from workings.reinforcement.spaces import Space

_LEAST_EPISODES, _EPISODES_A_PAIR, _LONG_RUN = 10_000, 5, 200_000
_TRIAL_EPISODES, _TRIAL_STEPS, _LEAST_VISITS = 1000, 60_000, 10


def wants_long_run(given: Mapping[str, Any], world: World) -> bool:
    """Whether there is chance in the model, and short episodes at random go all over it."""
    is_free = given["n_episodes"] is None and given["temperature"] is None
    is_free &= is_word(given["epsilon"], AUTO) and is_word(given["learning_rate"], AUTO)
    if not (is_free and isinstance(world, MDP) and (world.dynamics.chances < 1).any()):
        return False
    trial = start_playing(world, None, _TRIAL_EPISODES, given["max_steps"], random_state=0)
    trial.advance(_TRIAL_STEPS)
    visits = trial.agent.visits[world.allowed.any(axis=1)]
    return trial.is_done and bool(np.min(visits) >= _LEAST_VISITS)


def n_episodes(space: Space, is_long: bool) -> int:
    n_pairs = len(space.states) * len(space.actions)
    return max(_LONG_RUN if is_long else _LEAST_EPISODES, _EPISODES_A_PAIR * n_pairs)


def epsilons(is_long: bool) -> tuple[float, ...]:
    return (1, 1, 1, 1, 0.5, 0.1, 0) if is_long else (1, 0.5, 0.2, 0.1, 0.02, 0)


def rates(target: int, is_long: bool) -> tuple[float, ...]:
    """Q-learning's targets do not move as ε falls, so it can average while it still explores."""
    if is_long and target == BEST:
        return 0.5, 0.02, 0.005, 0.002, 0.001, 0.0005, 0.0005
    return 0.5, 0.2, 0.05, 0.01
