"""Enlarged rows and labels in the types that the user gave."""

from typing import Any

import numpy as np

from workings.table.columns import is_instance
from workings.table.decoding import decoded
from workings.table.encoded import Encoded
from workings.table.likeness import Likeness
from workings.table.schema import Kind
from workings.table.target import Target

_TOO_LARGE = 2.0**63 - 512  # Such an integer may not come back from a float.


def _rebuilt(given: Encoded, enlarged: Encoded, like: Any) -> Any:
    """Dates need a frame, even if they came in lists."""
    has_dates = any(column.kind == Kind.TIME for column in given.schema.special.values())
    likeness = None if has_dates and isinstance(like, np.ndarray) else Likeness.of(given)
    if likeness is not None:
        return likeness.rebuilt(enlarged)
    if is_instance(like, "pandas", "DataFrame"):  # Its columns are numbered, not named.
        return type(like)(decoded(enlarged), columns=like.columns)
    return decoded(enlarged)


def rows_like(given: Encoded, enlarged: Encoded) -> Any:
    """New values are whole where all the old ones were, so a column of integers keeps its type."""
    like: Any = given.origin and given.origin.table
    rows = _rebuilt(given, enlarged, like)
    if any((np.abs(given.column(at)) >= _TOO_LARGE).any() for at in range(rows.shape[1])):
        return rows
    if is_instance(like, "polars", "DataFrame"):
        return rows.cast({name: kind for name, kind in like.schema.items() if kind.is_integer()})
    if is_instance(like, "pandas", "DataFrame"):
        return rows.astype({name: kind for name, kind in like.dtypes.items() if kind.kind in "iu"})
    return rows.astype(like.dtype) if like is not None and like.dtype.kind in "iu" else rows


def labels_like(y: Any, target: Target) -> Any:
    labels = np.asarray(target.classes)[target.values]
    if is_instance(y, "pandas", "Series"):
        return type(y)(labels, name=y.name).astype(y.dtype)
    if is_instance(y, "polars", "Series"):
        return type(y)(y.name, labels.tolist()).cast(y.dtype)
    return labels
