"""A decision process drawn as a text map."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np

from workings.base.parameters import FINITE
from workings.engines.compiling import Array
from workings.notices import listed
from workings.reinforcement.mdp import MDP, PROPORTION
from workings.reinforcement.outcomes import Outcomes
from workings.reinforcement.spaces import DEFAULT_DISCOUNT, Labels, Layout, Space, require_room

_MOVES = {"up": (-1, 0), "right": (0, 1), "down": (1, 0), "left": (0, -1)}
_FLOOR, _WALL, _CLIFF, _START = [".", "F", "S"], "#", "C", "S"
_LEGEND = (
    "A map has . or F for floor, S for a start, # for a wall, C for a cliff, G for a goal, "
    "H for a hole, and numbers for exits with that reward."
)
_LONGEST_CELL = 24


def _cells(drawing: str | Sequence[str]) -> Array:
    if not isinstance(drawing, str):
        drawing = "\n".join(drawing)
    lines = [line.strip() for line in textwrap.dedent(drawing).strip().splitlines()]
    # Cells are single characters, unless spaces or signed numbers show otherwise.
    is_spaced = any(len(line.split()) > 1 or line.startswith(("+", "-")) for line in lines)
    rows = [line.split() if is_spaced else list(line) for line in lines]
    if not rows:
        raise ValueError(f"The map is empty. {_LEGEND}")
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(
                f"Line {number} of the map has {len(row)} cells, but line 1 has {len(rows[0])}."
            )
    require_room(len(rows) * len(rows[0]), 3 * len(_MOVES))
    return np.array(rows, object)


def _exit_rewards(cells: Array, named: Mapping[str, float]) -> Array:
    """NaN for a cell that is not an exit."""
    rewards = dict.fromkeys([*_FLOOR, _WALL, _CLIFF], math.nan) | dict(named)
    for cell in dict.fromkeys(cells.flat):
        if cell not in rewards:
            try:
                rewards[cell] = float(cell.replace("−", "-"))
            except ValueError:
                rewards[cell] = math.nan
            if not math.isfinite(rewards[cell]) or len(cell) > _LONGEST_CELL:
                line = np.argwhere(cells == cell)[0, 0] + 1
                raise ValueError(f"Line {line} of the map has {listed([cell])}. {_LEGEND}")
    return np.array([rewards[cell] for cell in cells.flat], float).reshape(cells.shape)


class GridWorld(MDP):
    """A world in which the states are (row, column), from (0, 0) at the top left.

    The actions are "up", "right", "down" and "left". A move into a wall or off the map stays put.

    Parameters
    ----------
    map : str or list of str
        ``.`` or ``F`` is floor, ``S`` a start and ``#`` a wall. ``G`` (a goal), ``H`` (a hole) and
        numbers end the episode. ``C`` is a cliff, which leads back to a start. If any line has a
        space, spaces part the cells. With no ``S``, episodes start on any floor.
    step_reward : float, default=-1
        Earned by each move. An exit's own reward is added to it.
    goal_reward : float, default=0
    hole_reward : float, default=-100
    cliff_reward : float, default=-100
        Earned in place of `step_reward`.
    slip : float, default=0
        The chance that a move goes sideways, half of it to each side.
    discount : float, default=0.99

    Examples
    --------
    >>> import workings as wk
    >>> plan = wk.value_iteration(wk.GridWorld(["S#G", "..."], discount=1))
    >>> plan.act((0, 0)), plan.value((0, 0))
    ('down', -4.0)
    """

    def __init__(
        self,
        map: str | Sequence[str],
        *,
        step_reward: float = -1,
        goal_reward: float = 0,
        hole_reward: float = -100,
        cliff_reward: float = -100,
        slip: float = 0,
        discount: float = DEFAULT_DISCOUNT,
    ) -> None:
        given = locals()
        for name in "step_reward", "goal_reward", "hole_reward", "cliff_reward":
            FINITE.check(name, given[name])
        PROPORTION.check("slip", slip)
        cells = _cells(map)
        exits = _exit_rewards(cells, {"G": goal_reward, "H": hole_reward})
        is_floor = np.isin(cells, _FLOOR)
        is_state = is_floor | ~np.isnan(exits)
        if not is_floor.any():
            raise ValueError(f"The map has no floor. {_LEGEND}")
        places = np.where(is_state, is_state.cumsum().reshape(cells.shape) - 1, -1)
        starts = places[cells == _START]
        if not len(starts) and (cells == _CLIFF).any():
            raise ValueError("A cliff leads back to the start, so the map needs an S.")
        space = Space(
            Labels("state", zip(*(part.tolist() for part in is_state.nonzero()), strict=True)),
            Labels("action", _MOVES),
            Layout(np.where(is_floor, "", cells).tolist(), places, "↑→↓←"),
        )
        earned = np.where(cells == _CLIFF, cliff_reward, step_reward + np.nan_to_num(exits))
        outcomes = _moves(cells, places, is_floor, earned, slip, starts)
        self._assemble(space, outcomes, discount, [])
        starts = [start for start in starts.tolist() if self.allowed[start].any()]
        self._start_in({self.states[start]: 1 / len(starts) for start in starts} or None)


def _moves(
    cells: Array, places: Array, is_floor: Array, earned: Array, slip: float, starts: Array
) -> Outcomes:
    rows, columns = is_floor.nonzero()
    sources, is_blocked = places[is_floor], np.pad(cells == _WALL, 1, constant_values=True)
    parts = []
    for direction, (down, across) in enumerate(_MOVES.values()):
        moves = ~is_blocked[rows + 1 + down, columns + 1 + across]
        reached = rows + down * moves, columns + across * moves
        # A fall has an outcome for each start.
        falls = places[reached] < 0
        copies = np.where(falls, len(starts), 1)
        each = np.repeat(np.arange(len(sources)), copies)
        targets = places[reached][each]
        targets[falls[each]] = np.tile(starts, falls.sum())
        for turn, chance in (0, 1 - slip), (-1, slip / 2), (1, slip / 2):
            if chance:
                action = np.full(len(each), (direction + turn) % len(_MOVES))
                results = targets, chance / copies[each], earned[reached][each]
                parts.append((turn != 0, (sources[each], action, *results, targets < 0)))
    # The intended move comes first in a working.
    ordered = (part for _, part in sorted(parts, key=lambda part: part[0]))
    return Outcomes(*(np.concatenate(field) for field in zip(*ordered, strict=True)))
