"""A Markov decision process."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from workings.base.parameters import NOT_NEGATIVE, number
from workings.engines.compiling import Array
from workings.engines.reinforcement.dynamics import allowed_actions, gather
from workings.notices import counted
from workings.reinforcement import outcomes as forms
from workings.reinforcement.outcomes import Outcomes
from workings.reinforcement.spaces import DEFAULT_DISCOUNT, Space

PROPORTION = number(0, 1, "[]")
SUM_SLACK = 1e-6


class MDP:
    """States, actions, the chance and reward of each outcome, and a discount.

    A state is terminal if it has no actions, or if they all stay there and earn nothing.

    Parameters
    ----------
    transitions : dictionary, table or array
        One of:

        - ``{state: {action: [(probability, next_state, reward), ...]}}``, where an outcome may
          have a fourth item, True if it ends the episode;
        - rows of state, action, next_state, probability, reward and, optionally, terminated;
        - with `rewards`, a dense or sparse matrix of states by next states for each action.
    rewards : array of shape (states,), (states, actions) or (actions, states, states), optional
        Earned on leaving a state.
    discount : float, default=0.99
    start : state or dictionary from states to probabilities, optional
        By default, episodes start in any state that is not terminal.
    terminal : list of states, optional
        More states in which an episode ends.
    states, actions : lists, optional
        Names for the rows and matrices of arrays.

    Examples
    --------
    >>> import workings as wk
    >>> wk.MDP({"in": {"stay": [(2 / 3, "in", 4), (1 / 3, "out", 4)], "quit": [(1, "out", 10)]}})
    MDP(2 states, 2 actions, discount=0.99)
    """

    time_limit: int | None = None  # Of the environment that it was copied from.

    def __init__(
        self,
        transitions: Any,
        rewards: Any = None,
        discount: float = DEFAULT_DISCOUNT,
        *,
        start: Any = None,
        terminal: Iterable[Any] = (),
        states: Any = None,
        actions: Any = None,
    ) -> None:
        if rewards is not None:
            space, outcomes = forms.from_arrays(transitions, rewards, states, actions)
        elif states is not None or actions is not None or getattr(transitions, "ndim", 0) == 3:
            raise ValueError("Arrays of transitions need `rewards`, and only they take names.")
        elif isinstance(transitions, Mapping) and not isinstance(transitions.get("state"), list):
            space, outcomes = forms.from_nested(transitions)
        else:
            space, outcomes = forms.from_table(transitions)
        terminal = [terminal] if isinstance(terminal, str) else terminal
        self._assemble(space, outcomes, discount, list(map(space.states.place_of, terminal)))
        self._start_in(start)

    @staticmethod
    def named(name: str, **changes: float) -> "MDP":
        """A textbook world: cliff, four-by-three, frozen-lake, corners, maze or random-walk."""
        from workings.reinforcement.examples import named_world

        return named_world(name, changes)

    @staticmethod
    def from_gymnasium(environment: Any, discount: float = DEFAULT_DISCOUNT) -> "MDP":
        """The model of an environment, or an id, that publishes one as `P`."""
        from workings.reinforcement.environments import opened

        with opened(environment) as found:
            return found.model(discount)

    @property
    def states(self) -> list[Any]:
        return self.space.states.labels

    @property
    def actions(self) -> list[Any]:
        return self.space.actions.labels

    def __repr__(self) -> str:
        sizes = f"{counted(len(self.states), 'state')}, {counted(len(self.actions), 'action')}"
        return f"{type(self).__name__}({sizes}, discount={self.discount:g})"

    @property
    def discount(self) -> float:
        return self._discount

    @discount.setter
    def discount(self, discount: float) -> None:
        PROPORTION.check("The discount", discount)
        self._discount = float(discount)

    def _assemble(self, space: Space, outcomes: Outcomes, discount: float, terminal: Any) -> None:
        self.space, self.discount = space, discount
        n_states, n_actions = space.shape
        is_terminal = np.zeros(n_states, bool)
        is_terminal[terminal] = True
        outcomes = Outcomes(*(part[~is_terminal[outcomes.states]] for part in outcomes))
        states, actions, targets, chances, rewards, ends = outcomes
        pairs = states.astype(np.int64) * n_actions + actions
        totals = np.bincount(pairs, chances, n_states * n_actions)[pairs]
        for is_bad, problem in (
            (~np.isfinite(rewards), "has a reward that is not finite"),
            (~(chances >= 0), "has a probability that is not a number from 0 up"),
            (np.abs(totals - 1) > SUM_SLACK, "has probabilities that add up to {:.7g}, not 1"),
        ):
            if is_bad.any():
                row = int(is_bad.argmax())
                raise ValueError(
                    f"Action {self.actions[actions[row]]!r} in state {self.states[states[row]]!r} "
                    f"{problem.format(totals[row])}."
                )
        does_something = (chances > 0) & ((targets != states) | (rewards != 0))
        is_live = np.bincount(states, does_something, n_states) > 0
        if not is_live.any():
            raise ValueError("Every state is terminal, so there is nothing to decide.")
        chances = chances / totals * is_live[states]
        self.dynamics = gather(space.shape, pairs, targets, chances, rewards, ends)
        self.allowed = allowed_actions(self.dynamics)

    def _start_in(self, start: Any) -> None:
        is_live = self.allowed.sum(axis=1) > 0
        chances: Array = is_live / is_live.sum()
        if start is not None:
            chances = np.zeros(len(is_live))
            for state, chance in start.items() if isinstance(start, Mapping) else [(start, 1)]:
                NOT_NEGATIVE.check(f"The chance of starting in {state!r}", chance)
                if chance and not is_live[self.space.states.place_of(state)]:
                    raise ValueError(f"Episodes cannot start in {state!r}, which is terminal.")
                chances[self.space.states.place_of(state)] = chance
            if abs(chances.sum() - 1) > SUM_SLACK:
                raise ValueError(f"The chances of starting add up to {chances.sum():.7g}, not 1.")
        self.start_chances = chances / chances.sum()

    @classmethod
    def of_outcomes(
        cls, space: Space, outcomes: Outcomes, discount: float, start: Array, terminal: Any = ()
    ) -> "MDP":
        """From outcomes whose states and actions are places in `space`."""
        made = cls.__new__(cls)
        made._assemble(space, outcomes, discount, np.array(terminal, int))
        made._start_in({made.states[place]: start[place] for place in np.flatnonzero(start)})
        return made
