"""Run models fold by fold, dropping clear losers and keeping to a budget."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workings.engines.threads import deadline, parallel_map, thread_count
from workings.evaluation.estimates import blocks_of
from workings.evaluation.outcomes import Answers, Outcome
from workings.evaluation.trial import Trial
from workings.evaluation.uncertainty import is_clearly_above

Progress = Callable[[str, int, int], object]

_SURE = 0.995  # Each model is tested more than once, against whichever happens to lead.
_CHECKS_AFTER = 1, 2, 4  # Folds.
_FEWEST_ROWS = 20
_REFIT = 1.3  # The final fit, in fits of one fold.


@dataclass
class Race:
    """The models come cheapest first. Each ends with outcomes or an error, or runs out of time."""

    trial: Trial
    models: Mapping[str, Any]
    drops_losers: bool
    progress: Progress
    ends_at: float | None  # By the monotonic clock.
    outcomes: dict[str, list[Outcome]] = field(default_factory=dict)
    errors: dict[str, str] = field(default_factory=dict)
    dropped: list[str] = field(default_factory=list)
    out_of_time: list[str] = field(default_factory=list)
    _seconds: dict[str, float] = field(default_factory=dict)  # For the latest fold, all told.
    _n_done: int = 0

    @property
    def running(self) -> list[str]:
        stopped = {*self.errors, *self.dropped, *self.out_of_time}
        return [name for name in self.models if name not in stopped]

    @property
    def _n_folds(self) -> int:
        """Leave-one-out is run whole, since it may have a shortcut."""
        return 1 if self.trial.folds.leaves_one_out else len(self.trial.folds)

    def run(self) -> None:
        stops = [n for n in _CHECKS_AFTER if n < self._n_folds and self.drops_losers]
        stops = [*stops, self._n_folds] if self.ends_at is None else [*range(1, self._n_folds + 1)]
        for start, stop in zip([0, *stops], stops, strict=False):
            if start and self.drops_losers:
                self._drop_losers()
            if start and not self.has_time_for(sum(map(self._seconds.__getitem__, self.running))):
                break
            self._run_folds(range(start, stop))
        self._n_done = len(self.models) * self._n_folds

    def report(self, name: str) -> None:
        self.progress(name, self._n_done, len(self.models) * self._n_folds + 1)

    def refit_seconds(self, name: str) -> float:
        return _REFIT * min(outcome.fit_seconds for outcome in self.outcomes[name])

    def has_time_for(self, seconds: float, also_refit: bool = True) -> bool:
        return self.ends_at is None or seconds + also_refit * self._reserve <= self._seconds_left

    @property
    def _seconds_left(self) -> float:
        assert self.ends_at is not None
        return self.ends_at - time.monotonic()

    @property
    def _reserve(self) -> float:
        return max((self.refit_seconds(n) for n in self.running if n in self.outcomes), default=0)

    def _allowance(self, fold: int) -> float | None:
        """For a model's first fold, once some model has a result. It must leave time to refit."""
        if self.ends_at is None or fold or not self.outcomes:
            return None
        return min(self._seconds_left / (1.2 + _REFIT), self._seconds_left - self._reserve)

    def _attempt(self, task: tuple[str, int]) -> list[Outcome] | Exception:
        (name, fold), trial, started = task, self.trial, time.monotonic()
        self.report(name)
        try:
            with deadline(self._allowance(fold)):
                if trial.folds.leaves_one_out:
                    return trial.run(self.models[name])
                return [trial.try_split(self.models[name], trial.folds[fold], not fold)]
        except Exception as error:  # One model's failure must not cost the others' results.
            return error
        finally:
            self._seconds[name], self._n_done = time.monotonic() - started, self._n_done + 1

    def _run_folds(self, folds: range) -> None:
        tasks, n_jobs = [(n, fold) for n in self.running for fold in folds], self.trial.plan.n_jobs
        if self.ends_at is not None or len(tasks) < thread_count(n_jobs):
            for task in tasks:  # Each fit has all the threads.
                self._keep(task[0], parallel_map(self._attempt, [task], n_jobs)[0])
            return
        tasks.sort(key=lambda task: -self._seconds.get(task[0], list(self.models).index(task[0])))
        for task, result in zip(tasks, parallel_map(self._attempt, tasks, n_jobs), strict=True):
            self._keep(task[0], result)

    def _keep(self, name: str, result: list[Outcome] | Exception) -> None:
        if isinstance(result, TimeoutError) and self.ends_at is not None:
            self.out_of_time.append(name)
        elif isinstance(result, Exception):
            self.errors.setdefault(name, f"{type(result).__name__}: {result}")
            self.outcomes.pop(name, None)
        elif name not in self.errors:
            self.outcomes.setdefault(name, []).extend(result)

    def _scores_so_far(self, name: str) -> Any:
        trial, outcomes = self.trial, self.outcomes[name]
        if trial.scoring.scorer is not None:
            return np.array([outcome.score for outcome in outcomes])
        answers = Answers.joined([outcome.test for outcome in outcomes])
        try:
            return trial.scoring.by_block(trial.measured(answers), blocks_of(trial, answers.rows))
        except ValueError:  # It cannot give this score, which will be reported at the end.
            return np.array([np.nan])

    def _has_evidence(self) -> bool:
        """A few rows, or a few of the rarer class, can make any model look clearly worse."""
        data, outcomes = self.trial.data, self.outcomes[self.running[0]]
        rows = np.concatenate([outcome.test.rows for outcome in outcomes])
        n_rare = len(rows) - (np.bincount(data.target.values[rows]).max() if data.n_classes else 0)
        return n_rare >= _FEWEST_ROWS

    def _drop_losers(self) -> None:
        if len(self.running) < 2 or not self._has_evidence():
            return
        scores = {name: self._scores_so_far(name) for name in self.running}
        best = max(scores.values(), key=lambda own: np.nan_to_num(own.mean(), nan=-np.inf))
        for name, own in scores.items():
            if is_clearly_above(best, own, 0, _SURE):
                self.dropped.append(name)
                self._n_done += self._n_folds - len(self.outcomes[name])
