"""Worlds from the textbooks: Sutton and Barto's, Russell and Norvig's, and Gymnasium's lake."""

from collections.abc import Mapping
from typing import Any

from workings.notices import listed, suggestion
from workings.reinforcement.grid_world import GridWorld
from workings.reinforcement.mdp import MDP

_RANDOM_WALK = "random-walk"
_GRIDS: dict[str, dict[str, Any]] = {
    "cliff": {"map": [*["." * 12] * 3, "SCCCCCCCCCCG"], "discount": 1},
    "corners": {"map": ["G...", "....", "....", "...G"], "discount": 1},
    "four-by-three": {
        "map": [". . . +1", ". # . -1", "S . . ."],
        "step_reward": -0.04,
        "slip": 0.2,
        "discount": 1,
    },
    "frozen-lake": {
        "map": ["SFFF", "FHFH", "FFFH", "HFFG"],
        "step_reward": 0,
        "goal_reward": 1,
        "hole_reward": 0,
        "slip": 2 / 3,
    },
    "maze": {
        "map": [".......#G", "..#....#.", "S.#....#.", "..#......", ".....#...", "........."],
        "step_reward": 0,
        "goal_reward": 1,
        "discount": 0.95,
    },
}
NAMES = (*_GRIDS, _RANDOM_WALK)


def _random_walk(discount: float) -> MDP:
    line = ["left end", *"ABCDE", "right end"]
    transitions = {
        state: {"left": [(1, left, 0)], "right": [(1, right, int(right == line[-1]))]}
        for left, state, right in zip(line, line[1:], line[2:], strict=False)
    }
    return MDP(transitions, discount=discount, start="C")


def named_world(name: str, changes: Mapping[str, Any]) -> MDP:
    if name not in NAMES:
        raise ValueError(f"There is no world called {name!r}. {suggestion(str(name), NAMES)}")
    if name != _RANDOM_WALK:
        return GridWorld(**_GRIDS[name] | dict(changes))
    if others := [key for key in changes if key != "discount"]:
        raise ValueError(f"The random walk is not a map, so it has no {listed(others)}.")
    return _random_walk(changes.get("discount", 1))
