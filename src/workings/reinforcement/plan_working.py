"""Bellman backups, written out from the engine's own sweeps and rounds."""

from typing import TYPE_CHECKING, Any

import numpy as np

from workings.engines.compiling import Array
from workings.engines.reinforcement.bellman import Sweep
from workings.engines.reinforcement.dynamics import first_of
from workings.engines.reinforcement.improvement import Round
from workings.engines.reinforcement.routes import tied_for_best
from workings.notices import counted
from workings.reinforcement.display import Picture
from workings.reinforcement.solving import POLICY_EVALUATION, POLICY_ITERATION
from workings.steps.blocks import Block, Formula, Step, Text, largest, left_out
from workings.steps.expressions import Expression, Number, call, chain
from workings.steps.working import Working

if TYPE_CHECKING:
    from workings.reinforcement.plan import Plan

MOST_ACTIONS, _MOST_OUTCOMES = 12, 8
_BACKUP = "Q(s, a) = Σ p·(r + γ·V(next state)) over the outcomes, with V = 0 after an end."
_TIES = "Of tied actions the first is taken, unless it would never end and another would."


def conventions(plan: "Plan") -> list[str]:
    is_by_rounds = plan.fitted_params_["method"] == POLICY_ITERATION
    count = counted(plan.n_iter_, "round" if is_by_rounds else "sweep")
    if not plan.n_iter_:
        progress = "The values solve the policy's Bellman equations, one for each state."
    else:
        progress = f"{'Settled' if plan.converged_ else 'Stopped, not yet settled,'} after {count}."
    return [f"The discount is γ = {plan.discount_:g}. {progress}"]


def _action_value(plan: "Plan", state: int, action: int, values: Array) -> Expression:
    model = plan.world_.dynamics
    first, last = model.bounds[state * model.n_actions + action :][:2]
    chances, rewards = model.chances[first:last], model.rewards[first:last]
    futures = np.where(model.ends[first:last], 0, values[model.targets[first:last]])
    shown = largest(chances, _MOST_OUTCOMES)
    gains = [Number(rewards[i]) + Number(plan.discount_) * futures[i] for i in shown]
    if len(chances) == 1:
        return gains[0]
    terms = [Number(chances[i]) * gain for i, gain in zip(shown, gains, strict=True)]
    if len(shown) < len(chances):
        terms.append(Number(np.delete(chances * (rewards + plan.discount_ * futures), shown).sum()))
    return chain("+", terms)


def best_value(label: str, q: Array, value: float, note: str) -> Formula:
    """The largest of a state's action values."""
    shown = [Number(q[a]) for a in largest(q, MOST_ACTIONS) if np.isfinite(q[a])]
    return Formula(label, call("max", *shown) if len(shown) > 1 else shown[0], Number(value), note)


def mean_value(label: str, q: Array, chances: Array, value: float) -> Formula:
    """A state's action values, weighted by a policy. The least likely are added up as one."""
    shown = [action for action in largest(chances, MOST_ACTIONS) if chances[action]]
    terms = [Number(chances[action]) * q[action] for action in shown]
    if len(rest := np.setdiff1d(np.flatnonzero(chances), shown)):
        terms.append(Number(float(chances[rest] @ q[rest])))
    note = f"the last term is {len(rest):,} more actions" if len(rest) else ""
    return Formula(label, chain("+", terms), Number(value), note)


def _action_values(
    plan: "Plan", state: int, before: Array, q: Array, policy: Array | None
) -> list[Block]:
    space, model = plan.space_, plan.world_.dynamics
    used = np.isfinite(q) if policy is None else policy[state] > 0
    actions = [a for a in largest(q if policy is None else policy[state], MOST_ACTIONS) if used[a]]
    blocks: list[Block] = []
    for action in actions:
        n_more = np.diff(model.bounds[state * model.n_actions + action :][:2])[0] - _MOST_OUTCOMES
        note = f"the last term is {counted(n_more, 'more outcome')}" if n_more > 0 else ""
        label, terms = space.pair_name(state, action), _action_value(plan, state, action, before)
        blocks.append(Formula(f"Q({label})", terms, Number(q[action]), note, indent=1))
    return blocks + left_out(int(used.sum()), len(actions), "actions")


def _backup(
    plan: "Plan", state: int, before: Array, q: Array, value: float, policy: Array | None
) -> list[Block]:
    space, q = plan.space_, q[state]
    blocks, label = _action_values(plan, state, before, q, policy), f"V({space.states.name(state)})"
    if policy is None:
        tied = np.flatnonzero(tied_for_best(q[None])[0])[:MOST_ACTIONS]
        note = ", ".join(map(space.actions.name, tied)) + " tie" * (len(tied) > 1)
        blocks.append(best_value(label, q, value, note))
    else:
        blocks.append(mean_value(label, q, policy[state], value))
    return blocks


def _states_to_show(plan: "Plan", interest: Array, most: int) -> tuple[list[int], list[Block]]:
    live = np.flatnonzero(plan.world_.allowed.any(axis=1))
    shown = live[largest(interest[live], most)].tolist()
    return shown, left_out(len(live), len(shown), "states")


def _sweep_step(plan: "Plan", number: int, sweep: Sweep, n_states: int) -> Step:
    # In a first sweep most states change alike, and the odd ones out are the instructive ones.
    changes = sweep.values - sweep.before
    states, rest = _states_to_show(plan, np.abs(changes - np.median(changes)), n_states)
    blocks: list[Block] = []
    if number == 1:
        start = "Every value starts at 0."
        if sweep.before.any():
            start = (
                "Values start from those of a policy that ends: from 0 they could stay too high."
            )
        blocks.append(Text(f"{start} Each sweep uses only the values of the sweep before."))
    for state in states:
        blocks += _backup(
            plan, state, sweep.before, sweep.q, sweep.values[state], plan.given_policy_
        )
    blocks += [*rest, Text(f"The largest change is {sweep.change:.4g}. The values are now:")]
    return Step(f"Sweep {number}", blocks + Picture(plan.space_, sweep.values).text_blocks())


def _round_step(plan: "Plan", number: int, found: Round, n_states: int) -> Step:
    is_random = ((found.policy > 0).sum(axis=1) > 1).any()
    picture = Picture(plan.space_, found.values, None if is_random else first_of(found.policy > 0))
    blocks: list[Block] = [Text("The policy, and the values that solve its Bellman equations:")]
    blocks += picture.text_blocks()
    if not len(found.changed):
        return Step(f"Round {number}", [*blocks, Text("No action changes, so the policy is best.")])
    blocks.append(Text(f"Looking one step ahead changes {counted(len(found.changed), 'action')}:"))
    for state in found.changed[:n_states].tolist():
        q, label = found.q[state], f"max Q({plan.space_.states.name(state)}, ·)"
        note = f"now {plan.space_.actions.name(found.improved[state])}"
        blocks += _action_values(plan, state, found.values, q, None)
        blocks.append(best_value(label, q, q.max(), note))
    return Step(f"Round {number}", blocks + left_out(len(found.changed), n_states, "changes"))


def _final_backup(plan: "Plan", state: int) -> list[Block]:
    policy = plan.given_policy_ if plan.fitted_params_["method"] == POLICY_EVALUATION else None
    value = plan.q_values_[state].max() if policy is None else plan.values_[state]
    return _backup(plan, state, plan.last_values_, plan.q_values_, value, policy)


def _rules(plan: "Plan") -> list[str]:
    if plan.fitted_params_["method"] == POLICY_EVALUATION:
        return [*conventions(plan), _BACKUP, "V(s) = Σ π(a | s)·Q(s, a) over the actions."]
    return [*conventions(plan), _BACKUP, _TIES]


def of_fit(plan: "Plan", n_shown: int, n_states: int) -> Working:
    steps: list[Step] = []

    def watch(stage: Any) -> None:
        write: Any = _sweep_step if isinstance(stage, Sweep) else _round_step
        steps.append(write(plan, len(steps) + 1, stage, n_states))

    plan.repeat_first(n_shown, watch)
    if not plan.n_iter_:
        states, rest = _states_to_show(plan, np.zeros(len(plan.values_)), n_states)
        checks = [block for state in states for block in _final_backup(plan, state)]
        steps.append(Step("The equations, with their solution put in", checks + rest))
    unit = "rounds" if plan.fitted_params_["method"] == POLICY_ITERATION else "sweeps"
    result = left_out(plan.n_iter_, len(steps), unit) + plan.picture().blocks()
    return Working(plan.title, _rules(plan), [*steps, Step("Result", result)])


def of_state(plan: "Plan", state: int) -> Working:
    name, choice = plan.space_.states.name(state), plan.choices_[state]
    blocks: list[Block] = [Text("It is terminal, so its value is 0 and it has no action.")]
    if choice >= 0:
        blocks = _final_backup(plan, state)
        if plan.fitted_params_["method"] != POLICY_EVALUATION:
            blocks.append(Text(f"The action is {plan.space_.actions.name(choice)}."))
    return Working(plan.title, _rules(plan), [Step(f"State {name}", blocks)])
