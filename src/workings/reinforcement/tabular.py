"""What plans and agents have in common: a value for each state, and perhaps an action."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from workings.base.model import Facts, Model, State
from workings.base.parameters import NONE, RANDOM_STATE, whole
from workings.engines.compiling import Array
from workings.engines.reinforcement.agent import TERMINATED
from workings.reinforcement import display, playing
from workings.reinforcement.mdp import PROPORTION
from workings.reinforcement.spaces import Space, written
from workings.steps.blocks import Step
from workings.steps.working import Working

if TYPE_CHECKING:
    import polars as pl


class ValueTable(Model):
    space_: Space
    values_: Array
    discount_: float

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def conventions(self) -> list[str]:
        """What a reader must know to check its numbers."""

    @property
    def states_(self) -> list[Any]:
        return self.space_.states.labels

    def value(self, state: Any) -> float:
        """The discounted reward that is expected from a state on."""
        return float(self.values_[self._place_of(state)])

    def _place_of(self, state: Any) -> int:
        self.require_fitted()
        return self.space_.states.place_of(state)

    def _places_of(self, states: Iterable[Any]) -> list[int]:
        self.require_fitted()
        if isinstance(states, str) or not isinstance(states, Iterable):
            raise TypeError("predict takes a list of states. For one state, use act or value.")
        return list(map(self.space_.states.place_of, states))

    def picture(self) -> display.Picture:
        return display.Picture(self.space_, self.values_)

    def result_steps(self) -> list[Step]:
        return [Step("Result", self.picture().blocks())]

    def document(self) -> Working:
        """The values and any policy, on the map if there is one."""
        self.require_fitted()
        return Working(self.title, self.conventions(), self.result_steps())

    def plot(self) -> Any:
        """Draw the figures with Matplotlib, and return their axes."""
        return self.document().plot()

    def to_frame(self) -> "pl.DataFrame":
        """A row for each state."""
        import polars as pl

        self.require_fitted()
        return pl.DataFrame({"state": _column(self.states_), "value": self.values_})

    def saved_facts(self) -> Facts:
        return self.space_.to_plain() | {"discount": self.discount_}

    def restore_facts(self, facts: Facts) -> None:
        PROPORTION.check("its discount", facts["discount"])
        self.space_, self.discount_ = Space.from_plain(facts), float(facts["discount"])


class ActionTable(ValueTable):
    q_values_: Array
    choices_: Array  # The place of each state's action, or -1 if it has none.

    @property
    def actions_(self) -> list[Any]:
        return self.space_.actions.labels

    @property
    def policy_(self) -> dict[Any, Any]:
        pairs = zip(self.states_, self.choices_.tolist(), strict=True)
        return {state: self.actions_[choice] for state, choice in pairs if choice >= 0}

    def act(self, state: Any) -> Any:
        """The greedy action in a state, or None if it has no actions."""
        return self.predict([state])[0]

    def predict(self, states: Iterable[Any]) -> list[Any]:
        """The greedy action in each state."""
        places = self._places_of(states)
        return [None if choice < 0 else self.actions_[choice] for choice in self.choices_[places]]

    def play(
        self,
        world: Any,
        n_episodes: int = 1000,
        *,
        max_steps: int | None = None,
        random_state: Any = 0,
    ) -> "pl.DataFrame":
        """Follow the greedy policy, and give each episode's return, steps and whether it ended.

        The return is the plain sum of the rewards. `world` is an MDP, an environment or an id.
        """
        import polars as pl

        whole(1).check("n_episodes", n_episodes)
        (NONE | whole(1)).check("max_steps", max_steps)
        RANDOM_STATE.check("random_state", random_state)
        played = playing.play(world, self, n_episodes, max_steps, random_state)
        ended = played.endings == TERMINATED
        return pl.DataFrame(
            {"return": played.returns, "steps": played.lengths, "terminated": ended}
        )

    def score(self, world: Any) -> float:
        """The mean return of `play`."""
        return float(self.play(world)["return"].to_numpy().mean())

    def picture(self) -> display.Picture:
        return display.Picture(self.space_, self.values_, self.choices_)

    def to_frame(self) -> "pl.DataFrame":
        """A row for each state, with its action and each action's value, or null if it has none."""
        import polars as pl

        frame, choices = super().to_frame(), [c if c >= 0 else None for c in self.choices_.tolist()]
        q = np.where(np.isfinite(self.q_values_), self.q_values_, np.nan)
        return frame.with_columns(
            _column(self.actions_).gather(pl.Series(choices, dtype=pl.Int64)).alias("action"),
            *(
                pl.Series(f"Q({written(action)})", values, nan_to_null=True)
                for action, values in zip(self.actions_, q.T, strict=True)
            ),
        )


def _column(labels: list[Any]) -> "pl.Series":
    """A column has one type, so labels of several, and tuples, become text."""
    import polars as pl

    is_plain = set(map(type, labels)) in ({int}, {str}, {bool}, {float})
    return pl.Series(labels if is_plain else list(map(written, labels)))


def saved_action_values(state: State, shape: tuple[int, int]) -> Array:
    q = state["q_values"]
    if q.dtype != np.float64 or q.shape != shape or not (q < np.inf).all():
        raise ValueError("its action values are not valid")
    return q


def saved_places(state: State, key: str, length: int, low: int, high: int) -> Array:
    """Whole numbers from `low`, and below `high`."""
    places = state[key]
    is_valid = places.dtype.kind == "i" and places.shape == (length,)
    if not (is_valid and ((low <= places) & (places < high)).all()):
        raise ValueError(f"its {key} are not valid")
    return places.astype(np.int64)
