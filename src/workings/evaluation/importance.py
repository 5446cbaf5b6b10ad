"""Permutation importance: how much a fitted model's score depends on each column."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from workings.base.estimator import class_positions
from workings.base.foreign import as_given
from workings.base.members import is_ours, task_of
from workings.base.parameters import N_JOBS, RANDOM_STATE, draw_seeds, share, whole
from workings.engines.compiling import Array
from workings.evaluation.gauges import gauge_for
from workings.evaluation.scoring import Scoring, choose_scoring
from workings.evaluation.wording import metric_name
from workings.reasons.importances import Importances
from workings.reasons.shuffling import EncodedRows, GivenRows, Shuffled, by_rows, by_tables
from workings.table.encoded import Encoded
from workings.table.sources import open_source
from workings.table.target import Target
from workings.table.training import TrainingData, supervised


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


def _sampled(data: TrainingData, max_samples: float, random_state: Any) -> TrainingData:
    count = int(max_samples * data.n_rows if isinstance(max_samples, float) else max_samples)
    if count >= data.n_rows:
        return data
    random = np.random.default_rng(draw_seeds(random_state, 2))
    rows = np.sort(random.choice(data.n_rows, max(count, 2), replace=False))
    weights = None if data.weights is None else data.weights[rows]
    table, target = data.table.take(rows), data.target.take(rows).without_unused_classes()
    return TrainingData(table, target, weights, data.n_given, data.given(rows))


def _whole_score(model: Any, data: TrainingData, scorer: Any) -> Callable[[Any], float]:
    target = data.target
    y = target.values if target.classes is None else target.classes[target.values]
    weights = {} if data.weights is None else {"sample_weight": data.weights}
    return lambda X: float(
        scorer(model, as_given(X) if isinstance(X, Encoded) else X, y, **weights)
    )


def _importance(
    model: Any,
    data: TrainingData,
    table: Shuffled,
    scoring: Scoring,
    positive: Any,
    orders: Array,
    n_jobs: int | None,
) -> Importances:
    _check_target(model, data.target)
    if covers_rows := scoring.scorer is None:
        gauge = gauge_for(model, data, scoring, positive, isinstance(table, EncodedRows))
        found = by_rows(table, gauge, orders, n_jobs)
    else:
        found = by_tables(table, _whole_score(model, data, scoring.scorer), orders, n_jobs)
    label = metric_name(scoring.metric.removeprefix("neg_"))
    return Importances(table.names, *found, scoring.name, label, data.n_rows, covers_rows)


def encoded_importance(
    model: Any,
    data: TrainingData,
    scoring: Scoring,
    positive: Any = None,
    n_repeats: int = 5,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Importances:
    """For a fitted model of ours, and rows that it has not learned from. `positive` is a label."""
    table = EncodedRows(data.table.in_schema(model.schema_))
    orders = _orders(data.n_rows, n_repeats, random_state)
    return _importance(model, data, table, scoring, positive, orders, n_jobs)


def permutation_importance(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    positive: Any = None,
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
    scoring, positive
        As for `evaluate`. By default, the score is accuracy or R².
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
    whole(1).check("n_repeats", n_repeats)
    (whole(2) | share("(]")).check("max_samples", max_samples)
    RANDOM_STATE.check("random_state", random_state)
    N_JOBS.check("n_jobs", n_jobs)
    model, task, source = estimator, task_of(estimator), open_source(X)
    check_is_fitted(model)
    if sparse.issparse(source.table):
        raise TypeError("Columns of sparse input cannot be shuffled. Use X.toarray().")
    unread = Encoded.blank(source.shape[0])
    data = supervised(model._encode(X) if is_ours(model) else unread, y, sample_weight, task)
    data = _sampled(data, max_samples, random_state)
    scoring = choose_scoring(scoring, data)
    if positive is not None and (scoring.scorer is not None or task == "regression"):
        raise ValueError(f"positive would make no difference to the score {scoring.name!r}.")
    if is_ours(model) and scoring.scorer is None:
        return encoded_importance(model, data, scoring, positive, n_repeats, random_state, n_jobs)
    table = GivenRows(source, data.given_positions)
    orders = _orders(data.n_rows, n_repeats, random_state)
    return _importance(model, data, table, scoring, positive, orders, n_jobs or 1)
