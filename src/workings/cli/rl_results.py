"""What `workings rl` prints: one method's result, or on-policy against off-policy learning."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from workings.base.convergence import collecting_unconverged
from workings.cli.rl_methods import Request, run
from workings.notices import counted
from workings.reinforcement import display
from workings.reinforcement.planning import value_iteration
from workings.reinforcement.tabular import ActionTable
from workings.steps.blocks import Cell, Step, Table, Text
from workings.steps.expressions import Number
from workings.steps.working import Working

_RIVALS = {"sarsa": "on-policy", "q-learning": "off-policy"}
_USUAL_RUNS, _MOST_STATES_FOR_RUNS, _MOST_EPISODES_FOR_RUNS = 10, 200, 50_000
_PLAYED, _CURVE_POINTS = 1000, 100


class Result(NamedTuple):
    model: Any  # The one to save.
    document: Working
    facts: Callable[[], dict[str, Any]]


def _played(model: Any, request: Request) -> dict[str, float] | None:
    """How the greedy policy does. Each method meets the same luck."""
    setting = request.setting
    is_evaluation = model.fitted_params_.get("method") == "policy evaluation"
    if setting.is_log or is_evaluation or not isinstance(model, ActionTable):
        return None
    limit, world = setting.parameters.get("max_steps"), setting.model or setting.world
    episodes = model.play(world, _PLAYED, max_steps=limit, random_state=request.seed)
    means = episodes.mean().row(0)
    return dict(zip(["mean_return", "mean_steps", "share_ended"], means, strict=True))


def _play_step(played: dict[str, dict[str, float]]) -> Step:
    rows: list[list[Cell]] = [
        [
            name,
            Number(own["mean_return"]),
            Number(own["mean_steps"], -2),
            Number(own["share_ended"]),
        ]
        for name, own in played.items()
    ]
    text = Text(f"Means of {_PLAYED:,} episodes with no exploring. A return is not discounted.")
    return Step("The policy in play", [text, Table(["method", "return", "steps", "ended"], rows)])


def _curve(returns: Any) -> dict[str, list[float]]:
    bounds, means = display.stretches(returns, _CURVE_POINTS)
    return {"episode": bounds[1:].tolist(), "mean_return": means.tolist()}


def _facts(model: Any, played: dict[str, float] | None, working: Working | None) -> dict[str, Any]:
    facts = {"method": model.title, "discount": model.discount_, "states": model.states_}
    facts["values"] = model.values_.tolist()
    if isinstance(model, ActionTable):
        facts["actions"], facts["policy"] = model.actions_, model.predict(model.states_)
        facts["q_values"] = np.ma.masked_invalid(model.q_values_).tolist()
    for name in "n_iter", "converged", "n_steps", "n_passes":
        if hasattr(model, f"{name}_"):
            facts[name] = getattr(model, f"{name}_")
    if len(getattr(model, "returns_", ())):
        facts["curve"] = _curve(model.returns_)
    extras = {"play": played, "working": working and working.to_dict()}
    return facts | {name: value for name, value in extras.items() if value}


def alone(request: Request, method: str) -> Result:
    model, working = run(request, method)
    played, document = _played(model, request), working or model.document()
    steps = [*document.steps, *([_play_step({model.title: played})] if played else [])]
    title = f"{model.title} on {request.setting.name}"
    document = replace(document, title=title, steps=steps)
    return Result(model, document, lambda: _facts(model, played, working))


def _mean_returns(first: Any, request: Request, method: str, n_runs: int) -> Any:
    total = first.returns_.copy()
    with collecting_unconverged():  # The first run has spoken for them.
        for seed in range(request.seed + 1, request.seed + n_runs):
            total += run(request._replace(seed=seed), method)[0].returns_
    return total / n_runs


def compared(request: Request, n_runs: int | None) -> Result:
    setting = request.setting
    if request.shows_steps:
        raise ValueError("--steps needs a --method, such as value-iteration or q-learning.")
    plans = [] if setting.model is None else [value_iteration(setting.model)]
    agents = {method: run(request, method)[0] for method in reversed(_RIVALS)}
    if n_runs is None:
        is_quick = setting.world is setting.model
        is_quick = is_quick and len(setting.world.states) <= _MOST_STATES_FOR_RUNS
        is_short = len(agents["sarsa"].returns_) <= _MOST_EPISODES_FOR_RUNS
        n_runs = _USUAL_RUNS if is_quick and is_short else 1
    returns = {
        f"{agents[method].title} ({kind})": _mean_returns(agents[method], request, method, n_runs)
        for method, kind in _RIVALS.items()
    }
    models = [*plans, *(agents[method] for method in _RIVALS)]
    played = {model.title: _played(model, request) or {} for model in models}

    steps = [
        Step(model.title, [Text(model.conventions()[0]), *model.picture().blocks()])
        for model in models
    ]
    explanation = Text(
        f"Means of {counted(n_runs, 'run')}, with exploring. Sarsa learns the value of the policy "
        "that it follows, mistakes and all. Q-learning learns the value of making none."
    )
    steps.append(Step("Return while learning", [explanation, *display.learning_curves(returns)]))
    document = Working(f"Sarsa and Q-learning on {setting.name}", [], [*steps, _play_step(played)])

    def facts() -> dict[str, Any]:
        results = [_facts(model, played[model.title], None) for model in models]
        for result, means in zip(results[len(plans) :], returns.values(), strict=True):
            result["curve"] = _curve(means)
        return {"runs": n_runs, "results": results}

    best = max(agents.values(), key=lambda agent: played[agent.title]["mean_return"])
    return Result(best, document, facts)
