"""`compare`: several models on the same folds, ranked."""

import math
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from workings.base.members import task_of
from workings.base.parameters import NONE, POSITIVE
from workings.comparison.blend import BLEND, blend_of
from workings.comparison.catalogue import build_method, complexity, default_models
from workings.comparison.racing import Progress, Race
from workings.comparison.result import Comparison
from workings.evaluation.baseline import BASELINE
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.plans import Plan, read_data
from workings.evaluation.scoring import AUTOMATIC
from workings.evaluation.trial import Trial
from workings.table.target import Task

_MOST_ROWS_FOR_TEN_FOLDS = 500


def _named(models: Iterable[Any] | Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return dict(models)
    named, uses = {}, Counter[str]()
    for model in [models] if isinstance(models, str) or hasattr(models, "fit") else models:
        name = model if isinstance(model, str) else type(model).__name__
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} {uses[name]}"] = model
    return named


def _common_task(estimators: Iterable[Any], task: Task | None) -> Task | None:
    if task not in (None, "classification", "regression"):
        raise ValueError(f"task must be 'classification' or 'regression', not {task!r}.")
    tasks = {*map(task_of, estimators), task} - {None}
    if len(tasks) > 1:
        raise ValueError("Classifiers and regressors cannot be compared with each other.")
    return tasks.pop() if tasks else None


def _evaluations(race: Race) -> dict[str, Evaluation]:
    """Simplest first. A model whose score cannot be found joins the race's errors."""
    evaluations = {}
    for name in sorted(race.outcomes, key=lambda name: complexity(name, race.models[name])):
        try:
            result = Evaluation(race.trial, race.outcomes[name])
            if result.score != result.score:
                raise ValueError(f"its {result.metric} is undefined on these folds")
            evaluations[name] = result
        except ValueError as error:
            race.errors[name] = f"ValueError: {error}"
    if not evaluations:
        name, reason = next(iter(race.errors.items()))
        raise ValueError(f"Every model failed. The first was {name}, with {reason}")
    return evaluations


def _score(result: Evaluation) -> float:
    """Scores that differ only by rounding are equal."""
    return round(result.score, 12)


def _merit(result: Evaluation) -> tuple[float, float]:
    """On few rows, scores often tie exactly. The better probabilities then predict better."""
    metrics: Any = result.metrics
    if not getattr(metrics, "has_probabilities", False):
        return _score(result), -math.inf
    errors = np.square(metrics.confidence).sum(axis=1) - 2 * metrics.probabilities_of_truth
    return _score(result), -round(float(np.average(errors, weights=metrics.weights)), 3)


def _finish(race: Race, skipped: dict[str, str], blends: bool, given: list[Any]) -> Comparison:
    trial, models, evaluations = race.trial, dict(race.models), _evaluations(race)
    finalists = {name: one for name, one in evaluations.items() if name not in race.dropped}
    skipped |= dict.fromkeys(race.out_of_time, "the budget left too little time")
    blend = blend_of(finalists) if blends else None
    if blend and not race.has_time_for(sum(map(race.refit_seconds, blend.weights)), False):
        skipped[BLEND], blend = "the budget left too little time", None
    if blend:
        finalists[BLEND], models[BLEND] = blend.evaluation, blend.build(models)
    best_name = max(finalists, key=lambda name: _merit(finalists[name]))
    race.report(best_name)
    winner = models[best_name]
    if not any(winner is model for model in given) and hasattr(winner, "probability"):
        winner.set_params(probability=True)  # It changes no prediction, so the folds did without.

    baseline = finalists[best_name].of_baseline
    is_last = not any(baseline.score > one.score for one in finalists.values())
    everything = evaluations | finalists | {BASELINE: baseline}

    def place(name: str) -> tuple[bool, float, bool]:
        is_behind = name in race.dropped or (name == BASELINE and is_last)
        return is_behind, -_score(everything[name]), name != best_name

    return Comparison(
        trial.fit_on_all(winner),
        best_name,
        {name: everything[name] for name in sorted(everything, key=place)},
        list(finalists),
        blend.weights if blend else {},
        [name for name in race.dropped if name in evaluations],
        skipped,
        race.errors,
    )


def compare(
    X: Any,
    y: Any,
    models: Iterable[Any] | Mapping[str, Any] | None = None,
    *,
    task: Task | None = None,
    cv: Any = None,
    scoring: Any = AUTOMATIC,
    budget: float | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Comparison:
    """Cross-validate several models on the same folds, and refit the best on all the rows.

    Parameters
    ----------
    X, y
        As for `fit`. Rows whose target is missing are left out.
    models : list or dict, optional
        Estimators, ours or scikit-learn's, or names such as "c45". Each runs every fold. By
        default, every family that suits the table and a blend of the best, and clear losers are
        dropped early. Of equal scores, the better probabilities win, and then the simpler model.
    task : {"classification", "regression"}, optional
        By default labels are classes, and so are whole numbers if there are at most 20 and each
        is used twice on average.
    cv : optional
        As for `evaluate`. By default 10 folds, or 5 past 500 rows.
    scoring : str or callable, default="auto"
        As for `evaluate`.
    budget : float, optional
        Seconds. Slow models are stopped, and later folds left out, to finish within them.
    progress : callable, optional
        Called with the model's name, the fits done and the fits planned, from any thread.
    options
        Those of `evaluate`: `repeats`, `groups`, `time`, `positive`, `baseline`, `sample_weight`,
        `random_state` and `n_jobs`.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> result = wk.compare(penguins.drop("species"), penguins["species"])
    >>> result.task, result.table["model"][-1]
    ('classification', 'baseline')
    """
    (POSITIVE | NONE).check("budget", budget)
    ends_at = None if budget is None else time.monotonic() + budget
    plan, named = Plan(cv, scoring, **options), {} if models is None else _named(models)
    given = [model for model in named.values() if not isinstance(model, str)]
    data = read_data(X, y, given * (len(given) == len(named)), _common_task(given, task), plan)
    if cv is None:
        plan = replace(plan, cv=10 if data.n_rows <= _MOST_ROWS_FOR_TEN_FOLDS else 5)
    trial, skipped = Trial(data, plan), dict[str, str]()
    if models is None:
        named, skipped = default_models(data)
    named = {
        name: build_method(model, trial.task, data) if isinstance(model, str) else model
        for name, model in named.items()
    }
    if not named or BASELINE in named:
        raise ValueError(f"There must be a model to try, and none named {BASELINE!r}.")
    race = Race(trial, named, models is None, progress or (lambda *_: None), ends_at)
    race.run()
    return _finish(race, skipped, models is None, given)
