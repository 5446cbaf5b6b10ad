"""From whatever was passed as baskets to numbered items."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl
from scipy import sparse

from workings.baskets.columns import Column
from workings.baskets.contents import Baskets, named, number_items, plain_items
from workings.baskets.files import from_file
from workings.baskets.layouts import Layout
from workings.baskets.tables import from_table
from workings.engines.baskets.coding import NotABasketError
from workings.engines.baskets.database import Rows, starts_of
from workings.files.content import name_of
from workings.files.options import find_column
from workings.notices import counted, listed, warn
from workings.table.columns import is_instance
from workings.table.sources import open_source

_LISTS = "lists of items"
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def _as_basket(basket: Any, position: int) -> Any:
    if isinstance(basket, np.ndarray) and basket.ndim:
        return tuple(basket.tolist())
    if isinstance(basket, str | bytes) or not isinstance(basket, Iterable):
        raise TypeError(
            f"Each basket must be a list of items, but basket {position} is {listed([basket])}."
            + " Split it into its items first." * isinstance(basket, str)
        )
    return tuple(basket)


def _check_not_a_table(baskets: list[Any], n_items: int, layout: Layout) -> None:
    width = len(baskets[0])
    is_pairs = width == 2 and all(
        len(row) == 2 and list(map(type, row)) == [int, str] for row in baskets[:100]
    )
    if len(baskets) < 3 or not (is_pairs or n_items < width) or len(set(map(len, baskets))) > 1:
        return
    if is_pairs:
        raise layout.doubt("Each list is a number and a name", "pairs", "baskets")
    reason = f"Each list has {width} cells, with only {counted(n_items, 'different value')} in all"
    raise layout.doubt(reason, "one-hot", "nominal", "baskets")


def _columns_of(records: list[Any]) -> Any:
    """A cell may be a list, so they are kept as objects."""
    if not all(isinstance(record, Mapping) for record in records):
        raise TypeError("Some baskets are dictionaries, and some are not.")
    names = dict.fromkeys(name for record in records for name in record)
    return {name: np.fromiter((row.get(name) for row in records), object) for name in names}


def _from_lists(baskets: list[Any], layout: Layout) -> Baskets:
    if baskets and isinstance(baskets[0], Mapping):
        return _from_frame(_columns_of(baskets), layout)
    if layout.name not in ("auto", "baskets") or layout.basket or layout.item:
        return _from_frame(baskets, layout)
    try:
        rows, labels = number_items(baskets)
    except NotABasketError:
        baskets = [_as_basket(basket, position) for position, basket in enumerate(baskets)]
        rows, labels = number_items(baskets)
    if baskets and layout.name == "auto":
        _check_not_a_table(baskets, len(labels), layout)
    return named(rows, plain_items(labels), _LISTS)


def _from_column(column: Any, layout: Layout) -> Baskets:
    if not (isinstance(column, pl.Series) and column.dtype in (pl.List, pl.Array)):
        return _from_lists(list(column), layout)
    lists = column.alias("items").cast(pl.List(column.dtype.inner))  # type: ignore[attr-defined]
    starts = starts_of(lists.list.len().fill_null(0).to_numpy())
    if not starts[-1]:
        return Baskets(Rows(np.empty(0, np.int32), starts), [], _LISTS)
    codes, labels = Column(column.name, lists.filter(lists.list.len() > 0).explode()).coded
    codes = np.where(codes < 0, len(labels), codes).astype(np.int32)
    return named(Rows(codes, starts), plain_items([*labels, None]), _LISTS)


def _columns_of_lists(frame: Any) -> list[int]:
    if isinstance(frame, pl.DataFrame):
        return [at for at, dtype in enumerate(frame.dtypes) if dtype in (pl.List, pl.Array)]
    if isinstance(frame, np.ndarray):
        return [at for at, cell in enumerate(frame[0]) if isinstance(cell, _COLLECTIONS)]
    objects = (at for at, dtype in enumerate(frame.dtypes) if dtype.kind == "O")
    return [at for at in objects if isinstance(frame.iat[0, at], _COLLECTIONS)]


def _from_frame(frame: Any, layout: Layout) -> Baskets:
    source = open_source(frame)
    if source.names is None:
        return from_table(source, layout)
    names = source.names
    if names == ("items", "size", "count", "support") or {"support", "itemsets"} <= set(names):
        raise ValueError("These are frequent itemsets. Pass the baskets that they came from.")
    nested = [names[at] for at in _columns_of_lists(source.table)]
    if layout.item is not None:
        nested = [
            name for name in nested if name == find_column(layout.item, names, "For the item")
        ]
    if len(nested) > 1:
        raise ValueError(
            f"{listed(nested)} hold lists. Choose, as in {layout.spell('item', nested[0])}."
        )
    if not nested:
        return from_table(source, layout)
    if layout.name not in ("auto", "baskets") or layout.basket is not None:
        raise ValueError(f"{nested[0]!r} holds a whole basket in each row, so it needs no layout.")
    return _from_column(source.column(names.index(nested[0])), Layout("baskets"))


def _from_anything(given: Any, layout: Layout) -> Baskets:
    if isinstance(given, list):
        return _from_lists(given, layout)
    if isinstance(given, str | os.PathLike) or hasattr(given, "read"):
        found = from_file(given, layout)
        try:
            return found if isinstance(found, Baskets) else _from_anything(found, layout)
        except TypeError as error:
            raise ValueError(f"{name_of(given)}: {error}") from None
    if isinstance(given, Mapping):
        is_table = layout.name not in ("auto", "baskets") or layout.basket or layout.item
        return _from_frame(given, layout) if is_table else _from_lists([*given.values()], layout)
    if isinstance(given, pl.Series) or is_instance(given, "pandas", "Series"):
        return _from_column(given, layout)
    is_matrix = sparse.issparse(given) or (isinstance(given, np.ndarray) and given.ndim == 2)
    if is_matrix or isinstance(
        nw.from_native(given, pass_through=True), nw.DataFrame | nw.LazyFrame
    ):
        return _from_frame(given, layout)
    if not isinstance(given, Iterable):
        raise TypeError(f"Baskets must be lists, a table or a file, not {listed([given])}.")
    return _from_lists(list(given), layout)


def read_baskets(given: Any, layout: Layout) -> Baskets:
    """What had to be decided is reported in one warning. `Baskets` pass straight through."""
    if isinstance(given, Baskets):
        return given
    baskets = _from_anything(given, layout)
    if not baskets.n_baskets:
        raise ValueError("There are no baskets.")
    if baskets.notes:
        warn(" ".join(baskets.notes))
    return baskets._replace(options=layout.options)
