"""Settle the columns that can be read in two ways, from what the rest of the file shows."""

from collections.abc import Iterable

import polars as pl

from workings.files.column_types import Convention, Typed
from workings.files.grid import Grid
from workings.files.limits import UnreadableError
from workings.files.options import Options


def _shown_by(
    columns: Iterable[Typed], choices: tuple[Convention, Convention]
) -> Convention | None:
    """The one convention that the columns with no doubt all follow."""
    shown = {
        convention
        for column in columns
        if len(column.readings) == 1
        for convention in column.readings
    }
    agreed = [choice for choice in choices if choice in shown]
    return agreed[0] if len(agreed) == 1 else None


class Conventions:
    """An option comes first, then the file's own evidence, then the training file's."""

    def __init__(self, columns: list[Typed], grid: Grid, options: Options) -> None:
        self._grid, self._options = grid, options
        self._shown = _shown_by(columns, (".", ","))
        self.decimal = options.decimal or self._shown or options.habits.decimal
        orders = (options.day_first, _shown_by(columns, (True, False)), options.habits.day_first)
        self.day_first = next((order for order in orders if order is not None), None)

    def choose(self, column: Typed, texts: pl.Series) -> Convention | None:
        if len(column.readings) == 1:
            return next(iter(column.readings))
        spell, cell = self._options.spell, column.doubtful_cell
        where = (
            f"{self._grid.place_of(texts, cell)} has {cell.strip()!r} in the column {texts.name!r}"
        )
        if True in column.readings:
            if self.day_first is None:
                raise UnreadableError(
                    f"{where}, where either the day or the month could come first. "
                    f"Use {spell('day_first', True)} or {spell('day_first', False)}."
                )
            return self.day_first
        # 1.234 is an ordinary number, unless the file shows or hints at decimal commas.
        delimiter, is_point = self._grid.delimiter, "." in cell
        if is_point and self._shown != "," and delimiter != ";":
            return "." if self.decimal is None or delimiter in (",", None) else self.decimal
        # Between commas, a quoted "1,2" could as well be a list, so it proves nothing.
        if self.decimal is None or (is_point and delimiter == ","):
            raise UnreadableError(
                f"{where}, where the mark could be a decimal one or could group the "
                f"thousands. Give the decimal mark: {spell('decimal', '.')} or "
                f"{spell('decimal', ',')}."
            )
        return self.decimal
