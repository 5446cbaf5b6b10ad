"""Which states can reach an end. Without a discount, that decides whether values are finite."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from workings.engines.compiling import Array
from workings.engines.reinforcement.dynamics import (
    Dynamics,
    allowed_actions,
    as_chances,
    expected,
    first_of,
    pair_of_each,
)

_TIE, _NOISE = 1e-9, 1e-10


class EndlessError(ValueError):
    """From `state`, rewards go on for ever and nothing discounts them."""

    def __init__(self, state: int) -> None:
        super().__init__(state)
        self.state = int(state)


def _nearing(dynamics: Dynamics, usable: Array, is_home: Array) -> Array:
    """Which usable actions may bring an end, or a home state, one step nearer."""
    pairs, end = pair_of_each(dynamics), len(usable)
    kept = usable.ravel()[pairs]
    pairs, targets = pairs[kept], np.where(dynamics.ends, end, dynamics.targets)[kept]
    states = pairs // dynamics.n_actions
    backwards = sparse.csr_array((np.ones(len(pairs)), (targets, states)), (end + 1, end + 1))
    homes = np.append(np.flatnonzero(is_home), end)
    steps = csgraph.dijkstra(backwards, indices=homes, unweighted=True, min_only=True)
    nears = np.zeros(usable.shape, bool)
    nears.flat[pairs[steps[targets] < steps[states]]] = True
    return nears


def can_end(dynamics: Dynamics, usable: Array, is_home: Array) -> Array:
    """Which states can reach an end or a home by the usable actions."""
    return is_home | ~usable.any(axis=1) | _nearing(dynamics, usable, is_home).any(axis=1)


def _rerouted(dynamics: Dynamics, actions: Array, candidates: Array, is_home: Array) -> Array:
    """The same actions, except where they go round for ever and a candidate would not."""
    arrives = can_end(dynamics, as_chances(actions, dynamics.n_actions) > 0, is_home)
    if arrives.all():
        return actions
    ways_out = first_of(_nearing(dynamics, candidates, arrives))
    return np.where(ways_out >= 0, ways_out, actions)


def tied_for_best(q: Array) -> Array:
    best = q.max(axis=1, keepdims=True)
    return np.isfinite(q) & (q >= best - _TIE * np.abs(best))


def greedy(dynamics: Dynamics, q: Array, discount: float) -> Array:
    """With no discount, putting off a reward for ever ties with taking it, so ties need care."""
    tied, nowhere = tied_for_best(q), np.zeros(len(q), bool)
    if discount < 1:
        return _rerouted(dynamics, first_of(tied), tied, nowhere)
    # A value of 0 may be a sum that cancels, whose rounding is relative to its terms.
    noise = _NOISE * np.abs(q[np.isfinite(q)]).max()
    best = q.max(axis=1)
    tied |= np.isfinite(q) & (q >= best[:, None] - noise)
    actions = _rerouted(dynamics, first_of(tied), tied, nowhere)
    if (ends := can_end(dynamics, tied, nowhere)).all():
        return actions
    resting = resting_actions(dynamics)
    rests = ~ends & (resting >= 0) & (np.abs(best) <= noise)
    return _rerouted(dynamics, np.where(rests, resting, actions), tied, rests)


def resting_actions(dynamics: Dynamics) -> Array:
    """For each state, an action with which it can earn nothing from now on, or -1."""
    is_free = allowed_actions(dynamics) & (expected(dynamics, dynamics.rewards) == 0)
    while is_free.any():
        is_restless = ~is_free.any(axis=1)[dynamics.targets] & ~dynamics.ends
        if not (leaves := is_free & (expected(dynamics, is_restless) > 0)).any():
            break
        is_free &= ~leaves
    return first_of(is_free)


def finite_policy(dynamics: Dynamics, discount: float) -> Array:
    """Some policy with finite values: it ends where it can, or else comes to rest."""
    allowed = allowed_actions(dynamics)
    nowhere = np.zeros(len(allowed), bool)
    nearing = first_of(_nearing(dynamics, allowed, nowhere))
    actions = np.where(nearing >= 0, nearing, first_of(allowed))
    is_trapped = (nearing < 0) & allowed.any(axis=1)
    if discount < 1 or not is_trapped.any():
        return actions
    resting = resting_actions(dynamics)
    if not (arrives := can_end(dynamics, allowed, resting >= 0)).all():
        raise EndlessError(int(arrives.argmin()))
    return np.where(resting >= 0, resting, first_of(_nearing(dynamics, allowed, resting >= 0)))
