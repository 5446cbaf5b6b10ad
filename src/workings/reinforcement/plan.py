"""The result of planning with a model."""

from typing import Any, ClassVar

import numpy as np

from workings.base.convergence import collecting_unconverged
from workings.base.model import Facts, State
from workings.base.parameters import FLAG, NONE, NOT_NEGATIVE, Rules, one_of, whole
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.engines.reinforcement.dynamics import pair_of_each
from workings.reinforcement import display, plan_working, solving
from workings.reinforcement.mdp import MDP
from workings.reinforcement.outcomes import Outcomes
from workings.reinforcement.solving import POLICY_EVALUATION, POLICY_ITERATION, VALUE_ITERATION
from workings.reinforcement.tabular import ActionTable, saved_action_values, saved_places
from workings.steps.shown import Shown
from workings.steps.working import Working


class Plan(Shown, ActionTable):
    """What `value_iteration`, `policy_iteration` and `policy_evaluation` give. It can be saved.

    Attributes
    ----------
    states_, actions_ : list
    values_ : array of shape (states,)
    q_values_ : array of shape (states, actions)
        −∞ where an action cannot be taken.
    policy_ : dict
        The greedy action in each state that is not terminal. After `policy_evaluation`, that is one
        step of improvement on the policy that was evaluated.
    n_iter_ : int
        Sweeps, or rounds of improvement. It is 0 if equations were solved directly.
    converged_ : bool
    """

    _rules: ClassVar[Rules] = {
        "method": one_of(VALUE_ITERATION, POLICY_ITERATION, POLICY_EVALUATION),
        "tol": NOT_NEGATIVE,
        "max_iter": whole(1),
        "n_sweeps": NONE | whole(1),
    }
    _repr_mimebundle_ = None  # A notebook shows the result, not scikit-learn's diagram.

    def __init__(
        self,
        *,
        method: str = VALUE_ITERATION,
        tol: float = solving.TOLERANCE,
        max_iter: int = solving.MOST_SWEEPS,
        n_sweeps: int | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def solve(self, world: MDP, policy: Array | None) -> "Plan":
        """`policy` has a chance for each state and action."""
        with self.fitting():
            self.world_, self.given_policy_ = world, policy
            self.space_, self.discount_ = world.space, world.discount
            settings = solving.Settings(self.discount_, **self.fitted_params_)
            solved = solving.solve(world, policy, settings, lambda _: None)
            self.values_, self.q_values_, self.choices_, self.n_iter_, self.converged_ = solved[:5]
            self.last_values_ = solved.last_values
        return self

    def repeat_first(self, count: int, watch: solving.Watcher) -> None:
        """Make the first sweeps or rounds again, for `watch` to see."""
        settings = solving.Settings(self.discount_, **self.fitted_params_)
        if count := min(count, self.n_iter_):
            settings = settings._replace(max_iter=count, n_sweeps=settings.n_sweeps and count)
            with collecting_unconverged():
                solving.solve(self.world_, self.given_policy_, settings, watch)

    @property
    def title(self) -> str:
        return self.fitted_params_["method"].capitalize()

    def conventions(self) -> list[str]:
        return plan_working.conventions(self)

    def picture(self) -> display.Picture:
        is_evaluation = self.fitted_params_["method"] == POLICY_EVALUATION
        return display.Picture(self.space_, self.values_, None if is_evaluation else self.choices_)

    def document(self) -> Working:
        return ActionTable.document(self)

    def __repr__(self, *_: Any, **__: Any) -> str:
        return self.document().to_text() if self.__sklearn_is_fitted__() else "Plan()"

    def show_fit(self, n_sweeps: int = 3, n_states: int = 12) -> Working:
        """The Bellman backups of the first `n_sweeps` sweeps or rounds, in `n_states` states."""
        self.require_fitted()
        whole(0).check("n_sweeps", n_sweeps)
        whole(0).check("n_states", n_states)
        return plan_working.of_fit(self, n_sweeps, n_states)

    def show_prediction(self, state: Any) -> Working:
        """The backup that gives one state its value and action."""
        return plan_working.of_state(self, self._place_of(state))

    def saved_facts(self) -> Facts:
        return {**super().saved_facts(), "n_iter": self.n_iter_, "converged": self.converged_}

    def restore_facts(self, facts: Facts) -> None:
        super().restore_facts(facts)
        whole(0).check("its n_iter", facts["n_iter"])
        FLAG.check("its converged", facts["converged"])
        self.n_iter_, self.converged_ = facts["n_iter"], facts["converged"]

    def saved_state(self) -> State:
        model = self.world_.dynamics
        return {
            "values": self.values_,
            "last_values": self.last_values_,
            "q_values": self.q_values_,
            "choices": self.choices_,
            "pairs": pair_of_each(model),
            "targets": model.targets,
            "chances": model.chances,
            "rewards": model.rewards,
            "ends": model.ends.astype(np.int8),
            "start": self.world_.start_chances,
        } | ({} if self.given_policy_ is None else {"policy": self.given_policy_})

    def restore_state(self, state: State) -> None:
        shape = n_states, n_actions = self.space_.shape
        self.values_ = saved_array(state, "values", (n_states,))
        self.last_values_ = saved_array(state, "last_values", (n_states,))
        self.q_values_ = saved_action_values(state, shape)
        self.choices_ = saved_places(state, "choices", n_states, -1, n_actions)
        count = state["pairs"].size
        outcomes = Outcomes(
            *np.divmod(saved_places(state, "pairs", count, 0, n_states * n_actions), n_actions),
            saved_places(state, "targets", count, 0, n_states),
            saved_array(state, "chances", (count,), 0),
            saved_array(state, "rewards", (count,)),
            saved_places(state, "ends", count, 0, 2) > 0,
        )
        start = saved_array(state, "start", (n_states,), 0)
        self.world_ = MDP.of_outcomes(self.space_, outcomes, self.discount_, start)
        has_policy = "policy" in state or self.fitted_params_["method"] == POLICY_EVALUATION
        self.given_policy_ = saved_array(state, "policy", shape, 0) if has_policy else None
        allowed = self.world_.allowed
        is_chosen = np.where(self.choices_ < 0, ~allowed.any(axis=1), True)
        if (np.isfinite(self.q_values_) != allowed).any() or not is_chosen.all():
            raise ValueError("its values do not match its model")
