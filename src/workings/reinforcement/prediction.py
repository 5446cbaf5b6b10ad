"""Learning what a given policy is worth."""

from collections.abc import Iterable
from typing import Any, ClassVar, Self

from workings.base.model import State
from workings.base.parameters import Rules, one_of
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.reinforcement.agent import STATE_VALUE
from workings.reinforcement import display, update_working
from workings.reinforcement.learner import Learner
from workings.reinforcement.mdp import PROPORTION
from workings.reinforcement.settings import AUTO, LEARNING_RULES
from workings.steps.working import Working


class TDPrediction(Learner):
    """TD(λ): V(s) moves towards r + γ·V(s'), and recent states share in the error.

    Its other parameters are those of `QLearning`, with values by state alone.

    Parameters
    ----------
    trace_decay : float, default=0
        λ. At 0 only the last state learns from a step. At 1 it is close to Monte Carlo.
    traces : "accumulating" or "replacing", default="accumulating"
        Whether a visit adds 1 to a state's trace, or sets it to 1.
    learning_rate : float, list of float, "1/n" or "auto", default="auto"
        "auto" is c/(c + a state's earlier visits), where c is twice the mean length of an episode,
        but at most 2/(1 − γ), and at least 10.

    Attributes
    ----------
    states_ : list
    values_, visits_ : arrays of shape (states,)
    returns_, lengths_ : arrays of shape (episodes,)

    Examples
    --------
    >>> import workings as wk
    >>> td = wk.TDPrediction(random_state=0).fit(wk.MDP.named("random-walk"))
    >>> (6 * td.predict(list("ABCDE"))).round()
    array([1., 2., 3., 4., 5.])
    """

    _rules: ClassVar[Rules] = {
        **LEARNING_RULES,
        "trace_decay": PROPORTION,
        "traces": one_of("accumulating", "replacing"),
    }
    target = STATE_VALUE

    def __init__(
        self,
        *,
        trace_decay: float = 0,
        traces: str = "accumulating",
        n_episodes: int | None = None,
        learning_rate: Any = AUTO,
        discount: float | None = None,
        initial_values: Any = None,
        max_steps: int | None = None,
        n_passes: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def title(self) -> str:
        return f"TD({self.fitted_params_['trace_decay']:g})"

    def fit(self, world: Any, policy: Any = None) -> Self:
        """Learn afresh from an MDP, a Gymnasium environment or its id, or a log.

        `policy` is as for `policy_evaluation`. A log has its own, and needs no action column.
        """
        self._learn(world, policy)
        return self

    def predict(self, states: Iterable[Any]) -> Array:
        """The value of each state."""
        places = self._places_of(states)
        return self.values_[places]

    def show_fit(self, world: Any, policy: Any = None, *, n_updates: int = 20) -> Working:
        """Fit, and show the first `n_updates` updates and the result."""
        return self._shown_fit(world, policy, n_updates)

    def show_prediction(self, state: Any) -> Working:
        """A state's value, and how many visits it rests on."""
        return update_working.of_value(self, self._place_of(state))

    def _adopt(self, q: Array, visits: Array) -> None:
        self.values_, self.visits_ = q[:, 0], visits[:, 0]

    def picture(self) -> display.Picture:
        return display.Picture(self.space_, self.values_, None, self.visits_ == 0)

    def saved_state(self) -> State:
        return {**super().saved_state(), "values": self.values_}

    def restore_state(self, state: State) -> None:
        self._restore(state, saved_array(state, "values", self.space_.shape[:1])[:, None])
