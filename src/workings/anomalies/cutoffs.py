"""Rules for the score above which a row is an outlier."""

import math
from typing import NamedTuple

import numpy as np

from workings.anomalies.quantiles import outer_share, quantiles
from workings.engines.compiling import Array
from workings.steps.blocks import Block, Formula, Text
from workings.steps.expressions import Number, call

_FALSE_ALARMS = 0.05
_ROUNDING = 1e-9


class Fixed(NamedTuple):
    cutoff: float
    note: str = ""

    def blocks(self) -> list[Block]:
        return [Formula("cut-off", Number(self.cutoff), Number(self.cutoff), self.note)]


class Fence(NamedTuple):
    """Tukey's upper fence, from the quartiles of the scores."""

    low: float
    high: float

    @classmethod
    def of(cls, scores: Array, copies: Array) -> "Fence":
        return cls(*quantiles(scores, copies, [0.25, 0.75]).tolist())

    @property
    def cutoff(self) -> float:
        return self.high + max(1.5 * (self.high - self.low), _ROUNDING * self.high)

    def blocks(self) -> list[Block]:
        fence = Number(self.high) + Number(1.5) * (Number(self.high) - self.low)
        return [Formula("cut-off", fence, Number(self.cutoff), "Q3 + 1.5·IQR of the scores")]


class Tail(NamedTuple):
    """A cut-off that clean data seldom passes, whatever the number of rows.

    Between the median score and the 90th percentile, the rows that remain fall to a fifth. If they
    went on falling at that rate, one table in twenty would have a row beyond the cut-off.
    """

    median: float
    step: float  # The rise in score over which the rows that remain fall to a fifth.
    n_rows: float

    @classmethod
    def of(cls, scores: Array, copies: Array) -> "Tail":
        beyond = outer_share(copies.sum())
        median, upper = quantiles(scores, copies, [0.5, 1 - beyond])
        step, least = (upper - median) / math.log(0.5 / beyond, 5), _ROUNDING * abs(median)
        if step <= least:  # Most scores are equal, so the mean excess gives the rate.
            step = 2 * np.average(np.maximum(scores - median, 0), weights=copies) * math.log(5)
        return cls(float(median), float(max(step, least)), float(copies.sum()))

    @property
    def cutoff(self) -> float:
        return self.median + self.step * math.log(self.n_rows / 2 / _FALSE_ALARMS, 5)

    def relative(self, scores: Array) -> Array:
        """Scores rescaled, so that the median is 0 and the cut-off is 1."""
        return (scores - self.median) / (self.cutoff - self.median or 1)

    def blocks(self) -> list[Block]:
        n_steps = call("ln", Number(self.n_rows) / 2 / _FALSE_ALARMS) / call("ln", 5)
        return [
            Text(
                "Above the median score, the rows that remain fall to a fifth in one step. At that "
                f"rate, {_FALSE_ALARMS} of a row would be left at the cut-off."
            ),
            Formula("median", Number(self.median), Number(self.median)),
            Formula("step", Number(self.step), Number(self.step)),
            Formula(
                "cut-off", Number(self.median) + Number(self.step) * n_steps, Number(self.cutoff)
            ),
        ]


Cutoff = Fixed | Fence | Tail
