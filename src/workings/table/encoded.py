"""A table of numbers that the engines can read, in whatever layout saves a copy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.table.schema import Column, Kind, Schema, label_key

EVERY_ROW = slice(None)
_BLANK = Schema(1)


def recode(codes: Array, new_codes: Array) -> Array:
    """Look each code up. Both kinds of code are floats, with NaN for missing."""
    return np.append(new_codes, np.nan).astype(np.float32)[np.fmax(codes, -1).astype(np.intp)]


def codes_in(column: Column, labels: Sequence[str]) -> Array:
    """Each label's code in a column, failing that despite case and padding, or else NaN."""
    codes = np.array([column.code_of.get(label, np.nan) for label in labels], np.float32)
    for position in np.flatnonzero(np.isnan(codes)).tolist():
        codes[position] = column.code_of_key.get(label_key(labels[position]), np.nan)
    return codes


class Origin(NamedTuple):
    """The user's own table, and which of its rows these are, if not all."""

    table: Any
    rows: Array | None

    def take(self, rows: Array) -> "Origin":
        return Origin(self.table, rows if self.rows is None else self.rows[rows])


@dataclass(frozen=True)
class Encoded:
    """A nominal or ordinal value is its position among the levels, and a missing one is NaN.

    `data` is a numeric matrix, a list of columns, or a SciPy CSR matrix. The readers below are
    for the first two, and give float64.
    """

    schema: Schema
    n_rows: int
    data: Any
    is_complete: bool = False  # Known to have no missing value.
    origin: Origin | None = None  # Workflows keep it for other libraries' models.

    @classmethod
    def blank(cls, n_rows: int) -> "Encoded":
        """A stand-in, for rows whose columns we do not read."""
        return cls(_BLANK, n_rows, np.zeros((n_rows, 1)), True)

    @property
    def is_blank(self) -> bool:
        return self.schema is _BLANK

    def with_origin(self, origin: Origin) -> "Encoded":
        return Encoded(self.schema, self.n_rows, self.data, self.is_complete, origin)

    @property
    def is_sparse(self) -> bool:
        return not isinstance(self.data, list | np.ndarray)

    def densified(self, rows: slice = EVERY_ROW) -> "Encoded":
        """Some rows of a sparse table."""
        matrix = self.data[rows].toarray()
        return Encoded(self.schema, len(matrix), matrix, self.is_complete)

    def column(self, position: int) -> Array:
        """One column as it is stored, without a copy."""
        return self.data[position] if isinstance(self.data, list) else self.data[:, position]

    def block(self, rows: slice = EVERY_ROW, columns: Array | None = None) -> Array:
        """Shape (rows, columns), contiguous. It may be the user's own memory: do not write."""
        if not isinstance(self.data, list):
            part = self.data[rows]
            every = columns is None or len(columns) == part.shape[1]
            return np.ascontiguousarray(part if every else part[:, columns], np.float64)
        chosen = self.data if columns is None else [self.data[column] for column in columns]
        block = np.empty((len(range(self.n_rows)[rows]), len(chosen)))
        for position, values in enumerate(chosen):
            block[:, position] = values[rows]
        return block

    def by_column(self, columns: slice) -> Array:
        """A new array of shape (columns, rows)."""
        if isinstance(self.data, list):
            return np.array(self.data[columns], np.float64)
        return np.array(self.data[:, columns].T, np.float64, order="C")

    def cells(self, rows: Array, columns: Array) -> Array:
        if not isinstance(self.data, list):
            return self.data[rows, columns].astype(np.float64, copy=False)
        values = np.empty(len(rows))
        # NumPy sorts short integers by radix.
        order = np.argsort(columns.astype(np.min_scalar_type(len(self.data))), kind="stable")
        counts = np.bincount(columns)
        stops = np.cumsum(counts)
        for column in np.flatnonzero(counts).tolist():
            these = order[stops[column] - counts[column] : stops[column]]
            values[these] = self.data[column][rows[these]]
        return values

    def take(self, rows: Array) -> "Encoded":
        origin = self.origin and self.origin.take(rows)
        if isinstance(self.data, list):
            return Encoded(self.schema, len(rows), [own[rows] for own in self.data], False, origin)
        is_plain = not self.is_sparse and self.data.flags.c_contiguous
        data = self.data.take(rows, 0) if is_plain else self.data[rows]
        return Encoded(self.schema, len(rows), data, self.is_complete, origin)

    def without_unused_levels(self) -> "Encoded":
        """As if only these rows had been encoded: labels that other rows had are forgotten."""
        narrowed = {}
        for position, column in self.schema.special.items():
            if column.kind == Kind.NOMINAL:
                shifted = np.fmax(self.data[position], -1).astype(np.intp) + 1
                used = np.flatnonzero(np.bincount(shifted, minlength=1)[1:]).tolist()
                if len(used) < len(column.levels):
                    narrowed[position] = Column(column.kind, tuple(column.levels[i] for i in used))
        return self.in_schema(self.schema.with_columns(narrowed)) if narrowed else self

    def in_schema(self, schema: Schema) -> "Encoded":
        """The same columns coded by other levels. A label that is not among them is missing."""
        if schema is self.schema or not isinstance(self.data, list):
            return Encoded(schema, self.n_rows, self.data, self.is_complete, self.origin)
        data = list(self.data)
        for position, column in self.schema.special.items():
            if column.has_levels and schema[position] is not column:
                data[position] = recode(data[position], codes_in(schema[position], column.levels))
        return Encoded(schema, self.n_rows, data, False, self.origin)
