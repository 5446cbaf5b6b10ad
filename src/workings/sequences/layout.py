"""Sequences as users give them: end to end with `lengths`, or as a list with one item for each."""

import numbers
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.engines.sequences.chain import Sequences
from workings.notices import listed
from workings.table.columns import is_instance
from workings.table.sources import open_source

_STATES_HINT = "To learn from known states, use fit(X, states=...)."


class Observed(NamedTuple):
    sequences: Sequences
    is_nested: bool

    def arranged(self, results: Array) -> Any:
        """A result for each position, laid out as the input was."""
        return Sequences(results, self.sequences.bounds).each() if self.is_nested else results


class Parts(NamedTuple):
    """One item for each sequence if nested, and otherwise one for them all."""

    items: list[Any]
    is_nested: bool

    def observed(self, values: Array, sizes: list[int], lengths: Any) -> Observed:
        if self.is_nested and lengths is not None:
            raise ValueError(
                f"X is a list of sequences already, so leave out `lengths`. {_STATES_HINT}"
            )
        if len(sizes) == 1 and (lengths is None or _is_only(lengths, len(values))):
            return Observed(Sequences.single(values), self.is_nested)
        bounds = _bounds(sizes if lengths is None else lengths, len(values))
        return Observed(Sequences(values, bounds), self.is_nested)


def _is_only(lengths: Any, n_rows: int) -> bool:
    return isinstance(lengths, list) and list(map(type, lengths)) == [int] and lengths[0] == n_rows


def _bounds(lengths: Any, n_rows: int) -> Array:
    try:
        sizes = np.asarray(lengths, float)
    except (TypeError, ValueError):
        sizes = np.array(np.nan)
    if sizes.ndim != 1 or (sizes != np.floor(sizes)).any() or len(sizes) == 0:
        raise ValueError(
            f"`lengths` must be a list of whole numbers, one for each sequence. {_STATES_HINT}"
        )
    if sizes.min() < 1 or sizes.sum() != n_rows:
        hint = f" {_STATES_HINT}" * (len(sizes) == n_rows)
        raise ValueError(
            f"`lengths` must each be at least 1 and add up to the {n_rows:,} rows of X, but the "
            f"least is {sizes.min():g} and they add up to {sizes.sum():,.0f}.{hint}"
        )
    return np.concatenate([[0], sizes.cumsum()]).astype(np.int64)


def is_many(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or len(getattr(value, "shape", ())) > 0


def _as_list(X: Any) -> list[Any] | None:
    """The items of anything that could hold a sequence in each."""
    if isinstance(X, list | tuple | str | range | Iterator):
        return list(X)
    if is_instance(X, "polars", "Series"):
        return X.to_list() if X.dtype.is_nested() else None
    holds_objects = getattr(X, "ndim", 0) == 1 and X.dtype == object and len(X)
    return list(X) if holds_objects and is_many(next(iter(X))) else None


def _split(X: Any) -> Parts:
    if X is None or isinstance(X, set | frozenset | numbers.Number):
        raise ValueError(f"X must be a sequence, or a list of sequences, not {listed([X])}.")
    if sparse.issparse(X):
        raise TypeError("A hidden Markov model does not take sparse input. Use X.toarray().")
    items = _as_list(X)
    if items == [] or getattr(X, "shape", ())[:1] == (0,):
        raise ValueError("The sequence is empty. It needs at least one observation.")
    if items is None:
        return Parts([X], False)
    if not is_many(items[0]):
        return Parts([items], False)
    for place, item in enumerate(items):
        if not (is_many(item) and len(item)):
            raise ValueError(
                f"Sequence {place + 1:,} is {'empty' if is_many(item) else 'a single value'}. "
                "Each must be a list of at least one observation."
            )
    return Parts(items, True)


def _one_column(item: Any, name: str | None) -> Any:
    if isinstance(item, list | tuple | range) and len(item):
        if not (is_many(item[0]) or isinstance(item[0], Mapping)):
            return item
    elif len(getattr(item, "shape", ())) == 1 and len(item):
        return (
            np.ma.filled(item.astype(object), np.nan)
            if isinstance(item, np.ma.MaskedArray)
            else item
        )
    source = open_source(item)
    if name is not None and source.names is not None:
        if name not in source.names:
            raise ValueError(f"The table lacks the column {name!r}, which the model needs.")
        return source.column(source.names.index(name))
    if source.shape[1] > 1:
        raise ValueError(
            f"Expected one column of labels, but found {source.shape[1]:,}. If each row is a "
            "sequence, pass list(X). Known states go apart from the symbols, as `states=`."
        )
    return source.column(0)


def label_column(X: Any, lengths: Any, name: str | None = None) -> tuple[Any, list[int], Parts]:
    """All the labels end to end, and how many came from each part. `name` picks a frame's column.

    As in hmmlearn, [[0], [2], [1]] is one column. So is [["a"], ["b"]], but only with `lengths`.
    """
    parts = _split(X)
    if parts.is_nested and all(
        len(item) == 1
        and (lengths is not None or isinstance(next(iter(item)), numbers.Real | None))
        for item in parts.items
    ):
        parts = Parts([parts.items], False)
    columns = [_one_column(item, name) for item in parts.items]
    sizes = list(map(len, columns))
    if len(columns) == 1 and hasattr(columns[0], "shape"):
        return columns[0], sizes, parts
    if all(isinstance(column, np.ndarray) and column.dtype.kind in "fi" for column in columns):
        return np.concatenate(columns), sizes, parts
    values = (column.tolist() if hasattr(column, "tolist") else column for column in columns)
    return np.fromiter(chain.from_iterable(values), object, sum(sizes)), sizes, parts


def _are_rows(items: list[Any], lengths: Any, n_columns: int | None) -> bool:
    """Whether a list of lists is one table, rather than several series of one number each."""
    first = items[0]
    is_plain = isinstance(first, list | tuple)
    is_flat = not is_many(first[0]) if is_plain else np.ndim(first) == 1
    if not is_flat or isinstance(next(iter(first)), Mapping) or len(set(map(len, items))) > 1:
        return False
    if lengths is not None or len(first) == 1:
        return True
    return n_columns > 1 if n_columns is not None else is_plain and len(first) <= len(items)


def _as_table(item: Any) -> Any:
    if is_instance(item, "pandas", "Series") or is_instance(item, "polars", "Series"):
        return item.to_frame() if item.name else item.to_numpy()[:, None]
    if isinstance(item, np.ndarray):
        return item[:, None] if item.ndim == 1 else item
    if isinstance(item, list | tuple | range) and len(item):
        is_flat = not (is_many(item[0]) or isinstance(item[0], Mapping))
        return np.fromiter(item, object, len(item))[:, None] if is_flat else item
    return item


def number_tables(X: Any, lengths: Any, n_columns: int | None) -> Parts:
    """Each part as a table. `n_columns` is the model's, if it has any yet."""
    if isinstance(X, np.ndarray) and X.ndim == 3:
        X = list(X)
    parts = _split(X)
    if parts.is_nested and _are_rows(parts.items, lengths, n_columns):
        return Parts([parts.items], False)
    return parts._replace(items=list(map(_as_table, parts.items)))
