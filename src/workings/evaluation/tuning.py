"""`tune`: search parameters, and score the search on rows that it never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sklearn.base import clone

from workings.base.parameters import whole
from workings.evaluation.cross_validation import Evaluation
from workings.evaluation.estimates import estimate
from workings.evaluation.knobs import required_knobs
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.evaluation.wording import figure, written
from workings.notices import counted, report_progress
from workings.steps.blocks import Cell, Step, Table, Text, left_out
from workings.steps.figures import Axis, Bars, Figure
from workings.steps.shown import Shown
from workings.steps.working import Working

if TYPE_CHECKING:
    import polars as pl

_MOST_SHOWN = 12
Settings = Mapping[str, Any]


def _text(settings: Settings) -> str:
    values = (
        f"{value:.4g}" if isinstance(value, float) else repr(value) for value in settings.values()
    )
    return ", ".join(f"{name}={value}" for name, value in zip(settings, values, strict=True))


@dataclass(frozen=True, repr=False)
class Tuning(Shown):
    """The result of `tune`.

    Attributes
    ----------
    best : estimator
        With `best_params`, refitted on all the rows.
    best_params : dict
    score, interval
        What to expect on new rows. Each fold ran a search of its own, without its test rows.
    selection_score : float
        The score that `best_params` were chosen for, which flatters them.
    evaluation : Evaluation
        Every metric of those folds.
    table : polars.DataFrame
        Each candidate's selection score, best first.
    """

    best: Any
    evaluation: Evaluation
    ranking: Sequence[tuple[Settings, float]]
    errors: Mapping[str, str]

    @property
    def best_params(self) -> dict[str, Any]:
        return dict(self.ranking[0][0])

    @property
    def selection_score(self) -> float:
        return self.ranking[0][1]

    @property
    def score(self) -> float:
        return self.evaluation.score

    @property
    def interval(self) -> tuple[float, float]:
        return self.evaluation.interval

    @property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        rows = [(_text(settings), score) for settings, score in self.ranking]
        return pl.DataFrame(rows, ["parameters", "selection_score"], orient="row")

    def document(self) -> Working:
        result, shown = self.evaluation, self.ranking[:_MOST_SHOWN]
        label, names = result.trial.scoring.label, [_text(settings) for settings, _ in shown]
        rows: list[list[Cell]] = [[_text(settings), figure(score)] for settings, score in shown]
        dots = Bars("", [score for _, score in shown], as_dots=True)
        blocks = [
            Table(["parameters", label], rows),
            *left_out(len(self.ranking), len(shown), "candidates"),
            *(Text(f"{name} failed: {error}") for name, error in self.errors.items()),
            Figure("Candidates", [dots], Axis(label), Axis(names=names)),
        ]
        baseline = written(result.baseline, result.score)
        headlines = [
            f"Best: {names[0]}.",
            f"On new rows expect {result.score_text()}. The baseline scores {baseline}. That is by "
            f"{result.method}, with a whole search in each fold. The scores below chose the "
            "winner, so they flatter it.",
            *result.notes,
        ]
        title = f"Tuning: {counted(len(self.ranking) + len(self.errors), 'candidate')}"
        return Working(title, headlines, [Step("Selection", blocks)])


def _candidates(model: Any, parameters: Any, n_iter: int, seed: int | None) -> list[Settings]:
    from sklearn.model_selection import ParameterGrid, ParameterSampler

    if parameters is None:
        parameters = dict(required_knobs(model, "parameters"))
    grids = [parameters] if isinstance(parameters, Mapping) else list(parameters)
    is_random = any(hasattr(values, "rvs") for grid in grids for values in grid.values())
    if is_random or len(ParameterGrid(grids)) > n_iter:
        return list(ParameterSampler(grids, n_iter, random_state=seed))
    return list(ParameterGrid(grids))


def _search(trial: Trial, models: list[Any]) -> tuple[list[tuple[int, float]], dict[int, str]]:
    """The models' positions and scores, best first, and the errors of those that failed."""
    scores, errors = {}, {}
    for position, model in enumerate(models):
        try:
            scores[position] = estimate(trial, trial.run(model, score_training=False)).score
        except ValueError as error:  # One bad value must not cost the others' results.
            errors[position] = str(error)
    ranking = sorted(((at, s) for at, s in scores.items() if s == s), key=lambda item: -item[1])
    if not ranking:
        reason = next(iter(errors.values()), f"its {trial.scoring.name} is undefined.")
        raise ValueError(f"Every candidate failed. The first said: {reason}")
    return ranking, errors


def tune(
    model: Any,
    X: Any,
    y: Any,
    parameters: Any = None,
    *,
    n_iter: int = 60,
    cv: Any = 5,
    **options: Any,
) -> Tuning:
    """Choose parameters by cross-validation, and score that choice by nested cross-validation.

    Parameters
    ----------
    model, X, y, cv, options
        As for `evaluate`.
    parameters : dict or list of dicts, optional
        The values to try for each, as lists or SciPy distributions. By default, the usual ones for
        this kind of model, simplest first. Of candidates with the same score, the first wins.
    n_iter : int, default=60
        The most candidates. If there are more, this many are drawn at random.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("species"), penguins["species"]
    >>> wk.tune(wk.DecisionTreeClassifier(), X, y, {"max_depth": [1, 4]}).best_params
    {'max_depth': 4}
    """
    whole(1).check("n_iter", n_iter)
    trial = Trial.of(model, X, y, Plan(cv, **options))
    candidates = _candidates(model, parameters, n_iter, trial.plan.random_state)
    models = [clone(model).set_params(**clone(settings, safe=False)) for settings in candidates]
    ranking, errors = _search(trial, models)
    outcomes = []
    for fold in range(len(trial.folds)):
        report_progress(f"Searching again, in fold {fold + 1} of {len(trial.folds)}")
        (chosen, _), *_ = _search(trial.within(trial.folds[fold].train), models)[0]
        outcomes.append(trial.try_split(models[chosen], trial.folds[fold], not fold))
    return Tuning(
        trial.fit_on_all(models[ranking[0][0]]),
        Evaluation(trial, outcomes),
        [(candidates[position], score) for position, score in ranking],
        {_text(candidates[position]): error for position, error in errors.items()},
    )
