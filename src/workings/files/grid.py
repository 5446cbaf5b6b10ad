"""A file's cells under their names, before any column has been given a type."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from workings.engines.compiling import Array
from workings.table.schema import Kind


@dataclass
class Grid:
    cells: pl.DataFrame  # Text, unless the format has types of its own.
    lines: Array  # For each row, where it starts in the file, from 1.
    unit: str = "line"
    notes: list[str] = field(default_factory=list)
    declared: Mapping[str, Kind] = field(default_factory=dict)
    has_header: bool = True
    delimiter: str | None = None  # None if numbers were not typed by hand, so a point is a point.
    doubt: str = ""  # A guess that could be the real cause of a later error.
    weight_column: str | None = None

    def place_of(self, column: pl.Series, value: object) -> str:
        return f"{self.unit} {self.lines[(column == value).arg_max() or 0]}"
