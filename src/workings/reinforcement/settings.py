"""An agent's parameters: their rules, schedules and first values."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workings.base.parameters import (
    ARRAY,
    FINITE,
    NONE,
    POSITIVE,
    RANDOM_STATE,
    Rule,
    Rules,
    number,
    one_of,
    whole,
)
from workings.engines.compiling import Array
from workings.reinforcement.mdp import PROPORTION
from workings.reinforcement.spaces import Space

AUTO, SAMPLE_MEAN = "auto", "1/n"


def is_word(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word


def _scheduled(rule: Rule) -> Rule:
    def accepts(value: Any) -> bool:
        is_list = isinstance(value, list | tuple) or np.ndim(value) == 1
        return is_list and len(value) > 0 and all(map(rule.accepts, value))

    return rule | Rule("a list of them", accepts)


_BY_NAME = Rule(
    "a dictionary of them", lambda v: isinstance(v, dict) and all(map(FINITE.accepts, v.values()))
)
LEARNING_RULES: Rules = {
    "n_episodes": NONE | whole(1),
    "learning_rate": _scheduled(number(0, 1, "(]")) | one_of(AUTO, SAMPLE_MEAN),
    "discount": NONE | PROPORTION,
    "initial_values": NONE | FINITE | ARRAY | _BY_NAME,
    "max_steps": NONE | whole(1),
    "n_passes": NONE | whole(1),
    "random_state": RANDOM_STATE,
}
EXPLORING_RULES: Rules = {
    "epsilon": _scheduled(PROPORTION) | one_of(AUTO),
    "temperature": NONE | _scheduled(POSITIVE),
}


def schedule(given: Any, length: int) -> Array:
    """A list is spread evenly from the first episode to the last, and joined by straight lines."""
    points = np.atleast_1d(np.array(given, float))
    if len(points) in (1, length):
        return points
    return np.interp(np.linspace(0, len(points) - 1, length), np.arange(len(points)), points)


def described(given: Any) -> str:
    first, *rest = np.atleast_1d(given).tolist()
    return f"goes from {first:g} to {rest[-1]:g}" if rest else f"= {first:g}"


def pairs_of(given: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    if odd := [key for key in given if not isinstance(key, tuple) or len(key) != 2]:
        raise ValueError(f"The keys of initial_values must be (state, action), not {odd[0]!r}.")
    return list(given)


def initial_table(given: Any, space: Space, by_action: bool) -> Array:
    """States by actions, or states by one column."""
    shape = space.shape if by_action else space.shape[:1]
    table = np.zeros(shape)
    if not isinstance(given, Mapping):
        if np.shape(given) not in ((), shape):
            raise ValueError(f"initial_values must have the shape {shape}, not {np.shape(given)}.")
        table[:] = 0 if given is None else given
    elif by_action:
        for state, action in pairs_of(given):
            table[space.states.place_of(state), space.actions.place_of(action)] = given[
                state, action
            ]
    else:
        table[list(map(space.states.place_of, given))] = list(given.values())
    return table.reshape(shape[0], -1)
