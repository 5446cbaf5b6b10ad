"""`evaluate`: how well one model does on rows that it was not fitted on."""

import math
import statistics
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workings.base.members import task_of
from workings.engines.compiling import Array
from workings.evaluation.trial import Outcome, Trial
from workings.evaluation.uncertainty import margin, wilson_interval
from workings.table.target import Task

METRIC_NAMES = {"r2": "R²", "rmse": "RMSE"}


@dataclass(frozen=True, repr=False)
class Evaluation:
    """The result of cross-validating one model.

    Attributes
    ----------
    task : {"classification", "regression"}
    metric : str
    score : float
        Accuracy and R² pool the predictions of all folds. Any other metric is the mean of `scores`.
    interval : pair of float
        A 95% interval for the score, corrected for the overlap between folds.
    scores : array of shape (n_folds,)
        A fold's R² is measured against the variance of all the tested rows.
    baseline : float
        The score from always predicting the commonest class, or the mean.
    others : dict
        Balanced accuracy, or RMSE, of the pooled predictions.
    rows, predictions : arrays
        The positions of the tested rows in the table, in order, and what was predicted for each.
    fit_seconds : float
        The median time to fit one fold.
    method : str
        How the rows were split.
    caveat : str or None
        How many fits stopped short of their optimum, and what the first said.
    """

    task: Task
    metric: str
    score: float
    interval: tuple[float, float]
    scores: Array
    baseline: float
    others: dict[str, float]
    rows: Array
    predictions: Array
    fit_seconds: float
    method: str
    caveat: str | None
    test_per_train: float = field(compare=False)

    def __repr__(self) -> str:
        low, high = self.interval
        interval = f" (95% interval {low:.4f} to {high:.4f})" if low == low else ""
        return (
            f"{self.task.capitalize()}, by {self.method}\n"
            f"{METRIC_NAMES.get(self.metric, self.metric)} {self.score:.4f}{interval}; "
            f"baseline {self.baseline:.4f}"
        ) + (f"\n{self.caveat}" if self.caveat else "")


def _scores(trial: Trial, outcomes: list[Outcome]) -> tuple[float, Array, dict[str, float]]:
    """The score overall and by fold, and a second opinion."""
    rows = np.concatenate([outcome.test for outcome in outcomes])
    predictions = np.concatenate([outcome.predictions for outcome in outcomes])
    fold_of = np.repeat(np.arange(len(outcomes)), [len(outcome.test) for outcome in outcomes])
    truth, given = trial.data.target.values[rows], trial.data.weights
    weights = np.ones(len(rows)) if given is None else given[rows]
    if trial.task == "classification":
        merits = weights * (predictions == truth)
        totals = np.bincount(truth, weights)
        recalls = np.bincount(truth, merits)[totals > 0] / totals[totals > 0]
        others = {"balanced_accuracy": float(recalls.mean())}
    else:
        errors = weights * (predictions - truth) ** 2
        variance = weights @ (truth - truth @ weights / weights.sum()) ** 2 / weights.sum()
        merits = weights - errors / (variance if np.ptp(truth) else np.nan)
        others = {"rmse": math.sqrt(errors.sum() / weights.sum())}
    if outcomes[0].score is not None:
        scores = np.array([outcome.score for outcome in outcomes])
        return float(scores.mean()), scores, others
    by_fold = np.bincount(fold_of, merits) / np.bincount(fold_of, weights)
    return float(merits.sum() / weights.sum()), by_fold, others


def summarise(trial: Trial, outcomes: list[Outcome], baseline: float | None) -> Evaluation:
    """With no baseline given, these outcomes are the baseline's."""
    (score, scores, others), metric = _scores(trial, outcomes), trial.metric
    train, test = trial.folds[0]
    half = margin(scores, len(test) / len(train))
    low, high = score - half, score + half
    rows = np.concatenate([outcome.test for outcome in outcomes])
    if metric == "accuracy":
        least, most = wilson_interval(min(score, 1), min(len(rows), trial.data.n_rows))
        low, high = max(float(np.fmin(low, least)), 0), float(np.fmax(high, most))
    # By scikit-learn's convention a named score is at most 1, or 0 if it is a negated loss.
    if (ceiling := 0 if metric.startswith("neg_") else 1) >= scores.max():
        high = min(high, ceiling)

    order, data = np.argsort(rows, kind="stable"), trial.data
    predictions = np.concatenate([outcome.predictions for outcome in outcomes])[order]
    said = [outcome.unconverged for outcome in outcomes if outcome.unconverged]
    return Evaluation(
        trial.task,
        metric,
        score,
        (low, high),
        scores,
        score if baseline is None else baseline,
        others,
        data.given(rows[order]),
        predictions if data.target.classes is None else data.target.classes[predictions],
        statistics.median(outcome.fit_seconds for outcome in outcomes),
        trial.folds.description,
        f"In {len(said)} of {len(outcomes)} folds: {said[0]}" if said else None,
        len(test) / len(train),
    )


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 10,
    scoring: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate a model. The model that is passed in stays as it is.

    Parameters
    ----------
    model : estimator
        Ours or scikit-learn's.
    X, y
        As for `fit`. Rows whose target is missing are left out.
    cv : int, splitter or list of (train, test) pairs, default=10
        A number gives shuffled folds, stratified for classification, and at most one a row.
    scoring : str or callable, optional
        Any scikit-learn scorer. By default accuracy, or R².
    groups : column, optional
        For a splitter that needs them.
    sample_weight : column, optional
        Used both to fit and to score.
    random_state : int or None, default=0
        Seeds the shuffle, and the model if it has no seed of its own.
    n_jobs : int, optional
        The most threads to use. By default, one for each core.

    Examples
    --------
    >>> import workings as wk
    >>> penguins = wk.load_sample("penguins")
    >>> result = wk.evaluate(wk.NaiveBayes(), penguins.drop("species"), penguins["species"])
    >>> result.metric, result.score > 0.95, round(result.baseline, 2)
    ('accuracy', True, 0.44)
    """
    trial = Trial(
        X, y, [model], task_of(model), scoring, cv, groups, sample_weight, random_state, n_jobs
    )
    outcomes = trial.run(model, lambda: None)
    return summarise(trial, outcomes, _scores(trial, trial.run_baseline())[0])
