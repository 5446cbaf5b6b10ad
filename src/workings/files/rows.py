"""Rows of text cells, as CSV files and worksheets have them."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from workings.engines.compiling import Array

ROWS_SAMPLED = 200

_NUMBER_OR_DATE = re.compile(
    r"[-+−(]?[$€£¥]?\s?[.,]?\d[\d\s.,:/'T+-]*(?:[eE][-+]?\d+)?\s?[%)$€£¥Z]?"
)
_DATE = re.compile(r"\d+[-/]\d+.*|\d\d?\.\d\d?\.\d{4}")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [text for cell in self.cells if (text := cell.strip())]

    @property
    def extent(self) -> int:
        """Up to the last cell that holds anything."""
        return max((at for at, cell in enumerate(self.cells, 1) if cell.strip()), default=0)

    def cell(self, position: int) -> str:
        return self.cells[position].strip() if position < len(self.cells) else ""


def looks_like(cell: str) -> str:
    """A rough sorting into "number", "date" and "text", for telling rows apart."""
    if not _NUMBER_OR_DATE.fullmatch(cell):
        return "text"
    return "date" if _DATE.fullmatch(cell) else "number"


def usual_width(rows: Sequence[Row]) -> int:
    """The number of cells that holds most of the table."""
    weights = Counter[int]()
    for row in rows:
        weights[len(row.cells)] += len(row.filled)
    return max(weights, key=lambda width: (weights[width], width))


def frame_of(rows: Sequence[Row], width: int) -> tuple[pl.DataFrame, Array]:
    """Rows of exactly this width as text columns, and their lines."""
    columns = zip(*(row.cells for row in rows), strict=True) if rows else [()] * width
    series = [pl.Series(f"column_{at}", texts, pl.String) for at, texts in enumerate(columns)]
    return pl.DataFrame(series), np.array([row.line for row in rows], int)
