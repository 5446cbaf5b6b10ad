"""Making new rows from the training rows, each within its own class.

A new row starts as a copy of a base row, moves a share t of the way to one of the base's nearest
neighbours, gets noise, and is then made a value that its column could hold.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workings.base.memory import require_memory
from workings.base.space import Space
from workings.engines.compiling import Array
from workings.engines.distances.search import Index
from workings.engines.threads import stop_if_cancelled
from workings.table.encoded import Encoded
from workings.table.schema import Kind
from workings.table.training import TrainingData

DAY = 86_400.0
_BYTES_PER_CELL, _BYTES_PER_ROW = 8, 128
_MOST_ROWS = 1e15  # Past any memory, and still a whole number.


class Trail(NamedTuple):
    """One column of the new rows, after each stage."""

    moved: Array
    draws: Array  # The noise in standard deviations or, for labels, 1 where one was swapped.
    spreads: Array  # The standard deviation in each row's class.
    noisy: Array
    final: Array
    grain: float  # What it is rounded to, or 0.


def new_row_counts(data: TrainingData, growth: float, balance: bool) -> Array:
    """By class. With weights, it is the classes' total weights that are made equal."""
    counts = np.bincount(data.target.values, minlength=data.n_classes)
    masses = np.bincount(data.target.values, data.weights, data.n_classes)
    with np.errstate(over="ignore"):
        goals = counts * (masses.max() / np.where(counts, masses, 1) if balance else 1.0)
        wanted = np.floor(np.minimum(goals * (1 + growth), _MOST_ROWS) + 0.5) - counts
    n_bytes = wanted.sum() * (_BYTES_PER_CELL * data.table.schema.n_columns + _BYTES_PER_ROW)
    require_memory(int(n_bytes), f"Making {wanted.sum():,.0f} new rows", "a lower growth")
    return wanted.astype(np.intp)


def _grain(values: Array) -> float:
    """Whole days stay whole days, and whole numbers whole."""
    if (values != values.round()).any():
        return 0.0
    return 1.0 if (values[:64] % DAY).any() or (values % DAY).any() else DAY


@dataclass(frozen=True)
class Recipe:
    """The choices behind the new rows. Each column has a random stream of its own."""

    data: TrainingData
    space: Space | None  # None without interpolation.
    bases: Array
    partners: Array  # A row that has no neighbour is its own partner.
    distances: Array
    shares: Array
    noise: float
    seed: int

    @classmethod
    def draw(
        cls,
        data: TrainingData,
        counts: Array,
        n_neighbors: int,
        noise: float,
        seed: int,
        n_jobs: int | None,
    ) -> "Recipe":
        random, total = np.random.default_rng(seed), int(counts.sum())
        space, points = None, np.empty(0)
        if n_neighbors and total:
            space, points = Space.learn(data, scale=True, n_jobs=n_jobs)
        bases, partners = np.empty((2, total), np.intp)
        distances, shares = np.zeros((2, total))
        for rows, count, stop in zip(_by_class(data), counts, counts.cumsum(), strict=True):
            # Rows take turns, so that none is used twice before all are used once.
            own, turns = slice(stop - count, stop), np.resize(random.permutation(len(rows)), count)
            bases[own] = partners[own] = rows[turns]
            if space is not None and count and (k := min(n_neighbors, len(rows) - 1)):
                require_memory(16 * k * len(rows), f"Finding {k:,} neighbours", "fewer")
                index = Index(space.metric, points[rows], n_jobs=n_jobs)
                nearest, ranks = index.nearest(None, k, n_jobs), random.integers(k, size=count)
                partners[own] = rows[nearest.rows[turns, ranks]]
                distances[own], shares[own] = nearest.distances[turns, ranks], random.random(count)
        return cls(data, space, bases, partners, distances, shares, noise, seed)

    @cached_property
    def labels(self) -> Array:
        return self.data.target.values[self.bases]

    @cached_property
    def _classmates(self) -> tuple[Array, Array, Array]:
        """The rows in order of class, and where each class starts and how many it has."""
        groups = list(_by_class(self.data))
        sizes = np.array([len(rows) for rows in groups])
        return np.concatenate(groups), sizes.cumsum() - sizes, sizes

    def _spreads(self, values: Array, is_known: Array) -> Array:
        """Each class's standard deviation."""
        data, size = self.data, np.abs(values).max()
        labels = data.target.values[is_known]
        weights = np.ones(len(labels)) if data.weights is None else data.weights[is_known]
        masses = np.bincount(labels, weights, data.n_classes)
        masses[masses == 0] = 1
        unit = 2.0 ** (np.frexp(size)[1] - 1)  # So that no square overflows.
        offsets = values / unit - values[0] / unit
        offsets -= (np.bincount(labels, weights * offsets, data.n_classes) / masses)[labels]
        return unit * np.sqrt(np.bincount(labels, weights * offsets**2, data.n_classes) / masses)

    def trail(self, position: int) -> Trail:
        table, count = self.data.table, len(self.bases)
        random = np.random.default_rng([self.seed, position])
        values = np.ascontiguousarray(table.column(position), np.float64)
        start, end, is_known = values[self.bases], values[self.partners], values == values
        spreads: Array = np.zeros(count)
        draws = spreads
        if table.schema[position].kind == Kind.NOMINAL or not is_known.any():
            final = moved = np.where(random.random(count) < self.shares, end, start)
            if self.noise:
                rows, firsts, sizes = self._classmates
                draws, final = 1.0 * (random.random(count) < self.noise), moved.copy()
                labels = self.labels[swapped := np.flatnonzero(draws)]
                final[swapped] = values[rows[firsts[labels] + random.integers(sizes[labels])]]
            return Trail(moved, draws, spreads, final, final, 0.0)
        noisy = moved = start + self.shares * (end - start)
        if len(gaps := np.flatnonzero(moved != moved)):
            moved[gaps] = np.where(
                random.random(len(gaps)) < self.shares[gaps], end[gaps], start[gaps]
            )
        known = values[is_known]
        if self.noise:
            draws, spreads = (
                random.standard_normal(count),
                self._spreads(known, is_known)[self.labels],
            )
            noisy = moved + self.noise * spreads * draws
        grain = _grain(known)
        final = (noisy / grain).round() * grain + 0.0 if grain else noisy
        return Trail(moved, draws, spreads, noisy, final.clip(known.min(), known.max()), grain)

    def enlarged(self) -> TrainingData:
        """The training rows and then the new ones, which weigh as much as their bases."""
        data, table, n_old = self.data, self.data.table, self.data.n_rows
        if not len(self.bases):
            return data
        cells = np.empty((table.schema.n_columns, n_old + len(self.bases)))
        for position, column in enumerate(cells):
            stop_if_cancelled()
            column[:n_old], column[n_old:] = table.column(position), self.trail(position).final
        columns = list(cells) if isinstance(table.data, list) else cells.T
        rows = np.append(np.arange(n_old), self.bases)
        places = data.n_given + np.arange(len(self.bases))
        return replace(
            data,
            table=Encoded(table.schema, len(rows), columns, table.is_complete),
            target=data.target.take(rows),
            weights=None if data.weights is None else data.weights[rows],
            n_given=data.n_given + len(self.bases),
            kept=None if data.kept is None else np.append(data.kept, places),
        )


def _by_class(data: TrainingData) -> Iterator[Array]:
    labels = data.target.values
    stops = np.bincount(labels, minlength=data.n_classes).cumsum()
    return iter(np.split(labels.argsort(kind="stable"), stops[:-1]))
