"""One column from NumPy, pandas, polars or a list, reduced to numbers or to codes and labels."""

import datetime
import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from workings.engines.compiling import Array
from workings.table.schema import Kind

_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_SECOND = np.timedelta64(1, "s")


class RawColumn(NamedTuple):
    """With labels, `values` are positions in them, or -1 if missing. Otherwise NaN is missing."""

    kind: Kind
    values: Array
    labels: Sequence[Any] | None = None


def is_instance(value: object, library: str, name: str) -> bool:
    """A test that does not import the library: if nobody has, the value cannot be from it."""
    return library in sys.modules and isinstance(value, getattr(sys.modules[library], name))


def label_text(label: object) -> str:
    """Labels match by their text, in which 3 and 3.0 are the same."""
    if isinstance(label, float | np.floating) and label.is_integer():
        return str(int(label))
    return label.decode(errors="replace") if isinstance(label, bytes) else str(label)


def read_column(column: Any) -> RawColumn:
    if is_instance(column, "pandas", "Series"):
        return _from_pandas(column)
    if is_instance(column, "polars", "Series"):
        return _from_polars(column)
    return _from_numpy(column)


def _from_numpy(values: Array) -> RawColumn:
    match values.dtype.kind:
        case "f" | "i" | "u":
            return RawColumn(Kind.CONTINUOUS, values)
        case "b":
            return RawColumn(Kind.NOMINAL, values.view(np.int8), [False, True])
        case "M":
            return RawColumn(Kind.TIME, (values - np.datetime64(0, "s")) / _SECOND)
        case "m":
            return RawColumn(Kind.CONTINUOUS, values / _SECOND)
        case "c":
            raise ValueError("Complex data not supported")
    return _from_objects(values.tolist())


def _from_pandas(series: Any) -> RawColumn:
    import pandas as pd

    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return _from_numpy(series.to_numpy())
    if isinstance(dtype, pd.CategoricalDtype):
        kind = Kind.ORDINAL if dtype.ordered else Kind.NOMINAL
        return RawColumn(kind, series.array.codes, dtype.categories.tolist())
    if dtype.kind in "fiu":
        return _from_numpy(
            series.to_numpy(float, na_value=np.nan)
            if series.hasnans
            else series.to_numpy(dtype.type)
        )
    if dtype.kind in "mM":
        return _from_objects(series.tolist())
    codes, labels = series.array.factorize()
    return RawColumn(Kind.NOMINAL, codes, labels.tolist())


def _from_polars(series: Any) -> RawColumn:
    import polars as pl

    series, dtype = series.alias("values"), series.dtype  # A name such as * would be a pattern.
    if dtype == pl.Enum:
        return RawColumn(Kind.ORDINAL, _polars_codes(series), dtype.categories.to_list())
    if dtype == pl.Categorical or dtype == pl.String:
        if len(series) < 2000:  # Quicker than starting polars' own engine.
            return _from_objects(series.to_list())
        # A Categorical's own codes are shared by the whole process, so they are not used.
        labels = series.unique().drop_nulls().cast(pl.String)
        return RawColumn(
            Kind.NOMINAL, _polars_codes(series.cast(pl.Enum(labels))), labels.to_list()
        )
    if dtype == pl.Boolean:
        return RawColumn(Kind.NOMINAL, _polars_codes(series), [False, True])
    if dtype == pl.Decimal or dtype == pl.Int128:
        series = series.cast(pl.Float64)
    elif dtype.is_nested():
        raise ValueError(f"it holds {dtype}, not single values")
    return _from_numpy(series.to_numpy())


def _polars_codes(series: Any) -> Array:
    import polars as pl

    codes = series.to_physical().cast(pl.Int32)
    return (codes.fill_null(-1) if codes.has_nulls() else codes).to_numpy()


def is_missing(value: object) -> bool:
    if value is None or is_instance(value, "pandas.api.typing", "NAType"):
        return True
    return not isinstance(value, np.ndarray) and bool(value != value)


def _seconds(value: Any) -> float:
    if isinstance(value, np.datetime64):
        return float((value - np.datetime64(0, "s")) / _SECOND)
    if not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    return (
        (value if value.tzinfo else value.replace(tzinfo=datetime.UTC)) - _EPOCH
    ).total_seconds()


def _as_number(value: Any) -> float:
    if isinstance(value, datetime.time):
        return value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6
    return value.total_seconds() if isinstance(value, datetime.timedelta) else float(value)


def _from_objects(values: list[Any]) -> RawColumn:
    """Each distinct value is looked at once, to decide the kind of the whole column."""
    try:
        position_of = dict.fromkeys(values, -1)
    except TypeError:
        return _from_objects([value if _is_hashable(value) else str(value) for value in values])
    labels = [value for value in position_of if not is_missing(value)]
    position_of.update((label, position) for position, label in enumerate(labels))
    codes = np.fromiter(map(position_of.__getitem__, values), np.int32, len(values))
    types = set(map(type, labels))
    if not types:
        return RawColumn(Kind.EMPTY, np.full(len(values), np.nan))
    if all(issubclass(kind, datetime.date | np.datetime64) for kind in types):
        return RawColumn(Kind.TIME, np.array([*map(_seconds, labels), np.nan])[codes])
    measures = (numbers.Real, Decimal, datetime.timedelta, datetime.time)
    if types != {bool} and all(issubclass(kind, measures) for kind in types):
        if all(issubclass(kind, numbers.Integral) for kind in types) and codes.min() >= 0:
            whole = np.array(labels)
            if whole.dtype.kind in "iu":
                return RawColumn(Kind.CONTINUOUS, whole[codes])
        return RawColumn(Kind.CONTINUOUS, np.array([*map(_as_number, labels), np.nan])[codes])
    return RawColumn(Kind.NOMINAL, codes, labels)


def _is_hashable(value: object) -> bool:
    try:
        hash(value)
    except TypeError:
        return False
    return True


def used_codes(codes: Array) -> list[int]:
    """Those that occur, in order, apart from -1 for a missing value."""
    return np.flatnonzero(np.bincount(np.add(codes, 1, dtype=np.intp))[1:]).tolist()
