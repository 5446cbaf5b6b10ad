"""One table and one set of folds, on which any number of models can be tried."""

import copy
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.convergence import collecting_unconverged
from workings.base.folds import SPLITS, Split, make_folds
from workings.base.foreign import as_given
from workings.base.members import fitted, task_of, unwrapped
from workings.base.positive import positive_class
from workings.engines.compiling import Array
from workings.engines.threads import parallel_map
from workings.evaluation.baseline import Baseline, as_estimator
from workings.evaluation.capacity import rows_per_parameter
from workings.evaluation.copies import COPIES, copy_groups
from workings.evaluation.metrics import AmountMetrics, ClassMetrics, Metrics
from workings.evaluation.outcomes import Answers, Outcome
from workings.evaluation.plans import Plan, read_data
from workings.evaluation.scoring import choose_scoring
from workings.table.target import Task
from workings.table.training import TrainingData, Unlabelled, comparable

_SECONDS_WORTH_THREADS = 0.002
_MOST_TRAINING_ROWS_SCORED = 2000


class Trial:
    """The table is encoded once, yet each fold's model sees no trace of its test rows."""

    def __init__(self, data: TrainingData, plan: Plan) -> None:
        self.data = data
        self.task: Task = "classification" if data.n_classes else "regression"
        self.positive = positive_class(data.target, plan.positive)
        self.scoring = choose_scoring(plan.scoring, data, self.positive)
        self._given_positions = data.given_positions
        units = plan.groups if plan.time is None else plan.time
        self._units = None if units is None or data.unlabelled is None else comparable(units)
        is_shuffled = isinstance(plan.cv, int | float) and plan.groups is None and plan.time is None
        copies = copy_groups(data) if is_shuffled else None
        self.plan = plan = plan if copies is None else replace(plan, groups=copies)
        self.folds = make_folds(
            data,
            plan.cv,
            plan.groups,
            plan.random_state,
            needs_every_class=self.scoring.scorer is not None,
            time=plan.time,
            repeats=plan.repeats,
        )
        if copies is not None:
            self.folds.call_groups(COPIES)

    @classmethod
    def of(cls, model: Any, X: Any, y: Any, plan: Plan) -> "Trial":
        return cls(read_data(X, y, [model], task_of(model), plan), plan)

    @property
    def has_table(self) -> bool:
        return not self.data.table.is_blank

    def within(self, rows: Array) -> "Trial":
        """The same kind of trial on only some rows, to choose something without seeing the rest."""
        plan, units, inner = self.plan, self.folds.units, copy.copy(self)
        inner.data = self.data.take(rows, self._unlabelled_for(rows))
        inner._given_positions = self._given_positions[rows]
        own = None if units is None else units[rows]
        fits_any_rows = hasattr(plan.cv, "split") and not hasattr(plan.cv, "test_fold")
        inner.folds = make_folds(
            inner.data,
            5
            if SPLITS.accepts(plan.cv) and (not fits_any_rows or plan.groups is not None)
            else plan.cv,
            None if plan.groups is None else own,
            plan.random_state,
            self.scoring.scorer is not None,
            time=None if plan.time is None else own,
        )
        return inner

    def _unlabelled_for(self, train: Array) -> Unlabelled | None:
        """Those that are not later than these rows, nor in a group that is held out from them."""
        rest = self.data.unlabelled
        if rest is not None and (trains_on := self.folds.trains_on) is not None:
            could_be_theirs = trains_on[:, self._given_positions[train]].all(axis=1)
            rest = rest.only(np.logical_and.reduce(trains_on[could_be_theirs])[rest.rows])
        if rest is None or self._units is None:
            return rest
        own, labelled = self._units[rest.rows], self._units[self._given_positions]
        if self.plan.time is not None:
            return rest.only(own <= labelled[train].max())
        return rest.only((own == own) & ~np.isin(own, np.setdiff1d(labelled, labelled[train])))

    def training(self, rows: Array) -> TrainingData:
        """What a model may learn from, if it is to be tested on the other labelled rows."""
        return self.data.fold(rows, self._unlabelled_for(rows))

    def measured(self, answers: Answers) -> Metrics:
        target, rows = self.data.target, answers.rows
        weights = np.ones(len(rows)) if self.data.weights is None else self.data.weights[rows]
        common = target.name, target.values[rows], answers.predictions, weights
        if target.classes is None:
            return AmountMetrics(*common)
        return ClassMetrics(*common, target.classes, self.positive, *answers[2:])

    def fit_on_all(self, model: Any) -> Any:
        return unwrapped(fitted(model, self.data, self.plan.random_state))

    def _scorer_score(self, model: Any, rows: Array) -> float | None:
        if self.scoring.scorer is None:
            return None
        data, classes = self.data, self.data.target.classes
        y = data.target.values[rows] if classes is None else classes[data.target.values[rows]]
        weights = {} if data.weights is None else {"sample_weight": data.weights[rows]}
        return float(self.scoring.scorer(model, as_given(data.table.take(rows)), y, **weights))

    def _with_training(self, outcome: Outcome, member: Any, train: Array) -> Outcome:
        data, rows = self.data, train
        if len(train) > _MOST_TRAINING_ROWS_SCORED:
            rows = np.sort(
                np.random.default_rng(0).choice(train, _MOST_TRAINING_ROWS_SCORED, False)
            )
        return outcome._replace(
            training=Answers.of(member, data.table, rows, data.target.classes),
            training_score=self._scorer_score(unwrapped(member), rows),
            rows_per_parameter=rows_per_parameter(member, len(train)),
        )

    def try_split(self, model: Any, split: Split, score_training: bool = False) -> Outcome:
        data, started = self.data, time.perf_counter()
        with collecting_unconverged() as said:
            member = fitted(model, self.training(split.train), self.plan.random_state)
        seconds = time.perf_counter() - started
        test = Answers.of(member, data.table, split.test, data.target.classes)
        score = self._scorer_score(unwrapped(member), split.test)
        outcome = Outcome(test, seconds, score, said[0] if said else None)
        return self._with_training(outcome, member, split.train) if score_training else outcome

    def each(self, attempt: Callable[[Any], Outcome], tasks: Sequence[Any]) -> list[Outcome]:
        """Threads only slow down fits that are mostly Python. The results are the same anyway."""
        n_jobs = self.plan.n_jobs
        (first,) = parallel_map(attempt, tasks[:1], n_jobs)
        is_slow = first.fit_seconds > _SECONDS_WORTH_THREADS
        return [first, *parallel_map(attempt, tasks[1:], n_jobs if is_slow else 1)]

    def run(self, model: Any, score_training: bool = True) -> list[Outcome]:
        """The first fold's model also answers for its training rows."""
        if self.folds.leaves_one_out and (outcome := self._by_shortcut(model)):
            return [outcome]
        folds = range(len(self.folds))
        return self.each(
            lambda fold: self.try_split(model, self.folds[fold], score_training and not fold), folds
        )

    def _by_shortcut(self, model: Any) -> Outcome | None:
        from workings.evaluation.shortcuts import has_shortcut, left_out_answers

        if self.scoring.scorer is not None or not has_shortcut(model, self.data):
            return None
        every, started = np.arange(self.data.n_rows), time.perf_counter()
        member = fitted(model, self.data, self.plan.random_state)
        seconds = time.perf_counter() - started
        if (answers := left_out_answers(member, self.data)) is None:
            return None
        refits = [
            self.try_split(model, Split(np.delete(every, row), every[row : row + 1])).test
            for row in np.setdiff1d(every, answers.rows)
        ]
        outcome = Outcome(Answers.joined([answers, *refits]), seconds)
        return self._with_training(outcome, member, every)

    def run_baseline(self, baseline: Baseline) -> list[Outcome]:
        if self.folds.leaves_one_out and self.scoring.scorer is None:
            return [Outcome(baseline.answers(None))]
        classes = self.data.target.classes
        answers = (baseline.answers(self.folds[fold]) for fold in range(len(self.folds)))
        return [
            Outcome(one, score=self._scorer_score(as_estimator(one, classes), one.rows))
            for one in answers
        ]
