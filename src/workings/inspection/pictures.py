"""A picture of each column's values."""

import numpy as np
import polars as pl

from workings.steps.figures import Axis, Bars, Figure, Histogram

_MOST_LEVELS, _N_BINS = 10, 24


def of_levels(name: str, levels: list[str], counts: list[int], n_distinct: int) -> Figure:
    caption = f"{_MOST_LEVELS} of {n_distinct:,} labels." * (n_distinct > _MOST_LEVELS)
    bars = Bars("", counts[:_MOST_LEVELS])
    return Figure(name, [bars], Axis("rows"), Axis(names=levels[:_MOST_LEVELS]), caption)


def of_amounts(column: pl.Series) -> Figure | None:
    if is_time := column.dtype in (pl.Date, pl.Datetime):
        values = 1970 + column.drop_nulls().dt.epoch("s").to_numpy() / (365.2425 * 86_400)
    else:
        values = column.drop_nulls().to_physical().cast(pl.Float64).to_numpy()
    values = values[np.abs(values) < 1e300]
    if not len(values) or (low := values.min()) == (high := values.max()):
        return None
    edges = np.linspace(low, high, _N_BINS + 1)
    if column.dtype.is_integer():  # Each bar covers as many whole numbers.
        width = -(-(high - low + 1) // _N_BINS)
        edges = low - 0.5 + width * np.arange((high - low) // width + 2)
    bars = Histogram("", edges, np.histogram(values, edges)[0])
    return Figure(column.name, [bars], Axis("year" * is_time), Axis("rows"), is_short=True)
