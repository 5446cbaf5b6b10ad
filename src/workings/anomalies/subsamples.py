"""The rows and columns that each tree of an isolation forest draws."""

from typing import Any

import numpy as np

from workings.engines.compiling import Array
from workings.notices import warn
from workings.table.encoded import Encoded
from workings.table.training import TrainingData

_USUAL_SAMPLE = 256


def _count(limit: Any, total: int) -> int:
    """A whole number is a count, and a float is a share."""
    return int(limit) if isinstance(limit, int | np.integer) else max(int(limit * total), 1)


def sample_shape(data: TrainingData, max_samples: Any, max_features: Any) -> tuple[int, int]:
    n_rows, n_columns = data.n_rows, data.table.schema.n_columns
    rows = min(_USUAL_SAMPLE, n_rows) if max_samples == "auto" else _count(max_samples, n_rows)
    if (columns := _count(max_features, n_columns)) > n_columns:
        raise ValueError(f"max_features is {columns:,}, but X has {n_columns:,} columns.")
    if rows > n_rows:
        warn(f"max_samples is {rows:,}, but there are {n_rows:,} rows, so each tree gets those.")
    return min(rows, n_rows), columns


def draw_samples(
    data: TrainingData, shape: tuple[int, int], bootstrap: bool, seeds: Array
) -> tuple[Array, Array]:
    """For each seed, some rows and some columns."""
    (n_rows, n_columns), all_columns = shape, data.table.schema.n_columns
    chances = None if data.weights is None else data.weights / data.weights.sum()
    rows = np.empty((len(seeds), n_rows), np.int64)
    columns = np.tile(np.arange(n_columns), (len(seeds), 1))
    for tree, random in enumerate(map(np.random.default_rng, seeds.tolist())):
        rows[tree] = random.choice(data.n_rows, n_rows, bootstrap, chances, shuffle=False)
        if n_columns < all_columns:
            columns[tree] = random.choice(all_columns, n_columns, replace=False)
    return rows, columns


def block_of(table: Encoded, rows: Array) -> tuple[Array, Array]:
    """A block that holds these rows, and where they are in it."""
    data = table.data
    if isinstance(data, np.ndarray) and data.dtype == np.float64 and data.flags.c_contiguous:
        return data, rows
    return table.take(rows.ravel()).block(), np.arange(rows.size).reshape(rows.shape)
