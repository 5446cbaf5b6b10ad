"""A table as the matrix of numbers that linear models, networks and kernel machines need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.engines.counts import Moments
from workings.table.encoded import EVERY_ROW, Encoded
from workings.table.indicators import NO_FEATURE, Indicators
from workings.table.moments import LARGEST_SPREAD, column_moments, first_extreme, too_extreme
from workings.table.schema import Kind, Schema


def nominal_columns(schema: Schema) -> list[int]:
    return [position for position, column in schema.special.items() if column.kind == Kind.NOMINAL]


def number_columns(schema: Schema) -> Array:
    """Those that are one feature each. An ordinal value counts as its position."""
    nominal = nominal_columns(schema)
    every = np.arange(schema.n_columns)
    return np.delete(every, nominal) if nominal else every


def _columns_with_gaps(table: Encoded, columns: Array) -> list[int]:
    if table.is_complete or table.is_sparse:
        return []
    if isinstance(table.data, np.ndarray):
        return np.flatnonzero(np.isnan(table.data.min(axis=0))).tolist()
    special = table.schema.special
    usable = [c for c in columns.tolist() if c not in special or special[c].kind != Kind.EMPTY]
    return [column for column in usable if np.isnan(table.data[column].min())]


@dataclass(frozen=True)
class Design:
    """The features are the columns of numbers, in order, and then each column's indicators.

    With `in_column_order`, a nominal column's indicators take its place among the numbers, so that
    one weight for each column is in the table's order.

    A column that had gaps in training has an indicator for them. Apart from that, each feature of
    a missing value is its mean in training. Only the numbers are ever scaled.
    """

    schema: Schema
    means: Array  # Of the numbers, over the values that are there.
    deviations: Array  # Their standard deviations.
    indicators: tuple[Indicators, ...]
    is_scaled: bool
    is_centred: bool
    in_column_order: bool = False

    @classmethod
    def learn(
        cls,
        table: Encoded,
        weights: Array | None,
        n_jobs: int | None = None,
        *,
        scale: bool = False,
        centre: bool = True,
        drop_first: bool = False,
        most_levels: int | None = None,
        moments: Moments | None = None,
        in_column_order: bool = False,
    ) -> "Design":
        """With `scale`, numbers are divided by their deviation and, with `centre`, centred first.

        A nominal column's first level has no indicator with `drop_first`, or if there is only one
        other. Past `most_levels`, the rarest levels share one. The numbers' `moments` are
        measured unless given.
        """
        schema, numbers = table.schema, number_columns(table.schema)
        moments = moments or column_moments(table, numbers, weights, n_jobs)
        counts, means, squares = (part[0] for part in moments)
        deviations = np.sqrt(squares / np.where(counts > 0, counts, 1))
        # Differences too small to square leave only the mean to show their size.
        sizes = np.where(deviations == 0, np.minimum(np.abs(means), LARGEST_SPREAD), deviations)
        if (extreme := first_extreme(sizes)) is not None:
            raise too_extreme(schema.name(numbers[extreme]))
        indicators = tuple(
            Indicators.learn(schema, column, table.column(column), weights, drop_first, most_levels)
            for column in sorted(nominal_columns(schema) + _columns_with_gaps(table, numbers))
        )
        is_centred = scale and centre and not table.is_sparse
        return cls(schema, means, deviations, indicators, scale, is_centred, in_column_order)

    @cached_property
    def numbers(self) -> Array:
        return number_columns(self.schema)

    @cached_property
    def n_features(self) -> int:
        return len(self.means) + sum(len(group.shares) for group in self.indicators)

    @cached_property
    def _starts(self) -> Array:
        """The first feature of each number, and then of each column's indicators."""
        sizes = np.ones(len(self.means) + len(self.indicators), np.intp)
        sizes[len(self.means) :] = [len(group.shares) for group in self.indicators]
        if not (self.in_column_order and self.indicators):
            return sizes.cumsum() - sizes
        places = [g.column + self.schema.n_columns * (not g.is_nominal) for g in self.indicators]
        order = np.append(self.numbers, places).argsort()
        return (sizes[order].cumsum() - sizes[order])[order.argsort()]

    @property
    def number_features(self) -> Array | slice:
        return self._starts[: len(self.means)] if self.indicators else slice(None)

    def groups(self) -> Iterator[tuple[Indicators, slice]]:
        """Each column's indicators, and which features they are."""
        for position, group in enumerate(self.indicators, len(self.means)):
            yield group, slice(start := int(self._starts[position]), start + len(group.shares))

    def for_every_feature(
        self, of_numbers: Any, of_group: Callable[[Indicators], Any], kind: type = float
    ) -> Array:
        values: Array = np.empty(self.n_features, kind)
        values[self.number_features] = of_numbers
        for group, features in self.groups():
            values[features] = of_group(group)
        return values

    @cached_property
    def centres(self) -> Array:
        """A feature is (its value − its centre)/its unit."""
        return self.for_every_feature(self.means * self.is_centred, lambda _: 0)

    @cached_property
    def units(self) -> Array:
        varies = (self.deviations > 0) & self.is_scaled
        return self.for_every_feature(np.where(varies, self.deviations, 1), lambda _: 1)

    @cached_property
    def unscaled_means(self) -> Array:
        return self.for_every_feature(self.means, lambda group: group.shares)

    @property
    def feature_means(self) -> Array:
        return (self.unscaled_means - self.centres) / self.units

    @property
    def feature_deviations(self) -> Array:
        """For a column with gaps, that of the values that are there."""
        unscaled = self.for_every_feature(
            self.deviations, lambda g: np.sqrt(np.abs(g.shares * (1 - g.shares)))
        )
        return unscaled / self.units

    @cached_property
    def names(self) -> list[str]:
        names = [self.schema.name(column) for column in self.numbers.tolist()]
        return self.for_every_feature(
            names, lambda group: group.names(self.schema), object
        ).tolist()

    def filled_numbers(self, table: Encoded, rows: slice = EVERY_ROW) -> Any:
        """The unscaled numbers, as CSR if the table is. It may be the user's own memory."""
        if table.is_sparse:
            matrix = table.data if rows == EVERY_ROW else table.data[rows]
            if table.is_complete:
                return matrix
            return _with_values(matrix, _filled(matrix.data, self.means[matrix.indices]))
        block = table.block(rows, self.numbers)
        return block if table.is_complete else _filled(block, self.means)

    def scaled_numbers(self, numbers: Array) -> Array:
        if not self.is_scaled:
            return numbers
        scaled = numbers - self.centres[self.number_features]
        scaled /= self.units[self.number_features]
        return scaled

    def matrix(self, table: Encoded, rows: slice = EVERY_ROW) -> Array:
        """Shape (rows, features), contiguous. It may be the user's own memory: do not write."""
        if table.is_sparse:
            return self.matrix(table.densified(rows))
        numbers = self.filled_numbers(table, rows)
        if not self.indicators:
            return self.scaled_numbers(numbers)
        matrix = np.zeros((len(numbers), self.n_features))
        matrix[:, self.number_features] = self.scaled_numbers(numbers)
        for group, features in self.groups():
            group.write(table.column(group.column)[rows], matrix[:, features])
        return matrix

    def sparse_matrix(self, table: Encoded) -> Any:
        """The features of training rows, as CSR with sorted columns."""
        numbers = self.filled_numbers(table)
        if table.is_sparse:
            if not self.is_scaled:
                return numbers
            return _with_values(numbers, numbers.data / self.units[numbers.indices])
        places, n_numbers = self._starts.argsort(kind="stable").argsort(), len(self.means)
        values = np.ones((table.n_rows, len(places)))
        values[:, places[:n_numbers]] = self.scaled_numbers(numbers)
        features = np.empty(values.shape, np.int32)
        features[:, places[:n_numbers]] = self._starts[:n_numbers]
        for place, (group, own) in zip(places[n_numbers:], self.groups(), strict=True):
            numbered = np.where(
                group.feature_of == NO_FEATURE, NO_FEATURE, group.feature_of + own.start
            )
            features[:, place] = numbered[group.slots(table.column(group.column))]
        is_there = features != NO_FEATURE
        starts = np.append(0, np.count_nonzero(is_there, axis=1).cumsum())
        shape = (table.n_rows, self.n_features)
        return sparse.csr_array((values[is_there], features[is_there], starts), shape)


def _filled(values: Array, means: Array) -> Array:
    gaps = np.isnan(values)
    return np.where(gaps, means, values) if gaps.any() else values


def _with_values(matrix: Any, values: Array) -> Any:
    return sparse.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)
