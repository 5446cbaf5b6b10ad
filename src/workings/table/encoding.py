"""Learn a schema from a table, and match later tables to it by column name and by label."""

import datetime
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.engines.scans import has_infinity, infinity_and_gaps
from workings.engines.threads import parallel_map
from workings.notices import listed, warn
from workings.table.columns import RawColumn, label_text, read_column, used_codes
from workings.table.encoded import Encoded, codes_in
from workings.table.schema import CONTINUOUS, Column, Kind, Schema
from workings.table.sources import Source, open_source

_ROWS_WORTH_THREADS = 10_000
_MOST_LEVELS = 2**24  # Codes are stored as float32.


def learn_table(X: Any, n_jobs: int | None = None, scan: bool = True) -> Encoded:
    """Encode a training table, and work out the kind and levels of each column.

    Without `scan`, a numeric matrix is not searched for infinity: see `scanned`.
    """
    source = open_source(X)
    schema = Schema(source.shape[1], source.names)
    if (matrix := source.as_matrix()) is not None:
        return _from_matrix(matrix, schema, scan)
    raws = _read_columns(source, range(schema.n_columns), schema, n_jobs)
    columns = [_learn_column(raw, schema.name(position)) for position, raw in enumerate(raws)]
    special = {position: column for position, column in enumerate(columns) if column != CONTINUOUS}
    return _encode(raws, schema.with_columns(special))


def match_table(
    X: Any,
    schema: Schema,
    owner: str,
    n_jobs: int | None = None,
    learn_levels: bool = False,
    scan: bool = True,
) -> Encoded:
    """Encode a table as the training table was. New labels are missing, or become new levels."""
    source = open_source(X)
    positions = locate_columns(source, schema, owner)
    is_plain = positions == range(source.shape[1]) and not schema.special
    if is_plain and (matrix := source.as_matrix()) is not None:
        return _from_matrix(matrix, schema, scan)
    if sparse.issparse(source.table):
        raise TypeError(f"{owner} was fitted on columns of labels, which sparse input cannot hold.")
    raws = _read_columns(source, positions, schema, n_jobs)
    return _encode(raws, _extended(schema, raws) if learn_levels else schema)


def locate_columns(source: Source, schema: Schema, owner: str) -> Sequence[int]:
    """Where each of the schema's columns is in the source."""
    if schema.names is not None and source.names is not None:
        if schema.names == source.names:
            return range(schema.n_columns)
        position_of = {name: position for position, name in enumerate(source.names)}
        if absent := [name for name in schema.names if name not in position_of]:
            noun = "column" if len(absent) == 1 else "columns"
            raise ValueError(f"The table lacks the {noun} {listed(absent)}, which {owner} needs.")
        return [position_of[name] for name in schema.names]
    if source.shape[1] != schema.n_columns:
        raise ValueError(
            f"X has {source.shape[1]} features, but {owner} is expecting "
            f"{schema.n_columns} features as input."
        )
    if schema.names is not None:
        warn(f"X has no column names, so they are taken to be {listed(schema.names)}, in order.")
    return range(schema.n_columns)


def _from_matrix(matrix: Any, schema: Schema, scan: bool) -> Encoded:
    if matrix.dtype.kind == "c":
        raise ValueError("Complex data not supported")
    table = Encoded(schema, matrix.shape[0], matrix)
    return scanned(table) if scan else table


def scanned(table: Encoded) -> Encoded:
    """Refuse a matrix that holds infinity, and note whether it has gaps."""
    if table.is_complete or isinstance(matrix := table.data, list):
        return table
    is_infinite, has_gaps = infinity_and_gaps(matrix.data if table.is_sparse else matrix)
    if is_infinite and table.is_sparse:
        raise _infinity(table.schema.name(matrix.indices[np.isinf(matrix.data).argmax()]))
    if is_infinite:
        raise _infinity(table.schema.name(np.isinf(matrix).any(axis=0).argmax()))
    return Encoded(table.schema, table.n_rows, matrix, not has_gaps)


def _infinity(name: str) -> ValueError:
    return ValueError(f"Column {name!r} holds infinity. Use a finite number, or leave it missing.")


def _read_columns(
    source: Source, positions: Sequence[int], schema: Schema, n_jobs: int | None
) -> list[RawColumn]:
    natives = [source.column(position) for position in positions]

    def read(position: int) -> RawColumn:
        try:
            return read_column(natives[position])
        except ValueError as error:
            raise ValueError(f"Column {schema.name(position)!r} cannot be used: {error}.") from None

    threads = n_jobs if source.shape[0] >= _ROWS_WORTH_THREADS else 1
    return parallel_map(read, range(len(natives)), threads)


def _used_labels(raw: RawColumn) -> list[Any]:
    assert raw.labels is not None
    return [raw.labels[code] for code in used_codes(raw.values)]


def _is_blank(raw: RawColumn) -> bool:
    if raw.labels is not None:
        return bool(raw.values.max() < 0)
    return bool(raw.values[0] != raw.values[0] and np.isnan(raw.values).all())


def _learn_column(raw: RawColumn, name: str) -> Column:
    if raw.kind != Kind.ORDINAL and _is_blank(raw):
        return Column(Kind.EMPTY)
    if raw.labels is None:
        return Column(raw.kind)
    if len(raw.labels) > _MOST_LEVELS:
        raise ValueError(f"Column {name!r} has over {_MOST_LEVELS:,} labels. Leave it out.")
    if raw.kind == Kind.ORDINAL:
        return Column(raw.kind, tuple(dict.fromkeys(map(label_text, raw.labels))))
    labels = _used_labels(raw)
    types = set(map(type, labels))
    if str in types and any(issubclass(kind, numbers.Real) for kind in types - {bool}):
        texts = [label for label in labels if isinstance(label, str)]
        raise ValueError(
            f"Column {name!r} mixes numbers with text, such as {listed(texts, 3)}. "
            "Make that text missing (None or NaN), or make the whole column text."
        )
    return Column(raw.kind, tuple(sorted(set(map(label_text, labels)))))


def _extended(schema: Schema, raws: list[RawColumn]) -> Schema:
    changed = {}
    for position, raw in enumerate(raws):
        old = schema[position]
        if old.kind == Kind.EMPTY:
            changed[position] = _learn_column(raw, schema.name(position))
        elif old.kind == Kind.NOMINAL:
            new = map(label_text, _used_labels(_as_labels(raw)))
            changed[position] = Column(old.kind, tuple(sorted({*old.levels, *new})))
    return schema.with_columns(changed)


def _encode(raws: list[RawColumn], schema: Schema) -> Encoded:
    data, unseen, respelled = [], [], []
    for position, raw in enumerate(raws):
        column, name = schema[position], schema.name(position)
        if column.has_levels:
            values, strangers, variants = _encode_labels(_as_labels(raw), column)
            if strangers:
                unseen.append(f"{listed(strangers)} in column {name!r}")
            if variants:
                respelled.append(f"{listed(variants)} in column {name!r}")
        elif column.kind == Kind.EMPTY or _is_blank(raw):
            values = np.full(len(raw.values), np.nan, np.float32)
        else:
            values = _encode_numbers(raw, column.kind, name)
        data.append(values)
    if respelled:
        warn(f"Matched to training labels despite case or padding: {'; '.join(respelled)}.")
    if unseen:
        warn(f"Not seen in training, so treated as missing: {'; '.join(unseen)}.")
    return Encoded(schema, len(data[0]), data)


def _as_labels(raw: RawColumn) -> RawColumn:
    if raw.labels is not None:
        return raw
    labels, codes = np.unique(raw.values, return_inverse=True)
    return RawColumn(Kind.NOMINAL, np.where(raw.values != raw.values, -1, codes), labels.tolist())


def _encode_labels(raw: RawColumn, column: Column) -> tuple[Array, list[str], list[str]]:
    """The codes, the labels that are unknown, and those that are known by another spelling."""
    assert raw.labels is not None
    texts = [label_text(label) for label in raw.labels]
    codes = codes_in(column, texts)
    strangers: list[str] = []
    respelled: list[str] = []
    if any(text not in column.code_of for text in texts):
        for position in used_codes(raw.values):
            if texts[position] not in column.code_of:
                (strangers if np.isnan(codes[position]) else respelled).append(texts[position])
    return (
        np.append(codes, np.float32(np.nan)).take(raw.values),
        sorted(strangers),
        sorted(respelled),
    )


def _encode_numbers(raw: RawColumn, kind: Kind, name: str) -> Array:
    wanted = "dates" if kind == Kind.TIME else "numbers"
    values = raw.values
    if raw.labels is not None:
        parsed = np.full(len(raw.labels) + 1, np.nan)
        for code in np.unique(values[values >= 0]).tolist():
            try:
                parsed[code] = _parse(raw.labels[code], kind)
            except (TypeError, ValueError):
                label = listed([raw.labels[code]])
                raise ValueError(
                    f"Column {name!r} held {wanted} in training, but now has {label}."
                ) from None
        values = parsed[values]
    elif raw.kind != kind:
        found = "dates" if raw.kind == Kind.TIME else "numbers"
        raise ValueError(f"Column {name!r} held {wanted} in training, but now has {found}.")
    if has_infinity(values):
        raise _infinity(name)
    return values


def _parse(label: Any, kind: Kind) -> float:
    if kind != Kind.TIME:
        return float(label)
    moment = datetime.datetime.fromisoformat(str(label))
    return float(read_column(np.array([moment], object)).values[0])
