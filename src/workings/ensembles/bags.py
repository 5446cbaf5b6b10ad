"""The rows and columns that each member of a bagged model gets."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.table.subsets import only_columns
from workings.table.training import TrainingData
from workings.trees.settings import row_sizes


def _count(wanted: Any, total: float) -> int:
    return max(int(wanted * total), 1) if isinstance(wanted, float | np.floating) else int(wanted)


@dataclass(frozen=True)
class Bags:
    """A member's seed fixes its draw, so that only the seeds need be kept."""

    n_rows: int
    n_row_draws: int
    repeats_rows: bool
    chances: Array | None
    n_columns: int
    n_column_draws: int
    repeats_columns: bool
    given: Array | None  # Where the rows were in the user's table, unless they are all of it.

    @classmethod
    def of(cls, model: Any, data: TrainingData) -> "Bags":
        n_columns, weights = data.table.schema.n_columns, data.weights if model.bootstrap else None
        sizes = row_sizes(weights)
        n_draws = data.n_rows
        if model.max_samples is not None:
            n_draws = _count(model.max_samples, data.n_rows if sizes is None else sizes.sum())
        if n_draws > (most := 2**31 if model.bootstrap else data.n_rows):
            limit = "the limit is" if model.bootstrap else "without bootstrap there are only"
            raise ValueError(f"max_samples asks for {n_draws:,} rows, but {limit} {most:,}.")
        if (n_chosen := _count(model.max_features, n_columns)) > n_columns:
            raise ValueError(f"max_features is {n_chosen:,}, but there are {n_columns:,} columns.")
        chances = None if weights is None else weights / weights.sum()
        rows = data.n_rows, n_draws, model.bootstrap, chances
        return cls(*rows, n_columns, n_chosen, model.bootstrap_features, data.kept)

    def draw(self, seed: int) -> tuple[Array, Array]:
        """How many times each row is drawn, and the columns in order."""
        random = np.random.default_rng(seed)
        if self.chances is not None:
            times = random.multinomial(self.n_row_draws, self.chances)
        else:
            rows = random.choice(self.n_rows, self.n_row_draws, self.repeats_rows, shuffle=False)
            times = np.bincount(rows, minlength=self.n_rows)
        if self.n_column_draws == self.n_columns and not self.repeats_columns:
            return times, np.arange(self.n_columns)
        columns = random.choice(self.n_columns, self.n_column_draws, self.repeats_columns)
        return times, np.sort(columns)

    def drawn_rows(self, seed: int) -> Array:
        """As positions in the user's table, with repeats."""
        rows = np.repeat(np.arange(self.n_rows), self.draw(seed)[0])
        return rows if self.given is None else self.given[rows]

    def sample(
        self, data: TrainingData, times: Array, columns: Array, as_weights: bool
    ) -> TrainingData:
        """A row drawn twice has twice the weight or, if weights cannot be used, comes twice."""
        data = replace(data, table=only_columns(data.table, columns))
        if not self.repeats_rows:
            return data.fold(np.flatnonzero(times))
        if as_weights:
            return replace(data, weights=times.astype(float)).fold(np.flatnonzero(times))
        return replace(data, weights=None).fold(np.repeat(np.arange(self.n_rows), times))
