"""Solve the dual problem by decomposition.

Each round takes the rows that break the optimality conditions most, optimises those alone by SMO,
and then brings every residual up to date in one product, which threads can share.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.engines.svm.dual import Dual
from workings.engines.svm.gram import Gram
from workings.engines.svm.selection import Slopes, Survey, choose_rows, survey
from workings.engines.svm.smo import WorkingSet, improve
from workings.engines.svm.solution import Ending, Solution
from workings.engines.threads import stop_if_cancelled

_MOST_ROWS_AT_ONCE = 512  # A problem no larger is one working set.
_WORKING_ROWS = 256
_ROWS_THAT_FIT_CACHE = 6_000  # Of the default size. The actual size must not change an answer.
_LEAST_ROWS_TO_SHRINK = 64
_STEPS_PER_ROUND = 2_000
_SHARE_OF_GAP_LEFT = 0.1  # By a round. Going further is wasted while the other rows stand still.
_SHARE_OF_TOLERANCE = 0.25  # A round that may be the last aims lower, since steps are cheap.
_ROUNDING = 4 * math.ulp(1.0)
_LEAST_SQUARED_DISTANCE = 1e-12  # Between classes, as a share of K(x, x).


class Settings(NamedTuple):
    tolerance: float
    most_steps: int
    shrinking: bool
    is_hard_margin: bool
    report: Callable[[int, float], None]  # Told the steps so far and the gap, each round.


def solve(gram: Gram, dual: Dual, settings: Settings) -> Solution:
    """Maximise Σ tᵢβᵢ − ε·Σ |βᵢ| − ½·ΣΣ βᵢβⱼ·Kᵢⱼ, with lower ≤ β ≤ upper and Σ β fixed.

    `dual` starts with any β within those limits, and with t in place of its residuals.
    """
    targets, betas, residuals = dual.residuals.copy(), dual.betas, dual.residuals
    if len(started := betas.nonzero()[0]):
        residuals -= gram.product(started, betas[started])
    solver = _Solver(settings)
    last = solver.optimise(gram, dual)
    return Solution.of(dual, targets, last, solver.steps, solver.ending)


class _Solver:
    def __init__(self, settings: Settings) -> None:
        self.settings, self.steps, self.ending = settings, 0, Ending.CONVERGED
        self._largest_value = 0.0  # Of K(x, x), among the rows worked on.

    def optimise(self, gram: Gram, dual: Dual) -> Survey:
        n_rows, settings = len(dual.betas), self.settings
        slopes, carried = Slopes(np.empty(n_rows), np.empty(n_rows)), np.empty(0, np.int64)
        # Shrinking empties the cache, which is a loss if that holds every row in use.
        is_cached = gram.is_costly and _MOST_ROWS_AT_ONCE < n_rows <= _ROWS_THAT_FIT_CACHE
        may_shrink = settings.shrinking and n_rows > _LEAST_ROWS_TO_SHRINK and not is_cached
        while not self._is_finished(state := Survey(*survey(dual, slopes))):
            settings.report(self.steps, state.gap)
            if may_shrink and 2 * state.n_unsettled < n_rows:
                self._shrink(gram, dual, slopes.are_unsettled(state))
            elif n_rows <= _MOST_ROWS_AT_ONCE:
                work = self._improve(gram, dual, np.arange(n_rows), 0.0)
                dual.residuals[:] = work.residuals[:n_rows]
            else:
                rows = choose_rows(slopes, state, carried, _WORKING_ROWS)
                carried = self._round(gram, dual, rows, state.gap)
            if settings.is_hard_margin:
                self._stretch(dual)
        return state

    def _is_finished(self, state: Survey) -> bool:
        stop_if_cancelled()
        if state.gap <= self.settings.tolerance or self.ending != Ending.CONVERGED:
            return True
        size = math.sqrt(state.sum_of_squares) * self._largest_value + abs(state.top)
        if not state.gap > _ROUNDING * size:
            self.ending = Ending.OUT_OF_DIGITS
        elif self.steps >= self.settings.most_steps:
            self.ending = Ending.OUT_OF_STEPS
        return self.ending != Ending.CONVERGED

    def _improve(self, gram: Gram, dual: Dual, rows: Array, gap: float) -> WorkingSet:
        matrix = gram.triangle(rows)
        work = WorkingSet(rows, matrix, *map(np.empty, [matrix.shape[1]] * 5))
        tolerance = max(_SHARE_OF_TOLERANCE * self.settings.tolerance, _SHARE_OF_GAP_LEFT * gap)
        most_steps = min(_STEPS_PER_ROUND, self.settings.most_steps - self.steps)
        steps, largest = improve(dual, work, tolerance, most_steps)
        self.steps, self._largest_value = self.steps + steps, max(self._largest_value, largest)
        if not steps:  # Only numbers that overflowed can hide a gap from it.
            self.ending = Ending.OUT_OF_DIGITS
        return work

    def _round(self, gram: Gram, dual: Dual, rows: Array, gap: float) -> Array:
        """Gives the rows to carry over. Without them, rounds would undo each other's work."""
        before = dual.betas[rows]
        self._improve(gram, dual, rows, gap)
        after = dual.take(rows)
        changes = after.betas - before
        moved, free = changes.nonzero()[0], after.is_free().nonzero()[0]
        dual.residuals[:] -= gram.cached_product(rows[moved], changes[moved])
        most_moved = (-abs(changes[free])).argsort(kind="stable")[: _WORKING_ROWS // 2]
        return rows[free[most_moved]]

    def _shrink(self, gram: Gram, dual: Dual, is_active: Array) -> None:
        """Solve for the unsettled rows alone, and only then update the others' residuals."""
        active, others = is_active.nonzero()[0], (~is_active).nonzero()[0]
        part = dual.take(active)
        self.optimise(gram.among(active), part)
        changes = part.betas - dual.betas[active]
        moved = changes.nonzero()[0]
        dual.betas[active], dual.residuals[active] = part.betas, part.residuals
        dual.residuals[others] -= gram.product(active[moved], changes[moved], others)

    def _stretch(self, dual: Dual) -> None:
        """With no upper limit, β may be multiplied by any number, and Σα/‖w‖² is the best.

        w/(½Σα) joins a point in each class's convex hull. If the hulls meet, its length tends to 0.
        """
        total = float(abs(dual.betas).sum())
        squared_norm = total - float((dual.betas * dual.residuals).sum())
        if squared_norm <= _LEAST_SQUARED_DISTANCE * self._largest_value * (total / 2) ** 2:
            self.ending = Ending.INSEPARABLE
        elif (factor := total / squared_norm) > 1.01:
            signs = np.where(dual.upper > 0, 1.0, -1.0)
            dual.betas[:] *= factor
            dual.residuals[:] = signs - factor * (signs - dual.residuals)
