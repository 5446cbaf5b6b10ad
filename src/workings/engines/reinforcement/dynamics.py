"""A Markov decision process as arrays."""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, frozen


class Dynamics(NamedTuple):
    """The outcomes of action a in state s lie from `bounds[s·n_actions + a]` to the next bound.

    An action with no outcomes cannot be taken, and a state with no actions is terminal.
    """

    n_actions: int
    bounds: Array
    targets: Array
    chances: Array
    rewards: Array
    ends: Array  # Whether nothing follows the outcome.


def gather(
    shape: tuple[int, int],
    pairs: Array,
    targets: Array,
    chances: Array,
    rewards: Array,
    ends: Array,
) -> Dynamics:
    """Order outcomes by their pair, s·n_actions + a. Reaching a terminal state is an end."""
    order = np.argsort(pairs, kind="stable")
    order = order[chances[order] > 0]
    counts = np.bincount(pairs[order], minlength=shape[0] * shape[1])
    is_terminal = counts.reshape(shape).sum(axis=1) == 0
    return Dynamics(
        shape[1],
        frozen(np.append(0, counts.cumsum()), np.int64),
        frozen(targets[order], np.int32),
        frozen(chances[order], float),
        frozen(rewards[order], float),
        frozen((ends | is_terminal[targets])[order], bool),
    )


def allowed_actions(dynamics: Dynamics) -> Array:
    return (np.diff(dynamics.bounds) > 0).reshape(-1, dynamics.n_actions)


def pair_of_each(dynamics: Dynamics) -> Array:
    """For each outcome, s·n_actions + a."""
    return np.repeat(np.arange(len(dynamics.bounds) - 1), np.diff(dynamics.bounds))


def expected(dynamics: Dynamics, amounts: Array) -> Array:
    """The mean of an amount over the outcomes, for each state and action."""
    weighted = dynamics.chances * amounts
    totals = np.bincount(pair_of_each(dynamics), weighted, len(dynamics.bounds) - 1)
    return totals.reshape(-1, dynamics.n_actions)


def as_chances(actions: Array, n_actions: int) -> Array:
    """One action for each state, or -1 for none, as a table of probabilities."""
    return (actions[:, None] == np.arange(n_actions)).astype(float)


def first_of(is_candidate: Array) -> Array:
    """Each state's first candidate action, or -1 if it has none."""
    return np.where(is_candidate.any(axis=1), is_candidate.argmax(axis=1), -1)
