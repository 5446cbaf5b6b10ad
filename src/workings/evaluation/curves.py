"""Training and test scores as one thing varies."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from workings.evaluation.confusion import defined_mean
from workings.evaluation.diagnosis import Diagnosed, Diagnosis
from workings.evaluation.estimates import (
    Estimate,
    estimate,
    interval_of,
    training_score,
)
from workings.evaluation.outcomes import Outcome
from workings.evaluation.trial import Trial
from workings.evaluation.wording import figure, interval_text
from workings.steps.blocks import Cell, Step, Table
from workings.steps.figures import Axis, Figure, Line
from workings.steps.working import Working

if TYPE_CHECKING:
    import polars as pl


class Point(NamedTuple):
    value: Any
    on_training: float
    tested: Estimate
    interval: tuple[float, float]

    @classmethod
    def of(cls, trial: Trial, value: Any, outcomes: Sequence[Outcome]) -> "Point":
        tested = estimate(trial, outcomes)
        on_training = defined_mean(np.array([training_score(trial, one) for one in outcomes]))
        return cls(value, on_training, tested, interval_of(trial, tested))


@dataclass(frozen=True, repr=False)
class Curve(Diagnosed):
    """It prints its verdict and its scores, and `plot` draws them.

    Attributes
    ----------
    verdict : {"underfits", "overfits", "fits well", "learns nothing"}
    more_data_would_help : bool, or None for a validation curve
    advice : list of str
    best
        The value with the best test score.
    table : polars.DataFrame
    """

    title: str
    varied: str
    points: Sequence[Point]
    diagnosis: Diagnosis
    metric: str
    method: str

    @property
    def more_data_would_help(self) -> bool | None:
        return self.diagnosis.more_data_would_help

    @property
    def best(self) -> Any:
        return best_of(self.points).value

    @property
    def _has_numbers(self) -> bool:
        return all(isinstance(point.value, int | float | np.number) for point in self.points)

    @property
    def table(self) -> "pl.DataFrame":
        import polars as pl

        rows = [
            (
                p.value if self._has_numbers else str(p.value),
                p.on_training,
                p.tested.score,
                *p.interval,
            )
            for p in self.points
        ]
        return pl.DataFrame(rows, [self.varied, "train", "test", "low", "high"], orient="row")

    def figure(self) -> Figure:
        values, trained, tested, intervals = zip(*self.points, strict=True)
        if self._has_numbers:
            axis = Axis(self.varied, is_log=min(values) > 0 and max(values) > 12 * min(values))
        else:
            axis, values = Axis(self.varied, list(map(str, values))), tuple(range(len(values)))
        lines = [
            Line("new rows", values, [one.score for one in tested], *np.transpose(intervals)),
            Line("training rows", values, trained),
        ]
        return Figure(self.title, lines, axis, Axis(self.metric), "The band is a 95% interval.")

    def document(self) -> Working:
        rows: list[list[Cell]] = [
            [str(value), figure(trained), figure(tested.score), interval_text(*interval)]
            for value, trained, tested, interval in self.points
        ]
        table = Table([self.varied, "training", "test", "95% interval"], rows)
        step = Step(f"{self.metric}, by {self.method}", [table, self.figure()])
        return Working(self.title, self.diagnosis.sentences, [step])


def best_of(points: Sequence[Point]) -> Point:
    return points[int(np.nanargmax([point.tested.score for point in points]))]
