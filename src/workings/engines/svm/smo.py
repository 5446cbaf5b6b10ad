"""Sequential minimal optimisation, on a working set whose kernel matrix is at hand.

Each step picks the row i that gains most by rising, and the partner j whose fall would then raise
the objective most (Fan, Chen and Lin, 2005), and moves the pair as far as pays or is allowed.
Of tied rows, the first is picked.
"""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array, inline, kernel, unsigned
from workings.engines.instructions import fma
from workings.engines.references import by_reference
from workings.engines.simd import LANES, divide, lane_of, load, splat, store, where_greater
from workings.engines.svm.dual import Dual, gain_offset, loss_offset

_LEAST_CURVATURE = 1e-12  # Stands in where rows coincide, or the kernel is not an inner product.
_ALL_BUT_ROUNDING = 1 - 1e-13


class WorkingSet(NamedTuple):
    """Some rows of the problem. The other arrays are padded to whole vectors."""

    rows: Array
    matrix: Array  # K between them. It arrives with only its upper triangle filled in.
    residuals: Array
    gain_offsets: Array
    loss_offsets: Array
    diagonal: Array
    positions: Array  # 0, 1, 2 and so on, as floats, to ride in vectors beside the keys.


@inline
def _best_of_lanes(keys: Any, positions: Any) -> tuple[float, int]:
    key, position = lane_of(keys, 0), lane_of(positions, 0)
    for lane in range(1, LANES):
        rival, its_position = lane_of(keys, lane), lane_of(positions, lane)
        if (rival > key) | ((rival == key) & (its_position < position)):
            key, position = rival, its_position
    return key, int(position)


@inline
def _update_and_find_riser(work: WorkingSet, i: int, j: int, step: float) -> tuple[float, int]:
    """rₜ falls by step·(Kᵢₜ − Kⱼₜ). Gives the largest gain that results, and whose it is."""
    matrix, residuals, size = work.matrix, work.residuals, len(work.residuals)
    offsets, positions = work.gain_offsets, work.positions
    best, where = splat(-np.inf), splat(0.0)
    for t in range(0, size, LANES):
        change = load(matrix, j * size + t) - load(matrix, i * size + t)
        residual = fma(splat(step), change, load(residuals, t))
        store(residuals, t, residual)
        gain = residual + load(offsets, t)
        where = where_greater(gain, best, load(positions, t), where)
        best = where_greater(gain, best, gain, best)
    return _best_of_lanes(best, where)


@inline
def _find_partner(work: WorkingSet, i: int, gain: float, flat: float) -> tuple[float, int]:
    """The largest gain − loss, and the j with the largest (gain − loss)² / curvature."""
    matrix, residuals, size = work.matrix, work.residuals, len(work.residuals)
    offsets, diagonal, positions = work.loss_offsets, work.diagonal, work.positions
    zero, least, own = splat(0.0), splat(flat), splat(diagonal[i])
    best = where = widest = zero
    for t in range(0, size, LANES):
        gap = splat(gain) - (load(residuals, t) + load(offsets, t))
        gap = where_greater(gap, zero, gap, zero)
        curvature = fma(splat(-2.0), load(matrix, i * size + t), own + load(diagonal, t))
        promise = divide(gap * gap, where_greater(curvature, least, curvature, least))
        where = where_greater(promise, best, load(positions, t), where)
        best = where_greater(promise, best, promise, best)
        widest = where_greater(gap, widest, gap, widest)
    return _best_of_lanes(widest, zero)[0], _best_of_lanes(best, where)[1]


@inline
def _note_offsets(dual: Dual, work: WorkingSet, t: int) -> None:
    work.gain_offsets[t] = gain_offset(dual, work.rows[t])
    work.loss_offsets[t] = loss_offset(dual, work.rows[t])


@inline
def _move_pair(dual: Dual, work: WorkingSet, i: int, j: int, gain: float, flat: float) -> float:
    """βᵢ rises and βⱼ falls by (gain − loss) / (Kᵢᵢ + Kⱼⱼ − 2·Kᵢⱼ), or until one meets a limit."""
    betas, riser, faller = dual.betas, work.rows[i], work.rows[j]
    # |β| has a corner at 0, so a step stops there too.
    ceiling = 0.0 if betas[riser] < 0 else dual.upper[riser]
    floor = 0.0 if betas[faller] > 0 else dual.lower[faller]
    room_above, room_below = ceiling - betas[riser], betas[faller] - floor
    curvature = work.diagonal[i] + work.diagonal[j] - 2 * work.matrix[i, j]
    best_step = (gain - work.residuals[j] - work.loss_offsets[j]) / max(curvature, flat)
    step = min(best_step, min(room_above, room_below))
    betas[riser] = ceiling if step >= room_above * _ALL_BUT_ROUNDING else betas[riser] + step
    betas[faller] = floor if step >= room_below * _ALL_BUT_ROUNDING else betas[faller] - step
    _note_offsets(dual, work, i)
    _note_offsets(dual, work, j)
    return step


@inline
def _prepare(dual: Dual, work: WorkingSet) -> float:
    """Fill in the working set's arrays. Gives the largest |K(x, x)|."""
    matrix, largest = work.matrix, 0.0
    for t in range(len(work.residuals)):
        work.positions[t] = t
        if t < len(work.rows):
            work.residuals[t] = dual.residuals[work.rows[t]]
            work.diagonal[t] = matrix[t, t]
            for other in range(t):
                matrix[unsigned(t), unsigned(other)] = matrix[unsigned(other), unsigned(t)]
            largest = max(largest, abs(work.diagonal[t]))
            _note_offsets(dual, work, t)
        else:
            work.residuals[t] = work.diagonal[t] = 0.0
            work.gain_offsets[t], work.loss_offsets[t] = -np.inf, np.inf
    return largest


@kernel
def improve(
    whole: Dual, working_set: WorkingSet, tolerance: float, most_steps: int
) -> tuple[int, float]:
    """Step until no gain exceeds a loss by `tolerance`. Gives the steps, and the largest |K(x, x)|.

    This changes the problem's β, but only the working set's copy of the residuals.
    """
    dual, work = by_reference(whole), by_reference(working_set)
    largest = _prepare(dual, work)
    flat = _LEAST_CURVATURE * (min(largest, 1.0) if largest else 1.0)
    i, j, step = 0, 0, 0.0
    for steps in range(most_steps + 1):
        gain, i = _update_and_find_riser(work, i, j, step)
        gap, j = _find_partner(work, i, gain, flat)
        if steps == most_steps or not gap > tolerance:
            break
        step = _move_pair(dual, work, i, j, gain, flat)
    return steps, largest
