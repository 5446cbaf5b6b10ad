"""From counts to probabilities."""

from dataclasses import dataclass

import numpy as np

from workings.base.parameters import NONE, NOT_NEGATIVE, number
from workings.engines.compiling import Array
from workings.steps.expressions import Expression, Number, Ratio

SMOOTHING_RULES = {
    "alpha": NOT_NEGATIVE,
    "epsilon": NONE | number(0, 1, "()"),
    "var_smoothing": number(0, ends="()"),
}


@dataclass(frozen=True)
class Smoothing:
    """Laplace smoothing adds `alpha` to each count. `epsilon` replaces a probability of 0."""

    alpha: float
    epsilon: float | None = None

    @classmethod
    def of(cls, alpha: float, epsilon: float | None) -> "Smoothing":
        if epsilon is not None and alpha not in (0, 1):
            raise ValueError("epsilon takes the place of alpha, so give only one of them.")
        return cls(alpha) if epsilon is None else cls(0, epsilon)

    def log_probabilities(self, counts: Array, totals: Array, log_outcomes: float) -> Array:
        """The number of outcomes comes as a log, since a joint table can have 1e400 cells.

        With no rows at all, every outcome is equally likely.
        """
        with np.errstate(divide="ignore", invalid="ignore"):
            denominators = np.logaddexp(np.log(totals), np.log(self.alpha) + log_outcomes)
            logs = np.log(counts + self.alpha) - denominators
        if self.epsilon is not None:
            logs = np.where(counts > 0, logs, np.log(self.epsilon))
        return logs if self.alpha else np.where(totals > 0, logs, -log_outcomes)

    def expression(self, count: float, total: float, n_outcomes: float) -> Expression:
        if total == 0:
            return Ratio(1, n_outcomes)
        if count == 0 and self.epsilon is not None:
            return Number(self.epsilon, symbol=f"{self.epsilon:g}")
        return Ratio(count + self.alpha, total + self.alpha * n_outcomes)

    def describe(self, outcomes: str) -> str:
        if self.epsilon is not None:
            return f"Epsilon smoothing: a likelihood of 0 is replaced by {self.epsilon:g}."
        if not self.alpha:
            return "No smoothing: a likelihood is a count over its class's total."
        times = "" if self.alpha == 1 else f"{self.alpha:g} × "
        return (
            f"Laplace smoothing: a likelihood is (count + {self.alpha:g})/(class total + "
            f"{times}number "
            f"of {outcomes})."
        )
