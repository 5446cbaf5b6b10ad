"""A policy's values, which solve the linear equations V = r + γ·P·V."""

from itertools import islice

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from workings.engines.compiling import Array
from workings.engines.reinforcement.bellman import sweeps
from workings.engines.reinforcement.dynamics import Dynamics, expected, pair_of_each
from workings.engines.reinforcement.routes import EndlessError

_MOST_ELIMINATION_WORK = 2e10
_TOLERANCE, _MOST_SWEEPS = 1e-13, 1_000_000


def _chain(dynamics: Dynamics, policy: Array) -> sparse.csr_array:
    """P: the chance of going on from each state to each."""
    pairs = pair_of_each(dynamics)
    chances = policy.ravel()[pairs] * dynamics.chances * ~dynamics.ends
    kept = chances > 0
    places = pairs[kept] // dynamics.n_actions, dynamics.targets[kept]
    return sparse.csr_array((chances[kept], places), (len(policy), len(policy)))


def _recurrent(chain: sparse.csr_array, may_end: Array) -> Array:
    """The states of groups that are never left."""
    _, groups = csgraph.connected_components(chain, connection="strong")
    sources, targets = chain.nonzero()
    left = groups[sources[groups[sources] != groups[targets]]]
    return ~np.isin(groups, np.append(left, groups[may_end]))


def _is_quick_to_eliminate(chain: sparse.csr_array) -> bool:
    """It is if states lead only to their neighbours. Otherwise the matrix fills in."""
    if chain.shape[0] ** 3 <= _MOST_ELIMINATION_WORK:
        return True
    places = np.argsort(csgraph.reverse_cuthill_mckee(chain))
    sources, targets = chain.nonzero()
    band = float(np.abs(places[sources] - places[targets]).max(initial=0))
    return bool(chain.shape[0] * band**2 <= _MOST_ELIMINATION_WORK)


def policy_values(
    dynamics: Dynamics, policy: Array, discount: float, guess: Array | None = None
) -> tuple[Array, bool]:
    """The values, and whether they were found in full. `policy` has a chance for each action."""
    chain = _chain(dynamics, policy)
    rewards = (policy * expected(dynamics, dynamics.rewards)).sum(axis=1)
    start = np.zeros(len(policy)) if guess is None else guess
    if discount == 1:
        stays = _recurrent(chain, (policy * expected(dynamics, dynamics.ends)).sum(axis=1) > 0)
        if (is_endless := stays & (rewards != 0)).any():
            raise EndlessError(int(is_endless.argmax()))
        chain, start = sparse.diags_array(1.0 * ~stays) @ chain, start * ~stays
    if _is_quick_to_eliminate(chain):
        system = sparse.eye_array(len(policy)) - discount * chain
        try:
            # Pivoting on the diagonal is stable here, and keeps a value of 0 exact.
            values = linalg.splu(system.tocsc(), diag_pivot_thresh=0).solve(rewards)
        except RuntimeError:  # An end is so unlikely that rounding loses it.
            raise EndlessError(int(np.abs(rewards).argmax())) from None
        return values + 0.0, True  # Adding 0 clears the sign of −0.
    for sweep in islice(sweeps(dynamics, policy, discount, start, _TOLERANCE), _MOST_SWEEPS):
        if sweep.is_settled:
            break
    return sweep.values, sweep.is_settled
