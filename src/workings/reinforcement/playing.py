"""Episodes under a fixed policy, with no learning."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from workings.base.parameters import draw_seeds
from workings.engines.compiling import Array
from workings.engines.reinforcement.agent import GIVEN_POLICY, STATE_VALUE, Agent, Rule, new_agent
from workings.reinforcement.environments import Environment, is_environment, opened
from workings.reinforcement.mdp import MDP
from workings.reinforcement.policies import policy_chances
from workings.reinforcement.runs import Interaction, Run, Simulation

World = MDP | Environment
_LEAST_LIMIT = 1000


@contextmanager
def entered(world: Any) -> Iterator[Any]:
    """An environment or its id as an `Environment`, and anything else as it is."""
    if is_environment(world):
        with opened(world) as environment:
            yield environment
    else:
        yield world


def allowed_in(world: World) -> Array:
    return world.allowed if isinstance(world, MDP) else np.ones(world.space.shape, bool)


def step_limit(world: World, max_steps: int | None) -> int:
    return int(max_steps or world.time_limit or max(_LEAST_LIMIT, len(world.space.states)))


def start_run(agent: Agent, world: World, seed: int) -> Run:
    if isinstance(world, MDP):
        return Simulation(agent, world)
    return Interaction(agent, world, int(seed))


def start_playing(
    world: World, policy: Any, n_episodes: int, max_steps: int | None, random_state: Any
) -> Run:
    chances = policy_chances(policy, world.space, allowed_in(world))
    rule = Rule(STATE_VALUE, GIVEN_POLICY, 0.0, step_limit(world, max_steps))
    own_seed, world_seed = draw_seeds(random_state, 2)
    values, never = np.zeros((len(chances), 1)), np.zeros(1)
    agent = new_agent(rule, values, chances, never, never, n_episodes, own_seed)
    return start_run(agent, world, world_seed)


def play(
    world: Any, policy: Any, n_episodes: int, max_steps: int | None, random_state: Any
) -> Agent:
    with entered(world) as world:
        if not isinstance(world, World):
            raise TypeError(
                f"A policy plays in an MDP or environment, not a {type(world).__name__}."
            )
        run = start_playing(world, policy, n_episodes, max_steps, random_state)
        run.finish()
    return run.agent
