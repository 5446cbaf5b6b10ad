"""Add or drop one column at a time, as a model's cross-validated score advises."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import workings
from workings.base.convergence import warn_unconverged
from workings.engines.compiling import Array
from workings.evaluation.estimates import baseline_of, estimate
from workings.evaluation.trial import Trial
from workings.notices import counted, report_progress
from workings.table.encoded import Encoded
from workings.table.subsets import given_columns, only_columns
from workings.table.training import TrainingData

TIE = 1e-12


def simple_model(data: TrainingData) -> Any:
    return workings.NaiveBayes() if data.n_classes else workings.LinearRegression()


def _columns_of(table: Encoded, columns: list[int]) -> Encoded:
    """With the user's own, for another library's model."""
    part, origin = only_columns(table, columns), table.origin
    if origin is None:
        return part
    return part.with_origin(origin._replace(table=given_columns(origin.table, columns)))


class Round(NamedTuple):
    before: float  # The score of the columns held at its start.
    tried: list[int]
    scores: Array  # With each of those added, or dropped.
    best: int  # Its place among those tried.
    is_taken: bool


class Judge:
    """Every set of columns is scored as `evaluate` would, on the same folds."""

    def __init__(self, model: Any, trial: Trial) -> None:
        self.model, self.trial, self._unconverged = model, trial, list[str]()
        self.metric = trial.scoring.label

    def score(self, columns: list[int]) -> float:
        """With no columns, the baseline's."""
        trial = copy.copy(self.trial)
        if columns:
            trial.data = replace(trial.data, table=_columns_of(trial.data.table, columns))
        outcomes = trial.run(self.model, False) if columns else baseline_of(trial)[1]
        self._unconverged += [one.unconverged for one in outcomes if one.unconverged]
        return estimate(trial, outcomes).score

    def scores(self, sets: Sequence[list[int]]) -> Array:
        """A score that is undefined, such as precision with no positives, counts as the worst."""
        scores = np.array([self.score(columns) for columns in sets])
        known = scores[np.isfinite(scores)]
        return np.where(np.isfinite(scores), scores, known.min(initial=0))

    def report(self) -> None:
        if said := self._unconverged:
            warn_unconverged(f"In {counted(len(said), 'fit')} while choosing columns: {said[0]}")


def search(
    judge: Judge, is_forward: bool, k: int | None, threshold: float | None
) -> tuple[list[int], list[Round]]:
    """The columns to keep, of which there is at least one. A tie favours the earlier column."""
    every = list(range(judge.trial.data.table.schema.n_columns))
    held, rounds = [] if is_forward else every, list[Round]()
    least = (0.0 if k is None else -np.inf) if threshold is None else threshold
    most, before = min(k or len(every), len(every)), judge.scores([held])[0]
    while len(held) < most if is_forward else len(held) > 1:
        if not is_forward and least == -np.inf and len(held) <= most and rounds:
            break
        tried = [at for at in every if at not in held] if is_forward else held
        scores = judge.scores([sorted({*held} ^ {at}) for at in tried])
        leaders = np.flatnonzero(scores >= scores.max() - TIE * abs(scores.max()))
        best = int(leaders[0 if is_forward else -1])
        worth = (scores[best] - before) * (1 if is_forward else -1)
        pays = worth > least + TIE * abs(before)
        is_taken = (pays or not held) if is_forward else (not pays or len(held) > most)
        rounds.append(Round(before, tried, scores, best, bool(is_taken)))
        if not is_taken:
            break
        held, before = sorted({*held} ^ {tried[best]}), scores[best]
        report_progress(f"{counted(len(held), 'column')}: {judge.metric} {before:.4f}")
    judge.report()
    return held, rounds


def worths(rounds: Sequence[Round], n_columns: int, is_forward: bool) -> Array:
    """What each column added to the score when it was last tried."""
    found = np.zeros(n_columns)
    for one in rounds:
        found[one.tried] = (one.scores - one.before) * (1 if is_forward else -1) + 0.0
    return found
