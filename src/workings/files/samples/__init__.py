"""Small tables that come with the package."""

from importlib import resources
from importlib.resources.abc import Traversable

import polars as pl

from workings.files.reading import read_table
from workings.notices import suggestion

SAMPLES = ("penguins", "weather")
SAMPLE_GAPS = ("NA",)


def sample_file(name: str) -> Traversable:
    if name not in SAMPLES:
        raise ValueError(f"There is no sample {name!r}. {suggestion(name, SAMPLES)}")
    return resources.files(__name__) / f"{name}.csv"


def load_sample(name: str) -> pl.DataFrame:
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
    with resources.as_file(sample_file(name)) as path:
        return read_table(path, missing=SAMPLE_GAPS)
