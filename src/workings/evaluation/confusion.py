"""The rates that follow from counting right and wrong classes. NaN means undefined."""

from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array

RATES = "precision", "recall", "f1"
AVERAGES = "macro", "micro", "weighted"


def rate(part: Any, whole: Any) -> Any:
    return part / np.where(whole > 0, whole, np.nan)


def defined_mean(values: Array, weights: Array | None = None) -> float:
    is_defined = values == values
    weights = is_defined * (1.0 if weights is None else weights)
    return float(rate(np.where(is_defined, values, 0) @ weights, weights.sum()))


class Confusion(NamedTuple):
    """The diagonal and the margins of the confusion matrix, which are all that the rates need."""

    hits: Array
    actual: Array
    called: Array

    @classmethod
    def of(cls, truth: Array, predictions: Array, weights: Array, n_classes: int) -> "Confusion":
        return cls(
            np.bincount(truth, weights * (truth == predictions), n_classes),
            np.bincount(truth, weights, n_classes),
            np.bincount(predictions, weights, n_classes),
        )

    @property
    def accuracy(self) -> float:
        return float(rate(self.hits.sum(), self.actual.sum()))

    @property
    def chance_agreement(self) -> float:
        return float(self.actual @ self.called / self.actual.sum() ** 2)

    @property
    def kappa(self) -> float:
        return float(rate(self.accuracy - self.chance_agreement, 1 - self.chance_agreement))

    def by_class(self, name: str) -> Array:
        wholes = {"precision": self.called, "recall": self.actual}
        return rate(self.hits, wholes[name] if name in wholes else (self.called + self.actual) / 2)

    def named(self, name: str, positive: int | None) -> float:
        """Any metric that needs only these counts."""
        if name in ("accuracy", "kappa"):
            return getattr(self, name)
        if name in RATES:
            return float(self.by_class(name)[positive])
        return self.averaged(*("recall_macro" if name == "balanced_accuracy" else name).split("_"))

    def averaged(self, name: str, average: str) -> float:
        """Over the classes for which the rate is defined."""
        if average == "micro":  # Each error is one false positive and one false negative.
            return self.accuracy
        return defined_mean(self.by_class(name), self.actual if average == "weighted" else None)
