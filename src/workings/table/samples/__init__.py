"""Small tables that come with the package."""

from importlib import resources
from typing import TYPE_CHECKING

from workings.notices import suggestion

if TYPE_CHECKING:
    import polars as pl

SAMPLES = ("penguins", "weather")


def load_sample(name: str) -> "pl.DataFrame":
    """A bundled table, as a polars frame.

    ``"weather"``
        14 days, and whether to `play`. From J. R. Quinlan, "Induction of Decision Trees" (1986).
    ``"penguins"``
        344 penguins of three `species`, with gaps. Collected by Kristen Gorman and Palmer Station
        LTER, and published under CC0 by Allison Horst, Alison Hill and Kristen Gorman.

    Examples
    --------
    >>> import workings as wk
    >>> wk.load_sample("weather").shape
    (14, 5)
    """
    from workings.table.reading import read_table

    if name not in SAMPLES:
        raise ValueError(f"There is no sample {name!r}. {suggestion(name, SAMPLES)}")
    with resources.as_file(resources.files(__name__) / f"{name}.csv") as path:
        return read_table(path)
