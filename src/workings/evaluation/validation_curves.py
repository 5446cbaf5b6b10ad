"""`validation_curve`: training and test scores as one parameter varies."""

from typing import TYPE_CHECKING, Any

from sklearn.base import clone

from workings.evaluation.curves import Curve, Point, best_of
from workings.evaluation.diagnosis import (
    FITS,
    LEARNS_NOTHING,
    OTHER_COLUMNS,
    OVERFITS,
    UNDERFITS,
    Diagnosis,
    has_learned,
)
from workings.evaluation.estimates import (
    Estimate,
    baseline_of,
    estimate,
)
from workings.evaluation.knobs import required_knobs
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial
from workings.evaluation.wording import written

if TYPE_CHECKING:
    pass


def _against_best(point: Point, best: Point) -> str:
    if not best.tested.is_likely_above(point.tested):
        return FITS
    return OVERFITS if point.on_training >= best.on_training else UNDERFITS


def _along_curve(name: str, own: Point, points: list[Point], baseline: Estimate) -> Diagnosis:
    if not has_learned((best := best_of(points)).tested, baseline):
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
