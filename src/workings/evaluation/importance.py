"""Permutation importance: how much a fitted model's score depends on each column."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from workings.base.estimator import class_positions
from workings.base.members import is_ours, task_of
from workings.base.parameters import N_JOBS, RANDOM_STATE, Rule, draw_seeds, share, whole
from workings.engines.compiling import Array
from workings.evaluation.trial import USUAL_METRICS
from workings.reasons.importances import Importances
from workings.reasons.influences import METRICS, Reading
from workings.reasons.shuffling import EncodedRows, GivenRows, Reader, Shuffled, by_rows, by_tables
from workings.table.encoded import Encoded
from workings.table.schema import Schema
from workings.table.sources import open_source
from workings.table.target import Target
from workings.table.training import TrainingData, supervised

_RULES = {
    "scoring": Rule("a name or a scorer", lambda v: v is None or isinstance(v, str) or callable(v)),
    "n_repeats": whole(1),
    "max_samples": whole(2) | share("(]"),
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


def _reading(model: Any, target: Target, metric: Any) -> Reading | None:
    """None if the metric has to be left to scikit-learn's scorer."""
    if not isinstance(metric, str) or metric not in METRICS:
        return None
    reading = METRICS[metric].reading
    if (reading == Reading.ERROR) != (target.classes is None):
        return None
    if target.classes is None or reading == Reading.IS_RIGHT:
        return reading
    if reading == Reading.CHANCE_OF_SECOND and not np.array_equal(model.classes_, target.classes):
        return None
    is_possible = reading == Reading.CHANCE_OF_TRUTH or len(model.classes_) == 2
    return reading if is_possible and hasattr(model, "predict_proba") else None


def _reader(model: Any, target: Target, reading: Reading, is_encoded: bool) -> Reader:
    predict = model.predict_encoded if is_encoded else lambda X: np.ravel(model.predict(X))
    if target.classes is None:
        return lambda part, rows: predict(part) - target.values.take(rows)
    truth = class_positions(target.classes, np.asarray(model.classes_))[target.values]
    if reading == Reading.IS_RIGHT:
        expected = truth if is_encoded else target.classes[target.values]
        return lambda part, rows: predict(part) == expected.take(rows)
    chances = model.probabilities_encoded if is_encoded else model.predict_proba
    if reading == Reading.CHANCE_OF_SECOND:
        return lambda part, rows: chances(part)[:, 1]
    return lambda part, rows: chances(part)[np.arange(len(rows)), truth[rows]] * (truth[rows] >= 0)


def _check_target(model: Any, target: Target) -> None:
    if target.values.min() == target.values.max():
        raise ValueError(
            f"The target {target.name!r} has only one value in these rows, so shuffling a column "
            "among them would show nothing."
        )
    if target.classes is not None and class_positions(target.classes, model.classes_).max() < 0:
        raise ValueError(f"The model knows none of the labels in {target.name!r}.")


def _orders(n_rows: int, n_repeats: int, random_state: Any) -> Array:
    random = np.random.default_rng(draw_seeds(random_state, 1))
    return np.array([random.permutation(n_rows) for _ in range(n_repeats)])


def _by_rows(
    data: TrainingData, table: Shuffled, read: Reader, metric: str, orders: Array, jobs: int | None
) -> Importances:
    weights = np.ones(data.n_rows) if data.weights is None else data.weights
    scorer = METRICS[metric].scorer(data.target.values, weights / weights.sum())
    return by_rows(table, read, scorer, metric, orders, jobs)


def encoded_importance(
    model: Any,
    data: TrainingData,
    metric: str | None = None,
    n_repeats: int = 5,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Importances:
    """For a fitted model of ours, rows that it has not learned from, and one of `METRICS`."""
    metric = metric or USUAL_METRICS[task_of(model)]
    _check_target(model, data.target)
    if (reading := _reading(model, data.target, metric)) is None:
        raise ValueError(f"{type(model).__name__} cannot be scored by {metric!r} on these rows.")
    table = EncodedRows(data.table.in_schema(model.schema_))
    read = _reader(model, data.target, reading, is_encoded=True)
    return _by_rows(
        data, table, read, metric, _orders(data.n_rows, n_repeats, random_state), n_jobs
    )


def _sampled(data: TrainingData, max_samples: float, random_state: Any) -> TrainingData:
    count = int(max_samples * data.n_rows if isinstance(max_samples, float) else max_samples)
    if count >= data.n_rows:
        return data
    random = np.random.default_rng(draw_seeds(random_state, 2))
    rows = np.sort(random.choice(data.n_rows, max(count, 2), replace=False))
    weights = None if data.weights is None else data.weights[rows]
    table, target = data.table.take(rows), data.target.take(rows).without_unused_classes()
    return TrainingData(table, target, weights, data.n_given, data.given(rows))


def _whole_score(model: Any, data: TrainingData, scoring: Any) -> Callable[[Any], float]:
    from sklearn.metrics import get_scorer

    target, scorer = data.target, get_scorer(scoring)
    y = target.values if target.classes is None else target.classes[target.values]
    weights = {} if data.weights is None else {"sample_weight": data.weights}
    return lambda X: float(scorer(model, X, y, **weights))


def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    n_repeats: int = 5,
    n_jobs: int | None = None,
    random_state: Any = 0,
    sample_weight: Any = None,
    max_samples: float = 1.0,
) -> Importances:
    """How far a fitted model's score falls when each column is shuffled, with intervals.

    Parameters
    ----------
    estimator : fitted classifier or regressor, ours or scikit-learn's
    X, y : table and target
        Use rows that the model has not learned from. Those with no target are left out.
    scoring : str or scorer, optional
        By default, accuracy or R².
    n_repeats, random_state, sample_weight
        As in scikit-learn.
    n_jobs : int, optional
        The most threads to use. By default one for each core, or one for another library's model.
    max_samples : int or float, default=1.0
        The most rows to use, or their share. They are drawn once.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> X, y = penguins.drop("species"), penguins["species"]
    >>> model = wk.LogisticRegression().fit(X[::2], y[::2])
    >>> wk.permutation_importance(model, X[1::2], y[1::2]).to_frame()["column"][0]
    'bill_length_mm'
    """
    for name, value in dict(locals()).items():
        if name in _RULES and not _RULES[name].accepts(value):
            raise ValueError(f"{name} must be {_RULES[name].description}, not {value!r}.")
    model, task, source = estimator, task_of(estimator), open_source(X)
    check_is_fitted(model)
    if sparse.issparse(source.table):
        raise TypeError("Columns of sparse input cannot be shuffled. Use X.toarray().")
    metric, n_rows = scoring or USUAL_METRICS[task], source.shape[0]
    unread = Encoded(Schema(1), n_rows, np.zeros((n_rows, 1)))
    data = supervised(model._encode(X) if is_ours(model) else unread, y, sample_weight, task)
    data = _sampled(data, max_samples, random_state)
    reading = _reading(model, data.target, metric)
    if is_ours(model) and reading is not None:
        return encoded_importance(model, data, metric, n_repeats, random_state, n_jobs)

    _check_target(model, data.target)
    table = GivenRows(source, data.given_positions)
    orders, n_jobs = _orders(data.n_rows, n_repeats, random_state), n_jobs or 1
    if reading is not None:
        read = _reader(model, data.target, reading, is_encoded=False)
        return _by_rows(data, table, read, metric, orders, n_jobs)
    name = metric if isinstance(metric, str) else getattr(metric, "__name__", "score")
    return by_tables(table, _whole_score(model, data, metric), name, orders, n_jobs)
