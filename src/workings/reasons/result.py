"""The reasons for some predictions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from workings.engines.compiling import Array
from workings.reasons import wording
from workings.reasons.cells import Cells
from workings.reasons.contributions import Unit
from workings.steps.shown import Shown
from workings.steps.working import Working
from workings.table.sources import open_source

if TYPE_CHECKING:
    import polars as pl

# An effect this small beside a row's largest, or beside its base, is no reason.
_TRIFLING, _ROUNDING = 0.005, 1e-13


@dataclass(frozen=True, repr=False, eq=False)
class Reasons(Shown):
    """What each column added to each row's prediction: `base` + Σ `effects` = `totals`.

    Attributes
    ----------
    columns : list of str
    base, totals : arrays of shape (n_rows,)
    effects : array of shape (n_rows, n_columns)
    unit : {"amount", "probability", "vote", "log-odds", "score"}
        What the totals are.
    predictions : array of shape (n_rows,)
    labels : array of shape (n_rows,), or None
        For a classifier, the class that each row's total is of.
    rivals : array of shape (n_rows,), or None
        For log-odds and scores, the class that it is set against: the best of the others.
    probabilities : array of shape (n_rows,), or None
        Of each row's prediction.
    method : str
        What the base and the effects are, for this kind of model.
    """

    target: str
    columns: Sequence[str]
    base: Array
    effects: Array
    unit: Unit
    method: str
    predictions: Array
    labels: Array | None
    rivals: Array | None
    probabilities: Array | None
    _cells: Cells

    @cached_property
    def totals(self) -> Array:
        return self.base + self.effects.sum(axis=1)

    def __len__(self) -> int:
        return len(self.base)

    def written_as(self, texts: Any) -> "Reasons":
        """With values worded as in a copy of the table whose cells are all text."""
        return replace(self, _cells=replace(self._cells, written=open_source(texts)))

    def _ranked(self, most: int | None, n_rows: int | None = None) -> Array:
        """Each row's columns, from the largest effect down. A tie goes to the first."""
        if most is not None and not (isinstance(most, int | np.integer) and most >= 1):
            raise ValueError(f"most must be a whole number of 1 or more, not {most!r}.")
        return np.argsort(-np.abs(self.effects[:n_rows]), axis=1, kind="stable")[:, :most]

    def main(self, most: int = 3, n_rows: int | None = None) -> list[wording.Account]:
        """For each row or the first few, its largest effects, and the sum of the rest."""
        ranked, effects = self._ranked(most, n_rows), self.effects[:n_rows]
        largest = np.take_along_axis(effects, ranked, 1)
        sizes = np.abs(largest)
        least = _TRIFLING * sizes[:, 0] + _ROUNDING * np.abs(self.base[:n_rows])
        is_reason = sizes > np.nan_to_num(least, posinf=0)[:, None]
        rows, columns = is_reason.nonzero()[0], ranked[is_reason]
        others = effects.copy()
        others[rows, columns] = 0
        rests = others.sum(axis=1)
        accounts = [
            wording.Account(self._summed(row), base, [], rest, total)
            for row, (base, rest, total) in enumerate(
                zip(self.base.tolist(), rests.tolist(), self.totals.tolist(), strict=False)
            )
        ]
        cells = self._cells.texts(rows, columns), self._cells.are_unseen(rows, columns)
        shown = largest[is_reason].tolist()
        for row, column, effect, value, is_unseen in zip(rows, columns, shown, *cells, strict=True):
            reason = wording.Reason(self.columns[column], value, effect, is_unseen)
            accounts[row].reasons.append(reason)
        return accounts

    def _summed(self, row: int) -> str:
        if self.labels is None:
            return self.target
        against = "" if self.rivals is None else f" against {self.rivals[row]}"
        return f"{self.unit} of {self.labels[row]}{against}"

    def to_frame(self, most: int | None = None) -> "pl.DataFrame":
        """A line for each row and column, or for each row's `most` largest effects, in that order.

        `row` counts from 1, and `value` is text.
        """
        import polars as pl

        ranked = self._ranked(most)
        rows, columns = np.arange(len(self)).repeat(ranked.shape[1]), ranked.ravel()
        of_rows = {"prediction": self.predictions, "label": self.labels, "rival": self.rivals}
        return pl.DataFrame(
            {
                "row": rows + 1,
                "column": pl.Series(self.columns).gather(columns),
                "value": pl.Series(self._cells.texts(rows, columns), dtype=pl.String),
                "effect": self.effects[rows, columns],
                "base": self.base[rows],
                "total": self.totals[rows],
            }
            | {
                name: pl.Series(values.tolist()).gather(rows)
                for name, values in of_rows.items()
                if values is not None
            }
        )

    def document(self) -> Working:
        return wording.document(self)
