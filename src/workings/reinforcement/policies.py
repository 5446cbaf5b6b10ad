"""The forms in which a policy may be given, each as a chance for every state and action."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted, listed, warn
from workings.reinforcement.mdp import SUM_SLACK
from workings.reinforcement.spaces import Space


def evenly(weights: Array) -> Array:
    """Rows that add up to 1, apart from those of zeros."""
    totals = weights.sum(axis=1, keepdims=True)
    return weights / np.where(totals > 0, totals, 1)


def _of_choices(choices: Mapping[Any, Any], space: Space) -> Array:
    chances = np.zeros(space.shape)
    for state, choice in choices.items():
        row = space.states.place_of(state)
        if choice is not None:
            for action, chance in choice.items() if isinstance(choice, Mapping) else [(choice, 1)]:
                chances[row, space.actions.place_of(action)] = chance
    return chances


def _of_model(model: Any, space: Space, allowed: Array) -> Array:
    """Its states and actions are matched by name. It may not have met them all."""
    known = {s: a for s, a in model.policy_.items() if s in space.states.places}
    if not known:
        raise ValueError(
            f"The policy is for another world: its states are {listed(model.states_)}, "
            f"not {listed(space.states.labels)}."
        )
    chances = _of_choices(known, space) * allowed.any(axis=1, keepdims=True)
    is_new = allowed.any(axis=1) & ~chances.any(axis=1)
    chances[is_new] = evenly(allowed[is_new])
    new = [space.states.labels[state] for state in np.flatnonzero(is_new)]
    if new := [state for state in new if state not in model.space_.states.places]:
        warn(f"The policy has never met {counted(len(new), 'state')}, and there it acts at random.")
    return chances


def policy_chances(policy: Any, space: Space, allowed: Array) -> Array:
    """None chooses at random among the actions that are allowed."""
    if policy is None:
        return evenly(allowed)
    states, is_live = space.states.labels, allowed.any(axis=1)
    if hasattr(policy, "require_fitted"):
        policy.require_fitted()
        if not hasattr(policy, "policy_"):
            raise ValueError(f"This {type(policy).__name__} has no actions to follow.")
        chances = _of_model(policy, space, allowed)
    elif callable(policy):
        chances = _of_choices(
            {states[s]: policy(states[s]) for s in np.flatnonzero(is_live)}, space
        )
    elif isinstance(policy, Mapping):
        chances = _of_choices(policy, space)
    elif isinstance(policy, str) or np.shape(policy) not in (space.shape, space.shape[:1]):
        raise ValueError(
            "A policy is a dictionary or function from states to actions, a fitted agent or plan, "
            f"a list of {len(states):,} actions, or probabilities of shape {space.shape}."
        )
    elif np.ndim(policy) == 1:
        chances = _of_choices(dict(zip(states, policy, strict=True)), space)
    else:
        chances = np.array(policy, float)
    chances[~is_live] = 0
    for is_bad, problem in (
        (is_live & ~chances.any(axis=1), "has no action for"),
        (((chances != 0) & ~allowed).any(axis=1), "takes an action that is not allowed in"),
        (
            ~(chances >= 0).all(axis=1) | (np.abs(chances.sum(axis=1) - is_live) > SUM_SLACK),
            "needs probabilities from 0 up that add up to 1 in",
        ),
    ):
        if is_bad.any():
            raise ValueError(
                f"The policy {problem} {listed([states[s] for s in np.flatnonzero(is_bad)])}."
            )
    return evenly(chances)
