"""How much a model's score depends on each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from workings.engines.compiling import Array
from workings.notices import counted
from workings.steps.blocks import Cell, Step, Table, left_out
from workings.steps.expressions import Number, write_number
from workings.steps.figures import Axis, Bars, Figure, Guide
from workings.steps.shown import Shown
from workings.steps.working import Working

if TYPE_CHECKING:
    import polars as pl

_MOST_SHOWN = 20


@dataclass(frozen=True, repr=False, eq=False)
class Importances(Shown):
    """How far the score falls when each column is shuffled.

    Attributes
    ----------
    columns : list of str
    importances : array of shape (n_columns, n_repeats)
    importances_mean, importances_std, low, high : arrays of shape (n_columns,)
        `low` and `high` are the ends of a 95% interval, and NaN if there is none.
    metric : str
    score : float
        With nothing shuffled.
    covers_rows : bool
        Whether the intervals allow for the choice of rows, as well as for the shuffles.
    """

    columns: Sequence[str]
    importances: Array
    margins: Array
    score: float
    metric: str
    _metric_label: str
    n_rows: int
    covers_rows: bool

    @property
    def importances_mean(self) -> Array:
        return self.importances.mean(axis=1)

    @property
    def importances_std(self) -> Array:
        return self.importances.std(axis=1)

    @property
    def low(self) -> Array:
        return self.importances_mean - self.margins

    @property
    def high(self) -> Array:
        return self.importances_mean + self.margins

    def _ranking(self, most: int | None = None) -> tuple[list[str], Array, Array, Array]:
        order = np.argsort(-self.importances_mean, kind="stable")[:most]
        names = [self.columns[column] for column in order]
        return names, self.importances_mean[order], self.low[order], self.high[order]

    def to_frame(self) -> "pl.DataFrame":
        """A line for each column, the most important first."""
        import polars as pl

        header = "column", "importance", "low", "high"
        return pl.DataFrame(dict(zip(header, self._ranking(), strict=True)), nan_to_null=True)

    @property
    def _change(self) -> str:
        return f"{'rise' if self.metric.startswith('neg_') else 'fall'} in {self._metric_label}"

    def figure(self, most: int = _MOST_SHOWN) -> Figure:
        names, means, low, high = self._ranking(most)
        marks = Bars("", means, low, high), Guide("", x=0)
        x, y = Axis(f"{self._change} when shuffled"), Axis(names=names)
        return Figure("What the model relies on", marks, x, y, "The lines are 95% intervals.")

    def document(self) -> Working:
        start = -self.score if self.metric.startswith("neg_") else self.score
        chances = "the choice of rows and shuffles" if self.covers_rows else "the shuffles only"
        conventions = [
            f"A column's importance is the {self._change}, from {write_number(start, 3)}, when its "
            f"values are shuffled among the {counted(self.n_rows, 'row')}: the mean of "
            f"{counted(self.importances.shape[1], 'shuffle')}. The 95% intervals allow for "
            f"{chances}. Columns that can stand in for each other may each look unimportant."
        ]
        rows: list[list[Cell]] = [
            [name, *map(Number, numbers)]
            for name, *numbers in zip(*self._ranking(_MOST_SHOWN), strict=True)
        ]
        table = Table(["column", "importance", "low", "high"], rows)
        blocks = [table, self.figure(), *left_out(len(self.columns), len(rows), "columns")]
        return Working("Permutation importance", conventions, [Step("Columns", blocks)])
