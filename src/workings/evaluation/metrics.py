"""Every metric of one set of predictions. NaN means undefined."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from workings.engines.compiling import Array
from workings.evaluation import metric_views, metric_working
from workings.evaluation.confusion import AVERAGES, RATES, Confusion, defined_mean, rate
from workings.evaluation.ranking import Calibration, Sweep
from workings.notices import suggestion
from workings.steps.shown import Shown
from workings.steps.working import Working

if TYPE_CHECKING:
    import polars as pl

OF_RANKING = "roc_auc", "average_precision"
_LEAST_PROBABILITY = np.finfo(float).eps


def _frame(**columns: Any) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(columns).fill_nan(None)


@dataclass(frozen=True, repr=False, eq=False)
class Metrics(Shown):
    """`metrics[name]` is a figure, and `metrics.show(name)` its arithmetic."""

    target: str
    truth: Array
    predictions: Array
    weights: Array

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The metrics that these predictions allow."""

    @abstractmethod
    def __getitem__(self, name: str) -> float: ...

    @abstractmethod
    def by_row(self, name: str) -> Array | None:
        """Values whose weighted mean is the metric, if it has any."""

    @abstractmethod
    def show(self, name: str | None = None) -> Working:
        """The arithmetic of one metric, or of all."""

    def take(self, rows: Array) -> Self:
        taken = {key: getattr(self, key)[rows] for key in ("truth", "predictions", "weights")}
        return replace(self, **taken)

    def to_dict(self) -> dict[str, Any]:
        return {name: None if math.isnan(value := self[name]) else value for name in self.names}

    def _checked(self, name: str) -> str:
        if name not in self.names:
            raise ValueError(f"These predictions have no {name!r}. {suggestion(name, self.names)}")
        return name

    def _mean(self, values: Array) -> float:
        return float(values @ self.weights / self.weights.sum())


@dataclass(frozen=True, repr=False, eq=False)
class AmountMetrics(Metrics):
    """The errors of predicted amounts: `r2`, `rmse`, `mse` and `mae`."""

    names: ClassVar[list[str]] = ["r2", "rmse", "mse", "mae"]

    @cached_property
    def errors(self) -> Array:
        return self.predictions - self.truth

    @cached_property
    def squared_deviations(self) -> Array:
        return (self.truth - self._mean(self.truth)) ** 2 * bool(np.ptp(self.truth))

    def __getitem__(self, name: str) -> float:
        if self._checked(name) == "mae":
            return self._mean(np.abs(self.errors))
        mse = self._mean(self.errors**2)
        if name == "r2":
            return 1 - float(rate(mse, self._mean(self.squared_deviations)))
        return mse if name == "mse" else math.sqrt(mse)

    def by_row(self, name: str) -> Array | None:
        if name == "r2":  # To first order, since a row adds to both sides of the ratio.
            r2, deviations = self["r2"], self.squared_deviations
            return r2 - rate(self.errors**2 - (1 - r2) * deviations, self._mean(deviations))
        return {"mse": np.square, "mae": np.abs}[name](self.errors) if name != "rmse" else None

    def show(self, name: str | None = None) -> Working:
        return metric_working.of_amounts(self, [self._checked(name)] if name else self.names)

    def document(self) -> Working:
        return Working(f"Predictions of {self.target}", [], metric_views.of_amounts(self))


@dataclass(frozen=True, repr=False, eq=False)
class ClassMetrics(Metrics):
    """How well classes were predicted. With two, `precision` and so on are the positive class's.

    Attributes
    ----------
    confusion_matrix : array
        A row for each true class, and a column for each predicted one, in the order of `classes`.
    by_class : polars.DataFrame
    positive_label
    """

    classes: Array
    positive: int | None
    confidence: Array | None = None  # Shape (rows, classes). The higher, the likelier.
    has_probabilities: bool = False

    @property
    def names(self) -> list[str]:
        return [
            *("accuracy", "balanced_accuracy", "kappa"),
            *RATES * (self.positive is not None),
            *(f"{name}_{average}" for average in AVERAGES for name in RATES),
            *OF_RANKING * (self.confidence is not None),
            *["log_loss"] * self.has_probabilities,
        ]

    @cached_property
    def confusion(self) -> Confusion:
        return Confusion.of(self.truth, self.predictions, self.weights, len(self.classes))

    @cached_property
    def confusion_matrix(self) -> Array:
        count = len(self.classes)
        cells = self.truth.astype(np.intp) * count + self.predictions
        matrix = np.bincount(cells, self.weights, count * count).reshape(count, count)
        return matrix if (matrix % 1).any() else matrix.astype(np.int64)

    @property
    def positive_label(self) -> Any:
        return None if self.positive is None else self.classes.tolist()[self.positive]

    @property
    def by_class(self) -> "pl.DataFrame":
        rates = {name: self.confusion.by_class(name) for name in RATES}
        return _frame(label=self.classes.tolist(), rows=self.confusion.actual, **rates)

    @cached_property
    def sweeps(self) -> dict[int, Sweep]:
        """The positive class against the other, or each class against the rest."""
        if self.confidence is None:
            raise ValueError("That needs probabilities or scores, and there are only labels.")
        wanted = range(len(self.classes)) if self.positive is None else [self.positive]
        return {c: Sweep.of(self.truth == c, self.confidence[:, c], self.weights) for c in wanted}

    @property
    def curves(self) -> "pl.DataFrame":
        """The ROC and precision-recall curves: the rates at or above each distinct score."""
        import polars as pl

        return pl.concat(
            _frame(
                label=[self.classes.tolist()[position]] * len(sweep.hits),
                threshold=sweep.thresholds,
                recall=sweep.recalls,
                false_positive_rate=sweep.false_alarm_rates,
                precision=sweep.precisions,
            )
            for position, sweep in self.sweeps.items()
        )

    @cached_property
    def calibration(self) -> Calibration:
        """Of the positive class or, with more than two, of each row's predicted class."""
        if self.confidence is None or not self.has_probabilities:
            raise ValueError("Calibration needs probabilities, and there are none.")
        claimed = self.predictions if self.positive is None else self.positive
        probabilities = self.confidence[np.arange(len(self.truth)), claimed]
        return Calibration.of(self.truth == claimed, probabilities, self.weights)

    @cached_property
    def probabilities_of_truth(self) -> Array:
        assert self.confidence is not None
        given = self.confidence[np.arange(len(self.truth)), self.truth]
        return given.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)

    def __getitem__(self, name: str) -> float:
        if self._checked(name) in OF_RANKING:
            return defined_mean(np.array([getattr(one, name) for one in self.sweeps.values()]))
        if name == "log_loss":
            return self._mean(-np.log(self.probabilities_of_truth))
        return self.confusion.named(name, self.positive)

    def by_row(self, name: str) -> Array | None:
        if self._checked(name) == "log_loss":
            return -np.log(self.probabilities_of_truth)
        is_accuracy = name == "accuracy" or name.endswith("_micro")
        return (self.truth == self.predictions).astype(float) if is_accuracy else None

    def take(self, rows: Array) -> Self:
        confidence = None if self.confidence is None else self.confidence[rows]
        return replace(super().take(rows), confidence=confidence)

    def show(self, name: str | None = None) -> Working:
        return metric_working.of_classes(self, [self._checked(name)] if name else self.names)

    def document(self) -> Working:
        mistakes = [metric_views.main_mistakes(self)]
        return Working(f"Predictions of {self.target}", mistakes, metric_views.of_classes(self))
