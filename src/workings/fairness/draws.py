"""A number from 0 to 1 for each row that acts as a random draw, yet depends only on its values."""

from typing import NamedTuple

import numpy as np

from workings.base.model import State
from workings.base.saving import saved_array
from workings.engines.compiling import Array
from workings.table.encoded import Encoded

_TURNS = 1e6  # How often a draw goes round as a column crosses its range.
_MISSING = -np.sqrt(2)


class Lottery(NamedTuple):
    """The fractional part of a random sum of the columns, each measured in its own range."""

    lows: Array
    ranges: Array
    factors: Array

    @classmethod
    def learn(cls, table: Encoded, seed: int) -> "Lottery":
        columns = map(table.column, range(table.schema.n_columns))
        ends = np.array([(np.fmin.reduce(own), np.fmax.reduce(own)) for own in columns], float)
        lows, highs = np.nan_to_num(ends).T
        factors = _TURNS * np.random.default_rng(seed).uniform(1, 2, len(lows))
        return cls(lows.copy(), np.where(highs > lows, highs - lows, 1), factors)

    def draw(self, table: Encoded, rows: Array) -> Array:
        draws = np.zeros(len(rows))
        with np.errstate(over="ignore", invalid="ignore"):
            for at, (low, width, factor) in enumerate(zip(*self, strict=True)):
                places = (table.column(at)[rows].astype(float) - low) / width
                draws += np.nan_to_num(np.where(places == places, places, _MISSING) * factor % 1)
        return draws % 1

    def to_state(self) -> dict[str, Array]:
        return {f"draw_{name}": values for name, values in self._asdict().items()}

    @classmethod
    def from_state(cls, state: State, n_columns: int) -> "Lottery":
        return cls(*(saved_array(state, f"draw_{name}", (n_columns,)) for name in cls._fields))
