"""Add or drop one column at a time, as a model's cross-validated score advises."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

import workings
from workings.base.convergence import collecting_unconverged, warn_unconverged
from workings.base.folds import Folds
from workings.base.foreign import as_given
from workings.base.members import fitted, predictions_of, unwrapped
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map
from workings.notices import counted, report_progress
from workings.preparation.columns import columns_of
from workings.table.encoded import Encoded
from workings.table.schema import Schema
from workings.table.training import TrainingData

TIE = 1e-12
_SECONDS_WORTH_THREADS = 0.002


def simple_model(data: TrainingData) -> Any:
    return workings.NaiveBayes() if data.n_classes else workings.LinearRegression()


class Round(NamedTuple):
    before: float  # The score of the columns held at its start.
    tried: list[int]
    scores: Array  # With each of those added, or dropped.
    best: int  # Its place among those tried.
    is_taken: bool


class Judge:
    """Every set of columns is scored on the same folds."""

    def __init__(
        self, model: Any, data: TrainingData, folds: Folds, scoring: Any, seed: Any, n_jobs: Any
    ) -> None:
        self.model, self.data, self.folds, self._seed = model, data, folds, seed
        self._n_jobs, self._is_slow, self._unconverged = n_jobs, False, list[str]()
        self.metric, self._scorer = "accuracy" if data.n_classes else "R²", None
        if scoring is not None:
            from sklearn.metrics import get_scorer

            self._scorer = get_scorer(scoring)
            self.metric = scoring if isinstance(scoring, str) else "score"
        values = data.target.values
        squares = (values - np.average(values, weights=data.weights)) ** 2
        self._variance = np.average(squares, weights=data.weights) or 1.0

    def _score(self, member: Any, table: Encoded, rows: Array) -> float:
        """As in `evaluate`, a fold's R² is measured against the variance of all the rows."""
        truth, classes = self.data.target.values[rows], self.data.target.classes
        weights = None if self.data.weights is None else self.data.weights[rows]
        if self._scorer is not None:
            y = truth if classes is None else classes[truth]
            extra = {} if weights is None else {"sample_weight": weights}
            given = as_given(table.in_schema(member.schema_))
            return float(self._scorer(unwrapped(member), given, y, **extra))
        predictions = predictions_of(member, table, classes)
        if classes is not None:
            return float(np.average(predictions == truth, weights=weights))
        return 1 - float(np.average((predictions - truth) ** 2, weights=weights) / self._variance)

    def _in_fold(self, fold: int, sets: Sequence[list[int]]) -> list[float]:
        train_rows, rows = self.folds[fold]
        train, test = self.data.fold(train_rows), self.data.table.take(rows)

        def attempt(columns: list[int]) -> float:
            model, started = self.model if columns else simple_model(train), time.perf_counter()
            with collecting_unconverged() as said:
                member = fitted(
                    model, replace(train, table=_part(train.table, columns)), self._seed
                )
            self._unconverged += said
            self._is_slow = time.perf_counter() - started > _SECONDS_WORTH_THREADS
            return self._score(member, _part(test, columns), rows)

        # Threads only slow down fits that are mostly Python. The results are the same either way.
        return parallel_map(attempt, sets, self._n_jobs if self._is_slow else 1)

    def scores(self, sets: Sequence[list[int]]) -> Array:
        scores = np.mean([self._in_fold(fold, sets) for fold in range(len(self.folds))], axis=0)
        if not np.isfinite(scores).all():
            raise ValueError(f"The {self.metric} is undefined on some fold. Use fewer folds.")
        return scores

    def report(self) -> None:
        if said := self._unconverged:
            warn_unconverged(f"In {counted(len(said), 'fit')} while choosing columns: {min(said)}")


def _part(table: Encoded, columns: list[int]) -> Encoded:
    """No columns are as good as one constant column."""
    if columns:
        return columns_of(table, columns)
    return Encoded(Schema(1), table.n_rows, np.zeros((table.n_rows, 1)), True)


def search(
    judge: Judge, is_forward: bool, k: int | None, threshold: float | None
) -> tuple[list[int], list[Round]]:
    """The columns to keep, of which there is at least one. A tie favours the earlier column."""
    every = list(range(judge.data.table.schema.n_columns))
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
