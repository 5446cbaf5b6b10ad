"""Solve a fit's dual problems, say how it is going, and say if one was not solved."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from workings.base.convergence import warn_unconverged
from workings.engines.compiling import Array
from workings.engines.svm.dual import Dual
from workings.engines.svm.gram import Gram
from workings.engines.svm.points import Points
from workings.engines.svm.solution import Ending, Solution
from workings.engines.svm.solver import Settings, solve
from workings.engines.svm.sums import WORK_WORTH_THREADS
from workings.engines.threads import parallel_map, thread_count
from workings.notices import counted, report_progress

Result = TypeVar("Result")

_MOST_STEPS = 10**8  # For max_iter=-1, so that a hopeless fit ends.
_SECONDS_BETWEEN_REPORTS = 1.0
_LEAST_COLUMNS_FOR_SINGLES, _MOST_SINGLE_ERROR = 128, 1e-3
_ROWS_TO_KEEP_THREADS_BUSY = 8_000  # In one problem.


class Trainer:
    """The points of one fit, and the settings that its problems share."""

    def __init__(self, model: Any, points: Points) -> None:
        self.points = points
        self._name = type(model).__name__
        self._verbose = model.verbose
        self._n_jobs, self._n_at_once = model.n_jobs, 1
        self._cache_bytes = int(model.cache_size * 2**20)
        self._next_report = time.monotonic() + _SECONDS_BETWEEN_REPORTS
        self._n_problems, self._n_done = 1, 0
        self._unsolved: list[Solution] = []
        self._settings = Settings(
            tolerance=float(model.tol),
            most_steps=_MOST_STEPS if model.max_iter == -1 else int(model.max_iter),
            shrinking=bool(model.shrinking),
            is_hard_margin=math.isinf(getattr(model, "C", 1)),
            report=self._report,
        )

    def tighten(self, factor: float) -> None:
        self._settings = self._settings._replace(tolerance=self._settings.tolerance * factor)

    def allow_singles(self, largest_beta: float) -> None:
        """Wide rows are multiplied in single precision, if no β·K could then be off by `tol`."""
        points = self.points
        if points.rows.n_columns >= _LEAST_COLUMNS_FOR_SINGLES and points.suit_singles:
            error = points.single_error * float(points.lengths.max()) ** 2
            if error * max(largest_beta, 1) <= min(self._settings.tolerance, _MOST_SINGLE_ERROR):
                self.points = points.in_singles()

    def gram(self, rows: Array | None = None) -> Gram:
        points = self.points if rows is None else self.points.take(rows)
        return Gram(points, self._cache_bytes // self._n_at_once, self._n_jobs)

    def solve(self, dual: Dual, rows: Array | None = None) -> Solution:
        """For a problem on some of the rows, `support` still counts them all."""
        solution = solve(self.gram(rows), dual, self._settings)
        if not math.isfinite(solution.intercept + solution.objective):
            raise ValueError("The numbers in this fit overflow. Use scale=True, or a smaller C.")
        if solution.ending != Ending.CONVERGED:
            self._unsolved.append(solution)
        return solution if rows is None else solution._replace(support=rows[solution.support])

    def map(self, function: Callable[[int], Result], sizes: Sequence[int]) -> list[Result]:
        """Run a task for each problem. Threads share out small problems, and join in large ones."""

        def run(problem: int) -> Result:
            result = function(problem)
            self._n_done += 1
            return result

        self._n_problems, self._n_done = len(sizes), 0
        work = sum(size * size for size in sizes) * self.points.work
        if len(sizes) < 2 or work < WORK_WORTH_THREADS or max(sizes) > _ROWS_TO_KEEP_THREADS_BUSY:
            self._n_at_once = 1
            return [run(problem) for problem in range(len(sizes))]
        self._n_at_once = min(thread_count(self._n_jobs), len(sizes))
        return parallel_map(run, range(len(sizes)), self._n_jobs)

    def _report(self, steps: int, gap: float) -> None:
        if (now := time.monotonic()) < self._next_report:
            return
        self._next_report = now + _SECONDS_BETWEEN_REPORTS
        part = f"pair {self._n_done + 1:,} of {self._n_problems:,}, " * (self._n_problems > 1)
        report_progress(
            f"{self._name}: {part}{counted(steps, 'step')}, "
            f"gap {gap:.3g} (stops at {self._settings.tolerance:g})",
            self._verbose,
        )

    def report_ending(self, solutions: Sequence[Solution], n_support: int) -> None:
        """Warn unless every problem was solved."""
        if self._verbose:
            steps = counted(sum(solution.steps for solution in solutions), "step")
            report_progress(f"{self._name}: {steps}, {counted(n_support, 'support vector')}", True)
        if self._unsolved:
            worst = max(self._unsolved, key=lambda solution: solution.last.gap)
            advice = (
                "Raise max_iter, or use scale=True or a smaller C."
                if worst.ending == Ending.OUT_OF_STEPS
                else "Rounding errors are as large as that. Use scale=True, or raise tol."
            )
            warn_unconverged(
                f"{self._name} did not converge: after {counted(worst.steps, 'step')} the gap is "
                f"{worst.last.gap:.3g}, and tol is {self._settings.tolerance:g}. {advice}"
            )
