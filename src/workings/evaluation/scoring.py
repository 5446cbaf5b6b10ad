"""The one score that models are judged by."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation.confusion import AVERAGES, RATES
from workings.evaluation.metrics import OF_RANKING, Metrics
from workings.evaluation.wording import metric_name
from workings.notices import percent, suggestion
from workings.table.training import TrainingData

AUTOMATIC = "auto"
_MOST_PARTS = 10
_FEWEST_SQUARES = 10  # The root of the mean of fewer is biased.
_FEWEST_TO_RANK = 4
_UNEVEN, _VERY_UNEVEN = 2 / 3, 0.95  # Shares of the commonest class.

_LOSSES = {
    "neg_log_loss": "log_loss",
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
}
_OF_AMOUNTS = "r2", "mse", "rmse", "mae"
_OF_CLASSES = (
    *("accuracy", "balanced_accuracy", "kappa", "log_loss", *RATES, *OF_RANKING),
    *(f"{name}_{average}" for name in RATES for average in AVERAGES),
)


class Scoring(NamedTuple):
    """Higher is better, so as in scikit-learn a loss is negated."""

    name: str
    scorer: Any = None  # scikit-learn's, which asks the model itself, for a metric that we lack.
    reason: str = ""  # Why it was chosen, if we chose it.

    @property
    def metric(self) -> str:
        return _LOSSES.get(self.name, self.name)

    @property
    def label(self) -> str:
        return "−" * (self.name in _LOSSES) + metric_name(self.metric)

    @property
    def ceiling(self) -> float:
        return 0.0 if self.name.startswith("neg_") else 1.0

    def of(self, metrics: Metrics) -> float:
        return -metrics[self.metric] if self.name in _LOSSES else metrics[self.metric]

    def by_part(self, metrics: Metrics, part_of: Array) -> tuple[float, Array]:
        """The score, and that of each part of the rows. The parts are numbered from 0."""
        if (values := metrics.by_row(self.metric)) is not None:
            weighted = metrics.weights * (-values if self.name in _LOSSES else values)
            scores = np.bincount(part_of, weighted) / np.bincount(part_of, metrics.weights)
            return self.of(metrics), scores
        is_usable = _usable_parts(metrics, part_of, self.name in OF_RANKING)
        # Each fold's model has a scale of its own, so rankings are pooled only as a last resort.
        if is_usable.all() or (self.name in OF_RANKING and is_usable.sum() > 1):
            parts = np.split(np.argsort(part_of, kind="stable"), np.bincount(part_of).cumsum()[:-1])
            scores = np.array(
                [self.of(metrics.take(parts[at])) for at in np.flatnonzero(is_usable)]
            )
            if np.isfinite(scores).all():
                return float(scores.mean()), scores
        return self._pooled(metrics, part_of)

    def by_block(self, metrics: Metrics, block_of: Array) -> Array:
        """The scores of small blocks of rows, whose mean is the score of them all."""
        is_mean = metrics.by_row(self.metric) is not None
        score, scores = (self.by_part if is_mean else self._pooled)(metrics, block_of)
        return scores - scores.mean() + score

    def _pooled(self, metrics: Metrics, part_of: Array) -> tuple[float, Array]:
        """Where parts are too small to score, the jackknife gives what each adds to the whole."""
        score, part_of = self.of(metrics), part_of % _MOST_PARTS
        if (count := int(part_of.max()) + 1) == 1:
            return score, np.array([score])
        without = np.array([self.of(metrics.take(part_of != part)) for part in range(count)])
        without = np.where(without == without, without, score)
        return score, score + (count - 1) * (without.mean() - without)


def _usable_parts(metrics: Metrics, part_of: Array, two_classes_do: bool) -> Array:
    if not hasattr(metrics, "classes"):
        return np.bincount(part_of) >= _FEWEST_SQUARES
    cells = np.unique(part_of.astype(np.intp) * len(metrics.classes) + metrics.truth)
    n_classes = np.bincount(cells // len(metrics.classes))
    return n_classes >= (2 if two_classes_do else len(np.unique(metrics.truth)))


def _suited_to_balance(data: TrainingData) -> Scoring:
    counts = np.bincount(data.target.values, data.weights)
    share, label = counts.max() / counts.sum(), np.asarray(data.target.classes)[counts.argmax()]
    if share <= _UNEVEN:
        return Scoring("accuracy", reason="no class has more than two thirds of the rows")
    if np.count_nonzero(data.target.values != counts.argmax()) < _FEWEST_TO_RANK:
        return Scoring("accuracy", reason=f"too few rows are not {label} for any other metric")
    of_two = "average_precision" if share > _VERY_UNEVEN else "roc_auc"
    reason = f"{percent(share)} of the rows are {label}, which would flatter accuracy"
    return Scoring(of_two if data.n_classes == 2 else "f1_macro", reason=reason)


def choose_scoring(scoring: Any, data: TrainingData, positive: int | None = None) -> Scoring:
    if scoring == AUTOMATIC and data.n_classes:
        return _suited_to_balance(data)
    if scoring is None or scoring == AUTOMATIC:
        return Scoring("accuracy" if data.n_classes else "r2")
    if not isinstance(scoring, str):
        if not callable(scoring):
            raise ValueError(f"scoring must be a name or a function, not {scoring!r}.")
        return Scoring(getattr(scoring, "__name__", "score"), scoring)
    name = {loss: negated for negated, loss in _LOSSES.items()}.get(scoring, scoring)
    metric = _LOSSES.get(name, name)
    if metric in (_OF_AMOUNTS if data.n_classes else _OF_CLASSES):
        task = "classification" if data.n_classes else "regression"
        raise ValueError(f"{scoring} is not a score for {task}.")
    if metric in RATES and data.n_classes != 2:
        raise ValueError(f"{name} is for two classes. Use {name}_macro or {name}_weighted.")
    if metric in _OF_AMOUNTS + _OF_CLASSES:
        return Scoring(name)
    from sklearn.metrics import (
        brier_score_loss,
        get_scorer,
        get_scorer_names,
        jaccard_score,
        make_scorer,
    )

    if name not in get_scorer_names():
        known = _OF_CLASSES if data.n_classes else _OF_AMOUNTS
        raise ValueError(f"There is no score {name!r}. {suggestion(name, known)}")
    if positive is None or name not in ("jaccard", "neg_brier_score"):
        return Scoring(name, get_scorer(name))
    label = np.asarray(data.target.classes)[positive]
    if name == "jaccard":
        return Scoring(name, make_scorer(jaccard_score, pos_label=label))
    options = {"response_method": "predict_proba", "greater_is_better": False, "pos_label": label}
    return Scoring(name, make_scorer(brier_score_loss, **options))
