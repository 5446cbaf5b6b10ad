"""`compare`: several models on the same folds, ranked."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from workings.base.members import task_of
from workings.comparison.catalogue import build_method, default_models
from workings.evaluation.cross_validation import (
    METRIC_NAMES,
    Evaluation,
    summarise,
)
from workings.evaluation.trial import Trial
from workings.evaluation.uncertainty import are_tied
from workings.notices import counted
from workings.steps.blocks import Block, Cell, Step, Table, Text
from workings.steps.expressions import Number
from workings.steps.shown import Shown
from workings.steps.working import Working
from workings.table.target import Task

if TYPE_CHECKING:
    import polars as pl

BASELINE = "baseline"
Progress = Callable[[str, int, int], object]


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """The result of `compare`. It prints as a ranking, and shows as HTML in a notebook.

    Attributes
    ----------
    table : polars.DataFrame
        A row for each model and the baseline, best first. A model that failed has only an error.
    best : estimator
        The top scorer, refitted on all the rows.
    best_name : str
    task : {"classification", "regression"}
    evaluations : dict of Evaluation
        By name, best first.
    errors : dict of str
        By name, for the models that raised.
    """

    best: Any
    best_name: str
    task: Task
    evaluations: Mapping[str, Evaluation]
    errors: Mapping[str, str]
    subject: str

    @property
    def metric(self) -> str:
        return self.evaluations[self.best_name].metric

    @property
    def ties(self) -> list[str]:
        """The models, perhaps with the baseline, that cannot be told apart from the best."""
        best = self.evaluations[self.best_name]
        return [
            name
            for name, other in self.evaluations.items()
            if name != self.best_name and are_tied(best.scores, other.scores, best.test_per_train)
        ]

    def to_records(self) -> list[dict[str, Any]]:
        """The table as plain values."""
        tied = {self.best_name, *self.ties}
        records = [
            {
                "model": name,
                "score": result.score,
                "low": result.interval[0],
                "high": result.interval[1],
                **result.others,
                "ties_best": name in tied,
                "fit_seconds": result.fit_seconds,
                "error": None,
                "caveat": result.caveat,
            }
            for name, result in self.evaluations.items()
        ]
        blank = dict.fromkeys(records[0])
        records += [blank | {"model": name, "error": error} for name, error in self.errors.items()]
        return [
            {key: None if value != value else value for key, value in r.items()} for r in records
        ]

    @cached_property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame(
            self.to_records(),
            schema_overrides={"error": pl.String, "caveat": pl.String},
            infer_schema_length=None,
        )

    def _verdict(self) -> str:
        best, ties = self.evaluations[self.best_name], self.ties
        verdict = f"Best: {self.best_name}."
        if models := [name for name in ties if name != BASELINE]:
            verdict += f" Too close to it to call: {', '.join(models)}."
        if BASELINE in ties or best.score < best.baseline:
            verdict += " No model clearly beats the baseline."
        return verdict

    def document(self) -> Working:
        best = self.evaluations[self.best_name]
        (other,) = best.others
        rows: list[list[Cell]] = []
        for name, result in self.evaluations.items():
            low, high = result.interval
            interval = f"{low:.4f} to {high:.4f}".replace("-", "−") if low == low else ""
            figures = (
                _fixed(result.score, ".4f"),
                interval,
                _fixed(result.others[other], _OTHER_STYLE[other]),
            )
            rows.append([name, *figures, _fixed(result.fit_seconds, ".3f")])
        names = [METRIC_NAMES.get(name, name.replace("_", " ")) for name in (self.metric, other)]
        blocks: list[Block] = [
            Table(["model", names[0], "95% interval", names[1], "fit (s)"], rows)
        ]
        blocks += [Text(f"{name} failed: {error}") for name, error in self.errors.items()]
        blocks += [
            Text(f"{name}: {result.caveat}")
            for name, result in self.evaluations.items()
            if result.caveat
        ]
        guess = "commonest class" if self.task == "classification" else "mean"
        method = f"Scored by {best.method}. The baseline always predicts the {guess}."
        return Working(self.subject, [method], [Step("Ranking", [*blocks, Text(self._verdict())])])


_OTHER_STYLE = {"balanced_accuracy": ".4f", "rmse": ",.6g"}


def _fixed(value: float, style: str) -> Number:
    return Number(
        value, symbol=format(value, style).replace("-", "−") if value == value else "undefined"
    )


def _named(models: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return dict(models)
    named, uses = {}, Counter[str]()
    for model in [models] if isinstance(models, str) or hasattr(models, "fit") else models:
        name = model if isinstance(model, str) else type(model).__name__
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} {uses[name]}"] = model
    return named


def _common_task(models: Iterable[Any], task: Task | None) -> Task | None:
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}.")
    tasks = {task_of(model) for model in models if not isinstance(model, str)} | {task} - {None}
    if len(tasks) > 1:
        raise ValueError("Classifiers and regressors cannot be compared with each other.")
    return tasks.pop() if tasks else None


def _subject(trial: Trial) -> str:
    data = trial.data
    kind = f"classification into {data.n_classes:,} classes" if data.n_classes else "regression"
    return f"Predicting {data.target.name} from {counted(data.n_rows, 'row')}: {kind}"


def _ticker(report: Progress, name: str, done: int, planned: int) -> Callable[[], object]:
    """Report that a model has started. The result reports each of its folds."""
    counts = itertools.count(done)
    report(name, next(counts), planned)
    return lambda: report(name, next(counts), planned)


def compare(
    X: Any,
    y: Any,
    models: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    task: Task | None = None,
    cv: Any = 10,
    scoring: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Cross-validate several models on the same folds, and refit the best on all the rows.

    Parameters
    ----------
    X, y
        As for `fit`. Rows whose target is missing are left out.
    models : list or dict, optional
        Estimators, ours or scikit-learn's, or names such as "c45". By default, every method that
        suits the table. Of models with the same score, the first wins.
    task : {"classification", "regression"}, optional
        By default labels are classes, and so are whole numbers if there are at most 20 and each
        is used twice on average.
    cv, scoring, groups, sample_weight, random_state, n_jobs
        As for `evaluate`.
    progress : callable, optional
        Called with the model's name, the fits done and the fits planned, from any thread.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> result = wk.compare(penguins.drop("species"), penguins["species"])
    >>> result.task, result.table["model"][-1]
    ('classification', 'baseline')
    """
    named = None if models is None else _named(models)
    given = list((named or {}).values())
    estimators = None if named is None or any(isinstance(model, str) for model in given) else given
    trial = Trial(
        X,
        y,
        estimators,
        _common_task(given, task),
        scoring,
        cv,
        groups,
        sample_weight,
        random_state,
        n_jobs,
    )
    if named is None:
        named = default_models(trial.data.table, trial.task)
    named = {
        name: build_method(model, trial.task, trial.data.table) if isinstance(model, str) else model
        for name, model in named.items()
    }
    if not named or BASELINE in named:
        raise ValueError(
            f"There must be a model that suits this table, and none named {BASELINE!r}."
        )

    baseline = summarise(trial, trial.run_baseline(), None)
    evaluations, errors = {}, {}
    report, planned = progress or (lambda *_: None), len(named) * len(trial.folds) + 1
    for position, (name, model) in enumerate(named.items()):
        tick = _ticker(report, name, position * len(trial.folds), planned)
        try:
            result = summarise(trial, trial.run(model, tick), baseline.score)
            if result.score != result.score:
                raise ValueError(f"its {trial.metric} is undefined on these folds")
            evaluations[name] = result
        except Exception as error:  # One model's failure must not cost the others' results.
            errors[name] = f"{type(error).__name__}: {error}"
    if not evaluations:
        name, reason = next(iter(errors.items()))
        raise ValueError(f"Every model failed. The first was {name}, with {reason}")

    ranked = sorted((evaluations | {BASELINE: baseline}).items(), key=lambda item: -item[1].score)
    best_name = next(name for name, _ in ranked if name != BASELINE)
    report(best_name, planned - 1, planned)
    winner = named[best_name]
    if not any(winner is model for model in given) and hasattr(winner, "probability"):
        winner.set_params(probability=True)  # It changes no prediction, so the folds did without.
    best = trial.fit_on_all(winner)
    return Comparison(best, best_name, trial.task, dict(ranked), errors, _subject(trial))
