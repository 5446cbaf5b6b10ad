"""Rows to explain and rows to compare them with, as one table in the user's own types."""

from typing import Any

import numpy as np
from scipy import sparse

from workings.engines.compiling import Array
from workings.notices import listed
from workings.reasons.asking import check_sparse_size
from workings.table.columns import is_instance
from workings.table.sources import Source, open_source
from workings.table.subsets import given_columns


def dense(X: Any) -> Source:
    source = open_source(X)
    if not sparse.issparse(source.table):
        return source
    check_sparse_size(*source.shape)
    return Source(source.table.toarray(), None)


def _in_frame(rows: Source, frame: Any) -> Any:
    """Rows that were given as lists or dictionaries, in a frame of this kind."""
    label_of = {str(label): label for label in frame.columns}
    labels = [label_of.get(name, name) for name in rows.names or label_of]
    cells = dict(zip(labels, rows.table.T.tolist(), strict=True))
    is_polars = is_instance(frame, "polars", "DataFrame")
    return type(frame)(cells, strict=False) if is_polars else type(frame)(cells)


def framed_like(X: Any, background: Any) -> Any:
    """X as it is, unless only the background is a frame."""
    rows, usual = open_source(X), open_source(background)
    is_plain = isinstance(rows.table, np.ndarray) and hasattr(usual.table, "columns")
    fits = rows.names is not None or rows.shape[1] == usual.shape[1]
    return _in_frame(rows, usual.table) if is_plain and fits else X


def known_columns(model: Any, X: Any) -> Any:
    """Those of a frame that the model was fitted on, in that order, if it has them all."""
    (table, names), known = open_source(X), list(getattr(model, "feature_names_in_", ()))
    if not known or names is None or isinstance(table, np.ndarray) or set(known) - set(names):
        return X
    position_of = {name: position for position, name in enumerate(names)}
    return given_columns(table, [position_of[name] for name in known])


def stacked(rows: Source, background: Source) -> Source:
    """One table of both, with the columns of the first."""
    first, second = rows.table, background.table
    if type(first) is not type(second) or (rows.names is None) != (background.names is None):
        raise TypeError("background must be the same kind of table as X.")
    if rows.names is None or background.names is None:
        if rows.shape[1] != background.shape[1]:
            raise ValueError(f"X has {rows.shape[1]} columns, and background {second.shape[1]}.")
        order = list(range(rows.shape[1]))
    elif absent := [name for name in rows.names if name not in background.names]:
        raise ValueError(f"background lacks {listed(absent)}, which X has.")
    else:
        order = list(map(background.names.index, rows.names))
    if isinstance(first, np.ndarray):
        return Source(np.vstack([first, second[:, order]]), rows.names)
    if is_instance(first, "pandas", "DataFrame"):
        import pandas as pd

        return Source(pd.concat([first, second.iloc[:, order]]), rows.names)
    import polars as pl

    return Source(pl.concat([first, second[:, order]], how="vertical_relaxed"), rows.names)


def picked(source: Source, rows: Array) -> Any:
    """A table like this one. `rows` says which row each of its cells comes from."""
    table, rows = source.table, rows.astype(np.intp)
    if isinstance(table, np.ndarray):
        cells = np.take_along_axis(table, rows, 0)
        return cells if source.names is None else dict(zip(source.names, cells.T, strict=True))
    if is_instance(table, "pandas", "DataFrame"):
        pairs = zip(table.columns, rows.T, strict=True)
        return type(table)({name: table[name].array.take(own) for name, own in pairs})
    return type(table)([column.gather(own) for column, own in zip(table, rows.T, strict=True)])
