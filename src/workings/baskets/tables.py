"""Baskets from a table in each layout."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from workings.baskets.columns import Column
from workings.baskets.contents import (
    NOMINAL_FORM,
    Baskets,
    grouped,
    named,
    number_items,
    plain_items,
)
from workings.baskets.layouts import Layout, is_named_like_basket, is_named_like_item, layout_of
from workings.engines.baskets.database import Rows
from workings.engines.compiling import Array
from workings.files.options import find_column
from workings.notices import counted, listed
from workings.table.columns import is_instance, label_text
from workings.table.sources import Source

_ONE_HOT = "a one-hot table"
# Rows, their items as positions among the names, and the names.
Entries = tuple[Array, Array, Sequence[Any]]


def _stacked(parts: Iterable[Entries], n_rows: int, form: str) -> Baskets:
    rows, items, names = [], [], list[Any]()
    for own_rows, own_items, own_names in parts:
        rows.append(own_rows.astype(np.int32))
        items.append(np.add(own_items, len(names), dtype=np.int32))
        names += own_names
    baskets = grouped(np.concatenate(rows), np.concatenate(items), n_rows)
    return named(baskets, plain_items(names), form)


def _cells(column: Column) -> Entries:
    codes, labels = column.coded
    rows = np.flatnonzero(codes >= 0)
    return rows, codes[rows], labels


def _ticks(column: Column, name: Any) -> Entries:
    rows = column.rows_ticked()
    return rows, np.zeros(len(rows), np.int32), [name]


def _settings(column: Column) -> Entries:
    if column.is_tick:
        return _ticks(column, column.name)
    rows, codes, labels = _cells(column)
    return rows, codes, [f"{column.name}={text}" if (text := label_text(v)) else "" for v in labels]


def _from_matrix(matrix: Any, names: Sequence[Any], layout: Layout) -> Baskets | None:
    """None if it is not one-hot, unless the user says that it is."""
    if sparse.issparse(matrix):
        present = matrix > 0
        return Baskets(
            Rows(present.indices.astype(np.int32), present.indptr.astype(np.int64)), names, _ONE_HOT
        )
    present = matrix if matrix.dtype == bool else matrix > 0
    if layout.name == "auto" and present is not matrix and not (present == matrix).all():
        return None
    if not present.flags.c_contiguous:
        items, rows = np.divmod(np.flatnonzero(present.T), len(matrix))
        return Baskets(grouped(rows, items, len(matrix)), names, _ONE_HOT)
    cells, width = np.flatnonzero(present), matrix.shape[1]
    starts = np.searchsorted(cells, np.arange(len(matrix) + 1) * width)
    return Baskets(Rows((cells % width).astype(np.int32), starts), names, _ONE_HOT)


def _matrix_of(source: Source) -> Any:
    table = source.table
    if is_instance(table, "pandas", "DataFrame") and set(map(str, table.dtypes)) == {"bool"}:
        return table.to_numpy()
    if isinstance(table, pl.DataFrame) and set(table.dtypes) == {pl.Boolean}:
        return table.fill_null(False).to_numpy()
    is_array = isinstance(table, np.ndarray) and table.dtype.kind in "bfiu"
    return table if is_array or sparse.issparse(table) else None


def _from_pairs(basket: Column, item: Column) -> Baskets:
    (owners, _), (codes, labels) = basket.coded, item.coded
    if basket.n_labels == basket.n_rows and any(isinstance(v, str) and "," in v for v in labels):
        cells = (text.split(",") for text in item.texts(item.n_rows))
        rows, words = number_items(cells)
        form = f"the lists in {item.name!r}"
        return named(rows, [word.strip(" '\"[]{}") for word in words], form)
    has_owner = owners >= 0
    is_used = np.bincount(owners[has_owner]) > 0  # A category may have levels that no row has.
    if not is_used.all():
        owners = np.where(has_owner, (np.cumsum(is_used) - 1)[owners], -1)
    if not (is_whole := has_owner & (codes >= 0)).all():
        owners, codes = owners[is_whole], codes[is_whole]
    form = f"pairs of {basket.name!r} and {item.name!r}"
    baskets = named(grouped(owners, codes, int(is_used.sum())), plain_items(labels), form)
    n_lost = int(np.count_nonzero(~has_owner))
    note = f"Left out {counted(n_lost, 'row')} with no {basket.name}."
    return baskets._replace(notes=[note] if n_lost else [])


def _pair_of(columns: list[Column], basket: Column | None, layout: Layout) -> tuple[Column, Column]:
    """`columns` are all but the basket's, or just the two if the user named the item."""
    if basket is not None and len(columns) == 1:
        return basket, columns[0]
    if basket is None and len(columns) == 2:
        first, second = columns
        is_reversed = is_named_like_item(first) or is_named_like_basket(second)
        is_reversed &= not is_named_like_basket(first) and not is_named_like_item(second)
        if layout.item is not None:
            is_reversed = first.name == find_column(str(layout.item), [c.name for c in columns], "")
        return (second, first) if is_reversed else (first, second)
    raise ValueError(
        "Pairs need one column for the basket and one for the item. Name them, as in "
        f"{layout.spell('basket', 'COLUMN')} and {layout.spell('item', 'COLUMN')}."
    )


def _without(
    columns: list[Column], left_out: list[Column], why: str, notes: list[str]
) -> list[Column]:
    if left_out:
        notes.append(f"Left out {listed([column.name for column in left_out])} {why}")
    if len(left_out) == len(columns):
        raise ValueError(f"No column holds items. {' '.join(notes)}".strip())
    return [column for column in columns if column not in left_out]


def _from_rows(columns: list[Column], name: str, layout: Layout, has_names: bool) -> Baskets:
    notes: list[str] = []
    first, n_rows = columns[0], columns[0].n_rows
    is_id = is_named_like_basket(first) or (name == "one-hot" and layout.name == "auto")
    ids = [first] if is_id and first.names_rows else []
    columns = _without(columns, ids, "as an identifier.", notes)
    if name == "baskets":
        baskets = _stacked(map(_cells, columns), n_rows, "a table with an item in each cell")
    elif name == "one-hot":
        parts = (
            _ticks(c, c.name if has_names else int(c.name))
            if c.is_numeric or c.is_answer
            else _settings(c)
            for c in columns
        )
        baskets = _stacked(parts, n_rows, _ONE_HOT)
    else:
        amounts = [column for column in columns if layout.name == "auto" and column.is_amount]
        why = (
            "as amounts or dates. Put those in bins first, or use "
            f"{layout.spell('layout', 'nominal')} to make an item of every value."
        )
        columns = _without(columns, amounts, why, notes)
        baskets = _stacked(map(_settings, columns), n_rows, NOMINAL_FORM)
    return baskets._replace(notes=notes)


def from_table(source: Source, layout: Layout) -> Baskets:
    width = source.shape[1]
    matrix = _matrix_of(source)
    is_plain = layout.name in ("auto", "one-hot") and layout.basket is None and layout.item is None
    if sparse.issparse(matrix) and not is_plain:
        raise ValueError("A sparse matrix is always one-hot, with a row for each basket.")
    if matrix is not None and is_plain:
        baskets = _from_matrix(matrix, source.names or range(width), layout)
        if baskets is not None:
            return baskets
    names = list(source.names or map(str, range(width)))
    basket_name, item_name = (
        None if given is None else find_column(str(given), names, f"For the {what}")
        for what, given in (("basket", layout.basket), ("item", layout.item))
    )
    if basket_name is not None and basket_name == item_name:
        raise ValueError(f"{basket_name!r} cannot hold both the baskets and the items.")
    wanted = [basket_name, item_name] if basket_name and item_name else names
    by_name = {
        n: Column(n, source.column(at))
        for at, n in enumerate(names)
        if wanted is names or n in wanted
    }
    basket = by_name.pop(basket_name) if basket_name else None
    columns = list(by_name.values())
    if not columns:
        raise ValueError("No column holds items.")
    name = (
        "pairs"
        if item_name
        else layout_of(columns, layout)
        if layout.name == "auto"
        else layout.name
    )
    if name == "pairs":
        return _from_pairs(*_pair_of(columns, basket, layout))
    if basket is not None and basket.n_labels < basket.n_rows:
        raise ValueError(
            f"{basket.name!r} repeats, so a basket has several rows. Name the column of their "
            f"items, as in {layout.spell('item', columns[0].name)}."
        )
    return _from_rows(columns, name, layout, source.names is not None)
