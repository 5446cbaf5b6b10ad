"""Whether an unpenalised logistic fit has a finite optimum, and how sharp its peak is.

If a Newton step would change no row's score by as much as 1, a finite optimum exists. If the
classes are separated, every step changes some score by 1 or more, however long the fit has run.
"""

import math
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.linear.cost import Cost
from workings.engines.linear.curvature import MOST_HESSIAN_CELLS, centred, inverse_root
from workings.engines.linear.scoring import scores_of

_SMALL_MOVE, _NO_MOVE, _MOST_STEPS = 0.25, 1e-3, 30
_SHARE_OF_A_SCORE = 5e-4  # A row with an extreme cell moves far, but only in proportion.
_SETTLED_STEPS = 3
_SETTLED = 1e-10  # A fall in the mean loss.


class Peak(NamedTuple):
    """`roots` and `null_spaces` have an entry for each class but the first, measured against it."""

    weights: Array
    is_separated: bool
    roots: Array | tuple[()] = ()  # F, where the weights' covariance is F·Fᵀ.
    null_spaces: Array | tuple[()] = ()  # Columns are changes to the weights that move no score.


def _laid_out(cost: Cost, direction: Array) -> Array:
    n_outputs, weights = cost.problem.n_outputs, cost.zero_weights()
    weights[: cost.size, int(n_outputs > 1) : n_outputs] = direction.reshape(-1, cost.size).T
    return centred(cost, weights)


def _largest_move(cost: Cost, step: Array, weights: Array | None = None) -> float:
    """With `weights`, a move counts for less the more extreme the row's score already is."""
    rows, origin, masses = cost.problem.rows, cost.problem.origin, cost.problem.masses

    def sizes(of: Array) -> Array:
        spans = rows.spans(1, most_rows=1 << 14)
        return np.concatenate(
            [np.abs(scores_of(rows, span, origin, of)).max(axis=1) for span in spans]
        )

    moves = sizes(step) - (0 if weights is None else _SHARE_OF_A_SCORE * sizes(weights))
    return float(moves.max(where=masses > 0 if len(masses) else True, initial=0))


def examine(cost: Cost, weights: Array, has_converged: bool) -> Peak:
    size, n_outputs, masses = cost.size, cost.problem.n_outputs, cost.problem.masses
    value, gradient = cost.at(weights)
    # No row can have a probability of ½ or less if all the losses together are so small.
    if value * cost.total_mass < math.log(2) * (masses[masses > 0].min() if len(masses) else 1):
        return Peak(weights, True)
    if (size * n_outputs) ** 2 > MOST_HESSIAN_CELLS:
        return Peak(weights, False)
    n_settled = 0
    for _ in range(_MOST_STEPS):
        hessian = (
            cost.whole_hessian(weights)[size:, size:]
            if n_outputs > 1
            else cost.hessians(weights)[0]
        )
        root, is_flat = inverse_root(hessian)
        root, flat = root[:, ~is_flat], root[:, is_flat]
        flat /= np.abs(flat * np.sqrt(hessian.diagonal())[:, None]).max(axis=0)
        if is_flat.any() and _largest_move(cost, _laid_out(cost, flat.sum(axis=1))) > _NO_MOVE:
            break
        slopes = gradient[:size, int(n_outputs > 1) : n_outputs].T.ravel()
        step = _laid_out(cost, root @ (slopes @ root))
        is_settled = bool(np.vdot(step, gradient) < _SETTLED)
        if not (has_converged or is_settled):
            return Peak(weights, False)
        if _largest_move(cost, step, weights) < _SMALL_MOVE:
            flat *= np.abs(flat * np.sqrt(hessian.diagonal())[:, None]) > 1e-6
            n_others = len(root) // size
            roots = root.reshape(n_others, size, -1) / math.sqrt(cost.total_mass)
            return Peak(weights - step, False, roots, flat.reshape(n_others, size, is_flat.sum()))
        if (n_settled := n_settled + is_settled) > _SETTLED_STEPS:
            break
        new_value, gradient = cost.at(weights - step)
        if new_value > value + _SETTLED:
            return Peak(weights, False)
        weights, value = weights - step, new_value
    return Peak(weights, True)
