"""`learning_curve` and `validation_curve`: training and test scores as one thing varies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from sklearn.base import clone

from workings.base.folds import Split
from workings.engines.compiling import Array
from workings.evaluation.confusion import defined_mean
from workings.evaluation.diagnosis import (
    FITS,
    LEARNS_NOTHING,
    OTHER_COLUMNS,
    OVERFITS,
    UNDERFITS,
    Diagnosis,
    diagnose,
    has_learned,
)
from workings.evaluation.estimates import (
    Estimate,
    baseline_of,
    estimate,
    interval_of,
    training_score,
)
from workings.evaluation.knobs import required_knobs
from workings.evaluation.outcomes import Outcome
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.evaluation.wording import figure, interval_text, written
from workings.steps.blocks import Cell, Step, Table
from workings.steps.figures import Axis, Figure, Line
from workings.steps.shown import Shown
from workings.steps.working import Working

if TYPE_CHECKING:
    import polars as pl

_SHARES = 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0
_FEWEST_ROWS = 8


class Point(NamedTuple):
    value: Any
    on_training: float
    tested: Estimate
    interval: tuple[float, float]

    @classmethod
    def of(cls, trial: Trial, value: Any, outcomes: Sequence[Outcome]) -> "Point":
        tested = estimate(trial, outcomes)
        on_training = defined_mean(np.array([training_score(trial, one) for one in outcomes]))
        return cls(value, on_training, tested, interval_of(trial, tested))


@dataclass(frozen=True, repr=False)
class Curve(Shown):
    """It prints its verdict and its scores, and `plot` draws them.

    Attributes
    ----------
    verdict : {"underfits", "overfits", "fits well", "learns nothing"}
    more_data_would_help : bool, or None for a validation curve
    advice : list of str
    best
        The value with the best test score.
    table : polars.DataFrame
    """

    title: str
    varied: str
    points: Sequence[Point]
    diagnosis: Diagnosis
    metric: str
    method: str

    @property
    def verdict(self) -> str:
        return self.diagnosis.verdict

    @property
    def more_data_would_help(self) -> bool | None:
        return self.diagnosis.more_data_would_help

    @property
    def advice(self) -> list[str]:
        return list(self.diagnosis.advice)

    @property
    def best(self) -> Any:
        return _best(self.points).value

    @property
    def _has_numbers(self) -> bool:
        return all(isinstance(point.value, int | float | np.number) for point in self.points)

    @property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        rows = [
            (
                p.value if self._has_numbers else str(p.value),
                p.on_training,
                p.tested.score,
                *p.interval,
            )
            for p in self.points
        ]
        return pl.DataFrame(rows, [self.varied, "train", "test", "low", "high"], orient="row")

    def figure(self) -> Figure:
        values, trained, tested, intervals = zip(*self.points, strict=True)
        if self._has_numbers:
            axis = Axis(self.varied, is_log=min(values) > 0 and max(values) > 12 * min(values))
        else:
            axis, values = Axis(self.varied, list(map(str, values))), tuple(range(len(values)))
        lines = [
            Line("new rows", values, [one.score for one in tested], *np.transpose(intervals)),
            Line("training rows", values, trained),
        ]
        return Figure(self.title, lines, axis, Axis(self.metric), "The band is a 95% interval.")

    def document(self) -> Working:
        rows: list[list[Cell]] = [
            [str(value), figure(trained), figure(tested.score), interval_text(*interval)]
            for value, trained, tested, interval in self.points
        ]
        table = Table([self.varied, "training", "test", "95% interval"], rows)
        step = Step(f"{self.metric}, by {self.method}", [table, self.figure()])
        return Working(self.title, self.diagnosis.sentences, [step])


def _best(points: Sequence[Point]) -> Point:
    return points[int(np.nanargmax([point.tested.score for point in points]))]


def _keeping_order(trial: Trial) -> Array:
    """Ranks, so that a smaller training set keeps late rows, whole groups, or class shares."""
    data, units = trial.data, trial.folds.units
    random = np.random.default_rng(trial.plan.random_state)
    if units is not None:
        return -units if trial.plan.time is not None else random.permutation(units.max() + 1)[units]
    ranks = random.random(data.n_rows)
    if data.n_classes:
        order, counts = np.lexsort((ranks, data.target.values)), np.bincount(data.target.values)
        within = np.arange(data.n_rows) - np.repeat(counts.cumsum() - counts, counts)
        ranks[order] = within / np.repeat(counts, counts)
    return ranks


def _sizes(train_sizes: Any, most: int, n_classes: int) -> list[int]:
    if train_sizes is None:
        sizes = {round(share * most) for share in _SHARES}
        return sorted({n for n in sizes if n >= max(_FEWEST_ROWS, 2 * n_classes)} | {most})
    given = np.ravel(train_sizes)
    if not len(given) or given.dtype.kind not in "fiu" or not (given > 0).all():
        raise ValueError("train_sizes must be shares up to 1, or numbers of rows.")
    counts = np.ceil(given * most) if given.dtype.kind == "f" and given.max() <= 1 else given
    if counts.max() > most:
        raise ValueError(f"A fold has {most:,} training rows, not {counts.max():,.0f}.")
    return sorted(set(map(int, counts)))


def learning_curve_of(trial: Trial, model: Any, train_sizes: Any = None) -> Curve:
    ranks, folds = _keeping_order(trial), range(len(trial.folds))
    sizes = _sizes(train_sizes, min(len(trial.folds[f].train) for f in folds), trial.data.n_classes)

    def attempt(task: tuple[int, int]) -> Outcome:
        train, test = trial.folds[task[1]]
        kept = np.sort(train[np.argsort(ranks[train], kind="stable")[: task[0]]])
        return trial.try_split(model, Split(kept, test), score_training=True)

    points = [Point.of(trial, n, trial.each(attempt, [(n, fold) for fold in folds])) for n in sizes]
    *fewer, last = points
    half = min(fewer, key=lambda point: abs(np.log(2 * point.value / last.value)), default=None)
    diagnosis = diagnose(
        trial, model, last.tested, last.on_training, half and (half.value, half.tested)
    )
    labels = trial.scoring.label, trial.folds.description
    return Curve("Learning curve", "rows", points, diagnosis, *labels)


def learning_curve(
    model: Any, X: Any, y: Any, *, train_sizes: Any = None, cv: Any = 5, **options: Any
) -> Curve:
    """Scores on ever more training rows: does the model underfit or overfit, and would more help?

    Parameters
    ----------
    model, X, y, cv, options
        As for `evaluate`.
    train_sizes : list, optional
        Numbers of rows, or shares of a fold's. By default, halving from all down to a sixteenth.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> stump = wk.DecisionTreeClassifier(max_depth=1)
    >>> wk.learning_curve(stump, penguins.drop("species"), penguins["species"]).verdict
    'underfits'
    """
    return learning_curve_of(Trial.of(model, X, y, Plan(cv, **options)), model, train_sizes)


def _against_best(point: Point, best: Point) -> str:
    if not best.tested.is_likely_above(point.tested):
        return FITS
    return OVERFITS if point.on_training >= best.on_training else UNDERFITS


def _along_curve(name: str, own: Point, points: list[Point], baseline: Estimate) -> Diagnosis:
    if not has_learned((best := _best(points)).tested, baseline):
        finding = f"With no {name} does it clearly beat the baseline's {written(baseline.score)}."
        return Diagnosis(LEARNS_NOTHING, None, [finding], [OTHER_COLUMNS])
    findings = [f"The best {name} is {best.value}, which scores {written(best.tested.score)}."]
    for verdict in (UNDERFITS, OVERFITS):
        if values := [str(p.value) for p in points if _against_best(p, best) == verdict]:
            findings.append(f"It {verdict} with {', '.join(values)}.")
    verdict = _against_best(own, best)
    findings.append(f"As given, with {own.value}, it {verdict}.")
    advice = [f"{name}={best.value!r}"] * (verdict != FITS)
    if len(points) > 2 and best.value is not None:
        ends = (points[0], points[1]), (points[-1], points[-2])
        if any(end is best and end.tested.is_likely_above(inner.tested) for end, inner in ends):
            advice.append(f"values past {best.value}, where the curve is still rising")
    findings.append("The best score is a little high, since it was picked: `tune` allows for that.")
    return Diagnosis(verdict, None, findings, advice)


def _range_to_try(model: Any, name: str | None, values: Any) -> tuple[str, list[Any]]:
    if values is None:
        usual = dict(required_knobs(model, "param_name and param_range"))
        name = name or next(iter(usual))
        values = usual.get(name, ())
    if name is None or not len(values):
        raise ValueError("Give both param_name and, in param_range, some values for it.")
    return name, values.tolist() if hasattr(values, "tolist") else list(values)


def validation_curve(
    model: Any,
    X: Any,
    y: Any,
    param_name: str | None = None,
    param_range: Any = None,
    *,
    cv: Any = 5,
    **options: Any,
) -> Curve:
    """Scores for each value of one parameter. The verdict is on the model's own value.

    Parameters
    ----------
    model, X, y, cv, options
        As for `evaluate`.
    param_name : str, optional
        By default, the one that most changes how flexible this kind of model is.
    param_range : list, optional

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> stump = wk.DecisionTreeClassifier(max_depth=1)
    >>> wk.validation_curve(stump, penguins.drop("species"), penguins["species"]).verdict
    'underfits'
    """
    trial = Trial.of(model, X, y, Plan(cv, **options))
    name, values = _range_to_try(model, param_name, param_range)

    def at(value: Any) -> Point:
        changed = clone(model).set_params(**{name: value})
        outcomes = trial.each(
            lambda fold: trial.try_split(changed, trial.folds[fold], True), range(len(trial.folds))
        )
        return Point.of(trial, value, outcomes)

    if param_range is None and name.endswith("n_neighbors"):
        values = [value for value in values if value <= len(trial.folds[0].train) // 2]
    points, given = list(map(at, values)), model.get_params()[name]
    own = points[values.index(given)] if given in values else at(given)
    labels = trial.scoring.label, trial.folds.description
    return Curve(
        "Validation curve",
        name,
        points,
        _along_curve(name, own, points, estimate(trial, baseline_of(trial)[1])),
        *labels,
    )
