"""Agents that learn how to act: Q-learning and Sarsa."""

from typing import Any, ClassVar, Self

import numpy as np

from workings.base.model import State
from workings.base.parameters import FLAG, Rules
from workings.engines.compiling import Array
from workings.engines.reinforcement.agent import BEST, EXPECTATION, NEXT_ACTION
from workings.engines.reinforcement.dynamics import first_of
from workings.reinforcement import display, update_working
from workings.reinforcement.learner import Learner
from workings.reinforcement.settings import AUTO, EXPLORING_RULES, LEARNING_RULES
from workings.reinforcement.tabular import ActionTable, saved_action_values
from workings.steps.working import Working


class Controller(Learner, ActionTable):
    def fit(self, world: Any) -> Self:
        """Learn afresh from an MDP, a Gymnasium environment or its id, or a log.

        A log has the columns state, action, reward and next_state, and may have terminated (or
        done), truncated, episode and next_action.
        """
        self._learn(world, None)
        return self

    def show_fit(self, world: Any, *, n_updates: int = 20) -> Working:
        """Fit, and show the first `n_updates` updates and the result."""
        return self._shown_fit(world, None, n_updates)

    def show_prediction(self, state: Any) -> Working:
        """The action values behind `act`."""
        return update_working.of_choice(self, self._place_of(state))

    def _adopt(self, q: Array, visits: Array) -> None:
        best = q.max(axis=1)
        self.q_values_, self.visits_ = q, visits
        self.values_ = np.where(np.isfinite(best), best, 0)
        self.choices_ = first_of(np.isfinite(q) & (q == best[:, None]))

    def picture(self) -> display.Picture:
        is_unknown = ~self.visits_.any(axis=1) & (self.choices_ >= 0)
        return display.Picture(self.space_, self.values_, self.choices_, is_unknown)

    def saved_state(self) -> State:
        return {**super().saved_state(), "q_values": self.q_values_}

    def restore_state(self, state: State) -> None:
        self._restore(state, saved_action_values(state, self.space_.shape))


class QLearning(Controller):
    """Learns the best policy while exploring: Q(s, a) moves towards r + γ·max Q(s', ·).

    While it learns, actions that tie are equally likely. Afterwards the first is taken.

    Parameters
    ----------
    n_episodes : int, optional
        By default 10,000, or 5 for each pair of a state and an action if that is more. With
        the other defaults, a small MDP whose outcomes are a matter of chance gets 200,000.
    learning_rate : float, list of float, "1/n" or "auto", default="auto"
        α. A list is a schedule: its values are spread evenly over the episodes, and joined by
        straight lines. "1/n" averages each pair's targets. "auto" falls as it learns, and on a
        log makes whole passes until the values settle.
    epsilon : float, list of float or "auto", default="auto"
        The chance of a random action. "auto" falls from 1 to 0.
    temperature : float or list of float, optional
        Explore by softmax instead, with chances in proportion to exp(Q/temperature).
    discount : float, optional
        By default the MDP's own, or else 0.99.
    initial_values : float, array of shape (states, actions) or dict, optional
        A dictionary's keys are (state, action). By default values start at 0, and actions that
        a log never tries are ruled out.
    max_steps : int, optional
        Where an episode is cut off. By default the environment's own limit, or else 1,000 or the
        number of states if that is more.
    n_passes : int, optional
        Over a log. By default one with a given `learning_rate`, or else as many as are needed.
    random_state : int, optional
        It also seeds the environment.

    Attributes
    ----------
    states_, actions_ : list
    q_values_, visits_ : arrays of shape (states, actions)
        A value is −∞ where an action cannot be taken.
    values_ : array of shape (states,)
    policy_ : dict
        The greedy action in each state that has any.
    returns_, lengths_ : arrays of shape (episodes,)
        Each episode's plain sum of rewards, and its steps.
    n_steps_ : int

    Examples
    --------
    >>> import workings as wk
    >>> cliff = wk.MDP.named("cliff")
    >>> wk.QLearning(random_state=0).fit(cliff).score(cliff)
    -13.0
    """

    _rules: ClassVar[Rules] = {**LEARNING_RULES, **EXPLORING_RULES}
    title, target = "Q-learning", BEST

    def __init__(
        self,
        *,
        n_episodes: int | None = None,
        learning_rate: Any = AUTO,
        epsilon: Any = AUTO,
        temperature: Any = None,
        discount: float | None = None,
        initial_values: Any = None,
        max_steps: int | None = None,
        n_passes: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())


class Sarsa(Controller):
    """Learns the value of the policy that it follows: Q(s, a) moves towards r + γ·Q(s', a').

    From a log, that is the policy that made the log. Its other parameters and its attributes are
    those of `QLearning`.

    Parameters
    ----------
    expected : bool, default=False
        Use the mean of Q(s', ·) under its policy, instead of the next action's value.

    Examples
    --------
    >>> import workings as wk
    >>> cliff = wk.MDP.named("cliff")
    >>> agent = wk.Sarsa(expected=True, epsilon=0.1, random_state=0).fit(cliff)
    >>> agent.score(cliff)
    -15.0
    """

    _rules: ClassVar[Rules] = {**QLearning._rules, "expected": FLAG}

    def __init__(
        self,
        *,
        expected: bool = False,
        n_episodes: int | None = None,
        learning_rate: Any = AUTO,
        epsilon: Any = AUTO,
        temperature: Any = None,
        discount: float | None = None,
        initial_values: Any = None,
        max_steps: int | None = None,
        n_passes: int | None = None,
        random_state: Any = None,
    ) -> None:
        self._keep_parameters(locals())

    @property
    def target(self) -> int:
        return EXPECTATION if self.fitted_params_["expected"] else NEXT_ACTION

    @property
    def title(self) -> str:
        return "Expected Sarsa" if self.fitted_params_["expected"] else "Sarsa"
