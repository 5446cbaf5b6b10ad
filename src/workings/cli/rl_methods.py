"""The methods of `workings rl`, each given its parameters and run."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from workings.cli import inputs
from workings.cli.rl_worlds import MAP_PARAMETERS, Setting
from workings.notices import suggestion
from workings.reinforcement import planning
from workings.reinforcement.control import QLearning, Sarsa
from workings.reinforcement.prediction import TDPrediction
from workings.reinforcement.tabular import ActionTable
from workings.steps.working import Working

_PLANNERS: dict[str, Callable[..., Any]] = {
    "value-iteration": planning.value_iteration,
    "policy-iteration": planning.policy_iteration,
    "policy-evaluation": planning.policy_evaluation,
}
_AGENTS: dict[str, tuple[Any, dict[str, Any]]] = {
    "td": (TDPrediction, {}),
    "sarsa": (Sarsa, {}),
    "expected-sarsa": (Sarsa, {"expected": True}),
    "q-learning": (QLearning, {}),
}
_FOLLOWERS = "policy-evaluation", "policy-iteration", "td"


class Request(NamedTuple):
    setting: Setting
    policy: Any
    seed: int
    shows_steps: bool


def parsed(settings: list[str], shortcuts: Mapping[str, str | None]) -> dict[str, Any]:
    pairs = [inputs.split_pair(setting, "--set") for setting in settings]
    pairs += [(name, text) for name, text in shortcuts.items() if text is not None]
    return {name.replace("-", "_"): inputs.parsed_value(text) for name, text in pairs}


def _checked(method: str, takes: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    known = [
        name for name in inspect.signature(takes).parameters if name not in ("world", "policy")
    ]
    for name in given:
        if name in MAP_PARAMETERS and name not in known:
            raise ValueError(f"Only a map has the parameter {name!r}.")
        if name not in known:
            raise ValueError(f"{method} has no parameter {name!r}. {suggestion(name, known)}")
    return dict(given)


def run(request: Request, method: str) -> tuple[Any, Working | None]:
    """The plan or fitted agent, and its working if that was asked for."""
    setting, followed = request.setting, []
    if request.policy is not None:
        if method not in _FOLLOWERS:
            raise ValueError(f"--policy needs --method {' or '.join(_FOLLOWERS)}.")
        if not isinstance(request.policy, ActionTable):
            kind = type(request.policy).__name__
            raise ValueError(f"--policy needs a saved agent or plan, not a {kind}.")
        followed = [request.policy]
    if method in _PLANNERS:
        if setting.model is None:
            raise ValueError(
                f"{method} needs the probability of each outcome, which {setting.name} does not "
                "give. Use q-learning, sarsa or td."
            )
        given = {name: value for name, value in setting.parameters.items() if name != "discount"}
        planner = _PLANNERS[method]
        plan = planner(setting.model, *followed, **_checked(method, planner, given))
        return plan, plan.show_fit() if request.shows_steps else None
    kind, preset = _AGENTS[method]
    given = _checked(method, kind, setting.parameters)
    if "random_state" in given:
        raise ValueError("Set the seed with --seed.")
    agent = kind(**preset | given, random_state=request.seed)
    if request.shows_steps:
        return agent, agent.show_fit(setting.world, *followed)
    return agent.fit(setting.world, *followed), None
