"""Gymnasium environments whose observations and actions can be counted."""

import itertools
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from workings.reinforcement.mdp import MDP
from workings.reinforcement.outcomes import from_nested
from workings.reinforcement.spaces import Labels, Layout, Space, require_room


def require_gymnasium() -> Any:
    try:
        import gymnasium
    except ImportError:
        raise ModuleNotFoundError(
            "Environments need Gymnasium. Install it with: pip install 'workings[gymnasium]'",
            name="gymnasium",
        ) from None
    return gymnasium


class _Counted(NamedTuple):
    """A space's members as labels, which are whole numbers or tuples."""

    size: int
    labels: Callable[[], Any]
    to_label: Callable[[Any], Any]
    to_member: Callable[[Any], Any]


def _counted(space: Any, what: str) -> _Counted:
    spaces = require_gymnasium().spaces
    if isinstance(space, spaces.Discrete):
        first, size = int(space.start), int(space.n)
        return _Counted(size, lambda: range(first, first + size), int, int)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        sizes = np.broadcast_to(getattr(space, "nvec", 2), space.shape).ravel().tolist()
        firsts = np.broadcast_to(getattr(space, "start", 0), space.shape).ravel().tolist()
        ranges = [range(first, first + n) for first, n in zip(firsts, sizes, strict=True)]
        return _Counted(
            math.prod(sizes),
            lambda: itertools.product(*ranges),
            lambda member: tuple(np.ravel(member).tolist()),
            lambda label: np.array(label, space.dtype).reshape(space.shape),
        )
    if not isinstance(space, spaces.Tuple | spaces.Dict):
        raise ValueError(
            f"A table needs discrete {what}, and this environment's are a {type(space).__name__}. "
            "Wrap it so that they fall into bins."
        )
    is_tuple = isinstance(space, spaces.Tuple)
    keys = range(len(space)) if is_tuple else space.keys()
    parts = {key: _counted(space[key], what) for key in keys}

    def to_member(label: Any) -> Any:
        items = {key: parts[key].to_member(item) for key, item in zip(parts, label, strict=True)}
        return tuple(items.values()) if is_tuple else items

    return _Counted(
        math.prod(part.size for part in parts.values()),
        lambda: itertools.product(*(part.labels() for part in parts.values())),
        lambda member: tuple(part.to_label(member[key]) for key, part in parts.items()),
        to_member,
    )


def _layout(inner: Any) -> Layout | None:
    """Gymnasium has no general way to ask for a map, so its two grids are known by name."""
    if type(inner).__name__ == "FrozenLakeEnv":
        cells, arrows = inner.desc.astype(str), "←↓→↑"
    elif type(inner).__name__ == "CliffWalkingEnv":
        cells, arrows = np.full(inner.shape, "F"), "↑→↓←"
        cells[-1, 1:], cells[-1, -1] = "C", "G"
    else:
        return None
    states = np.where(cells == "C", -1, np.arange(cells.size).reshape(cells.shape))
    return Layout(np.where(np.isin(cells, ["F", "S"]), "", cells).tolist(), states, arrows)


class Environment:
    def __init__(self, env: Any) -> None:
        self.env = env
        observations = _counted(env.observation_space, "observations")
        actions = _counted(env.action_space, "actions")
        require_room(observations.size, actions.size)
        inner = getattr(env, "unwrapped", env)
        is_same = (inner.observation_space, inner.action_space) == (
            env.observation_space,
            env.action_space,
        )
        self.space = Space(
            Labels("state", observations.labels()),
            Labels("action", actions.labels()),
            _layout(inner) if is_same else None,
        )
        self.actions = list(map(actions.to_member, self.space.actions.labels))
        self.time_limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
        self._to_label, self._places = observations.to_label, self.space.states.places

    def state_of(self, observation: Any) -> int:
        try:
            return self._places[self._to_label(observation)]
        except (KeyError, TypeError, IndexError):
            raise ValueError(
                f"The environment gave the observation {observation!r}, which is not in its space."
            ) from None

    def why_no_model(self) -> str | None:
        inner, gymnasium = getattr(self.env, "unwrapped", self.env), require_gymnasium()
        if not hasattr(inner, "P") or not hasattr(inner, "initial_state_distrib"):
            return "does not publish its model as P and initial_state_distrib"
        if getattr(inner, "fickle_passenger", False):
            return "has a fickle passenger, which its model P leaves out"
        layer, wrappers = self.env, gymnasium.wrappers
        harmless = wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker
        while isinstance(layer, harmless):
            layer = layer.env
        return None if layer is inner else f"has a {type(layer).__name__}, which P leaves out"

    def model(self, discount: float) -> MDP:
        if reason := self.why_no_model():
            raise ValueError(f"The environment {reason}. An agent can still learn from it.")
        inner = getattr(self.env, "unwrapped", self.env)
        own, outcomes = from_nested(inner.P)
        states = np.array(list(map(self.space.states.place_of, own.states.labels)))
        actions = np.array(list(map(self.space.actions.place_of, own.actions.labels)))
        outcomes = outcomes._replace(
            states=states[outcomes.states],
            actions=actions[outcomes.actions],
            targets=states[outcomes.targets],
        )
        start = np.asarray(inner.initial_state_distrib, float)
        # P lists moves out of a goal, though nothing ever acts there.
        acted_in = np.append(outcomes.targets[~outcomes.ends], np.flatnonzero(start))
        terminal = np.setdiff1d(outcomes.targets[outcomes.ends], acted_in)
        model = MDP.of_outcomes(self.space, outcomes, discount, start, terminal)
        model.time_limit = self.time_limit
        return model


def is_environment(world: Any) -> bool:
    return isinstance(world, str | Environment) or hasattr(world, "observation_space")


@contextmanager
def opened(environment: Any) -> Iterator[Environment]:
    """One that is made from an id is closed afterwards."""
    if not isinstance(environment, str):
        yield environment if isinstance(environment, Environment) else Environment(environment)
        return
    gymnasium = require_gymnasium()
    try:
        env = gymnasium.make(environment)
    except (gymnasium.error.Error, ImportError) as error:
        raise ValueError(f"Gymnasium cannot make {environment!r}: {error}") from error
    with env:
        yield Environment(env)
