"""Temporal-difference updates, written out as the engine makes them one at a time."""

from typing import TYPE_CHECKING, Any

import numpy as np

from workings.engines.compiling import Array, Record
from workings.engines.reinforcement import agent as kinds
from workings.engines.reinforcement.exploration import write_chances
from workings.engines.reinforcement.updates import FAINTEST_TRACE
from workings.notices import counted
from workings.reinforcement import defaults
from workings.reinforcement.plan_working import MOST_ACTIONS, best_value, mean_value
from workings.reinforcement.runs import Batches, Replay, Run
from workings.reinforcement.settings import AUTO, SAMPLE_MEAN, described, is_word
from workings.steps.blocks import Block, Cell, Formula, Step, Table, Text, largest, left_out
from workings.steps.expressions import Expression, Number
from workings.steps.working import Working

if TYPE_CHECKING:
    from workings.reinforcement.control import Controller
    from workings.reinforcement.learner import Learner

_MOST_IDLE_SHOWN, _MOST_WATCHED, _MOST_TRACES = 6, 20_000, 8
_FUTURES = {
    kinds.BEST: "the largest Q in the next state",
    kinds.NEXT_ACTION: "the Q of the next state and action",
    kinds.EXPECTATION: "the mean Q in the next state, weighted by the chance of each action",
    kinds.STATE_VALUE: "the next state's V",
}


def _ran_long(model: "Learner") -> bool:
    usual = defaults.n_episodes(model.space_, is_long=False)
    return model.fitted_params_["n_episodes"] is None and len(model.returns_) > usual


def _rate_rule(model: "Learner") -> str:
    rate = model.fitted_params_["learning_rate"]
    if is_word(rate, SAMPLE_MEAN):
        return "α = 1/visits"
    if not is_word(rate, AUTO):
        return f"α {described(rate)}"
    if model.n_passes_ and not model.fitted_params_.get("trace_decay"):
        return "each pass averages the targets, from the values of the pass before"
    if model.target == kinds.STATE_VALUE:
        return "α = c/(c + earlier visits), with c about twice the steps that a value looks ahead"
    return f"α {described(defaults.rates(model.target, _ran_long(model)))}"


def conventions(model: "Learner") -> list[str]:
    given, parts = model.fitted_params_, [f"γ = {model.discount_:g}", _rate_rule(model)]
    if given.get("temperature") is not None:
        parts.append(f"the softmax temperature {described(given['temperature'])}")
    elif not is_word(given.get("epsilon", AUTO), AUTO):
        parts.append(f"ε {described(given['epsilon'])}")
    elif "epsilon" in given and not model.n_passes_:
        parts.append(f"ε {described(defaults.epsilons(_ran_long(model)))}")
    extent = f"{counted(len(model.returns_), 'episode')} and {counted(model.n_steps_, 'step')}"
    if model.n_passes_:
        extent = f"{counted(model.n_passes_, 'pass', 'passes')} over the log"
    return [f"Learned from {extent}: {'; '.join(parts)}."]


def rules(model: "Learner") -> list[str]:
    lines = [
        f"The error is δ = r + γ·future − old value, where the future is {_FUTURES[model.target]}. "
        "It is 0 after a true end, but not at a time limit."
    ]
    if model.fitted_params_.get("trace_decay"):
        change = "becomes 1" if model.fitted_params_["traces"] == "replacing" else "grows by 1"
        lines.append(
            f"At each step every trace e is multiplied by γ·λ, and the state's own {change}. "
            f"Traces below {FAINTEST_TRACE:g} are dropped."
        )
        if isinstance(model.fitted_params_["learning_rate"], str):
            lines.append("In the rule for α, an update counts as e visits.")
    elif model.target != kinds.STATE_VALUE and not model.n_passes_:
        lines.append("Actions that tie are equally likely while it learns.")
    return lines


class Watcher:
    """Takes a run's first steps one at a time. Once a few have changed nothing, it skips such."""

    def __init__(self, n_updates: int) -> None:
        self._most, self.n_shown = n_updates, 0
        self.steps: list[Step] = []

    def watch(self, run: Run) -> None:
        agent, n_idle, n_skipped = run.agent, 0, 0
        groups: dict[int, list[Block]] = {}
        for _ in range(_MOST_WATCHED + self._most):
            if run.is_done or self.n_shown == self._most:
                break
            stage = run.n_done
            traced = agent.traced[: agent.progress["n_traces"][0]]
            before = dict(zip(traced.tolist(), agent.q[traced, 0].tolist(), strict=True))
            run.advance(1)
            last = agent.last[0]
            n_idle += last["error"] == 0
            if last["error"] == 0 and n_idle > _MOST_IDLE_SHOWN:
                n_skipped += 1
                continue
            blocks = groups.setdefault(stage, [])
            if n_skipped:
                blocks.append(Text(f"Skipped {counted(n_skipped, 'update')} with δ = 0."))
            blocks += _update(run, last, before | {int(last["state"]): last["old"]})
            self.n_shown, n_skipped = self.n_shown + 1, 0
        self.steps = [Step(f"{run.unit.title()} {n + 1:,}", blocks) for n, blocks in groups.items()]


def _story(run: Run, last: Record) -> str:
    space, reward = run.space, Number(last["reward"]).written(3)
    text = f"From {space.states.name(last['state'])}"
    if len(space.actions) > 1 or run.agent.rule.target != kinds.STATE_VALUE:
        text += f", {space.actions.name(last['action'])}"
    text += f": reward {reward}"
    if last["next_state"] >= 0:
        text += f", to {space.states.name(last['next_state'])}"
    if isinstance(run, Batches):
        count = run.rows.weights[run.last_row]
        text += f" (the mean of {count:,.0f} rows)" if count > 1 else ""
    if last["ending"] == kinds.TERMINATED:
        return f"{text}, which ends the episode."
    if last["ending"] == kinds.TRUNCATED:
        return f"{text}, where the {'record' if isinstance(run, Replay) else 'time limit'} stops."
    return f"{text}."


def _future(run: Run, last: Record) -> list[Block]:
    agent, state, future = run.agent, int(last["next_state"]), last["future"]
    if last["ending"] == kinds.TERMINATED or agent.rule.target == kinds.STATE_VALUE:
        return []
    q, name = agent.known[state].copy(), run.space.states.name(state)
    if state == last["state"] and agent.known is agent.q:
        q[last["action"]] = last["old"]
    if not np.isfinite(q).any():
        return []
    if agent.rule.target == kinds.BEST:
        return [best_value(f"max Q({name}, ·)", q, future, "")]
    if agent.rule.target == kinds.NEXT_ACTION and last["next_action"] >= 0:
        label = f"Q({run.space.pair_name(state, last['next_action'])})"
        return [Formula(label, Number(future), Number(future), "the next action")]
    write_chances(agent, state, q, float(last["exploration"]), chances := np.empty(len(q)))
    return [mean_value(f"mean Q({name}, ·)", q, chances, future)]


def _traced_changes(run: Run, last: Record, before: dict[int, float]) -> list[Block]:
    agent, blocks = run.agent, list[Block]()
    traced: Array = agent.traced[: agent.progress["n_traces"][0]]
    rate, patience = Number(agent.progress["rate"][0]), agent.progress["patience"][0]
    for state in traced[largest(agent.traces[traced, 0], _MOST_TRACES)].tolist():
        trace, total = agent.traces[state]
        step: Expression = rate * trace
        if patience:
            step = Number(patience) * trace / (Number(patience) * trace + (total - trace))
        change, name = Number(before[state]) + step * last["error"], run.space.states.name(state)
        note = f"e = {Number(trace).written(3)}"
        blocks.append(Formula(f"V({name})", change, Number(agent.q[state, 0]), note))
    return blocks + left_out(len(traced), len(blocks), "states with a trace")


def _update(run: Run, last: Record, before: dict[int, float]) -> list[Block]:
    agent, state, action = run.agent, last["state"], last["action"]
    error = Number(last["reward"]) + Number(agent.rule.discount) * last["future"] - last["old"]
    blocks = [Text(_story(run, last)), *_future(run, last)]
    blocks.append(Formula("δ", error, Number(last["error"])))
    if agent.rule.trace_decay:
        return blocks + _traced_changes(run, last, before)
    label = f"Q({run.space.pair_name(state, action)})"
    if agent.rule.target == kinds.STATE_VALUE:
        label, action = f"V({run.space.states.name(state)})", 0
    change = Number(last["old"]) + Number(last["rate"]) * last["error"]
    return [*blocks, Formula(label, change, Number(agent.q[state, action]))]


def of_choice(model: "Controller", state: int) -> Working:
    space, q, name = model.space_, model.q_values_[state], model.space_.states.name(state)
    blocks: list[Block] = [Text("It has no action to take, and its value is 0.")]
    if (choice := model.choices_[state]) >= 0:
        rows: list[list[Cell]] = [
            [space.actions.name(action), Number(q[action]), Number(model.visits_[state, action])]
            for action in largest(q, MOST_ACTIONS)
            if np.isfinite(q[action])
        ]
        note = space.actions.name(choice) + ", the first of a tie" * int((q == q.max()).sum() > 1)
        blocks = [
            Table(["action", "Q", "updates"], rows),
            *left_out(int(np.isfinite(q).sum()), len(rows), "actions"),
            best_value(f"V({name})", q, model.values_[state], note),
        ]
    return Working(model.title, model.conventions(), [Step(f"State {name}", blocks)])


def of_value(model: Any, state: int) -> Working:
    name, value = model.space_.states.name(state), Number(model.values_[state])
    note = f"after {counted(model.visits_[state], 'visit')}"
    step = Step(f"State {name}", [Formula(f"V({name})", value, value, note)])
    return Working(model.title, model.conventions(), [step])
