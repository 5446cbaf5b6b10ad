"""One table and one set of folds, on which any number of models can be tried."""

import copy
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from workings.base.estimator import Estimator, class_positions
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map
from workings.evaluation.baseline import baseline_for, best_constant
from workings.evaluation.folds import Split, make_folds
from workings.table.encoded import Encoded
from workings.table.encoding import learn_table
from workings.table.schema import Schema
from workings.table.target import Task
from workings.table.training import supervised

_SECONDS_WORTH_THREADS = 0.002


class Outcome(NamedTuple):
    """Of one fold."""

    test: Array
    predictions: Array  # Numbers, or positions among the whole table's classes.
    score: float | None  # From a scikit-learn scorer, if one was asked for.
    fit_seconds: float


def _is_ours(model: Any) -> bool:
    """A user's subclass may override `fit`, so it is treated as any other estimator."""
    return isinstance(model, Estimator) and type(model).__module__.startswith("workings.")


class Trial:
    """The table is encoded once, yet each fold's model sees no trace of its test rows."""

    def __init__(
        self,
        X: Any,
        y: Any,
        models: Sequence[Any] | None,
        task: Task | None,
        cv: Any,
        groups: Any,
        sample_weight: Any,
        seed: int | None,
        n_jobs: int | None,
    ) -> None:
        if models is None or any(map(_is_ours, models)):
            table = learn_table(X, n_jobs)
        else:  # Other libraries' pipelines take things that are not tables, such as lists of texts.
            n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
            table = Encoded(Schema(1), n_rows, np.zeros((n_rows, 1)))
        self.data = supervised(table, y, sample_weight, task)
        self.task: Task = "classification" if self.data.n_classes else "regression"
        target = self.data.target
        if target.values.min() == target.values.max():
            only = target.values[0] if target.classes is None else target.classes[target.values[0]]
            raise ValueError(
                f"The target {target.name!r} is always {only}, so there is nothing to predict."
            )
        self.folds = make_folds(self.data, cv, groups, seed)
        self._X, self._seed, self._n_jobs = X, seed, n_jobs

    def _seeded(self, model: Any) -> Any:
        model = clone(model)
        if getattr(model, "random_state", 0) is None:
            model.random_state = self._seed
        return model

    def _raw(self, rows: Array) -> tuple[Any, Array, dict[str, Array]]:
        """Some rows as the user gave them, their targets, and their weights as a keyword."""
        data, target = self.data, self.data.target
        X = _safe_indexing(self._X, rows if data.kept is None else data.kept[rows])
        y = target.values[rows] if target.classes is None else target.classes[target.values[rows]]
        return X, y, {} if data.weights is None else {"sample_weight": data.weights[rows]}

    def fit_on_all(self, model: Any) -> Any:
        model = self._seeded(model)
        if _is_ours(model):
            model.fit_encoded(self.data)
            return model
        X, y, weights = self._raw(np.arange(self.data.n_rows))
        return model.fit(X, y, **weights)

    def _try_fold(self, model: Any, split: Split, scorer: Any) -> Outcome:
        classes, started = self.data.target.classes, time.perf_counter()
        if _is_ours(model):
            model.fit_encoded(self.data.fold(split.train))
            seconds = time.perf_counter() - started
            predictions = model.predict_encoded(
                self.data.table.take(split.test).in_schema(model.schema_)
            )
            if classes is not None and model.classes_ is not classes:
                predictions = class_positions(model.classes_, classes)[predictions]
        else:
            X, y, weights = self._raw(split.train)
            model.fit(X, y, **weights)
            seconds = time.perf_counter() - started
            predictions = np.asarray(model.predict(self._raw(split.test)[0])).reshape(-1)
            if classes is not None:
                predictions = class_positions(predictions, classes)
        if scorer is None:
            return Outcome(split.test, predictions, None, seconds)
        X, y, weights = self._raw(split.test)
        return Outcome(split.test, predictions, float(scorer(model, X, y, **weights)), seconds)

    def run(self, model: Any, scorer: Any, on_fold: Callable[[], object]) -> list[Outcome]:
        template = self._seeded(model)
        is_plain = _is_ours(model) and not isinstance(
            getattr(model, "random_state", 0), np.random.RandomState
        )

        def try_fold(fold: int) -> Outcome:
            fresh = copy.copy(template) if is_plain else clone(template)
            outcome = self._try_fold(fresh, self.folds[fold], scorer)
            on_fold()
            return outcome

        (first,) = parallel_map(try_fold, [0], self._n_jobs)
        # Threads only slow down fits that are mostly Python. The results are the same either way.
        n_jobs = self._n_jobs if first.fit_seconds > _SECONDS_WORTH_THREADS else 1
        return [first, *parallel_map(try_fold, range(1, len(self.folds)), n_jobs)]

    def run_baseline(self, scorer: Any) -> list[Outcome]:
        """Always predict the training rows' commonest class, or their mean."""
        if scorer is not None:
            return self.run(baseline_for(self.task), scorer, lambda: None)
        values, weights, outcomes = self.data.target.values, self.data.weights, []
        for fold in range(len(self.folds)):
            train, test = self.folds[fold]
            guess = best_constant(
                values[train], None if weights is None else weights[train], self.task
            )
            outcomes.append(Outcome(test, np.full(len(test), guess), None, 0.0))
        return outcomes
