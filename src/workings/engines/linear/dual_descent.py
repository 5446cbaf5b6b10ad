"""A linear SVM by coordinate descent on its dual (Hsieh and others, 2008).

Minimise ½·‖w‖² + ½·Σ dᵢαᵢ² − Σαᵢ, where w = Σ αᵢyᵢxᵢ and the bias is the weight of a constant.
For the hinge loss dᵢ = 0 and 0 ≤ αᵢ ≤ Cᵢ. For its square dᵢ = 1/(2Cᵢ) and 0 ≤ αᵢ.
"""

from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.linear.rows import Rows, add_row, fetch_early, row_dot, width_for
from workings.engines.randomness import shuffle
from workings.engines.references import by_reference
from workings.engines.threads import stop_if_cancelled

_ROWS_AHEAD = 6
_CELLS_PER_CALL = 1 << 24


class Dual(NamedTuple):
    rows: Rows
    constant: float
    squares: Array  # Each row's ‖x‖², with the constant.
    costs: Array  # Each row's C.
    signs: Array
    is_squared: bool
    tol: float


class _Search(NamedTuple):
    weights: Array
    alphas: Array
    order: Array  # The rows still being visited come first.
    seed: Array
    bounds: Array  # A row held at a limit by a slope beyond these two is set aside.


class Separator(NamedTuple):
    weights: Array  # Padded, with the bias after the columns.
    n_passes: int
    has_converged: bool


@inline
def _one_pass(dual: Dual, search: _Search, n_active: int) -> tuple[int, float, float]:
    """Returns how many rows are still active, and the range of the slopes that α could follow."""
    rows = dual.rows
    weights = search.weights
    alphas = search.alphas
    order = search.order
    lowest, highest, position, bias = np.inf, -np.inf, 0, unsigned(rows.n_columns)
    while position < n_active:
        row = unsigned(order[unsigned(position)])
        fetch_early(rows, order[unsigned(min(position + _ROWS_AHEAD, n_active - 1))])
        alpha, sign, cost = alphas[row], dual.signs[row], dual.costs[row]
        extra, limit = (0.5 / cost, np.inf) if dual.is_squared else (0.0, cost)
        slope = sign * (row_dot(rows, int(row), weights) + weights[bias]) - 1 + extra * alpha
        if (alpha == 0 and slope > search.bounds[1]) or (
            alpha == limit and slope < search.bounds[0]
        ):
            n_active -= 1
            order[position], order[n_active] = order[n_active], order[position]
            continue
        if (alpha == 0 and slope > 0) or (alpha == limit and slope < 0):
            slope = 0.0
        lowest = min(lowest, slope)
        highest = max(highest, slope)
        position = position + 1
        if slope != 0:
            alphas[row] = min(max(alpha - slope / (dual.squares[row] + extra), 0.0), limit)
            move = (alphas[row] - alpha) * sign
            add_row(weights, move, rows, int(row))
            weights[bias] += move * dual.constant**2
    return n_active, lowest, highest


@kernel
def _descend(given: Dual, state: _Search, n_active: int, n_visits: int) -> tuple[int, int, bool]:
    """Make whole passes until about so many rows are visited, or all slopes are within `tol`."""
    dual, search, visits = by_reference(given), by_reference(state), 0
    while visits < n_visits:
        visits += max(n_active, 1)
        state.seed[0] = shuffle(state.order[:n_active], state.seed[0])
        was_whole = n_active == len(state.order)
        n_active, lowest, highest = _one_pass(dual, search, n_active)
        is_settled = max(highest, 0.0) - min(lowest, 0.0) <= given.tol
        if is_settled and was_whole:
            return n_active, visits, True
        if is_settled:
            n_active, lowest, highest = len(state.order), 0.0, 0.0
        state.bounds[0] = lowest if lowest < 0 else -np.inf
        state.bounds[1] = highest if highest > 0 else np.inf
    return n_active, visits, False


def separate(dual: Dual, seed: int, max_passes: int) -> Separator:
    """Only rows still visited count towards a pass."""
    rows = dual.rows
    weights, seeds = np.zeros(width_for(rows.n_columns)), np.array([seed], np.uint64)
    bounds = np.array([-np.inf, np.inf])
    search = _Search(weights, np.zeros(rows.n_rows), np.arange(rows.n_rows), seeds, bounds)
    n_active, visits, has_converged = rows.n_rows, 0, False
    while not has_converged and (left := max_passes * rows.n_rows - visits) > 0:
        stop_if_cancelled()
        allowed = min(left, int(_CELLS_PER_CALL / (rows.cells_per_row + 8)) + 1)
        n_active, made, has_converged = _descend(dual, search, n_active, allowed)
        visits += made
    return Separator(weights, min(-(-visits // rows.n_rows), max_passes), has_converged)
