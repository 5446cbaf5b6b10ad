"""One table and one set of folds, on which any number of models can be tried."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from workings.base.convergence import collecting_unconverged
from workings.base.estimator import Estimator, class_positions
from workings.base.folds import Split, make_folds
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map
from workings.evaluation.baseline import Majority, Mean, count_rows
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table
from workings.table.schema import Schema
from workings.table.target import Task
from workings.table.training import supervised

USUAL_METRICS = {"classification": "accuracy", "regression": "r2"}
_SECONDS_WORTH_THREADS = 0.002


class Outcome(NamedTuple):
    """Of one fold."""

    test: Array
    predictions: Array  # Numbers, or positions among the whole table's classes.
    score: float | None  # From a scikit-learn scorer, if one was asked for.
    fit_seconds: float
    unconverged: str | None = None  # What the fit said, if it stopped short.


def _is_ours(model: Any) -> bool:
    """A user's subclass may override `fit`, so it is treated as any other estimator."""
    return isinstance(model, Estimator) and type(model).__module__.startswith("workings.")


def _is_simple(value: object) -> bool:
    return value is None or isinstance(value, str | int | float)


def _choose_metric(scoring: Any, task: Task) -> tuple[str, Any]:
    """The metric's name, and its scikit-learn scorer unless it is the usual one for the task."""
    if scoring is None or scoring == USUAL_METRICS[task]:
        return USUAL_METRICS[task], None
    from sklearn.metrics import get_scorer

    name = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
    return name, get_scorer(scoring)


class Trial:
    """The table is encoded once, yet each fold's model sees no trace of its test rows."""

    def __init__(
        self,
        X: Any,
        y: Any,
        models: Sequence[Any] | None,
        task: Task | None,
        scoring: Any,
        cv: Any,
        groups: Any,
        sample_weight: Any,
        seed: int | None,
        n_jobs: int | None,
    ) -> None:
        if models is None or any(map(_is_ours, models)):
            table = learn_table(X, n_jobs)
        else:  # Other libraries' pipelines take things that are not tables, such as lists of texts.
            n_rows = count_rows(X)
            table = Encoded(Schema(1), n_rows, np.zeros((n_rows, 1)))
        self.data = supervised(table, y, sample_weight, task)
        self.task: Task = "classification" if self.data.n_classes else "regression"
        target = self.data.target
        if target.values.min() == target.values.max():
            only = target.values[0] if target.classes is None else target.classes[target.values[0]]
            raise ValueError(
                f"The target {target.name!r} is always {only}, so there is nothing to predict."
            )
        self.metric, self._scorer = _choose_metric(scoring, self.task)
        self.folds = make_folds(self.data, cv, groups, seed, self._scorer is not None)
        self._X, self._seed, self._n_jobs = X, seed, n_jobs

    def _fresh(self, model: Any) -> Any:
        """An unfitted copy, with our seed wherever it had none."""
        if _is_ours(model) and all(map(_is_simple, (given := model.own_parameters).values())):
            seed = {"random_state": self._seed} if given.get("random_state", 0) is None else {}
            return type(model)(**given | seed)  # Far quicker than `clone`.
        model = clone(model)
        names = [name for name, value in model.get_params().items() if value is None]
        seeds = {name: self._seed for name in names if name.rpartition("__")[2] == "random_state"}
        return model.set_params(**seeds)

    def _raw(self, rows: Array) -> tuple[Any, Array, dict[str, Array]]:
        """Some rows as the user gave them, their targets, and their weights as a keyword."""
        data, target = self.data, self.data.target
        X = _safe_indexing(self._X, data.given(rows))
        y = target.values[rows] if target.classes is None else target.classes[target.values[rows]]
        return X, y, {} if data.weights is None else {"sample_weight": data.weights[rows]}

    def fit_on_all(self, model: Any) -> Any:
        model = self._fresh(model)
        if _is_ours(model):
            model.fit_encoded(self.data)
            return model
        X, y, weights = self._raw(np.arange(self.data.n_rows))
        return model.fit(X, y, **weights)

    def _try_fold(self, model: Any, split: Split) -> Outcome:
        classes, started = self.data.target.classes, time.perf_counter()
        if _is_ours(model):
            with collecting_unconverged() as said:
                model.fit_encoded(self.data.fold(split.train))
            seconds = time.perf_counter() - started
            predictions = model.predict_encoded(
                self.data.table.take(split.test).in_schema(model.schema_)
            )
            if classes is not None and model.classes_ is not classes:
                predictions = class_positions(model.classes_, classes)[predictions]
        else:
            X, y, weights = self._raw(split.train)
            with collecting_unconverged() as said:
                model.fit(X, y, **weights)
            seconds = time.perf_counter() - started
            predictions = np.asarray(model.predict(self._raw(split.test)[0])).reshape(-1)
            if classes is not None:
                predictions = class_positions(predictions, classes)
        score = self._score(model, split.test)
        return Outcome(split.test, predictions, score, seconds, said[0] if said else None)

    def _score(self, model: Any, rows: Array) -> float | None:
        if self._scorer is None:
            return None
        X, y, weights = self._raw(rows)
        return float(self._scorer(model, X, y, **weights))

    def run(self, model: Any, on_fold: Callable[[], object]) -> list[Outcome]:
        def try_fold(fold: int) -> Outcome:
            outcome = self._try_fold(self._fresh(model), self.folds[fold])
            on_fold()
            return outcome

        (first,) = parallel_map(try_fold, [0], self._n_jobs)
        # Threads only slow down fits that are mostly Python. The results are the same either way.
        n_jobs = self._n_jobs if first.fit_seconds > _SECONDS_WORTH_THREADS else 1
        return [first, *parallel_map(try_fold, range(1, len(self.folds)), n_jobs)]

    def run_baseline(self) -> list[Outcome]:
        """Always predict the whole table's commonest class, or the training rows' mean.

        In balanced classes, a fold's own commonest class is the rarest in its test rows, so it
        would score below chance and make any model look good.
        """
        target, weights, outcomes = self.data.target, self.data.weights, []
        model: Any = None if target.classes is None else Majority(target, weights)
        for fold in range(len(self.folds)):
            train, test = self.folds[fold]
            if target.classes is None:
                model = Mean(target.values[train], None if weights is None else weights[train])
            guesses = np.full(len(test), model.guess)
            outcomes.append(Outcome(test, guesses, self._score(model, test), 0.0))
        return outcomes
