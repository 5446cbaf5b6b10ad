"""`learning_curve`: training and test scores as the rows grow."""

from typing import TYPE_CHECKING, Any

import numpy as np

from workings.base.folds import Split
from workings.engines.compiling import Array
from workings.evaluation.curves import Curve, Point
from workings.evaluation.diagnosis import (
    diagnose,
)
from workings.evaluation.outcomes import Outcome
from workings.evaluation.plans import Plan
from workings.evaluation.trial import Trial

if TYPE_CHECKING:
    pass

_SHARES = 1 / 16, 1 / 8, 1 / 4, 1 / 2, 1.0
_FEWEST_ROWS = 8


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
